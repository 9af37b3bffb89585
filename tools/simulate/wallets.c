/* The policy "sledger": the plugins' own wallets and order of the queue. */
#include <string.h>

#include "common/fairshare/order.h"
#include "common/fairshare/wallet_set.h"
#include "tools/simulate/ranker.h"

/* The live jobs at or below a wallet, in SU. */
struct live_jobs {
	__int128 queued_payments;
	__int128 running_rate;
	__int128 limit_ends; /* the sum of each running job's rate x the end of its limit */
};

struct wallets {
	struct ranker ranker;
	const struct workload *workload;
	const struct costs *costs;
	struct wallet_set *wallet_set;
	struct live_jobs *live;
	struct wallet_input *inputs;
	int64_t *input_at; /* an input is filled once at each moment, before any job starts */
	struct queue queue;

	/* What the recoveries were last shared out from. */
	micro_su cluster_rate;
	micro_su *granted;
};

static void change_demand(struct wallets *wallets, uint32_t job, micro_su demand, micro_su running,
			  int64_t now)
{
	struct lags *lags = &wallets->wallet_set->lags;

	if (wallets->wallet_set->policy.order != ORDER_TURN)
		return;
	lags_advance(lags, now);
	max_min_change(lags->share, workload_payer(wallets->workload, job), demand, running);
}

/* `sign` is 1 as the job comes, and -1 as it goes. */
static void note_queued(struct wallets *wallets, uint32_t job, int64_t sign, int64_t now)
{
	const struct job_amounts *cost = &wallets->costs->of[job].in_su;

	change_demand(wallets, job, sign * cost->rate, 0, now);
	for (uint32_t at = workload_wallet(wallets->workload, job); at != NOWHERE;
	     at = tree_at(wallets->workload->tree, at)->above)
		wallets->live[at].queued_payments += (__int128)sign * cost->payment;
}

static void note_running(struct wallets *wallets, uint32_t job, int64_t sign, int64_t now)
{
	const struct workload *workload = wallets->workload;
	const struct trace_job *run = &workload->jobs[job];
	const struct job_amounts *cost = &wallets->costs->of[job].in_su;
	struct movement movement = { .when = now,
				     .association = workload_payer(workload, job),
				     .burn = sign * cost->rate };
	int64_t started = now;

	if (sign < 0) {
		started -= run->run_s;
		/* A minimum time or a refund makes the charge differ from what has been drawn. */
		movement.credit = money_add(money_over(cost->rate, run->run_s), -cost->charge);
	}
	change_demand(wallets, job, movement.burn, movement.burn, now);
	wallet_set_move(wallets->wallet_set, movement);
	for (uint32_t at = workload_wallet(workload, job); at != NOWHERE;
	     at = tree_at(workload->tree, at)->above) {
		wallets->live[at].running_rate += movement.burn;
		wallets->live[at].limit_ends += (__int128)movement.burn * (started + run->limit_s);
	}
}

static void note(struct ranker *ranker, enum event event, uint32_t job, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;

	switch (event) {
	case JOB_QUEUED:
		note_queued(wallets, job, 1, now);
		break;
	case JOB_LEFT_QUEUE:
		note_queued(wallets, job, -1, now);
		break;
	case JOB_STARTED:
		note_running(wallets, job, 1, now);
		break;
	case JOB_ENDED:
		note_running(wallets, job, -1, now);
		break;
	}
}

static struct unspent unspent_of(const struct wallets *wallets, uint32_t wallet, int64_t now)
{
	const struct live_jobs *live = &wallets->live[wallet];
	double rate_seconds = (double)(live->limit_ends - live->running_rate * now);
	struct unspent unspent = { .running = money_round(rate_seconds / HOUR) };

	if (wallets->wallet_set->policy.payment == PAYMENT_AT_SUBMIT)
		unspent.queued = (micro_su)LESSER(live->queued_payments, MONEY_LIMIT);
	return unspent;
}

