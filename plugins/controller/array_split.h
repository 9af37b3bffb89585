/* Gives the next tasks of contested arrays records of their own. The next sync finds them. */
#ifndef SLEDGER_CONTROLLER_ARRAY_SPLIT_H
#define SLEDGER_CONTROLLER_ARRAY_SPLIT_H

#include "plugins/controller/job_table.h"

void array_split(struct job_table *table, const struct wallet_set *wallet_set);

#endif
