#include "common/fairshare/queue_admission.h"

#include "common/base/invariant.h"
#include "common/fairshare/order.h"

/* The queue is gone through once for each of these, in this order. */
enum round {
	ROUND_KEEP, /* the tasks that had been admitted */
	ROUND_ADD,  /* the rest */
	ROUND_WANT, /* those that only a lease keeps out; they are not admitted by this */
};

struct judge {
	const struct allocations *booked;
	struct funds *funds;
	struct lease_use *lease_uses;
	enum admitting admitting;
	job_vec *jobs;
	time_t now;

	enum round round;
	struct id_index parts; /* of heterogeneous jobs that this round has still to judge */
};

typedef VEC(struct job *) job_pointer_vec;

/* Such a job gets only what no other wants, and has to get it anew each time. */
static bool comes_last(const struct job *job)
{
	return job->flags & (HELD_BY_OTHERS | CANNOT_RUN) && !(job->flags & PRIORITY_FIXED);
}

static int in_order_of_admission(const void *left, const void *right)
{
	const struct job *a = *(struct job *const *)left;
	const struct job *b = *(struct job *const *)right;

	if ((a->flags ^ b->flags) & PRIORITY_FIXED)
		return a->flags & PRIORITY_FIXED ? -1 : 1;
	if (comes_last(a) != comes_last(b))
		return comes_last(a) ? 1 : -1;
	/* Paying lowers a standing, so by that these would take the money from each other by turns.
	 */
	if (comes_last(a))
		return COMPARE(a->id, b->id);
	return job_compare(a, b);
}

static struct claim claim_of_tasks(const struct judge *judge, const struct job *job, uint32_t tasks)
{
	struct claim claim = claim_of_job(job, judge->now);

	claim.amount = job_payment_for(job, tasks);
	return claim;
}

static bool has_room_for(const struct judge *judge, struct claim claim)
{
	/* An admitted job was in this cluster's lease before any other cluster raised its own. */
	static const enum lease_test tests[] = { [ROUND_KEEP] = BY_OWN_LEASE,
						 [ROUND_ADD] = BY_ALL_LEASES,
						 [ROUND_WANT] = BY_WHOLE_BUDGET };

	if (judge->admitting == ADMIT_NO_MORE)
		return judge->round == ROUND_KEEP;
	return funds_binding_limit(judge->funds, claim, tests[judge->round]).position == NOWHERE;
}

static bool fits(const struct judge *judge, const struct job *job, uint32_t tasks)
{
	if (job->flags & PRIORITY_FIXED)
		return true;
	/* A lease for it would keep other clusters' jobs waiting, and could not give way to them.
	 */
	if ((job->flags & HELD_BY_OTHERS) && judge->booked->leases && job->payment)
		return false;
	return has_room_for(judge, claim_of_tasks(judge, job, tasks));
}

static uint32_t tasks_settled(const struct judge *judge, const struct job *job)
{
	return judge->round == ROUND_KEEP ? 0 : job_tasks_admitted(job);
}

static uint32_t tasks_to_judge(const struct judge *judge, const struct job *job)
{
	if (judge->round == ROUND_KEEP)
		return job_tasks_admitted(job);
	return job->tasks - job_tasks_admitted(job);
}

/* An array that does not fit whole takes no money for tasks that its throttle would keep back. */
static uint32_t most_that_fit(const struct judge *judge, const struct job *job)
{
	uint32_t wanted = tasks_to_judge(judge, job);
	int64_t at_once = (int64_t)GREATER(job->tasks_allowed, 1) - tasks_settled(judge, job);
	uint32_t enough = 1;

	if (!wanted || !fits(judge, job, 1))
		return 0;
	if (wanted == 1 || fits(judge, job, wanted))
		return wanted;
	if (comes_last(job) || at_once <= 0)
		return 0;
	for (uint32_t too_many = (uint32_t)LESSER(wanted, at_once + 1); too_many - enough > 1;) {
		uint32_t middle = enough + (too_many - enough) / 2;

		if (fits(judge, job, middle))
			enough = middle;
		else
			too_many = middle;
	}
	return enough;
}

/* A heterogeneous job starts whole or not at all. Returns how many parts it has, once a round. */
static size_t take_parts(struct judge *judge, struct job *job, struct job *parts[UINT8_MAX])
{
	uint32_t first_id = job->id + 1 - job->part;
	size_t count = 0;

	parts[0] = job;
	if (!job->part)
		return 1;
	for (uint32_t part = 1; part <= UINT8_MAX; part++) {
		uint32_t position = id_index_find(&judge->parts, first_id + part - 1);

		if (position < judge->jobs->count && judge->jobs->items[position].part == part) {
			parts[count++] = &judge->jobs->items[position];
			id_index_set(&judge->parts, first_id + part - 1, NOWHERE - 1);
		}
	}
	return count;
}