static const struct wallet_input *input_at(struct wallets *wallets, uint32_t wallet, int64_t now)
{
	const struct wallet_set *wallet_set = wallets->wallet_set;

	if (wallet == NOWHERE)
		return NULL;
	if (wallets->input_at[wallet] != now) {
		const struct wallet_input *above =
			input_at(wallets, tree_at(wallet_set->tree, wallet)->above, now);

		wallets->inputs[wallet] = wallet_input_fill(
			&wallet_set->policy, &wallet_set->wallets[wallet], now,
			unspent_of(wallets, wallet, now), &wallet_set->lags, wallet, above);
		wallets->input_at[wallet] = now;
	}
	return &wallets->inputs[wallet];
}

static void rank(struct ranker *ranker, job_vec *jobs, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;
	const struct policy *policy = &wallets->wallet_set->policy;

	VEC_EACH (job, *jobs)
		input_at(wallets, job->association, now);
	queue_order(&wallets->queue, wallets->workload->tree, policy, wallets->inputs, jobs->items,
		    jobs->count, now);
	VEC_EACH (job, *jobs)
		job->standing = standing_factor(policy, job->standing, false);
}

static void new_day(struct ranker *ranker, const micro_su *granted, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;
	size_t size = tree_size(wallets->workload->tree) * sizeof(*granted);
	micro_su cluster_rate = costs_cluster_rate(wallets->costs, now);
	bool by_grants = granted && wallets->wallet_set->policy.recovery == RECOVERY_BY_ALLOCATION;

	if (cluster_rate == wallets->cluster_rate &&
	    (!by_grants || !memcmp(granted, wallets->granted, size)))
		return;
	wallets->cluster_rate = cluster_rate;
	if (by_grants)
		memcpy(wallets->granted, granted, size);
	lags_advance(&wallets->wallet_set->lags, now);
	wallet_set_share_out(wallets->wallet_set, cluster_rate, granted, now);
}

static double value(struct ranker *ranker, uint32_t wallet, int64_t now)
{
	const struct wallets *wallets = (struct wallets *)ranker;
	struct unspent unspent = unspent_of(wallets, wallet, now);
	micro_su settled = wallet_settled(&wallets->wallet_set->wallets[wallet],
					  &wallets->wallet_set->policy, now);

	return money_in_su(settled - unspent.running - unspent.queued);
}

static void destroy(struct ranker *ranker)
{
	struct wallets *wallets = (struct wallets *)ranker;

	wallet_set_destroy(wallets->wallet_set);
	queue_free(&wallets->queue);
	free(wallets->live);
	free(wallets->inputs);
	free(wallets->input_at);
	free(wallets->granted);
	free(wallets);
}

struct ranker *wallets_create(const struct costs *costs, const struct policy *policy,
			      const entry_vec *terms)
{
	const struct workload *workload = costs->workload;
	struct wallets *wallets = NEW(struct wallets, 1);
	uint32_t size = tree_size(workload->tree);
	time_t first = workload->jobs[0].submit;

	*wallets = (struct wallets){
		.ranker = { .rank = rank,
			    .ranks_by_queue = true,
			    .note = note,
			    .new_day = new_day,
			    .value = value,
			    .destroy = destroy },
		.workload = workload,
		.costs = costs,
		.wallet_set = wallet_set_create(workload->tree, policy, first),
		.live = NEW(struct live_jobs, size),
		.inputs = NEW(struct wallet_input, size),
		.input_at = NEW(int64_t, size),
		.cluster_rate = costs_cluster_rate(costs, first),
		.granted = NEW(micro_su, size),
	};
	/* A site's own rate is in its tariffs' SU, not in core-hours. */
	if (!costs->prices)
		wallets->wallet_set->policy.cluster_rate = 0;
	for (size_t i = 0; terms && i < terms->count; i++)
		wallet_set_take_term(wallets->wallet_set, &terms->items[i]);
	wallet_set_share_out(wallets->wallet_set, wallets->cluster_rate, NULL, first);
	for (uint32_t i = 0; i < size; i++)
		wallets->input_at[i] = -1;
	return &wallets->ranker;
}
