/*
 * An entry is made afresh from Slurm's record, with two things carried over from the last one.
 *
 * A queued job keeps its admission through any change that does not make it dearer. So a job of 60
 * whose comment is changed does not lose its money to a later job.
 *
 * A new run is compared with what it paid for in the queue. If it paid 192 and has been given nodes
 * that will cost 12,288, it is marked as underpaid, and queue_admission.h decides what follows.
 *
 * A controller can stop between a start and that comparison, and payments are not stored. So the
 * next one works out again what each run of the last minutes paid, from its request and the prices
 * of its start. A run that paid in full is thus never judged again, whatever is left in its
 * account.
 */
#include "plugins/controller/job_reading.h"

#include "common/base/text.h"

struct reading {
	struct job_table *table;
	const struct policy *policy;
	const struct job_facts *facts;
	const struct job *old;
	struct tracking *tracking;
};

/* Its tasks that have started or been cancelled since were the first of them. */
static uint32_t tasks_still_admitted(const struct reading *reading, const struct job *job)
{
	const struct job *old = reading->old;
	uint32_t gone = old->tasks - LESSER(old->tasks, job->tasks);
	uint32_t admitted = job_tasks_admitted(old);

	if (reading->tracking->run_started ||
	    reading->tracking->association_id != reading->facts->association_id ||
	    old->unit != job->unit || old->payment < job->payment)
		return 0;
	return LESSER(admitted - LESSER(admitted, gone), job->tasks);
}

static void read_queued(const struct reading *reading, struct job *job)
{
	const struct job_facts *facts = reading->facts;
	struct tracking *tracking = reading->tracking;
	bool is_stopped = facts->restraint == STOPPED_FOR_NOW || facts->restraint == KEPT_WAITING;
	uint32_t admitted = tasks_still_admitted(reading, job);

	if (facts->is_held || facts->is_blocked)
		job->flags |= HELD_BY_OTHERS;
	else
		admitted = GREATER(admitted, facts->tasks_free);
	job_admit_tasks(job, admitted);
	if (is_stopped)
		job->flags |= HELD_BY_US;
	if (facts->has_fixed_priority)
		job->flags |= PRIORITY_FIXED;
	if (facts->is_held || facts->is_stuck)
		job->flags |= STUCK;
	/* Our reason hides Slurm's. */
	if (facts->cannot_run || (is_stopped && (reading->old->flags & CANNOT_RUN)))
		job->flags |= CANNOT_RUN;

	bool has_changed = tracking->fingerprint == 0 || tracking->restraint != facts->restraint;

	if (has_changed && (is_stopped || tracking->restraint == KEPT_WAITING))
		tracking->is_report_due = true;
	tracking->paid = job_in_su(job, reading->policy, job->payment);
	tracking->run_started = 0;
	tracking->restraint = facts->restraint;
	tracking->tasks_free = facts->tasks_free;
	tracking->label_hash = (uint32_t)hash_text(0, facts->label);
	tracking->is_label_due = true;
	tracking->has_conditions = facts->has_conditions;
}

/* 0 if that is not known, or if it started without having been admitted. */
static micro_su paid_in_queue(const struct reading *reading)
{
	const struct job_table *table = reading->table;
	const struct tracking *own = reading->tracking;
	uint32_t array_id = reading->facts->array_id;
	uint32_t array = array_id ? id_index_find(&table->position_of_job, array_id) : NOWHERE;

	if (own->restraint == STOPPED_FOR_NOW || own->restraint == KEPT_WAITING)
		return 0;
	if (!own->paid && array != NOWHERE)
		return table->tracking.items[array].paid;
	return own->paid;
}

/* A start that is still to come was before a step back of the clock. */
static bool started_before_us(const struct job_table *table, const struct run_state *run)
{
	return run->run_started <= table->begun_at || run->run_started > time(NULL);
}

static bool is_underpaid(const struct reading *reading, const struct prices *prices,
			 const struct seen_job *seen, const struct job *job,
			 const struct run_state *run)
{
	struct tracking *tracking = reading->tracking;

	if (tracking->run_started == run->run_started)
		return reading->old->flags & UNDERPAID;
	if (reading->facts->has_fixed_priority || run->run_started < reading->table->judged_until)
		return false;
	if (tracking->run_started && run->run_started > run->job_started)
		return job->rate > reading->old->rate || (reading->old->flags & UNDERPAID);
	micro_su paid = paid_in_queue(reading);
	bool has_lost_its_array = reading->facts->array_id && !paid;

	if (!tracking->paid && (started_before_us(reading->table, run) || has_lost_its_array))
		paid = price_paid_before_start(prices, seen, run);
	tracking->paid = paid;
	return job_in_su(job, reading->policy, job->payment) > tracking->paid;
}

