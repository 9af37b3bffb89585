/*
 * The policy "fairtree": Slurm's Fair Tree, as its documentation describes it.
 *
 * Slurm ranks all users by a walk down the tree that takes siblings in the order of their level
 * fair share, and pools the children of those that tie. Comparing two users level by level gives
 * the same order. A user's factor is their rank over the number of users. Usage is counted at the
 * site's tariffs, as if TRESBillingWeights said the same.
 */
#include <math.h>

#include "tools/simulate/ranker.h"

struct usage {
	double used; /* decayed SU an hour x seconds, as of `at` */
	int64_t at;
	micro_su rate;
	double counted; /* as of the calculation at `counted_at` */
	int64_t counted_at;
	double part; /* of its siblings' shares */
	double factor;
	uint32_t depth;
};

struct fairtree {
	struct ranker ranker;
	const struct workload *workload;
	const struct costs *costs;
	double decay; /* per second */
	int64_t period_s;
	int64_t calculated_at, ranked_at;
	bool stands_alone;
	VEC(uint32_t) users, waiting; /* by their wallets */
	struct usage *usage;
};

static void catch_up(struct fairtree *fairtree, int64_t now)
{
	fairtree->calculated_at = now - (now - fairtree->calculated_at) % fairtree->period_s;
}

static double used_by(const struct fairtree *fairtree, const struct usage *usage, int64_t when)
{
	double seconds = (double)(when - usage->at);

	if (fairtree->decay <= 0)
		return usage->used + money_in_su(usage->rate) * seconds;

	double faded = -fairtree->decay * seconds;

	return usage->used * exp(faded) -
	       (usage->rate ? money_in_su(usage->rate) * expm1(faded) / fairtree->decay : 0);
}

static double counted(const struct fairtree *fairtree, struct usage *usage)
{
	if (usage->counted_at != fairtree->calculated_at) {
		usage->counted = used_by(fairtree, usage, fairtree->calculated_at);
		usage->counted_at = fairtree->calculated_at;
	}
	return usage->counted;
}

static void change_rate(struct fairtree *fairtree, uint32_t job, int64_t sign, int64_t now)
{
	const struct workload *workload = fairtree->workload;

	catch_up(fairtree, now);
	for (uint32_t at = workload_wallet(workload, job); at != NOWHERE;
	     at = tree_at(workload->tree, at)->above) {
		struct usage *usage = &fairtree->usage[at];

		/* The last calculation's figure cannot be had once `at` has passed it. */
		counted(fairtree, usage);
		usage->used = used_by(fairtree, usage, now);
		usage->at = now;
		usage->rate += sign * fairtree->costs->of[job].in_su.rate;
	}
}

static void note(struct ranker *ranker, enum event event, uint32_t job, int64_t now)
{
	if (event == JOB_STARTED || event == JOB_ENDED)
		change_rate((struct fairtree *)ranker, job, event == JOB_STARTED ? 1 : -1, now);
}

/* At that depth over the wallet. Below it is infinity, as Slurm has for Fairshare=parent. */
static double level_fair_share(const struct fairtree *fairtree, uint32_t wallet, uint32_t depth)
{
	const struct tree *tree = fairtree->workload->tree;

	if (depth > fairtree->usage[wallet].depth)
		return HUGE_VAL;
	while (fairtree->usage[wallet].depth > depth)
		wallet = tree_at(tree, wallet)->above;

	struct usage *usage = &fairtree->usage[wallet];
	double used = counted(fairtree, usage);

	if (usage->part <= 0)
		return 0;
	if (used <= 0)
		return HUGE_VAL;
	return usage->part * counted(fairtree, &fairtree->usage[tree_at(tree, wallet)->above]) /
	       used;
}

/* Negative if `a` ranks higher. */
static int compare(const struct fairtree *fairtree, uint32_t a, uint32_t b)
{
	uint32_t deepest = GREATER(fairtree->usage[a].depth, fairtree->usage[b].depth);
	int order = 0;

	for (uint32_t depth = 1; !order && depth <= deepest; depth++) {
		double of_a = level_fair_share(fairtree, a, depth);
		double of_b = level_fair_share(fairtree, b, depth);

		order = COMPARE(of_b, of_a);
	}
	return order;
}

