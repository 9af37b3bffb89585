/* Slurm's own multifactor plugin, as stock.c compiles it into ours. */
#ifndef SLEDGER_PRIORITY_STOCK_H
#define SLEDGER_PRIORITY_STOCK_H

#include "plugins/slurm/slurm.h"
#include "src/plugins/priority/multifactor/fair_tree.h"

int stock_init(void);
FINI_RESULT stock_fini(void);
uint32_t stock_priority_p_set(uint32_t last_priority, job_record_t *job);
uint32_t stock_priority_p_recover(uint32_t boost);
void stock_priority_p_reconfig(bool assoc_clear);
void stock_set_priority_factors(time_t when, job_record_t *job);

/* What `assoc_clear` adds to a reconfigure. It takes the job lock. */
void stock_rebase_run_seconds(void);

/* Overrides the PriorityFlags with which stock would write over our priorities. */
void stock_keep_our_flags(void);

/* Ours, which stock's code calls in its place. */
void ledger_set_priority_factors(time_t when, job_record_t *job);

#endif
