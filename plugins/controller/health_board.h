/*
 * What is wrong in the controller. Each issue is logged once when it starts and once when it ends,
 * and goes into the next view, from which `check`, the metrics and the reports tell of it.
 *
 * A thread that is stuck, on a disk or on Slurm's lock, cannot say so. A third thread that touches
 * neither looks at how long each has been busy.
 */
#ifndef SLEDGER_CONTROLLER_HEALTH_BOARD_H
#define SLEDGER_CONTROLLER_HEALTH_BOARD_H

#include "common/segment/view.h"
#include "plugins/controller/wakeup.h"

/* `publisher` is rung when an issue changes. */
struct health_board *health_board_create(struct wakeup *publisher);
void health_board_destroy(struct health_board *board);

/* `fault` is NULL when the issue is over. */
void health_board_report(struct health_board *board, enum health_issue issue,
			 const struct fault *fault);

/* Copies the issues. Returns whether they differ from those that were there. */
bool health_board_read(struct health_board *board, struct health *health);

enum worker { WORKER_WRITER, WORKER_REFRESHER, WORKERS };

void health_board_note_busy(struct health_board *board, enum worker worker, bool is_busy);
void health_board_find_stalls(struct health_board *board);

#endif
