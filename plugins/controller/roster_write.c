/* Writes the roster's priorities and holds into slurmctld's jobs. */
#include "common/base/text.h"
#include "plugins/controller/holds.h"
#include "plugins/controller/roster.h"

struct rewriting {
	const struct bank *bank;
	const struct outlook *outlook;
	struct period period;
	time_t terms_at;
	bool all_terms, lifted, wrote;
};

static bool place_hold(const struct rewriting *pass, const struct job *job, job_record_t *record)
{
	const struct tree *tree = pass->bank->tree;
	uint32_t account = allocation_tightest(pass->outlook->balances, tree, job->association);
	char *why =
		text_format("needs %s SU, more than %s has left in %s",
			    money_brief(money_scale(job->payment, job->tasks, 1)).text,
			    tree_at(tree, account == NOWHERE ? job->association : account)->account,
			    period_text(pass->period.month, pass->period.months).text);
	bool changed = holds_place(record, text_make_printable(why));

	free(why);
	return changed;
}

static float factor_of(const struct rewriting *pass, const struct job *job)
{
	return (float)standing_factor(&pass->bank->policy, job->standing, job->flags & DEMOTED);
}

/* The record may have changed since the scan, so it has the last word. */
static void write_job(struct rewriting *pass, sledger_rewrite *rewrite, struct job *job,
		      struct watch *watch, job_record_t *record)
{
	uint32_t before = record->priority;
	bool ours = holds_is_ours(record, job->flags & HELD_BY_US);
	bool changed = false;

	if (IS_JOB_PENDING(record) && (job->flags & NOT_ADMITTED) && rewrite &&
	    (ours || (before && !record->direct_set_prio))) {
		changed = place_hold(pass, job, record);
		job->flags |= HELD_BY_US;
	} else if (IS_JOB_PENDING(record) && ours && (job->flags & HELD_BY_US)) {
		holds_lift(record);
		job->flags &= (uint8_t)~HELD_BY_US;
		pass->lifted = true;
		if (!rewrite)
			set_job_prio(record);
	}
	watch->factor = factor_of(pass, job);
	if (rewrite && record->priority)
		rewrite(record, watch->factor, pass->terms_at, pass->all_terms || !before);
	watch->priority = record->priority;
	if (changed || record->priority != before)
		pass->wrote = true;
}

static bool is_due(const struct rewriting *pass, bool sets_priorities, const struct job *job,
		   const struct watch *watch)
{
	if (!sets_priorities)
		return job->flags & HELD_BY_US;
	if (job->phase != PHASE_PENDING)
		return pass->all_terms && job->phase != PHASE_GONE;
	if (job->flags & (HELD_BY_US | NOT_ADMITTED))
		return watch->factor < 0 || !(job->flags & HELD_BY_US) ||
		       !(job->flags & NOT_ADMITTED) || pass->all_terms;
	return !(job->flags & HELD_BY_OTHERS) &&
	       (pass->all_terms || watch->factor != factor_of(pass, job));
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
static size_t write_slice(struct roster *roster, struct rewriting *pass, const uint32_t *positions,
			  size_t count, double since)
{
	struct session *session = roster->session;
	job_record_t *records[HANDFUL];
	size_t done = 0;

	pthread_mutex_lock(&session->lock);
	roster_take_touched(roster);
	sledger_rewrite *rewrite = session->rewrite;

	/* We cannot keep `lock`: stock's code takes the association locks, which come first. */
	session->rewriting = rewrite != NULL;
	pthread_mutex_unlock(&session->lock);
	while (!done || (done < count && slice_has_time(since))) {
		size_t handful = LESSER(count - done, (size_t)HANDFUL);

		for (size_t i = 0; i < handful; i++)
			if ((records[i] =
				     find_job_record(roster->jobs.items[positions[done + i]].id)))
				prefetch_record(records[i], pass->all_terms);
		for (size_t i = 0; i < handful; i++)
			if (records[i])
				prefetch_parts(records[i], pass->all_terms);
		for (size_t i = 0; i < handful; i++, done++) {
			struct watch *watch = &roster->watches.items[positions[done]];

			/* Without a fingerprint it has been through a hook since the scan. */
			if (records[i] && watch->fingerprint)
				write_job(pass, rewrite, &roster->jobs.items[positions[done]],
					  watch, records[i]);
		}
	}
	session->rewriting = false;
	if (pass->wrote)
		last_job_update = time(NULL);
	pass->wrote = false;
	return done;
}

void roster_write(struct roster *roster, const struct bank *bank, const struct outlook *outlook,
		  struct period period, time_t terms_at, bool all_terms)
{
	struct rewriting pass = { bank, outlook, period, terms_at, all_terms, false, false };
	VEC(uint32_t) due = { 0 };
	double since;

	pthread_mutex_lock(&roster->session->lock);
	bool sets_priorities = roster->session->rewrite;

	pthread_mutex_unlock(&roster->session->lock);
	for (uint32_t i = 0; i < roster->jobs.count; i++) {
		struct job *job = &roster->jobs.items[i];

		if (job->phase != PHASE_PENDING)
			job->standing = outlook->next_standing[job->association];
		if (is_due(&pass, sets_priorities, job, &roster->watches.items[i]))
			VEC_PUSH(due, i);
	}
	for (size_t done = 0; done < due.count && roster_lock(roster, PRIORITY_LOCKS, &since);) {
		done += write_slice(roster, &pass, due.items + done, due.count - done, since);
		roster_unlock(roster, PRIORITY_LOCKS, since);
	}
	free(due.items);
	if (pass.lifted)
		queue_job_scheduler();
}
