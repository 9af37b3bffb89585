#include "common/fairshare/ranking.h"

#include <math.h>
#include <string.h>

/* What an association's jobs were last put in order from. */
struct ordered {
	struct wallet_input input;
	uint32_t top, jobs;
	unit_set demoted;
};

static void free_arrays(struct ranking *ranking)
{
	free(ranking->balances);
	free(ranking->paid);
	funds_destroy(ranking->funds);
	funds_destroy(ranking->unpaid_funds);
	free(ranking->inputs);
	free(ranking->lease_uses);

	free(ranking->demoted);
}

void ranking_free(struct ranking *ranking)
{
	free_arrays(ranking);
	free(ranking->next_standing);
	free(ranking->ordered);
	queue_free(&ranking->queue);
	*ranking = (struct ranking){ 0 };
}

static void fill_inputs(struct ranking *ranking, const struct wallet_set *wallet_set,
			const job_vec *jobs, time_t tick)
{
	const struct tree *tree = wallet_set->tree;
	const struct policy *policy = &wallet_set->policy;
	micro_su *running = NEW(micro_su, tree_size(tree));
	micro_su *queued = NEW(micro_su, tree_size(tree));

	VEC_EACH (job, *jobs) {
		if (job->phase == PHASE_PENDING && policy->order == ORDER_WALLET)
			wallets_add(tree, queued, job->association,
				    job_in_su(job, policy, job_unspent(job, policy, tick)));
		if (!job_is_under_way(job))
			continue;
		for (uint32_t at = tree_at(tree, job->association)->wallet; at != NOWHERE;
		     at = tree_at(tree, at)->above)
			running[at] = money_add(
				running[at],
				job_in_su(job, policy,
					  job_unspent(job, policy,
						      GREATER(tick, wallet_set->wallets[at].at))));
	}
	for (uint32_t i = 0; i < tree_size(tree); i++)
		if (tree_at(tree, i)->wallet == i)
			ranking->inputs[i] = wallet_input_fill(
				policy, &wallet_set->wallets[i], tick,
				(struct unspent){ running[i], queued[i] }, &wallet_set->lags, i,
				i == ROOT ? NULL : &ranking->inputs[tree_at(tree, i)->above]);
	free(queued);
	free(running);
}

/*
 * Admission goes by these classes, and in queue order within each. So a job that has been admitted
 * is never put back for one that came later, which Slurm might start both of.
 */
enum precedence { CLASS_FIXED, CLASS_ADMITTED, CLASS_WAITING, CLASS_HELD_BY_OTHERS };

static enum precedence precedence_of(const struct job *job)
{
	if (job->flags & PRIORITY_FIXED)
		return CLASS_FIXED;
	if (job->flags & HELD_BY_OTHERS)
		return CLASS_HELD_BY_OTHERS;
	return job->flags & HELD_BY_US ? CLASS_WAITING : CLASS_ADMITTED;
}

struct judging {
	struct ranking *ranking;
	const struct allocations *booked;
	struct funds *funds;
	time_t now;
	job_vec *jobs;
	struct id_index parts; /* of heterogeneous jobs that are still to be judged */
};

static int in_order_of_admission(const void *left, const void *right)
{
	const struct job *a = *(struct job *const *)left;
	const struct job *b = *(struct job *const *)right;
	int order = COMPARE(precedence_of(a), precedence_of(b));

	/* Paying lowers a standing. Jobs that cannot start would take the room from each other by
	 * turns. */
	if (!order && precedence_of(a) == CLASS_HELD_BY_OTHERS)
		return COMPARE(a->id, b->id);
	return order ? order : job_compare(a, b);
}

/* A heterogeneous job starts whole or not at all. Returns how many parts it has, once for each job.
 */
static size_t take_parts(struct judging *judging, struct job *job, struct job *parts[UINT8_MAX])
{
	uint32_t first_id = job->id + 1 - job->part;
	size_t count = 0;

	parts[0] = job;
	if (!job->part)
		return 1;
	for (uint32_t part = 1; part <= UINT8_MAX; part++) {
		uint32_t position = id_index_find(&judging->parts, first_id + part - 1);

		if (position < judging->jobs->count &&
		    judging->jobs->items[position].part == part) {
			parts[count++] = &judging->jobs->items[position];
			id_index_set(&judging->parts, first_id + part - 1, NOWHERE - 1);
		}
	}
	return count;
}

