/*
 * The way from our threads into priority/sledger, which Slurm may unload at any time.
 *
 * It does not belong to the session, since Slurm unloads the two plugins in either order, and a
 * thread can outlive its session for a moment. Once priority_gate_set(NULL) has returned, no thread
 * is inside the plugin or will enter it.
 */
#ifndef SLEDGER_CONTROLLER_PRIORITY_GATE_H
#define SLEDGER_CONTROLLER_PRIORITY_GATE_H

#include "plugins/controller/sledger.h"

void priority_gate_set(sledger_rewrite *rewrite);
bool priority_gate_is_open(void);

/* The result, which is NULL without the plugin, may be called until priority_gate_leave(). */
sledger_rewrite *priority_gate_enter(void);
void priority_gate_leave(void);

#endif
