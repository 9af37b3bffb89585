/* The policy "sledger": the plugins' own wallets, purses and order of the queue. */
#include "common/model/bank.h"
#include "common/model/order.h"
#include "tools/simulate/ranker.h"

/* The running jobs at or below a wallet. */
struct running {
	int64_t cores;
	__int128 limit_ends; /* the sum of cores x the end of the limit */
};

struct wallets {
	struct ranker ranker;
	const struct workload *workload;
	struct bank *bank;
	struct running *running;
	struct purse *purses;
	int64_t *purse_at; /* a purse is filled once in a pass, and no two passes have one time */
	struct queue queue;
};

static void note(struct ranker *ranker, enum event event, uint32_t job, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;
	const struct workload *workload = wallets->workload;
	const struct trace_job *run = &workload->jobs[job];
	int64_t sign = event == JOB_ENDED ? -1 : 1;
	int64_t started = event == JOB_ENDED ? now - run->run_s : now;

	if (wallets->bank->policy.order == ORDER_TURN) {
		lags_advance(&wallets->bank->lags, now);
		dues_change(wallets->bank->lags.dues, workload_payer(workload, job),
			    event == JOB_STARTED ? 0 : sign * job_rate(run),
			    event == JOB_SUBMITTED ? 0 : sign * job_rate(run));
	}
	if (event == JOB_SUBMITTED)
		return;
	bank_move(wallets->bank, (struct movement){ now, workload_payer(workload, job),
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

	if (wallets->bank->policy.payment == PAYMENT_AT_START)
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

static const struct purse *purse_at(struct wallets *wallets, const struct waitlist *waitlist,
				    uint32_t at, int64_t now)
{
	const struct bank *bank = wallets->bank;

	if (at != NOWHERE && wallets->purse_at[at] != now) {
		struct unspent unspent = { unspent_running(wallets, at, now),
					   bank->policy.order == ORDER_WALLET
						   ? unspent_queued(wallets, waitlist, at)
						   : 0 };

		wallets->purses[at] = purse_fill(
			&bank->policy, &bank->wallets[at], now, unspent, &bank->lags, at,
			purse_at(wallets, waitlist, tree_at(bank->tree, at)->above, now));
		wallets->purse_at[at] = now;
	}
	return at == NOWHERE ? NULL : &wallets->purses[at];
}

static void rank(struct ranker *ranker, const struct waitlist *waitlist, job_vec *jobs, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;
	const struct policy *policy = &wallets->bank->policy;

	VEC_EACH (job, *jobs)
		purse_at(wallets, waitlist, job->association, now);
	queue_order(&wallets->queue, wallets->workload->tree, policy, wallets->purses, jobs->items,
		    jobs->count, now);
	VEC_EACH (job, *jobs)
		job->standing = standing_factor(policy, job->standing, false);
}

static double value(struct ranker *ranker, const struct waitlist *waitlist, uint32_t wallet,
		    int64_t now)
{
	const struct wallets *wallets = (struct wallets *)ranker;
	micro_su settled =
		wallet_settled(&wallets->bank->wallets[wallet], &wallets->bank->policy, now);

	return money_in_su(settled - unspent_running(wallets, wallet, now) -
			   unspent_queued(wallets, waitlist, wallet));
}

static void destroy(struct ranker *ranker)
{
	struct wallets *wallets = (struct wallets *)ranker;

	bank_destroy(wallets->bank);
	queue_free(&wallets->queue);
	free(wallets->running);
	free(wallets->purses);
	free(wallets->purse_at);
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
			    .array_window = policy->array_window,
			    .note = note,
			    .value = value,
			    .destroy = destroy },
		.workload = workload,
		.bank = bank_create(workload->tree, policy, first),
		.running = NEW(struct running, size),
		.purses = NEW(struct purse, size),
		.purse_at = NEW(int64_t, size),
	};
	/* A site's own rate is in its tariffs' SU, not in core-hours. */
	wallets->bank->policy.cluster_rate = 0;
	bank_share_out(wallets->bank, workload->cores * MICRO, NULL, first);
	for (uint32_t i = 0; i < size; i++)
		wallets->purse_at[i] = -1;
	return &wallets->ranker;
}
