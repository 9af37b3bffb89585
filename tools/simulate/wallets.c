/*
 * The policy "sledger": the plugins' bank and queue order.
 *
 * queue_order() is given a short queue in which the same offer wins as in the whole one. Jobs that
 * are sure to stand behind the winner are dropped, and those sure to stand ahead are added up. The
 * rest come one by one; only under nested accounts can there be so many that they are batched.
 */
#include <math.h>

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
	uint32_t *top;

	struct purse *purses;
	int64_t *purse_at; /* a purse is filled once in a scheduling pass, and no two have one time
			    */
	struct queue queue;
	job_vec jobs;
	VEC(size_t) places; /* of each offer in `jobs` */
	batch_vec batches;
};

static void move(struct wallets *wallets, uint32_t job, int64_t sign, int64_t started, int64_t now)
{
	const struct workload *workload = wallets->workload;
	const struct trace_job *run = &workload->jobs[job];
	int64_t cores = sign * run->cores;

	bank_move(wallets->bank, (struct movement){ .when = now,
						    .association = workload_payer(workload, job),
						    .burn = sign * job_rate(run) });
	for (uint32_t at = workload_wallet(workload, job); at != NOWHERE;
	     at = tree_at(workload->tree, at)->above) {
		wallets->running[at].cores += cores;
		wallets->running[at].limit_ends += (__int128)cores * (started + run->limit_s);
	}
}

static void start(struct ranker *ranker, uint32_t job, int64_t now)
{
	move((struct wallets *)ranker, job, 1, now, now);
}

static void end(struct ranker *ranker, uint32_t job, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;

	move(wallets, job, -1, now - wallets->workload->jobs[job].run_s, now);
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
		sum = money_add(sum, waitlist_payments(waitlist, waiting[low], NOWHERE));
	return sum;
}

static void fill_purses(struct wallets *wallets, const struct waitlist *waitlist, uint32_t at,
			int64_t now)
{
	const struct policy *policy = &wallets->bank->policy;

	while (wallets->purse_at[at] != now) {
		const struct wallet *wallet = &wallets->bank->wallets[at];
		micro_su queued =
			policy->order == ORDER_WALLET ? unspent_queued(wallets, waitlist, at) : 0;

		wallets->purses[at] =
			(struct purse){ purse_value(policy, wallet_settled(wallet, policy, now),
						    unspent_running(wallets, at, now), queued),
					wallet->recovery };
		wallets->purse_at[at] = now;
		if (at != wallets->top[at])
			at = tree_at(wallets->workload->tree, at)->above;
	}
}

static void add_job(struct wallets *wallets, uint32_t wallet, uint32_t id, micro_su payment)
{
	VEC_PUSH(wallets->jobs, (struct job){ .id = id,
					      .association = wallet,
					      .tasks = 1,
					      .tasks_allowed = 1,
					      .phase = PHASE_PENDING,
					      .partitions = 1,
					      .payment = payment });
}

static void add_offer(struct wallets *wallets, const struct offer *offers, size_t i)
{
	wallets->places.items[i] = wallets->jobs.count;
	if (offers[i].job != NOWHERE)
		add_job(wallets, offers[i].wallet, offers[i].job,
			job_payment(&wallets->workload->jobs[offers[i].job]));
}

/* For a wallet whose jobs no other's can stand between. */
static void add_in_one(struct wallets *wallets, const struct waitlist *waitlist,
		       const struct offer *offers, size_t i)
{
	micro_su ahead = waitlist_payments(waitlist, offers[i].wallet, offers[i].job);

	if (ahead)
		add_job(wallets, offers[i].wallet, 0, ahead);
	add_offer(wallets, offers, i);
}

/* Where the wallet's jobs have that standing, give or take a rounding error. */
static struct waitlist_stretch stretch_at(const struct purse *purse, double standing)
{
	if (!isfinite(standing))
		return (struct waitlist_stretch){ 0, MONEY_LIMIT };

	double value = standing * (double)purse->recovery;
	double ahead = (double)purse->value - value;
	double error = 2 + 1e-12 * (fabs(value) + fabs(ahead));

	return (struct waitlist_stretch){ money_round(ahead - error), money_round(ahead + error) };
}

/*
 * Of one account's users, only the best offer can win. `alone`: no other queue merges with theirs.
 */