/* The order changes little from one calculation to the next. Those that tie share the higher rank.
 */
static void rank_users(struct fairtree *fairtree, uint32_t *wallets, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		uint32_t wallet = wallets[i];
		size_t at = i;

		for (; at && compare(fairtree, wallet, wallets[at - 1]) < 0; at--)
			wallets[at] = wallets[at - 1];
		wallets[at] = wallet;
	}
	for (size_t i = 0; i < count; i++) {
		double factor = (double)(count - i) / (double)count;

		if (i && !compare(fairtree, wallets[i - 1], wallets[i]))
			factor = fairtree->usage[wallets[i - 1]].factor;
		fairtree->usage[wallets[i]].factor = factor;
	}
}

static void rank_all(struct fairtree *fairtree)
{
	if (fairtree->ranked_at != fairtree->calculated_at)
		rank_users(fairtree, fairtree->users.items, fairtree->users.count);
	fairtree->ranked_at = fairtree->calculated_at;
}

static int by_rank(const void *left, const void *right, void *fairtree)
{
	return compare(fairtree, *(const uint32_t *)left, *(const uint32_t *)right);
}

static void rank(struct ranker *ranker, job_vec *jobs, int64_t now)
{
	struct fairtree *fairtree = (struct fairtree *)ranker;

	catch_up(fairtree, now);
	fairtree->waiting.count = 0;
	VEC_EACH (job, *jobs)
		if (fairtree->stands_alone &&
		    (job == jobs->items || job->association != job[-1].association))
			VEC_PUSH(fairtree->waiting, job->association);
	if (fairtree->waiting.count) {
		qsort_r(fairtree->waiting.items, fairtree->waiting.count, sizeof(uint32_t), by_rank,
			fairtree);
		rank_users(fairtree, fairtree->waiting.items, fairtree->waiting.count);
	} else {
		rank_all(fairtree);
	}
	VEC_EACH (job, *jobs)
		job->standing = fairtree->usage[job->association].factor;
}

static void set_factors(struct ranker *ranker, double *factors, int64_t now)
{
	struct fairtree *fairtree = (struct fairtree *)ranker;
	const struct tree *tree = fairtree->workload->tree;

	catch_up(fairtree, now);
	qsort_r(fairtree->users.items, fairtree->users.count, sizeof(uint32_t), by_rank, fairtree);
	rank_all(fairtree);
	for (uint32_t i = 0; i < tree_size(tree); i++)
		factors[i] = fairtree->usage[tree_at(tree, i)->wallet].factor;
}

static void destroy(struct ranker *ranker)
{
	free(((struct fairtree *)ranker)->usage);
	free(((struct fairtree *)ranker)->users.items);
	free(((struct fairtree *)ranker)->waiting.items);
	free(ranker);
}

struct ranker *fairtree_create(const struct costs *costs, int64_t half_life_s, int64_t period_s,
			       bool stands_alone)
{
	const struct workload *workload = costs->workload;
	const struct tree *tree = workload->tree;
	struct fairtree *fairtree = NEW(struct fairtree, 1);
	double *shares_below = NEW(double, tree_size(tree));

	*fairtree = (struct fairtree){
		.ranker = { .rank = rank,
			    .note = note,
			    .factors = set_factors,
			    .destroy = destroy },
		.workload = workload,
		.costs = costs,
		.decay = half_life_s ? M_LN2 / (double)half_life_s : 0,
		.period_s = period_s,
		.stands_alone = stands_alone,
		.ranked_at = -1,
		.calculated_at = workload->jobs[0].submit,
		.usage = NEW(struct usage, tree_size(tree)),
	};
	for (uint32_t i = 1; i < tree_size(tree); i++)
		if (tree_at(tree, i)->wallet == i)
			shares_below[tree_at(tree, i)->above] += tree_at(tree, i)->shares;
	for (uint32_t i = 1; i < tree_size(tree); i++) {
		const struct association *association = tree_at(tree, i);

		if (*association->user)
			VEC_PUSH(fairtree->users, association->wallet);
		if (association->wallet != i)
			continue;
		fairtree->usage[i].depth = fairtree->usage[association->above].depth + 1;
		fairtree->usage[i].part =
			association->shares / fmax(shares_below[association->above], 1);
	}
	free(shares_below);
	return &fairtree->ranker;
}
