/*
 * How far a schedule strays from fair shares.
 *
 * A job is due nothing while it waits for its allocation. A day's or a week's deficit is what each
 * got less than its due in that time, added up.
 */
#ifndef SLEDGER_SIMULATE_DEFICIT_H
#define SLEDGER_SIMULATE_DEFICIT_H

#include "tools/simulate/replay.h"

/* In SU, over the whole schedule. */
struct fairness {
	double received, due;
	double deficit, weekly_deficit;
};

/* Returns an array parallel to the tree, to free. Days and weeks begin at multiples of their
 * length. */
struct fairness *deficit_measure(const struct costs *costs, const struct schedule *schedule);

#endif