/* A job that has been admitted was in this cluster's lease before any other cluster raised its own.
 */
static bool fits(struct judging *judging, const struct job *job, bool is_wanting)
{
	struct claim claim = claim_of_job(job, judging->now);
	enum precedence precedence = precedence_of(job);

	if (precedence == CLASS_FIXED)
		return true;
	/* A lease for it would keep another cluster's jobs waiting, to which it could not give way.
	 */
	if (precedence == CLASS_HELD_BY_OTHERS && judging->booked->leases && claim.amount)
		return false;
	if (judging->ranking->admits_none)
		return precedence == CLASS_ADMITTED || !claim.amount;
	return funds_binding_limit(judging->funds, claim,
				   is_wanting			  ? BY_WHOLE_BUDGET
				   : precedence == CLASS_ADMITTED ? BY_OWN_LEASE
								  : BY_ALL_LEASES)
		       .position == NOWHERE;
}

/* Takes the job's payment from the room if it fits. One that `is_wanting` a lease is not admitted
 * by that. */
static void admit(struct judging *judging, struct job *job, bool is_wanting)
{
	struct job *parts[UINT8_MAX];
	size_t count = take_parts(judging, job, parts);
	struct binding_limit recall = { .position = NOWHERE };
	size_t taken = 0;

	for (; taken < count && fits(judging, parts[taken], is_wanting); taken++) {
		struct claim claim = claim_of_job(parts[taken], judging->now);

		if (is_wanting && recall.position == NOWHERE)
			recall = funds_lease_to_recall(judging->funds, claim);
		funds_take(judging->funds, claim);
	}
	if (taken == count && recall.position != NOWHERE)
		judging->ranking
			->lease_uses[allocation_at(judging->booked, recall.unit, recall.position)]
			.recalls = true;
	for (size_t i = 0; i < count; i++) {
		if (!is_wanting)
			parts[i]->flags =
				(uint8_t)(taken == count ? parts[i]->flags & ~NOT_ADMITTED
							 : parts[i]->flags | NOT_ADMITTED);
		if (i < taken && taken < count)
			funds_give_back(judging->funds, claim_of_job(parts[i], judging->now));
	}
}

typedef VEC(struct job *) job_pointer_vec;

static void admit_in_order(struct judging judging, job_pointer_vec jobs, bool are_wanting)
{
	VEC_EACH (job, jobs)
		if ((*job)->part)
			id_index_set(&judging.parts, (*job)->id,
				     (uint32_t)(*job - judging.jobs->items));
	VEC_EACH (job, jobs)
		if (!are_wanting || ((*job)->flags & NOT_ADMITTED))
			admit(&judging, *job, are_wanting);
	id_index_free(&judging.parts);
}

/* Mostly all that have been admitted still fit, and then their order does not matter. */
static bool readmit(struct ranking *ranking, job_vec *jobs, time_t now)
{
	struct funds *funds = funds_copy(ranking->funds);

	VEC_EACH (job, *jobs) {
		if (job->phase != PHASE_PENDING || precedence_of(job) > CLASS_ADMITTED || job->part)
			continue;
		struct claim claim = claim_of_job(job, now);

		if (funds_binding_limit(funds, claim, BY_OWN_LEASE).position != NOWHERE) {
			funds_destroy(funds);
			return false;
		}
		funds_take(funds, claim);
		job->flags &= (uint8_t)~NOT_ADMITTED;
	}
	funds_destroy(ranking->funds);
	ranking->funds = funds;
	return true;
}

/* Returns the room that would be left if every lease that is wanted were granted; NULL unless the
 * budget is shared. */
