#include "tools/watch/runs.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/ledger/control.h"
#include "common/settings/site_facts.h"
#include "tools/slurm/sacct/history.h"
#include "tools/watch/answer.h"
#include "tools/watch/queue.h"

enum {
	MARGIN_S = 600, /* for clocks that differ between hosts, and slurmdbd's CommitDelay */
	GROWTH = 7,
	CHARGES_AT_ONCE = 2000,
	LOOKS_AT_AGENT = 3, /* a busy slurmctld's queue is often not empty for a moment */
	LATE_START_S = 7,   /* up to Slurm 24.05, starts go to slurmdbd by another way, every 5 s */
};

/* One question to sacct. */
struct search {
	struct run_watch *watch;
	bool is_last;
	entry_vec charges;
};

static void take_agent_size(char **fields, void *size)
{
	if (!strcmp(fields[0], "DBD Agent queue size"))
		*(int64_t *)size = strtoll(fields[1], NULL, 10);
}

static bool agent_has_sent_all(void)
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

/* After a break, the starts that slurmctld has kept may come long after the time that they name. */
static bool slurmdbd_is_up_to_date(const struct run_watch *watch)
{
	if (!agent_has_sent_all())
		return false;
	if (!watch->seen_at || watch->asked_at - watch->seen_at < MARGIN_S / 2)
		return true;
	clock_pause(LATE_START_S);
	return agent_has_sent_all();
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

static const char *keep_name(struct names *names, const char *name)
{
	uint32_t index = names_add(names, name);

	return names->list.items[index];
}

static struct run_place place_of(struct names *names, const struct entry *run)
{
	return (struct run_place){ .partition = keep_name(names, run->names[PARTITION]),
				   .qos = keep_name(names, run->names[QOS]),
				   .reservation = keep_name(names, run->names[RESERVATION_NAME]),
				   .memory_mib = run->memory_mib,
				   .nodes = (uint32_t)run->nodes,
				   .cpus = (uint32_t)run->cpus,
				   .gpus = (uint32_t)run->gpus };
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
		.details = NEW(struct run_details, 1),
		.started = seen->started,
		/* sacct does not say when it was suspended, only for how long in all. */
		.since = GREATER(watch->asked_at - seen->elapsed_s, seen->started),
	};

	job.details->place = place_of(&watch->place_names, so_far);
	if (seen->state == STATE_SUSPENDED) {
		job.phase = PHASE_SUSPENDED;
		job.ran_s = (uint32_t)seen->elapsed_s;
		job.since = seen->started + seen->elapsed_s;
	}
	VEC_PUSH(watch->running, job);
}

/* A row that is still short of its start may be whole in the next round, which has it again. */
static bool note_unpriced(struct run_watch *watch, const struct entry *run, const char *why,
			  struct fault *fault)
{
	if (watch->asked_at - run->ended < MINUTE)
		return true;
	ledger_begin_claimed(watch->ledger, watch->state.epoch);
	catalog_note_unpriced(watch->ledger, run, why);
	return ledger_end(watch->ledger, fault);
}

static bool take_run(const struct sacct_job *seen, void *context, struct fault *fault)
{
	struct search *search = context;
	struct run_watch *watch = search->watch;
	struct recorded_run run;
	struct fault doubt;

	if (seen->outcome == SACCT_NEVER_RAN || !seen->started ||
	    sacct_job_is_foreign(seen, watch->cluster))
		return true;
	id_index_set(&watch->started, (uint32_t)seen->job_id, 0);
	bool is_priced = recorded_run_price(watch->prices, watch->past, seen, false, &run, &doubt);

	if (seen->outcome == SACCT_UNFINISHED) {
		if (search->is_last)
			add_running(watch, seen, &run.charge);
		return true;
	}
	if (run.charge.ended < watch->state.first_served)
		return true;
	if (!is_priced)
		return note_unpriced(watch, &run.charge, doubt.text, fault);
	if (!money_valid(run.charge.su))
		return note_unpriced(watch, &run.charge, "it comes to over 10^12 SU", fault);
	run.charge.source = FROM_RECOVERY;
	run.charge.names[AUTHOR] = "sledgerd";
	entry_keep(&run.charge);
	VEC_PUSH(search->charges, run.charge);
	return search->charges.count < CHARGES_AT_ONCE || commit(search, 0, fault);
}

/* Moves `from` as far as sacct's answers have shown. */
static bool search_span(struct run_watch *watch, time_t *from, time_t to, struct fault *fault)
{
	struct search search = { .watch = watch, .is_last = to > watch->asked_at };
	struct sacct_reading reading = { .needs = NEEDS_JOB_ID,
					 .visit = take_run,
					 .context = &search };
	bool done = history_ask(*from, to, &reading, fault);
	time_t whole_until = LESSER(reading.answered_until, watch->asked_at);

	if (watch->is_behind || reading.answered_until == *from)
		whole_until = 0;
	done = done && commit(&search, whole_until, fault);
	entries_release(&search.charges);
	*from = reading.answered_until;
	return done;
}

/*
 * A long absence is made up a day at a time, so that each answer is small and progress is kept. An
 * empty span grows until it has a run in it, which shows that its emptiness was real.
 */
bool run_watch_catch_up(struct run_watch *watch, struct fault *fault)
{
	watch->asked_at = time(NULL);
	watch->is_behind = !slurmdbd_is_up_to_date(watch);

	time_t from = LESSER(watch->state.whole_until, watch->asked_at) - MARGIN_S;

	for (time_t span = DAY; from + span <= watch->asked_at;) {
		time_t to = from + span;

		if (!search_span(watch, &from, to, fault))
			return false;
		span = from == to ? DAY : span * GROWTH;
	}
	/* Runs that end while we ask are in it too. */
	return search_span(watch, &from, watch->asked_at + MARGIN_S, fault);
}

void run_watch_free(struct run_watch *watch)
{
	VEC_EACH (job, watch->running)
		free(job->details);
	VEC_FREE(watch->running);
	names_free(&watch->place_names);
	id_index_free(&watch->started);
}
