/*
 * A run's one price. The plugins, the search for lost runs, import, reconcile and reprice all come
 * here, so it does not matter which of them charges a run, or when.
 *
 * A job is priced by the list that was in force at its first start. A resize ends one run and
 * begins another, and nothing that an owner does by it makes the job cost more than it paid: the
 * minimum time is charged once, with the first piece, and fewer nodes never cost more an hour.
 *
 * For example, nodes cost 128 an hour, four or more cost half, and the minimum time is an hour. A
 * job has four nodes for 20 minutes, and then three for 70. The first piece is charged an hour at
 * 256. The second would have the rate 384, but keeps 256, and is charged for its last 30 minutes.
 */
#ifndef SLEDGER_PRICING_RUN_PRICE_H
#define SLEDGER_PRICING_RUN_PRICE_H

#include "common/allocation/entry.h"
#include "common/pricing/prices.h"

/* A job's runs before a resize. All is 0 for a job that has had none. */
struct earlier_pieces {
	time_t job_started;
	int64_t seconds;
	micro_su rate; /* of the last of them */
	int64_t nodes; /* likewise */
};

/* All that a run's price depends on. */
struct run {
	int64_t job_id;
	time_t started;
	time_t ended;				   /* 0 while it runs */
	const char *partition, *qos, *reservation; /* "" for none */
	const struct resources *resources;
	const struct capacity *nodes; /* as they were then; NULL for today's */
	struct earlier_pieces earlier;
};

const struct price_list *run_price_list(const struct prices *prices, const struct run *run);
struct pricing run_pricing(const struct prices *prices, const struct run *run);
struct price run_price(const struct prices *prices, const struct run *run);

/*
 * Sets the entry's resources, unit, rate, charge and payment, from its `charged_s` and its
 * `limit_s`. The entry borrows `others` and the run's node list.
 */
struct price run_charge(const struct prices *prices, const struct run *run, struct entry *charge,
			struct tres_text *others);

/* The run that an entry is for, with no earlier pieces. It borrows from both. */
struct run run_of_entry(const struct entry *entry, const struct resources *resources);

/* What a charge's run had. It borrows the entry's node list. */
void run_resources(const struct entry *charge, struct resources *resources);

/* Why some of a run's time is free. A job that ends while slurmctld is down seems to run on. */
#define RUN_PAST_LIMIT "time past its limit is not charged"

/* The longest that a run is charged for. `limit_s` is the job's; a negative `grace_s` is for ever.
 */
int64_t run_longest_s(int64_t limit_s, int64_t grace_s, int64_t ran_before_s);

#endif