static struct funds *admit_all_that_fit(struct ranking *ranking, const struct allocations *booked,
					job_vec *jobs, time_t now)
{
	bool are_readmitted = readmit(ranking, jobs, now);
	struct judging judging = { ranking, booked, ranking->funds, now, .jobs = jobs };
	job_pointer_vec rest = { 0 };

	VEC_EACH (job, *jobs)
		if (job->phase == PHASE_PENDING &&
		    (!are_readmitted || precedence_of(job) > CLASS_ADMITTED || job->part))
			VEC_PUSH(rest, job);
	VEC_SORT(rest, in_order_of_admission);
	admit_in_order(judging, rest, false);
	judging.funds = booked->leases ? funds_copy(ranking->funds) : NULL;
	if (judging.funds)
		admit_in_order(judging, rest, true);
	free(rest.items);
	return judging.funds;
}

static void add_use(struct ranking *ranking, const struct allocations *booked, const job_vec *jobs,
		    time_t now)
{
	ranking->balances =
		memory_copy(booked->balances, allocations_size(booked), sizeof(struct balance));
	balances_add_running(booked, ranking->balances, jobs, now);
}

static void find_demoted(struct ranking *ranking, const struct allocations *booked, job_vec *jobs)
{
	ranking->any_demoted =
		allocations_find_demoted(booked, ranking->balances, ranking->demoted);
	VEC_EACH (job, *jobs)
		if (job_is_demoted(job, ranking->demoted[job->association]))
			job->flags |= DEMOTED;
}

/* Differences that the time since the tick could explain wait for the next tick. */
static bool has_jumped(const struct wallet_input *old, const struct wallet_input *input,
		       const struct wallet *wallet, int64_t seconds)
{
	return old->recovery != input->recovery || old->cap != input->cap ||
	       fabs(old->part - input->part) > 0.3 * old->part ||
	       llabs(old->value - input->value) >
		       money_over(GREATER(wallet->recovery, wallet->burn), seconds);
}

/* Returns a flag for each association, which is set in the top-level accounts that are to be put in
 * order. */
static bool *find_due(struct ranking *ranking, const struct wallet_set *wallet_set,
		      const job_vec *jobs, time_t now, time_t tick)
{
	const struct tree *tree = wallet_set->tree;
	bool are_all_due = !ranking->keeps_order || !ranking->ordered || tick != ranking->tick;
	uint32_t *counts = NEW(uint32_t, tree_size(tree));
	bool *is_due = NEW(bool, tree_size(tree));

	if (are_all_due) {
		free(ranking->next_standing);
		free(ranking->ordered);
		ranking->next_standing = NEW(double, tree_size(tree));
		ranking->ordered = NEW(struct ordered, tree_size(tree));
		ranking->tick = tick;
	}
	VEC_EACH (job, *jobs) {
		counts[job->association] += job->phase != PHASE_GONE;
		if (job->phase != PHASE_GONE && !job->is_ranked)
			is_due[ranking->ordered[job->association].top] = true;
	}
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		struct ordered *old = &ranking->ordered[i];

		old->top = are_all_due ? tree_top(tree, i) : old->top;
		is_due[old->top] |= are_all_due || counts[i] != old->jobs ||
				    ranking->demoted[i] != old->demoted ||
				    has_jumped(&old->input, &ranking->inputs[i],
					       &wallet_set->wallets[i], llabs(now - tick) + 1);
	}
	for (uint32_t i = 0; i < tree_size(tree); i++)
		if (is_due[ranking->ordered[i].top])
			ranking->ordered[i] =
				(struct ordered){ ranking->inputs[i], ranking->ordered[i].top,
						  counts[i], ranking->demoted[i] };
	free(counts);
	return is_due;
}

