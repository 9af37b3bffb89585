#include "plugins/controller/job_write.h"

#include <string.h>

#include "common/allocation/limit_words.h"
#include "common/base/text.h"
#include "plugins/controller/holds.h"
#include "plugins/controller/pricing.h"
#include "plugins/controller/priority_gate.h"

struct pass {
	struct job_table *table;
	const struct verdict *verdict;
	/* `record` is NULL if the job has gone, or is named. */
	void (*write)(struct pass *pass, uint32_t position, struct job_record *record);
	sledger_rewrite *rewrite; /* NULL in a trial */
	bool has_lifted, has_written;
};

static char *reason_to_wait(const struct verdict *verdict, const struct job *job)
{
	if (verdict->ranking->admits_none)
		return text_copy(
			verdict->awaits_exchange
				? "the shared budget has not been read yet, so the allocation is "
				  "unknown"
				: "the ledger cannot be read, so the allocation is unknown");
	struct limit_answer answer = { .all = verdict->booked,
				       .claim = claim_of_job(job, verdict->now) };

	answer.spendable = funds_spendable(verdict->ranking->funds, answer.claim);
	answer.is_hidden = ctld_config().usage_is_private;
	if (answer.spendable.limit.position == NOWHERE ||
	    (job->part && answer.claim.amount <= answer.spendable.amount))
		return text_copy("with its other parts, needs more than is left");
	return shortfall_text(&answer);
}

static void place_hold(struct pass *pass, uint32_t position, struct job_record *record)
{
	const struct verdict *verdict = pass->verdict;
	struct job_table *table = pass->table;
	struct job *job = &table->jobs.items[position];
	struct job_facts facts =
		record ? see_job(record, verdict->now).facts : (struct job_facts){ 0 };
	bool was_ours = job->flags & HELD_BY_US;
	bool may_hold =
		facts.phase == PHASE_PENDING && pass->rewrite &&
		(hold_is_ours(&facts, was_ours) || (facts.priority && !facts.has_fixed_priority));
	char *why = may_hold ? reason_to_wait(verdict, job) : NULL;

	if (why && (facts.priority || !facts.label || strcmp(facts.label, why) != 0)) {
		struct tracking *tracking = &table->tracking.items[position];
		bool is_only_new_reason =
			!facts.priority && ctld_job_fingerprint(record) == tracking->fingerprint;

		ctld_hold_job(record, why);
		if (is_only_new_reason)
			tracking->fingerprint = ctld_job_fingerprint(record);
		else
			job_table_name(table, position);
		pass->has_written = true;
	}
	if (why) {
		job->flags |= HELD_BY_US;
		table->tracking.items[position].priority = 0;
		table->tracking.items[position].factor = 0;
	}
	if (!was_ours && !(may_hold && facts.tasks >= job->tasks)) {
		VEC_PUSH(table->unread,
			 (struct job_event){
				 job->id,
				 .change = { tree_at(verdict->booked->tree, job->association)->id,
					     claim_of_job(job, verdict->now), 0,
					     job_whole_payment(job) } });
		job_table_name(table, position);
	}
	free(why);
}

/* A held job can be made dearer with no hook, so it must still be the job that was admitted. */
static void lift_hold(struct pass *pass, uint32_t position, struct job_record *record)
{
	struct job_table *table = pass->table;
	struct job *job = &table->jobs.items[position];
	struct job_facts facts = see_job(record, pass->verdict->now).facts;

	if (ctld_job_fingerprint(record) == table->tracking.items[position].fingerprint &&
	    facts.phase == PHASE_PENDING && hold_is_ours(&facts, true) &&
	    (!pass->rewrite ||
	     submit_cache_still_has_room(table->session->cache,
					 claim_of_job(job, pass->verdict->now)))) {
		ctld_release_job(record, !pass->rewrite);
		job->flags &= (uint8_t)~HELD_BY_US;
		pass->has_lifted = true;
	}
	job_table_name(table, position);
}

static float factor_of(const struct verdict *verdict, const struct job *job)
{
	return (float)standing_factor(&verdict->booked->policy, job->standing,
				      job->flags & DEMOTED);
}