static void add_siblings(struct wallets *wallets, const struct waitlist *waitlist,
			 const struct offer *offers, size_t first, size_t past, bool alone)
{
	double best = -HUGE_VAL;

	for (size_t i = first; i < past; i++) {
		const struct purse *purse = &wallets->purses[offers[i].wallet];

		if (offers[i].job != NOWHERE)
			best = fmax(best,
				    standing_of(purse->value - waitlist_payments(waitlist,
										 offers[i].wallet,
										 offers[i].job),
						purse->recovery));
	}
	for (size_t i = first; i < past; i++) {
		struct waitlist_stretch stretch =
			stretch_at(&wallets->purses[offers[i].wallet], best);

		stretch.from = alone ? stretch.from : 0;
		waitlist_batches(waitlist, offers[i].wallet, offers[i].job, stretch,
				 &wallets->batches);
		VEC_EACH (batch, wallets->batches)
			add_job(wallets, offers[i].wallet, batch->first, batch->payments);
		add_offer(wallets, offers, i);
	}
}

static bool are_siblings(const struct tree *tree, uint32_t a, uint32_t b)
{
	return *tree_at(tree, a)->user && *tree_at(tree, b)->user &&
	       tree_at(tree, a)->above == tree_at(tree, b)->above;
}

/* Adds the offers from `first` on that are under one top-level wallet, and returns their end. */
static size_t add_account(struct wallets *wallets, const struct waitlist *waitlist,
			  const struct offer *offers, size_t first, size_t count, int64_t now)
{
	size_t past = first;
	bool offered = false;

	for (; past < count &&
	       wallets->top[offers[past].wallet] == wallets->top[offers[first].wallet];
	     past++)
		offered |= offers[past].job != NOWHERE;
	if (!offered)
		return past;
	for (size_t i = first; i < past; i++)
		fill_purses(wallets, waitlist, offers[i].wallet, now);
	for (size_t i = first, next; i < past; i = next) {
		next = i + 1;
		if (past - first == 1 || wallets->bank->policy.order == ORDER_WALLET) {
			add_in_one(wallets, waitlist, offers, i);
			continue;
		}
		while (next < past &&
		       are_siblings(wallets->workload->tree, offers[i].wallet, offers[next].wallet))
			next++;
		add_siblings(wallets, waitlist, offers, i, next, next - i == past - first);
	}
	return past;
}

static size_t choose(struct ranker *ranker, const struct waitlist *waitlist,
		     const struct offer *offers, size_t count, int64_t now)
{
	struct wallets *wallets = (struct wallets *)ranker;
	const struct job *leader = NULL;
	size_t best = 0;

	wallets->jobs.count = 0;
	VEC_RESERVE(wallets->places, count);
	for (size_t i = 0; i < count;)
		i = add_account(wallets, waitlist, offers, i, count, now);
	queue_order(&wallets->queue, wallets->workload->tree, &wallets->bank->policy,
		    wallets->purses, wallets->jobs.items, wallets->jobs.count);
	for (size_t i = 0; i < count; i++) {
		if (offers[i].job == NOWHERE)
			continue;

		const struct job *job = &wallets->jobs.items[wallets->places.items[i]];

		if (!leader || job->standing > leader->standing ||
		    (job->standing == leader->standing && job->id < leader->id)) {
			leader = job;
			best = i;
		}
	}
	return best;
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
	free(wallets->top);
	free(wallets->purses);
	free(wallets->purse_at);
	free(wallets->jobs.items);
	free(wallets->places.items);
	free(wallets->batches.items);
	free(wallets);
}

struct ranker *wallets_create(const struct workload *workload, const struct policy *policy)
{
	struct wallets *wallets = NEW(struct wallets, 1);
	uint32_t size = tree_size(workload->tree);
	time_t first = workload->jobs[0].submit;

	*wallets = (struct wallets){
		.ranker = { .choose = choose,
			    .start = start,
			    .end = end,
			    .value = value,
			    .destroy = destroy },
		.workload = workload,
		.bank = bank_create(workload->tree, policy, first),
		.running = NEW(struct running, size),
		.top = NEW(uint32_t, size),
		.purses = NEW(struct purse, size),
		.purse_at = NEW(int64_t, size),
	};
	/* A site's own rate is in its tariffs' SU, not in core-hours. */
	wallets->bank->policy.cluster_rate = 0;
	bank_share_out(wallets->bank, workload->cores * MICRO, NULL, first);
	for (uint32_t i = 0; i < size; i++) {
		wallets->top[i] = tree_top(workload->tree, i);
		wallets->purse_at[i] = -1;
	}
	return &wallets->ranker;
}
