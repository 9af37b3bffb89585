#include "plugins/controller/saved_holds.h"

#include "common/base/clock.h"
#include "common/base/text.h"

void saved_holds_load(struct saved_holds *saved, struct ledger *ledger, struct job_table *table)
{
	ledger_load_holds(ledger, &saved->list);
	VEC_EACH (hold, saved->list)
		id_index_set(&table->holds, hold->job_id, (uint32_t)hold->submitted);
	saved->hash = saved->list.count;
}

uint64_t saved_holds_hash(const struct job_table *table)
{
	uint64_t hash = 0;

	VEC_EACH (job, table->jobs)
		if (job->flags & HELD_BY_US)
			hash = hash_number(hash_number(hash, job->id), (uint64_t)job->started);
	return hash;
}

void saved_holds_save(struct saved_holds *saved, struct ledger *ledger,
		      const struct job_table *table)
{
	double now = clock_seconds();
	hold_vec list = { 0 };

	VEC_EACH (hold, saved->list) {
		uint32_t position = id_index_find(&table->position_of_job, hold->job_id);

		if (position != NOWHERE && (table->jobs.items[position].flags & HELD_BY_US))
			continue;
		if (hold->kept_until <= 0)
			hold->kept_until = now + MINUTE;
		if (now < hold->kept_until)
			VEC_PUSH(list, *hold);
	}
	VEC_EACH (job, table->jobs)
		if (job->flags & HELD_BY_US)
			VEC_PUSH(list, (struct hold){ job->id, job->started, 0 });
	free(saved->list.items);
	saved->list = list;
	ledger_save_holds(ledger, &list);
}