static void judge_job(struct judge *judge, struct job *job)
{
	struct job *parts[UINT8_MAX];
	size_t count = take_parts(judge, job, parts);
	struct binding_limit recall = { .position = NOWHERE };
	uint32_t tasks = 0; /* of the last part: only an array has several, and it has one part */
	size_t taken = 0;

	for (; taken < count && (tasks = most_that_fit(judge, parts[taken])); taken++) {
		struct claim claim = claim_of_tasks(judge, parts[taken], tasks);

		if (judge->round == ROUND_WANT && recall.position == NOWHERE)
			recall = funds_lease_to_recall(judge->funds, claim);
		funds_take(judge->funds, claim);
	}
	for (size_t i = 0; taken < count && i < taken; i++)
		funds_give_back(judge->funds, claim_of_tasks(judge, parts[i], 1));
	if (taken == count && recall.position != NOWHERE)
		judge->lease_uses[allocation_at(judge->booked, recall.unit, recall.position)]
			.recalls = true;
	for (size_t i = 0; i < count && judge->round != ROUND_WANT; i++) {
		job_admit_tasks(parts[i], tasks_settled(judge, parts[i]) + tasks);
		INVARIANT(job_tasks_admitted(parts[i]) <= parts[i]->tasks);
	}
}

/* The claims of one association's admitted jobs, where they can be judged as one. */
struct pool {
	struct claim claim; /* its amount is 0 while it is empty */
	time_t even_until;
};

static bool join_pool(const struct judge *judge, struct pool *pool, struct claim claim)
{
	if (claim.start != judge->now || claim.other_units || !claim.amount)
		return false;
	if (!pool->even_until) {
		pool->even_until = funds_even_until(judge->funds, claim);
		pool->claim = claim;
		pool->claim.amount = pool->claim.seconds = 0;
	}
	if (claim.unit != pool->claim.unit || claim.start + claim.seconds >= pool->even_until)
		return false;
	pool->claim.amount = money_add(pool->claim.amount, claim.amount);
	pool->claim.seconds = GREATER(pool->claim.seconds, claim.seconds);
	return true;
}

static bool keep_each(const struct judge *judge, struct pool *pools)
{
	VEC_EACH (job, *judge->jobs) {
		uint32_t tasks = job_tasks_admitted(job);

		if (job->phase != PHASE_PENDING || !tasks || job->part)
			continue;
		struct claim claim = claim_of_tasks(judge, job, tasks);

		if (!(job->flags & PRIORITY_FIXED) &&
		    join_pool(judge, &pools[job->association], claim))
			continue;
		if (!fits(judge, job, tasks))
			return false;
		funds_take(judge->funds, claim);
	}
	for (uint32_t i = 0; i < tree_size(judge->booked->tree); i++) {
		if (pools[i].claim.amount && !has_room_for(judge, pools[i].claim))
			return false;
		funds_take(judge->funds, pools[i].claim);
	}
	return true;
}

/* Mostly all that have been admitted still fit, and then their order does not matter. */
static bool keep_all_at_once(struct judge *judge)
{
	struct pool *pools = NEW(struct pool, tree_size(judge->booked->tree));
	struct funds *before = funds_copy(judge->funds);
	bool all_fit = keep_each(judge, pools);

	if (all_fit) {
		funds_destroy(before);
	} else {
		funds_destroy(judge->funds);
		judge->funds = before;
	}
	free(pools);
	return all_fit;
}

/* A round only takes money, so a job that does not fit at its start needs no place in its order. */
static bool has_a_chance(const struct judge *judge, const struct job *job)
{
	return judge->round == ROUND_KEEP || job->part || fits(judge, job, 1);
}

static void go_round(struct judge *judge, enum round round)
{
	job_pointer_vec due = { 0 };

	judge->round = round;
	bool only_parts = round == ROUND_KEEP && keep_all_at_once(judge);

	VEC_EACH (job, *judge->jobs) {
		if (job->phase != PHASE_PENDING)
			continue;
		if (job->part)
			id_index_set(&judge->parts, job->id, (uint32_t)(job - judge->jobs->items));
		if (tasks_to_judge(judge, job) && (job->part || !only_parts) &&
		    has_a_chance(judge, job))
			VEC_PUSH(due, job);
	}
	VEC_SORT(due, in_order_of_admission);
	VEC_EACH (job, due)
		judge_job(judge, *job);
	id_index_free(&judge->parts);
	free(due.items);
}