static void write_priority(struct pass *pass, uint32_t position, struct job_record *record)
{
	const struct verdict *verdict = pass->verdict;
	struct tracking *tracking = &pass->table->tracking.items[position];
	const struct job *job = &pass->table->jobs.items[position];

	if (!record)
		return;
	uint32_t before = ctld_job_priority(record);

	/* Somebody else has set it. That is the only trace of "scontrol top", so it must stay. */
	if (before != tracking->priority && ctld_job_is_pending(record)) {
		job_table_name(pass->table, position);
		if (!before || see_job(record, verdict->now).facts.nice != job->nice)
			return;
	}
	if (job->flags & HELD_BY_US)
		lift_hold(pass, position, record);
	tracking->factor = factor_of(verdict, job);
	if (pass->rewrite && ctld_job_priority(record))
		tracking->is_low = pass->rewrite(
			record,
			(struct rank){ tracking->factor, band_of(job->flags & DEMOTED,
								 verdict->ranking->any_demoted) },
			verdict->terms_at, verdict->all_terms || !before);
	tracking->priority = ctld_job_priority(record);
	pass->has_written |= tracking->priority != before;
}

/* Returns how many of the positions it got through. */
static size_t write_slice(struct pass *pass, const uint32_t *positions, size_t count)
{
	struct job_table *table = pass->table;
	struct job_record *records[HANDFUL];
	uint32_t ids[HANDFUL];
	size_t done = 0;

	job_table_take_events(table);
	pass->rewrite = priority_gate_enter();
	do {
		size_t handful = LESSER(count - done, (size_t)HANDFUL);

		for (size_t i = 0; i < handful; i++)
			ids[i] = table->jobs.items[positions[done + i]].id;
		ctld_find_jobs(ids, handful,
			       pass->verdict->all_terms ? TO_SUM_ALL_TERMS : TO_SUM_PRIORITY,
			       records);
		for (size_t i = 0; i < handful; i++, done++)
			pass->write(pass, positions[done],
				    table->tracking.items[positions[done]].is_named ? NULL
										    : records[i]);
	} while (done < count && slice_has_time(table->locked_at));
	priority_gate_leave();
	if (pass->has_written)
		ctld_note_jobs_changed();
	pass->has_written = false;
	return done;
}

static void write_each(struct pass *pass, id_vec *due)
{
	for (size_t done = 0;
	     done < due->count && job_table_lock(pass->table, LOCKS_TO_WRITE_JOBS);) {
		done += write_slice(pass, due->items + done, due->count - done);
		job_table_unlock(pass->table, LOCKS_TO_WRITE_JOBS);
	}
	free(due->items);
}

void job_write_holds(struct job_table *table, const struct verdict *verdict)
{
	enum { RELABELLED_MAX = 1000 }; /* the rest wait for the next period */
	id_vec due = { 0 };
	int count = 0;

	for (uint32_t i = 0; verdict->ranking->funds && i < table->jobs.count; i++) {
		const struct job *job = &table->jobs.items[i];

		if (job->phase == PHASE_PENDING &&
		    (job->flags & (NOT_ADMITTED | HELD_BY_OTHERS)) == NOT_ADMITTED &&
		    (!(job->flags & HELD_BY_US) || table->tracking.items[i].factor < 0 ||
		     verdict->all_terms || (verdict->has_new_balances && count++ < RELABELLED_MAX)))
			VEC_PUSH(due, i);
	}
	write_each(&(struct pass){ table, verdict, .write = place_hold }, &due);
}

static bool is_due(const struct verdict *verdict, const struct job *job,
		   const struct tracking *tracking)
{
	if (job->phase == PHASE_GONE || (job->flags & (NOT_ADMITTED | HELD_BY_OTHERS)))
		return false;
	if (job->flags & HELD_BY_US)
		return true;
	return !verdict->ranking->admits_all &&
	       (verdict->all_terms ||
		(job->phase == PHASE_PENDING && tracking->factor != factor_of(verdict, job)));
}

void job_write_priorities(struct job_table *table, const struct verdict *verdict)
{
	struct pass pass = { table, verdict, .write = write_priority };
	bool has_other_bands = verdict->ranking->any_demoted != table->any_demoted;
	id_vec due = { 0 };

	table->any_demoted = verdict->ranking->any_demoted;
	for (uint32_t i = 0; i < table->jobs.count; i++) {
		struct job *job = &table->jobs.items[i];

		if (has_other_bands && table->tracking.items[i].is_low)
			table->tracking.items[i].factor = -1;
		if (job->phase != PHASE_PENDING)
			job->standing = verdict->ranking->next_standing[job->association];
		if (is_due(verdict, job, &table->tracking.items[i]))
			VEC_PUSH(due, i);
	}
	write_each(&pass, &due);
	if (pass.has_lifted)
		ctld_wake_scheduler();
}
