/* The policy "sledger": the plugins' own wallets and order of the queue. */
#include "common/fairshare/order.h"
#include "common/fairshare/wallet_set.h"
#include "tools/simulate/ranker.h"

/* The running jobs at or below a wallet. */
struct running {
	int64_t cores;
	__int128 limit_ends; /* the sum of cores x the end of the limit */
};

struct wallets {
	struct ranker ranker;
	const struct workload *workload;
	struct wallet_set *wallet_set;
	struct running *running;
	struct wallet_input *inputs;
	int64_t *input_at; /* an input is filled once in a pass, and no two passes have one time */
	struct queue queue;
};

static void note(struct ranker *ranker, enum event event, uint32_t job, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;
	const struct workload *workload = wallets->workload;
	const struct trace_job *run = &workload->jobs[job];
	int64_t sign = event == JOB_ENDED ? -1 : 1;
	int64_t started = event == JOB_ENDED ? now - run->run_s : now;

	if (wallets->wallet_set->policy.order == ORDER_TURN) {
		lags_advance(&wallets->wallet_set->lags, now);
		max_min_change(wallets->wallet_set->lags.share, workload_payer(workload, job),
			       event == JOB_STARTED ? 0 : sign * job_rate(run),
			       event == JOB_SUBMITTED ? 0 : sign * job_rate(run));
	}
	if (event == JOB_SUBMITTED)
		return;
	wallet_set_move(wallets->wallet_set, (struct movement){ now, workload_payer(workload, job),
								.burn = sign * job_rate(run) });
	for (uint32_t at = workload_wallet(workload, job); at != NOWHERE;
	     at = tree_at(workload->tree, at)->above) {
		wallets->running[at].cores += sign * run->cores;
		wallets->running[at].limit_ends +=
			(__int128)sign * run->cores * (started + run->limit_s);
	}
}

static micro_su unspent_running(const struct wallets *wallets, uint32_t wallet, int64_t now)
{
	const struct running *running = &wallets->running[wallet];

	return money_over(MICRO, (int64_t)(running->limit_ends - (__int128)running->cores * now));
}

static micro_su unspent_queued(const struct wallets *wallets, const struct waitlist *waitlist,
			       uint32_t wallet)
{
	size_t count;
	const uint32_t *waiting = waitlist_wallets(waitlist, &count);
	uint32_t past = tree_at(wallets->workload->tree, wallet)->end;
	size_t low = 0;
	micro_su sum = 0;

	if (wallets->wallet_set->policy.payment == PAYMENT_AT_START)
		return 0;
	for (size_t high = count; low < high;) {
		size_t middle = (low + high) / 2;

		if (waiting[middle] < wallet)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < count && waiting[low] < past; low++)
		sum = money_add(sum, waitlist_sum(waitlist, waiting[low], 0, NOWHERE).payment);
	return sum;
}

static const struct wallet_input *input_at(struct wallets *wallets, const struct waitlist *waitlist,
					   uint32_t at, int64_t now)
{
	const struct wallet_set *wallet_set = wallets->wallet_set;

	if (at != NOWHERE && wallets->input_at[at] != now) {
		struct unspent unspent = { unspent_running(wallets, at, now),
					   wallet_set->policy.order == ORDER_WALLET
						   ? unspent_queued(wallets, waitlist, at)
						   : 0 };

		wallets->inputs[at] = wallet_input_fill(
			&wallet_set->policy, &wallet_set->wallets[at], now, unspent,
			&wallet_set->lags, at,
			input_at(wallets, waitlist, tree_at(wallet_set->tree, at)->above, now));
		wallets->input_at[at] = now;
	}
	return at == NOWHERE ? NULL : &wallets->inputs[at];
}

static void rank(struct ranker *ranker, const struct waitlist *waitlist, job_vec *jobs, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;
	const struct policy *policy = &wallets->wallet_set->policy;

	VEC_EACH (job, *jobs)
		input_at(wallets, waitlist, job->association, now);
	queue_order(&wallets->queue, wallets->workload->tree, policy, wallets->inputs, jobs->items,
		    jobs->count, now);
	VEC_EACH (job, *jobs)
		job->standing = standing_factor(policy, job->standing, false);
}

static double value(struct ranker *ranker, const struct waitlist *waitlist, uint32_t wallet,
		    int64_t now)
{
	const struct wallets *wallets = (struct wallets *)ranker;
	micro_su settled = wallet_settled(&wallets->wallet_set->wallets[wallet],
					  &wallets->wallet_set->policy, now);

	return money_in_su(settled - unspent_running(wallets, wallet, now) -
			   unspent_queued(wallets, waitlist, wallet));
}

static void destroy(struct ranker *ranker)
{
	struct wallets *wallets = (struct wallets *)ranker;

	wallet_set_destroy(wallets->wallet_set);
	queue_free(&wallets->queue);
	free(wallets->running);
	free(wallets->inputs);
	free(wallets->input_at);
	free(wallets);
}

struct ranker *wallets_create(const struct workload *workload, const struct policy *policy)
{
	struct wallets *wallets = NEW(struct wallets, 1);
	uint32_t size = tree_size(workload->tree);
	time_t first = workload->jobs[0].submit;

	*wallets = (struct wallets){
		.ranker = { .rank = rank,
			    .ranks_by_queue = true,
			    .note = note,
			    .value = value,
			    .destroy = destroy },
		.workload = workload,
		.wallet_set = wallet_set_create(workload->tree, policy, first),
		.running = NEW(struct running, size),
		.inputs = NEW(struct wallet_input, size),
		.input_at = NEW(int64_t, size),
	};
	/* A site's own rate is in its tariffs' SU, not in core-hours. */
	wallets->wallet_set->policy.cluster_rate = 0;
	wallet_set_share_out(wallets->wallet_set, workload->cores * MICRO, NULL, first);
	for (uint32_t i = 0; i < size; i++)
		wallets->input_at[i] = -1;
	return &wallets->ranker;
}