/* A suspension matters only if it moves use to a day that may have other grants. */
static bool must_be_admitted_again(const struct judge *judge, const struct job *job)
{
	const struct calendar *calendar = &judge->booked->calendar;

	if (judge->admitting != ADMIT_WHAT_FITS || !job_is_under_way(job))
		return false;
	if (job->flags & UNDERPAID)
		return true;
	time_t ends = judge->now + job->limit_s - job_ran(job, judge->now);

	return (job->flags & RESUMED) &&
	       calendar_day(calendar, ends) != calendar_day(calendar, job->started + job->limit_s);
}

/* A run that is admitted again comes after the other runs, and before all queued jobs. */
static limit_cut_vec admit_runs(const struct judge *judge)
{
	job_pointer_vec unsure = { 0 };
	limit_cut_vec cuts = { 0 };

	funds_take_running(judge->funds, judge->jobs, judge->now);
	VEC_EACH (job, *judge->jobs) {
		if (must_be_admitted_again(judge, job)) {
			funds_give_back(judge->funds, claim_of_job(job, judge->now));
			VEC_PUSH(unsure, job);
		}
	}
	VEC_EACH (job, unsure) {
		struct claim claim = claim_of_job(*job, judge->now);

		if (claim.amount &&
		    funds_binding_limit(judge->funds, claim, BY_WHOLE_BUDGET).position != NOWHERE) {
			claim.seconds = funds_longest_fit(judge->funds, claim, 0);
			claim.amount = money_over((*job)->rate, claim.seconds);
			VEC_PUSH(cuts, (struct limit_cut){
					       .position = (uint32_t)(*job - judge->jobs->items),
					       .seconds_left = claim.seconds });
		}
		funds_take(judge->funds, claim);
	}
	free(unsure.items);
	return cuts;
}

static void admit_queued(struct judge *judge)
{
	if (judge->admitting == ADMIT_ALL) {
		VEC_EACH (job, *judge->jobs)
			if (job->phase == PHASE_PENDING)
				funds_take(judge->funds, claim_of_job(job, judge->now));
		return;
	}
	VEC_EACH (job, *judge->jobs) {
		if (job->phase == PHASE_PENDING && (job->flags & PRIORITY_FIXED))
			job_admit_tasks(job, job->tasks);
		else if (job->phase == PHASE_PENDING && comes_last(job))
			job_admit_tasks(job, 0);
	}
	go_round(judge, ROUND_KEEP);
	go_round(judge, ROUND_ADD);
}

/* Money is kept for a job that cannot run, in case Slurm's limits change. But it has not paid. */
static struct funds *less_payments(const struct judge *judge)
{
	struct funds *unpaid = funds_copy(judge->funds);

	VEC_EACH (job, *judge->jobs)
		if (job->phase == PHASE_PENDING &&
		    (job->flags & (CANNOT_RUN | NOT_ADMITTED)) == CANNOT_RUN)
			funds_give_back(unpaid, claim_of_job(job, judge->now));
	return unpaid;
}

static void find_lease_uses(const struct judge *judge)
{
	struct judge wanting = *judge;

	wanting.funds = funds_copy(judge->funds);
	if (judge->admitting != ADMIT_ALL)
		go_round(&wanting, ROUND_WANT);
	leases_find_uses(judge->lease_uses, judge->booked, judge->jobs, judge->funds,
			 wanting.funds);
	funds_destroy(wanting.funds);
}

struct admitted queue_admit(const struct allocations *booked, const struct balance *balances,
			    job_vec *jobs, enum admitting admitting, struct lease_use *lease_uses,
			    time_t now)
{
	struct judge judge = { .booked = booked,
			       .funds = funds_create(booked, balances),
			       .lease_uses = lease_uses,
			       .admitting = admitting,
			       .jobs = jobs,
			       .now = now };
	struct admitted admitted = { .cuts = admit_runs(&judge) };

	if (booked->policy.payment == PAYMENT_AT_START)
		admitted.unpaid_funds = funds_copy(judge.funds);
	admit_queued(&judge);
	if (!admitted.unpaid_funds)
		admitted.unpaid_funds = less_payments(&judge);
	if (lease_uses)
		find_lease_uses(&judge);
	admitted.funds = judge.funds;
	return admitted;
}
