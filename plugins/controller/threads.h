/*
 * Our three threads: the writer, the refresher, and a watchdog for those two. Each takes a step of
 * its work and then sleeps until an event, or until the time that the step asked for.
 */
#ifndef SLEDGER_CONTROLLER_THREADS_H
#define SLEDGER_CONTROLLER_THREADS_H

#include "plugins/controller/session.h"

struct threads *threads_start(struct session *session);

/*
 * Slurm calls for this holding a mutex for which a job's end may be waiting, under the very lock
 * that the refresher wants. So it waits 5 s at most, and a thread that is late ends by itself.
 */
void threads_stop(struct threads *threads);

#endif