static bool has_resumed(const struct reading *reading, const struct job *job)
{
	if (job->phase != PHASE_RUNNING || !reading->facts->suspended)
		return false;
	if (!reading->tracking->run_started)
		return reading->facts->suspended >= reading->table->judged_until;
	return job->since != reading->old->since || (reading->old->flags & RESUMED);
}

/* Where there are too many, the oldest become one. The charge at the run's end has them apart. */
static void copy_past_spans(struct job *job, const struct run_spans *spans)
{
	struct past_span *first = job->details->past;
	size_t too_many = spans->count - LESSER(spans->count, (size_t)PAST_SPANS_MAX);

	for (size_t i = 0; i < spans->count; i++) {
		struct past_span *past = &first[i - LESSER(i, too_many)];

		if (!past->ran_s)
			past->from_s = (uint32_t)GREATER(spans->at[i].from - job->started, 0);
		past->to_s = (uint32_t)GREATER(spans->at[i].to - job->started, 0);
		past->ran_s += (uint32_t)spans->at[i].ran_s;
	}
}

static const char *keep_name(struct names *names, const char *name)
{
	uint32_t index = names_add(names, name ? name : "");

	return names->list.items[index];
}

static struct run_place place_of(struct names *names, const struct seen_job *seen)
{
	struct job_billing billing = ctld_job_billing(seen->record);
	struct resources resources;

	ctld_job_resources(seen->record, &resources);
	return (struct run_place){ .partition = keep_name(names, billing.partition),
				   .qos = keep_name(names, billing.qos),
				   .reservation = keep_name(names, seen->facts.reservation),
				   .memory_mib = resources.memory_mib,
				   .nodes = (uint32_t)resources.nodes,
				   .cpus = (uint32_t)resources.cpus,
				   .gpus = (uint32_t)resources.gpus };
}

static bool is_new_renewal(const struct reading *reading, const struct job *job, time_t due_at)
{
	if (!reading->tracking->run_started)
		return due_at >= reading->table->judged_until;
	return job->limit_s > reading->old->limit_s && (reading->old->flags & UNLIMITED);
}

/* A run with no time limit pays for the same time again whenever that is about to be up. */
static void renew_payment(const struct reading *reading, struct job *job, time_t now)
{
	int64_t step_s = GREATER(reading->policy->unlimited_time_s, MINUTE);
	int64_t over_s = job_ran(job, now) + RENEWAL_NOTICE_S - job->limit_s;

	job->flags |= UNLIMITED;
	if (over_s < 0)
		return;
	job->limit_s += (uint32_t)((over_s / step_s + 1) * step_s);
	job->payment = GREATER(job->payment, money_over(job->rate, job->limit_s));
	if (is_new_renewal(reading, job, now - over_s % step_s)) {
		job->flags |= UNDERPAID;
		reading->tracking->paid = 0;
	}
}

static struct job read_run(const struct reading *reading, const struct prices *prices,
			   const struct seen_job *seen, time_t now)
{
	struct run_table *runs = reading->table->session->runs;
	struct run_state run = run_table_note(runs, &seen->facts);

	run.is_booting = seen->facts.is_booting;
	run_table_put(runs, run);
	struct job job = price_started_job(prices, seen, &run);

	job.details = NEW(struct run_details, 1);
	job.details->place = place_of(&reading->table->place_names, seen);
	if (run.past)
		copy_past_spans(&job, run.past);
	job.details->limit_cut_from_s = (uint32_t)seen->facts.limit_cut_from_s;
	if (run.is_charged)
		job.phase = PHASE_GONE;
	else if (is_underpaid(reading, prices, seen, &job, &run))
		job.flags |= UNDERPAID;
	if (!seen->facts.limit_s)
		renew_payment(reading, &job, now);
	if (has_resumed(reading, &job))
		job.flags |= RESUMED;
	reading->tracking->run_started = run.run_started;
	reading->tracking->restraint = UNRESTRAINED;
	return job;
}

static uint32_t association_of(const struct tree *tree, const struct job_facts *facts)
{
	uint32_t position = id_index_find(&tree->ids, facts->association_id);

	if (position == NOWHERE)
		position = tree_find_account(tree, facts->account);
	return position == NOWHERE ? ROOT : position;
}

void job_read(struct job_table *table, uint32_t position, const struct tree *tree,
	      const struct prices *prices, const struct seen_job *seen, time_t now)
{
	struct reading reading = { .table = table,
				   .policy = prices_policy(prices),
				   .facts = &seen->facts,
				   .old = &table->jobs.items[position],
				   .tracking = &table->tracking.items[position] };
	struct job job;

	if (seen->facts.phase == PHASE_PENDING) {
		job = price_queued_job(prices, seen, now);
		read_queued(&reading, &job);
	} else {
		job = read_run(&reading, prices, seen, now);
	}
	job.association = association_of(tree, &seen->facts);
	reading.tracking->association_id = seen->facts.association_id;
	free(reading.old->details);
	table->jobs.items[position] = job;
}
