/* Writes the roster's priorities and holds into slurmctld's jobs. */
#include "common/base/text.h"
#include "plugins/controller/holds.h"
#include "plugins/controller/roster.h"

struct rewriting {
	struct roster *roster;
	struct verdict verdict;
	sledger_rewrite *rewrite; /* NULL in a trial */
	void (*write)(struct rewriting *pass, struct job *job, struct watch *watch,
		      job_record_t *record);
	bool lifted, wrote;
};

static char *reason_to_wait(const struct verdict *verdict, const struct job *job)
{
	struct lack lack = room_lack(verdict->ranking->room, claim_of_job(job, verdict->now));

	if (verdict->ranking->admits_none)
		return text_copy("the ledger cannot be read, so the allocation is unknown");
	char *why = lack.position == NOWHERE ? text_copy("more than is left")
					     : lack_text(verdict->booked, lack);
	char *reason = text_format(
		"%s %s %s, %s", job->part ? "with its other parts, needs over" : "needs",
		money_brief(job_whole_payment(job)).text,
		unit_label(verdict->booked->policy.units.at[job->unit].name), why);

	free(why);
	return reason;
}

/* `record` is NULL if the job has gone, or been through a hook, since the scan. */
static void place_hold(struct rewriting *pass, struct job *job, struct watch *watch,
		       job_record_t *record)
{
	bool was_ours = job->flags & HELD_BY_US;
	bool is_pending = record && IS_JOB_PENDING(record);
	bool may_hold =
		is_pending && pass->rewrite &&
		(holds_is_ours(record, was_ours) || (record->priority && !record->direct_set_prio));
	bool is_whole = is_pending && (record->array_recs ? GREATER(record->array_recs->task_cnt, 1)
							  : 1) >= job->tasks;

	if (may_hold) {
		char *why = reason_to_wait(&pass->verdict, job);

		pass->wrote |= holds_place(record, text_make_printable(why));
		job->flags |= HELD_BY_US;
		watch->priority = 0;
		watch->factor = 0;
		free(why);
	}
	if (!was_ours && !(may_hold && is_whole))
		VEC_PUSH(
			pass->roster->unscanned,
			(struct touch){ job->id, .change = { tree_at(pass->verdict.wallet_set->tree,
								     job->association)
								     ->id,
							     claim_of_job(job, pass->verdict.now),
							     0, job_whole_payment(job) } });
}

/* Its own payment is off the desk's room already. That is below zero if another has taken the
 * money. */
static bool may_lift(const struct rewriting *pass, const struct job *job)
{
	struct session *session = pass->roster->session;

	struct claim claim = claim_of_job(job, pass->verdict.now);

	if (!pass->rewrite || !claim.amount || !pass->verdict.ranking->room)
		return true;
	pthread_mutex_lock(&session->lock);
	room_give_back(session->desk.room, claim);
	bool has_room = desk_has_room(&session->desk, claim);

	room_take(session->desk.room, claim);
	pthread_mutex_unlock(&session->lock);
	return has_room;
}

static float factor_of(const struct verdict *verdict, const struct job *job)
{
	return (float)standing_factor(&verdict->wallet_set->policy, job->standing,
				      job->flags & DEMOTED);
}

/* The record may have changed since the scan, so it has the last word. */
static void write_priority(struct rewriting *pass, struct job *job, struct watch *watch,
			   job_record_t *record)
{
	const struct verdict *verdict = &pass->verdict;

	/* "scontrol top" leaves only this trace, which the next scan must find. */
	if (!record || (record->priority != watch->priority && IS_JOB_PENDING(record) &&
			record->priority && records_nice(record) != job->nice))
		return;
	uint32_t before = record->priority;

	if (IS_JOB_PENDING(record) && (job->flags & HELD_BY_US) && holds_is_ours(record, true) &&
	    may_lift(pass, job)) {
		holds_lift(record);
		job->flags &= (uint8_t)~HELD_BY_US;
		pass->lifted = true;
		if (!pass->rewrite)
			set_job_prio(record);
	}
	watch->factor = factor_of(verdict, job);
	if (pass->rewrite && record->priority)
		pass->rewrite(
			record,
			(struct rank){ watch->factor, band_of(job->flags & DEMOTED,
							      verdict->ranking->any_demoted) },
			verdict->terms_at, verdict->all_terms || !before);
	watch->priority = record->priority;
	pass->wrote |= record->priority != before;
}

