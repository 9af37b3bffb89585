#include "common/model/order.h"

#include <math.h>
#include <string.h>

/* A job, or some of an array's later tasks, in the queue of one wallet after another. */
struct place {
	double standing;
	uint64_t arrival;
	micro_su weight; /* what it puts ahead of later jobs */
	uint64_t partitions;
	uint32_t job;
	uint32_t wallet : 29;
	uint32_t later_tasks : 1, demoted : 1, penniless : 1;
};

/* The payments so far of jobs that ask for the same partitions. */
struct lane {
	uint64_t partitions;
	bool demoted;
	micro_su ahead;
};

struct ordering {
	struct queue *queue;
	const struct tree *tree;
	const struct policy *policy;
	const struct purse *purses;
	const struct job *jobs;
};

micro_su purse_value(const struct policy *policy, micro_su settled, micro_su running,
		     micro_su queued)
{
	if (policy->order == ORDER_WALLET)
		return money_add(settled, -money_add(running, queued));
	return money_add(settled, -money_scale(running, policy->running_weight, MICRO));
}

double standing_of(micro_su value, micro_su recovery)
{
	return recovery > 0 ? (double)value / (double)recovery : -HUGE_VAL;
}

double standing_factor(const struct policy *policy, double standing, bool demoted)
{
	double cap = (double)policy->cap_s / (double)HOUR;
	double factor = 1 / (1 + fmax(cap - standing, 0) / cap);

	return demoted ? factor / DEMOTION : factor;
}

static bool precedes(const struct place *a, const struct place *b)
{
	return a->standing > b->standing || (a->standing == b->standing && a->arrival < b->arrival);
}

static void merge(struct place *to, const struct place *left, const struct place *middle,
		  const struct place *end)
{
	const struct place *right = middle;

	while (left < middle && right < end) {
		bool take_right = precedes(right, left);

		*to++ = *(take_right ? right : left);
		right += take_right;
		left += !take_right;
	}
	to = mempcpy(to, left, (size_t)(middle - left) * sizeof(*to));
	memcpy(to, right, (size_t)(end - right) * sizeof(*to));
}

/* A stable merge of the runs that are in order already, as each child's queue mostly is. */
static void sort(struct queue *queue, struct place *places, size_t count)
{
	queue->run_ends.count = 0;
	for (size_t i = 1; i < count; i++)
		if (precedes(&places[i], &places[i - 1]))
			VEC_PUSH(queue->run_ends, i);
	if (!queue->run_ends.count)
		return;
	VEC_PUSH(queue->run_ends, count);
	struct place *from = places;
	struct place *to = VEC_RESERVE(queue->spare, count);
	size_t *ends = queue->run_ends.items;

	for (size_t runs = queue->run_ends.count; runs > 1; runs = (runs + 1) / 2) {
		struct place *merged = to;
		size_t start = 0;

		for (size_t i = 0; i < runs; i += 2) {
			size_t end = ends[LESSER(i + 1, runs - 1)];

			merge(to + start, from + start, from + ends[i], from + end);
			start = ends[i / 2] = end;
		}
		to = from;
		from = merged;
	}
	if (from != places)
		memcpy(places, from, count * sizeof(*places));
}

/* Returns what stands ahead of the place, and puts its own weight ahead of later ones. */
static micro_su pass(struct queue *queue, const struct place *place)
{
	micro_su ahead = 0;
	bool counted = !place->weight;

	VEC_EACH (lane, queue->lanes) {
		if ((lane->partitions & place->partitions) && lane->demoted <= place->demoted)
			ahead = money_add(ahead, lane->ahead);
		if (lane->partitions == place->partitions && lane->demoted == place->demoted) {
			lane->ahead = money_add(lane->ahead, place->weight);
			counted = true;
		}
	}
	if (!counted)
		VEC_PUSH(queue->lanes,
			 (struct lane){ place->partitions, place->demoted, place->weight });
	return ahead;
}

/*
 * Under the plain rule only the top wallet sets the factor. Each step down in the order of the
 * wallets below it costs about one point at the recommended weight.
 */
static void price_by_wallet(const struct ordering *ordering, const struct purse *purse,
			    struct place *places, size_t count)
{
	double cap = (double)ordering->policy->cap_s / (double)HOUR;
	double standing = fmin(standing_of(purse->value, purse->recovery), cap);
	double factor = standing_factor(ordering->policy, standing, false);
	double step = factor > 0 ? 1.01e-7 * cap / (factor * factor) : 0;
	double previous = places[0].standing;

	for (size_t i = 0; i < count; i++) {
		if (places[i].standing != previous)
			standing -= step;
		previous = places[i].standing;
		places[i].standing = standing;
		places[i].penniless |= purse->recovery <= 0;
	}
}

