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
	free(ranking->cuts.items);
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

static void admit(struct ranking *ranking, const struct allocations *booked, job_vec *jobs,
		  time_t now)
{
	enum admitting admitting = ADMIT_WHAT_FITS;

	if (ranking->admits_all)
		admitting = ADMIT_ALL;
	else if (ranking->admits_none)
		admitting = ADMIT_NO_MORE;
	struct admitted admitted =
		queue_admit(booked, ranking->balances, jobs, admitting, ranking->lease_uses, now);

	ranking->funds = admitted.funds;
	ranking->unpaid_funds = admitted.unpaid_funds;
	ranking->cuts = admitted.cuts;
}

static void add_payments(struct ranking *ranking, const struct wallet_set *wallet_set,
			 const struct allocations *booked, const job_vec *jobs, time_t now)
{
	const struct policy *policy = &wallet_set->policy;
	uint32_t size = tree_size(wallet_set->tree);
	micro_su *own = NEW(micro_su, size);

	balances_add_paid_elsewhere(booked, ranking->balances);
	balances_add_queue(booked, ranking->balances, jobs, now);
	VEC_EACH (job, *jobs) {
		if (job_is_under_way(job))
			balances_add_payment(booked, ranking->balances, job, now);
		own[job->association] =
			money_add(own[job->association],
				  job_in_su(job, policy, job_unspent(job, policy, now)));
	}
	for (uint32_t i = 0; i < size; i++)
		wallets_add(wallet_set->tree, ranking->paid, i, own[i]);
	free(own);
}

void ranking_update(struct ranking *ranking, struct wallet_set *wallet_set,
		    const struct allocations *booked, job_vec *jobs, time_t now, time_t tick)
{
	const struct policy *policy = &wallet_set->policy;
	uint32_t size = tree_size(wallet_set->tree);
	bool stops = booked->stops_jobs;

	free_arrays(ranking);
	ranking->funds = ranking->unpaid_funds = NULL;
	ranking->cuts = (limit_cut_vec){ 0 };
	ranking->paid = NEW(micro_su, size);
	ranking->inputs = NEW(struct wallet_input, size);

	ranking->demoted = NEW(unit_set, size);
	ranking->lease_uses =
		booked->leases ? NEW(struct lease_use, allocations_size(booked)) : NULL;

	/* Until they are judged again, the jobs that wait take nothing from their wallets. */
	VEC_EACH (job, *jobs) {
		job->flags &= (uint16_t)~DEMOTED;
		if (!stops || ranking->admits_all)
			job_admit_tasks(job, job->tasks);
	}
	add_use(ranking, booked, jobs, now);
	if (policy->order == ORDER_TURN)
		wallet_set_follow_demand(wallet_set, jobs, now);
	fill_inputs(ranking, wallet_set, jobs, tick);
	find_demoted(ranking, booked, jobs);
	put_in_order(ranking, wallet_set, jobs, now, tick);
	if (stops)
		admit(ranking, booked, jobs, now);
	else if (booked->leases)
		leases_find_uses(ranking->lease_uses, booked, jobs, NULL, NULL);
	add_payments(ranking, wallet_set, booked, jobs, now);
}
