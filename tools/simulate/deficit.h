/*
 * How far a schedule strays from fair shares.
 *
 * At each moment the busy cores are split down the tree by weighted max-min over demand, which is
 * running plus queued cores. A day's deficit is what each got less than that due, added up.
 */
#ifndef SLEDGER_SIMULATE_DEFICIT_H
#define SLEDGER_SIMULATE_DEFICIT_H

#include "tools/simulate/workload.h"

/* In core-seconds, over the whole schedule. */
struct fairness {
	double due;
	double deficit;
};

/* Returns an array parallel to the tree, to free. Days begin at multiples of 86,400 s. */
struct fairness *deficit_measure(const struct workload *workload, const int64_t *starts);

#endif
