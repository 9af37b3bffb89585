#include "tools/watch/runs.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/control.h"
#include "common/settings/site_facts.h"
#include "tools/slurm/sacct/history.h"
#include "tools/watch/answer.h"
#include "tools/watch/queue.h"

enum {
	MARGIN_S = 600, /* for clocks that differ between hosts, and slurmdbd's CommitDelay */
	CHARGES_AT_ONCE = 2000,
	LOOKS_AT_AGENT = 3, /* a busy slurmctld's queue is often not empty for a moment */
};

/* One question to sacct. */
struct search {
	struct run_watch *watch;
	bool is_last;
	int64_t rows;
	entry_vec charges;
};

static void take_agent_size(char **fields, void *size)
{
	if (!strcmp(fields[0], "DBD Agent queue size"))
		*(int64_t *)size = strtoll(fields[1], NULL, 10);
}

static bool slurmdbd_is_up_to_date(void)
{
	for (int look = 0; look < LOOKS_AT_AGENT; look++) {
		int64_t size = -1;
		struct question question = { .command = (const char *[]){ "sdiag", NULL },
					     .advice = "",
					     .fields = 2,
					     .separator = ":",
					     .take_row = take_agent_size,
					     .context = &size };

		if (!slurm_ask(question, &(struct fault){ 0 }))
			return false;
		if (!size)
			return true;
		clock_pause(0.3);
	}
	return false;
}

/* `whole_until` may be 0, to leave it where it is. */
static bool commit(struct search *search, time_t whole_until, struct fault *fault)
{
	struct run_watch *watch = search->watch;

	ledger_begin_claimed(watch->ledger, watch->state.epoch);
	ledger_add_charges(watch->ledger, search->charges.items, search->charges.count,
			   whole_until);
	entries_release(&search->charges);
	return ledger_end(watch->ledger, fault);
}

static void add_running(struct run_watch *watch, const struct sacct_job *seen,
			const struct entry *so_far)
{
	const struct policy *policy = &prices_latest(watch->prices)->settings->policy;
	int64_t limit_s = seen->limit_s;
	size_t unit = unit_find(&policy->units, so_far->names[UNIT]);

	/* slurmdbd never heard of this job's end. sacctmgr show runawayjobs lists such jobs. */
	if ((limit_s != UNSET && seen->elapsed_s > limit_s + HOUR) || unit == UNITS_MAX)
		return;
	if (limit_s == UNSET)
		limit_s = GREATER(policy->unlimited_time_s, seen->elapsed_s + WATCH_STALE_S);
	struct job job = {
		.id = (uint32_t)seen->job_id,
		.array_id = (uint32_t)seen->array_id,
		.array_task = seen->array_id ? (uint32_t)seen->array_task : NOWHERE,
		.association = slurm_job_payer(watch->tree, seen->names[ACCOUNT], seen->names[USER],
					       seen->names[PARTITION]),
		.tasks = 1,
		.tasks_allowed = 1,
		.limit_s = (uint32_t)limit_s,
		.phase = PHASE_RUNNING,
		.unit = (uint8_t)unit,
		.rate = so_far->rate,
		.payment = money_over(so_far->rate, limit_s),
		.started = seen->started,
		/* sacct does not say when it was suspended, only for how long in all. */
		.since = GREATER(watch->asked_at - seen->elapsed_s, seen->started),
	};

	VEC_PUSH(watch->running, job);
}

static bool take_run(const struct sacct_job *seen, void *context, struct fault *fault)
{
	struct search *search = context;
	struct run_watch *watch = search->watch;
	struct entry_detail detail;
	struct entry charge;

	search->rows++;
	if (seen->outcome == SACCT_NEVER_RAN || history_is_foreign(seen, watch->cluster))
		return true;
	id_index_set(&watch->started, (uint32_t)seen->job_id, 0);
	history_charge(seen, watch->prices, &charge, &detail);
	if (seen->outcome == SACCT_UNFINISHED) {
		if (search->is_last)
			add_running(watch, seen, &charge);
		return true;
	}
	if (!money_valid(charge.su) || charge.ended < watch->state.first_served)
		return true;
	charge.source = FROM_RECOVERY;
	charge.names[AUTHOR] = "sledgerd";
	entry_keep(&charge);
	VEC_PUSH(search->charges, charge);
	return search->charges.count < CHARGES_AT_ONCE || commit(search, 0, fault);
}

/* Returns how many rows sacct gave, or -1 with a fault. */
static int64_t search_span(struct run_watch *watch, time_t from, time_t to, struct fault *fault)
{
	struct search search = { .watch = watch, .is_last = to > watch->asked_at };
	struct sacct_reading reading = { .needs = NEEDS_JOB_ID | NEEDS_START,
					 .visit = take_run,
					 .context = &search };
	struct request request = { .values = json_object_new_object() };
	bool done =
		history_read(&request, from, search.is_last ? to + MARGIN_S : to, &reading, fault);
	bool is_whole = search.rows && !watch->is_behind;

	json_object_put(request.values);
	done = done && commit(&search, is_whole ? LESSER(to, watch->asked_at) : 0, fault);
	entries_release(&search.charges);
	return done ? search.rows : -1;
}

/*
 * A long absence is made up a day at a time, so that each answer is small and progress is kept. An
 * empty span grows until it has a run in it, which shows that its emptiness was real.
 */
bool run_watch_catch_up(struct run_watch *watch, struct fault *fault)
{
	watch->asked_at = time(NULL);
	watch->is_behind = !slurmdbd_is_up_to_date();

	time_t from = LESSER(watch->state.whole_until, watch->asked_at) - MARGIN_S;
	time_t span = DAY;

	for (;;) {
		time_t to = LESSER(from + span, watch->asked_at + 1);
		int64_t rows = search_span(watch, from, to, fault);

		if (rows < 0)
			return false;
		if (to > watch->asked_at)
			return true;
		if (rows) {
			from = to;
			span = DAY;
		} else {
			span *= 2;
		}
	}
}

void run_watch_free(struct run_watch *watch)
{
	VEC_FREE(watch->running);
	id_index_free(&watch->started);
}