/* With a probe for each user, to find where their next job would stand. */
static void put_in_order(struct ranking *ranking, const struct wallet_set *wallet_set,
			 job_vec *jobs, time_t now, time_t tick)
{
	bool *is_due = find_due(ranking, wallet_set, jobs, now, tick);
	size_t real_jobs = jobs->count;

	VEC_EACH (job, *jobs)
		job->is_ranked = !is_due[ranking->ordered[job->association].top];

	for (uint32_t i = 0; i < tree_size(wallet_set->tree); i++)
		if (is_due[ranking->ordered[i].top] && *tree_at(wallet_set->tree, i)->user)
			VEC_PUSH(*jobs,
				 (struct job){ .association = i,
					       .phase = PHASE_PENDING,
					       .flags = ranking->demoted[i] & 1 ? PROBE | DEMOTED
										: PROBE,
					       .nice = INT32_MAX,
					       .partitions = UINT64_MAX });
	queue_order(&ranking->queue, wallet_set->tree, &wallet_set->policy, ranking->inputs,
		    jobs->items, jobs->count, tick);
	for (size_t i = real_jobs; i < jobs->count; i++)
		ranking->next_standing[jobs->items[i].association] = jobs->items[i].standing;
	jobs->count = real_jobs;
	VEC_EACH (job, *jobs)
		job->is_ranked = ranking->keeps_order;
	free(is_due);
	for (uint32_t i = tree_size(wallet_set->tree); i-- > 1;) {
		uint32_t parent = tree_at(wallet_set->tree, i)->parent;

		if (tree_at(wallet_set->tree, i)->end == tree_at(wallet_set->tree, parent)->end ||
		    ranking->next_standing[i] > ranking->next_standing[parent])
			ranking->next_standing[parent] = ranking->next_standing[i];
	}
}

static void judge(struct ranking *ranking, const struct allocations *booked, job_vec *jobs,
		  time_t now)
{
	struct funds *wanted_funds = NULL;

	ranking->funds = funds_create(booked, ranking->balances);
	funds_take_running(ranking->funds, jobs, now);
	if (booked->policy.payment == PAYMENT_AT_START)
		ranking->unpaid_funds = funds_copy(ranking->funds);
	if (!ranking->admits_all) {
		wanted_funds = admit_all_that_fit(ranking, booked, jobs, now);
	} else {
		VEC_EACH (job, *jobs)
			if (job->phase == PHASE_PENDING)
				funds_take(ranking->funds, claim_of_job(job, now));
	}
	if (!ranking->unpaid_funds)
		ranking->unpaid_funds = funds_copy(ranking->funds);
	if (booked->leases)
		leases_find_uses(ranking->lease_uses, booked, jobs, ranking->funds,
				 wanted_funds ? wanted_funds : ranking->funds);
	funds_destroy(wanted_funds);
}

void ranking_update(struct ranking *ranking, struct wallet_set *wallet_set,
		    const struct allocations *booked, job_vec *jobs, time_t now, time_t tick)
{
	const struct policy *policy = &wallet_set->policy;
	uint32_t size = tree_size(wallet_set->tree);
	bool stops = booked->stops_jobs;

	free_arrays(ranking);
	ranking->funds = ranking->unpaid_funds = NULL;
	ranking->paid = NEW(micro_su, size);
	ranking->inputs = NEW(struct wallet_input, size);

	ranking->demoted = NEW(unit_set, size);
	ranking->lease_uses =
		booked->leases ? NEW(struct lease_use, allocations_size(booked)) : NULL;

	/* Until they are judged again, the jobs that we hold take nothing from their wallets. */
	VEC_EACH (job, *jobs) {
		job->flags &= (uint8_t)~DEMOTED;
		if (stops && !ranking->admits_all && (job->flags & HELD_BY_US))
			job->flags |= NOT_ADMITTED;
		else if (!stops || ranking->admits_all || !(job->flags & HELD_BY_OTHERS))
			job->flags &= (uint8_t)~NOT_ADMITTED;
	}
	add_use(ranking, booked, jobs, now);
	if (policy->order == ORDER_TURN)
		wallet_set_follow_demand(wallet_set, jobs, now);
	fill_inputs(ranking, wallet_set, jobs, tick);
	find_demoted(ranking, booked, jobs);
	put_in_order(ranking, wallet_set, jobs, now, tick);
	if (stops)
		judge(ranking, booked, jobs, now);
	else if (booked->leases)
		leases_find_uses(ranking->lease_uses, booked, jobs, NULL, NULL);
	balances_add_paid_elsewhere(booked, ranking->balances);
	VEC_EACH (job, *jobs) {
		balances_add_payment(booked, ranking->balances, job, now);
		wallets_add(wallet_set->tree, ranking->paid, job->association,
			    job_in_su(job, policy, job_unspent(job, policy, now)));
	}
}
