#include "plugins/controller/submit_cache.h"

#include "common/fairshare/turn.h"
#include "plugins/controller/guard.h"

/* Where an association's next job would stand. */
struct tail {
	double standing;
	micro_su recovery; /* these three are its top wallet's */
	float running, part;
	uint64_t submission; /* the latest to go behind it */
	unit_set demoted;
};

/* Arrays run parallel to the tree, which is NULL until the first refresh. */
struct contents {
	const struct tree *tree;
	struct allocations *allocations;
	struct funds *funds, *unpaid_funds; /* as the ranking has them */
	struct tail *tails;
	struct id_index charged; /* jobs whose ends the ranking had from their charges */
	bool any_demoted, admits_none;
	bool has_more_taken; /* than the ranking had */
};

struct submit_cache {
	struct wakeup *refresher;
	bool has_own_limits;

	struct guard guard;
	struct contents now;
	uint64_t submissions;
	job_event_vec events;
};

struct submit_cache *submit_cache_create(bool has_own_limits, struct wakeup *refresher)
{
	struct submit_cache *cache = NEW(struct submit_cache, 1);

	*cache = (struct submit_cache){ .refresher = refresher,
					.has_own_limits = has_own_limits,
					.guard = GUARD(RANK_SUBMIT_CACHE) };
	return cache;
}

static void contents_free(struct contents *contents)
{
	allocations_destroy(contents->allocations);
	funds_destroy(contents->funds);
	funds_destroy(contents->unpaid_funds);
	free(contents->tails);
	id_index_free(&contents->charged);
}

void submit_cache_destroy(struct submit_cache *cache)
{
	contents_free(&cache->now);
	free(cache->events.items);
	free(cache);
}

/* The position of Slurm's association, or else of the account, which may be NULL; or NOWHERE. */
static uint32_t find(const struct contents *contents, uint32_t association_id, const char *account)
{
	if (!contents->tree)
		return NOWHERE;
	return association_id ? id_index_find(&contents->tree->ids, association_id)
			      : tree_find_account(contents->tree, account);
}

static void apply(struct contents *contents, const struct job_event *event)
{
	struct allocations *all = contents->allocations;
	struct money_change change = event->change;
	struct claim claim = change.claim;

	/* A ranking that has a run's charge has its return too, however late the hook tells of it.
	 */
	if (event->is_end && id_index_find(&contents->charged, event->job_id) != NOWHERE)
		return;
	claim.association = find(contents, change.association_id, NULL);
	if (claim.association == NOWHERE || claim.unit >= all->policy.units.count)
		return;
	claim.amount = change.paid;
	balances_add_paid(all, all->balances, claim);
	if (!contents->funds)
		return;
	contents->has_more_taken |= change.admitted > 0;
	claim.amount = change.admitted;
	funds_take(contents->funds, claim);
	claim.amount = change.paid;
	funds_take(contents->unpaid_funds, claim);
}

/* Releases the lock. */
static void record(struct submit_cache *cache, const struct job_facts *facts, uint32_t association,
		   struct job_event event)
{
	bool is_first = !cache->events.count;

	event.job_id = facts->id;
	event.has_newest_id = facts->is_new && !facts->has_foreign_id;
	event.change.association_id =
		association == NOWHERE ? 0 : tree_at(cache->now.tree, association)->id;
	apply(&cache->now, &event);
	VEC_PUSH(cache->events, event);
	guard_release(&cache->guard);
	if (is_first)
		wakeup_ring(cache->refresher);
}

void submit_cache_note(struct submit_cache *cache, const struct job_facts *facts,
		       struct money_change change)
{
	guard_take(&cache->guard);
	record(cache, facts, find(&cache->now, facts->association_id, facts->account),
	       (struct job_event){ .change = change });
}

void submit_cache_note_end(struct submit_cache *cache, const struct job_facts *facts,
			   struct money_change change)
{
	bool is_return = change.paid < 0;

	if (is_return)
		change.admitted = change.paid;
	guard_take(&cache->guard);
	record(cache, facts, find(&cache->now, facts->association_id, facts->account),
	       (struct job_event){ .change = change, .is_end = is_return });
}

/* Returns the job's factor. The association's next job goes behind it. */
static double place(struct submit_cache *cache, const struct policy *policy, const struct job *job)
{
	struct tail *tail = &cache->now.tails[job->association];
	struct wallet_input top = { .recovery = tail->recovery,
				    .running = tail->running,
				    .part = tail->part };
	double standing = tail->standing;

	if (policy->order == ORDER_TURN && top.part > 0) {
		double rate = (double)job_in_su(job, policy, job->rate);

		tail->standing -= turn_for_load(&top, rate) - turn_for_load(&top, 0);
		tail->running += (float)rate;
	} else if (top.recovery > 0 && policy->payment == PAYMENT_AT_SUBMIT) {
		tail->standing -= standing_of(job_in_su(job, policy, job->payment), top.recovery);
	}
	tail->submission = ++cache->submissions;
	return standing_factor(policy, policy->order == ORDER_WALLET ? tail->standing : standing,
			       job_is_demoted(job, tail->demoted));
}

static bool has_room(const struct contents *contents, struct claim claim)
{
	return !contents->funds ||
	       (!contents->admits_none &&
		funds_binding_limit(contents->funds, claim, BY_ALL_LEASES).position == NOWHERE);
}

/* A job that may not fit waits for the refresher's word. */
static bool must_wait(const struct submit_cache *cache, const struct policy *policy,
		      const struct job_facts *facts, struct claim claim)
{
	bool may_stop = policy_holds_jobs(policy) ||
			(cache->now.tree ? cache->now.funds != NULL : cache->has_own_limits);

	/* Only the refresher knows what such a job has paid already, and which job is next. */
	if (facts->restraint != UNRESTRAINED)
		return true;
	if (!may_stop)
		return false;
	if (claim.association == NOWHERE)
		return facts->has_association || !cache->now.tree;
	return !has_room(&cache->now, claim);
}