static void prefetch_record(const job_record_t *record, bool all_terms)
{
	__builtin_prefetch(&record->direct_set_prio);
	__builtin_prefetch(&record->job_state);
	__builtin_prefetch(&record->part_ptr_list);
	__builtin_prefetch(&record->priority);
	__builtin_prefetch(&record->prio_factors);
	__builtin_prefetch(&record->state_reason);
	if (!all_terms)
		return;
	__builtin_prefetch(&record->assoc_ptr);
	__builtin_prefetch(&record->details);
	__builtin_prefetch(&record->qos_ptr);
	__builtin_prefetch(&record->site_factor);
	__builtin_prefetch(&record->total_cpus);
}

static void prefetch_parts(const job_record_t *record, bool all_terms)
{
	if (record->prio_factors) {
		__builtin_prefetch(&record->prio_factors->priority_age);
		__builtin_prefetch(&record->prio_factors->priority_tres);
		__builtin_prefetch(&record->prio_factors->nice);
	}
	if (all_terms && record->details) {
		__builtin_prefetch(&record->details->accrue_time);
		__builtin_prefetch(&record->details->nice);
	}
}

/* Returns how many of the positions it got through. */
static size_t write_slice(struct rewriting *pass, const uint32_t *positions, size_t count,
			  double since)
{
	struct roster *roster = pass->roster;
	struct session *session = roster->session;
	job_record_t *records[HANDFUL];
	size_t done = 0;

	pthread_mutex_lock(&session->lock);
	roster_take_touched(roster);
	pthread_mutex_unlock(&session->lock);
	pass->rewrite = ordering_enter();
	while (!done || (done < count && slice_has_time(since))) {
		size_t handful = LESSER(count - done, (size_t)HANDFUL);

		for (size_t i = 0; i < handful; i++)
			if ((records[i] =
				     find_job_record(roster->jobs.items[positions[done + i]].id)))
				prefetch_record(records[i], pass->verdict.all_terms);
		for (size_t i = 0; i < handful; i++)
			if (records[i])
				prefetch_parts(records[i], pass->verdict.all_terms);
		for (size_t i = 0; i < handful; i++, done++) {
			struct watch *watch = &roster->watches.items[positions[done]];

			/* Without a fingerprint it has been through a hook since the scan. */
			pass->write(pass, &roster->jobs.items[positions[done]], watch,
				    watch->fingerprint ? records[i] : NULL);
		}
	}
	ordering_leave();
	if (pass->wrote)
		last_job_update = time(NULL);
	pass->wrote = false;
	return done;
}

typedef VEC(uint32_t) position_vec;

static void write_each(struct rewriting *pass, position_vec *due)
{
	double since;

	for (size_t done = 0;
	     done < due->count && roster_lock(pass->roster, PRIORITY_LOCKS, &since);) {
		done += write_slice(pass, due->items + done, due->count - done, since);
		roster_unlock(pass->roster, PRIORITY_LOCKS, since);
	}
	free(due->items);
}

void roster_place_holds(struct roster *roster, const struct verdict *verdict)
{
	position_vec due = { 0 };

	for (uint32_t i = 0; i < roster->jobs.count; i++) {
		const struct job *job = &roster->jobs.items[i];

		if (job->phase == PHASE_PENDING &&
		    (job->flags & (NOT_ADMITTED | HELD_BY_OTHERS)) == NOT_ADMITTED &&
		    (!(job->flags & HELD_BY_US) || roster->watches.items[i].factor < 0 ||
		     verdict->all_terms))
			VEC_PUSH(due, i);
	}
	write_each(&(struct rewriting){ roster, *verdict, .write = place_hold }, &due);
}

static bool is_due(const struct verdict *verdict, const struct job *job, const struct watch *watch)
{
	if (job->phase == PHASE_GONE || (job->flags & (NOT_ADMITTED | HELD_BY_OTHERS)))
		return false;
	if (job->flags & HELD_BY_US)
		return true;
	return !verdict->ranking->admits_all &&
	       (verdict->all_terms ||
		(job->phase == PHASE_PENDING && watch->factor != factor_of(verdict, job)));
}

void roster_write(struct roster *roster, const struct verdict *verdict)
{
	struct rewriting pass = { roster, *verdict, .write = write_priority };
	position_vec due = { 0 };

	pass.verdict.all_terms |= verdict->ranking->any_demoted != roster->any_demoted;
	roster->any_demoted = verdict->ranking->any_demoted;
	for (uint32_t i = 0; i < roster->jobs.count; i++) {
		struct job *job = &roster->jobs.items[i];

		if (job->phase != PHASE_PENDING)
			job->standing = verdict->ranking->next_standing[job->association];
		if (is_due(&pass.verdict, job, &roster->watches.items[i]))
			VEC_PUSH(due, i);
	}
	write_each(&pass, &due);
	if (pass.lifted)
		queue_job_scheduler();
}
