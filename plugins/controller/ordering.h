/*
 * The way from our threads into priority/sledger, which Slurm may unload at any time.
 *
 * It does not belong to the session, since Slurm unloads the two plugins in either order, and a
 * thread can outlive its session for a moment. Once ordering_set(NULL) has returned, no thread is
 * inside the plugin or will enter it. Its lock comes after slurmctld's own, and before all others.
 */
#ifndef SLEDGER_CONTROLLER_ORDERING_H
#define SLEDGER_CONTROLLER_ORDERING_H

#include "plugins/controller/sledger.h"

void ordering_set(sledger_rewrite *rewrite);
bool ordering_is_on(void);

/* The result, which is NULL without the plugin, may be called until ordering_leave(). */
sledger_rewrite *ordering_enter(void);
void ordering_leave(void);

#endif