/* Sorts a wallet's queue by the standings that it came with, then prices it from this wallet. */
static void price(const struct ordering *ordering, uint32_t wallet, struct place *places,
		  size_t count)
{
	const struct purse *purse = &ordering->purses[wallet];

	sort(ordering->queue, places, count);
	if (ordering->policy->order == ORDER_WALLET) {
		price_by_wallet(ordering, purse, places, count);
		return;
	}
	ordering->queue->lanes.count = 0;
	for (struct place *place = places; place < places + count; place++) {
		micro_su ahead = pass(ordering->queue, place);

		/* Tasks stand where the last of them does, so others never wait behind too many. */
		if (place->later_tasks)
			ahead += place->weight - job_in_su(&ordering->jobs[place->job],
							   ordering->policy,
							   ordering->jobs[place->job].payment);
		place->penniless |= purse->recovery <= 0;
		place->standing = place->penniless
					  ? -HUGE_VAL
					  : standing_of(purse->value - ahead, purse->recovery);
	}
}

/* `places` holds the wallet's own jobs, then those of each wallet below it. */
static void order_wallet(const struct ordering *ordering, uint32_t wallet, struct place *places,
			 size_t count)
{
	const struct tree *tree = ordering->tree;
	size_t own = 0;

	while (own < count && places[own].wallet == wallet)
		own++;
	if (own)
		price(ordering, wallet, places, own);
	for (size_t start = own, end = own; start < count; start = end) {
		uint32_t child = places[start].wallet;

		while (tree_at(tree, child)->above != wallet)
			child = tree_at(tree, child)->above;
		while (end < count && places[end].wallet < tree_at(tree, child)->end)
			end++;
		order_wallet(ordering, child, places + start, end - start);
	}
	if (own < count && wallet != ROOT)
		price(ordering, wallet, places, count);
}

static void add_places(struct queue *queue, const struct policy *policy, const struct job *job,
		       uint32_t position, uint32_t wallet)
{
	bool counts = !(job->flags & STUCK) && policy->order == ORDER_QUEUE;
	struct place place = {
		.standing = policy->order == ORDER_QUEUE ? -(double)job->nice : 0,
		.arrival = job->flags & PROBE ? UINT64_MAX : (uint64_t)job->started << 32 | job->id,
		.weight = counts ? job_in_su(job, policy, job->payment) : 0,
		.partitions = job->partitions,
		.job = position,
		.wallet = wallet & 0x1fffffff,
		.demoted = (job->flags & DEMOTED) != 0,
	};

	VEC_PUSH(queue->places, place);
	/*
	 * An array's other tasks follow in doubling groups, between which colleagues' jobs can
	 * stand.
	 */
	place.later_tasks = true;
	for (int64_t placed = 1; counts && placed < job->tasks_allowed; placed *= 2) {
		place.weight = money_scale(job_in_su(job, policy, job->payment),
					   LESSER(placed, job->tasks_allowed - placed), 1);
		VEC_PUSH(queue->places, place);
	}
}

static void group_by_wallet(struct queue *queue, uint32_t wallets)
{
	size_t count = queue->places.count;
	uint32_t *next =
		memset(VEC_RESERVE(queue->counts, wallets + 1), 0, (wallets + 1) * sizeof(*next));
	struct place *grouped = VEC_RESERVE(queue->spare, count);

	VEC_EACH (place, queue->places)
		next[place->wallet + 1]++;
	for (uint32_t i = 1; i < wallets; i++)
		next[i] += next[i - 1];
	VEC_EACH (place, queue->places)
		grouped[next[place->wallet]++] = *place;
	__typeof__(queue->places) scattered = queue->places;

	queue->places = queue->spare;
	queue->places.count = count;
	queue->spare = scattered;
}

void queue_order(struct queue *queue, const struct tree *tree, const struct policy *policy,
		 const struct purse *purses, struct job *jobs, size_t count)
{
	struct ordering ordering = { queue, tree, policy, purses, jobs };
	uint32_t previous = 0;
	bool grouped = true;

	queue->places.count = 0;
	VEC_RESERVE(queue->places, count);
	for (uint32_t i = 0; i < count; i++) {
		if (jobs[i].phase != PHASE_PENDING)
			continue;
		uint32_t wallet = tree_at(tree, jobs[i].association)->wallet;

		add_places(queue, policy, &jobs[i], i, wallet);
		grouped &= wallet >= previous;
		previous = wallet;
	}
	if (!grouped)
		group_by_wallet(queue, tree_size(tree));
	order_wallet(&ordering, ROOT, queue->places.items, queue->places.count);
	VEC_EACH (place, queue->places)
		if (!place->later_tasks)
			jobs[place->job].standing = place->penniless ? -HUGE_VAL : place->standing;
}

void queue_each(struct queue *queue, void (*visit)(uint32_t position, void *context), void *context)
{
	sort(queue, queue->places.items, queue->places.count);
	VEC_EACH (place, queue->places)
		if (!place->later_tasks)
			visit(place->job, context);
}

void queue_free(struct queue *queue)
{
	VEC_FREE(queue->places);
	VEC_FREE(queue->spare);
	VEC_FREE(queue->lanes);
	VEC_FREE(queue->counts);
	VEC_FREE(queue->run_ends);
}