bool submit_cache_admit(struct submit_cache *cache, const struct policy *policy,
			const struct job_facts *facts, struct arrival arrival, struct rank *rank)
{
	struct job *job = &arrival.job;
	struct job_event event = { .was_judged = true,
				   .nice = job->nice,
				   .payment_in_su = job_in_su(job, policy, job->payment) };
	micro_su most = money_scale(job->payment, arrival.most_tasks, 1);

	guard_take(&cache->guard);
	job->association = find(&cache->now, facts->association_id, facts->account);
	bool is_known = job->association != NOWHERE;

	event.change.claim = claim_of_job(job, time(NULL));
	event.change.claim.amount = most;
	if (is_known && (facts->is_new || !facts->priority))
		rank->factor = place(cache, policy, job);
	rank->band =
		band_of(is_known && job_is_demoted(job, cache->now.tails[job->association].demoted),
			cache->now.any_demoted);
	event.must_wait = must_wait(cache, policy, facts, event.change.claim);
	event.change.admitted = event.must_wait ? 0 : most;
	if (facts->is_new && !facts->may_be_a_trial && !facts->is_sibling &&
	    policy->payment == PAYMENT_AT_SUBMIT)
		event.change.paid = money_scale(
			job->payment, event.must_wait ? arrival.owed_tasks : arrival.sure_tasks, 1);
	record(cache, facts, job->association, event);
	return !event.must_wait;
}

enum prospect submit_cache_judge(struct submit_cache *cache, const struct policy *policy,
				 const struct submission *submission, struct asked_money asked,
				 FILE *words)
{
	const struct contents *now = &cache->now;
	enum prospect prospect = PROSPECT_FITS;

	guard_take(&cache->guard);
	asked.claim.association = find(now, submission->association_id, submission->account);
	if (asked.claim.association != NOWHERE &&
	    asked.claim.unit < now->allocations->policy.units.count) {
		struct purse purse = {
			.all = now->allocations,
			.funds = now->funds,
			.refusing =
				policy->exhausted == EXHAUSTED_REFUSE ? now->unpaid_funds : NULL,
			.demoted = now->tails[asked.claim.association].demoted,
			.is_private = ctld_config().usage_is_private,
		};

		prospect = sbatch_line_write_prospect(words, &purse, &asked);
	}
	guard_release(&cache->guard);
	return prospect;
}

struct cache_news submit_cache_news(struct submit_cache *cache)
{
	guard_take(&cache->guard);
	struct cache_news news = { .has_events = cache->events.count,
				   .submissions = cache->submissions };

	guard_release(&cache->guard);
	return news;
}

job_event_vec submit_cache_take_events(struct submit_cache *cache)
{
	guard_take(&cache->guard);
	job_event_vec events = cache->events;

	cache->events = (job_event_vec){ 0 };
	guard_release(&cache->guard);
	return events;
}

static struct contents contents_of(const struct allocations *booked, const struct ranking *ranking)
{
	const struct tree *tree = booked->tree;
	struct contents contents = {
		.tree = tree,
		.allocations = allocations_outline(booked, ranking->balances),
		.funds = ranking->funds ? funds_copy(ranking->funds) : NULL,
		.unpaid_funds = ranking->funds ? funds_copy(ranking->unpaid_funds) : NULL,
		.tails = NEW(struct tail, tree_size(tree)),
		.any_demoted = ranking->any_demoted,
		.admits_none = ranking->admits_none,
	};

	if (contents.funds) {
		funds_bound_work(contents.funds);
		funds_bound_work(contents.unpaid_funds);
	}
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct wallet_input *top = &ranking->inputs[tree_top(tree, i)];

		contents.tails[i] = (struct tail){ .standing = ranking->next_standing[i],
						   .recovery = top->recovery,
						   .running = (float)top->running,
						   .part = (float)top->part,
						   .demoted = ranking->demoted[i] };
	}
	return contents;
}

/* Keeps the places of the jobs that came during the refresh. */
static void keep_later_tails(struct contents *fresh, const struct contents *old,
			     uint64_t submissions)
{
	for (uint32_t i = 0; fresh->tree && old->tree == fresh->tree && i < tree_size(fresh->tree);
	     i++)
		if (old->tails[i].submission > submissions &&
		    old->tails[i].standing < fresh->tails[i].standing)
			fresh->tails[i] = old->tails[i];
}

void submit_cache_replace(struct submit_cache *cache, const struct allocations *booked,
			  const struct ranking *ranking, uint64_t submissions,
			  struct unread *unread)
{
	struct contents fresh = ranking ? contents_of(booked, ranking) : (struct contents){ 0 };

	fresh.charged = unread->charged;
	unread->charged = (struct id_index){ 0 };
	VEC_EACH (event, unread->events)
		apply(&fresh, event);
	guard_take(&cache->guard);
	struct contents old = cache->now;

	if (cache->submissions > submissions)
		keep_later_tails(&fresh, &old, submissions);
	VEC_EACH (event, cache->events)
		apply(&fresh, event);
	cache->now = fresh;
	guard_release(&cache->guard);
	contents_free(&old);
}

/* Its own payment is off the room already. */
bool submit_cache_still_has_room(struct submit_cache *cache, struct claim claim)
{
	bool fits = true;

	guard_take(&cache->guard);
	if (cache->now.has_more_taken && claim.amount) {
		funds_give_back(cache->now.funds, claim);
		fits = has_room(&cache->now, claim);
		funds_take(cache->now.funds, claim);
	}
	guard_release(&cache->guard);
	return fits;
}
