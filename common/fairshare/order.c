#include "common/fairshare/order.h"

#include <math.h>
#include <string.h>

#include "common/base/invariant.h"

/* A job stands behind those of its own class, and of those that have only some of its two flags. */
enum { CLASSES = (DEMOTED | STUCK) + 1 };

/* A job, or some of an array's later tasks, in the queue of one wallet after another. */
struct place {
	double standing;
	uint64_t arrival;
	micro_su payment, rate; /* what it puts ahead of later jobs, in SU */
	uint64_t partitions;
	uint32_t job, task;
	int32_t age_s;
	uint32_t wallet;
	uint8_t class;
	bool later_tasks;
	bool never_recovers; /* a wallet over it does not, so it stands behind all others */
};

/* What stands ahead so far, in one partition. */
struct ahead {
	micro_su payment;
	double rate;
	uint32_t places;
};

struct lanes {
	uint64_t used; /* partitions whose lanes are not to be taken as empty */
	struct ahead of[64][CLASSES];
};

struct ordering {
	struct queue *queue;
	const struct tree *tree;
	const struct policy *policy;
	const struct wallet_input *inputs;
	const struct job *jobs;
	time_t now;

	const struct job *explained; /* one of `jobs`, or NULL */
	turn_step_vec *steps;
};

/* A probe comes after every job. */
#define ARRIVAL_OF_PROBE UINT64_MAX

double standing_of(micro_su value, micro_su recovery)
{
	return recovery > 0 ? (double)value / (double)recovery : -HUGE_VAL;
}

/* Past the even range, the factor nears its bound without ever reaching it. */
static double turn_factor(double standing)
{
	double beyond = fabs(standing) - TURN_EVEN_HOURS;
	double margin = 0.5 - TURN_EVEN_HOURS * TURN_FACTOR_PER_HOUR;

	if (beyond <= 0)
		return 0.5 + standing * TURN_FACTOR_PER_HOUR;
	margin /= 1 + beyond * TURN_FACTOR_PER_HOUR / margin;
	return standing > 0 ? 1 - margin : margin;
}

double standing_factor(const struct policy *policy, double standing, bool demoted)
{
	double factor;

	if (policy->order == ORDER_WALLET) {
		double cap = (double)policy->cap_s / (double)HOUR;

		factor = 1 / (1 + fmax(cap - standing, 0) / cap);
	} else {
		factor = turn_factor(standing);
	}
	return demoted ? factor / DEMOTION : factor;
}

static uint64_t arrival_of(const struct job *job)
{
	uint32_t id = job->array_id ? job->array_id : job->id;

	if (job->flags & PROBE)
		return ARRIVAL_OF_PROBE;
	return (uint64_t)job->started << 32 | id;
}

/* An array's tasks go by their numbers, and those that are still one record come last. */
int job_compare(const struct job *a, const struct job *b)
{
	if (a->standing != b->standing)
		return COMPARE(b->standing, a->standing);
	if (arrival_of(a) != arrival_of(b))
		return COMPARE(arrival_of(a), arrival_of(b));
	return COMPARE(a->array_task, b->array_task);
}

static bool precedes(const struct place *a, const struct place *b)
{
	if (a->standing != b->standing)
		return a->standing > b->standing;
	return a->arrival < b->arrival || (a->arrival == b->arrival && a->task < b->task);
}

static void merge(struct place *to, const struct place *left, const struct place *middle,
		  const struct place *end)
{
	const struct place *right = middle;

	while (left < middle && right < end) {
		if (precedes(right, left))
			*to++ = *right++;
		else
			*to++ = *left++;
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

/* The most that stands ahead of the place in any of its partitions. */
static struct ahead most_ahead(const struct lanes *lanes, const struct place *place)
{
	struct ahead most = { 0 };

	for (uint64_t rest = place->partitions & lanes->used; rest; rest &= rest - 1) {
		const struct ahead *lane = &lanes->of[__builtin_ctzll(rest)][place->class];

		most.payment = GREATER(most.payment, lane->payment);
		most.rate = GREATER(most.rate, lane->rate);
		most.places = GREATER(most.places, lane->places);
	}
	return most;
}

/* From now on the place stands ahead, in each of its partitions. */
static void join_lanes(struct lanes *lanes, const struct place *place)
{
	for (uint64_t rest = place->partitions; rest; rest &= rest - 1) {
		int partition = __builtin_ctzll(rest);
		struct ahead *lane = lanes->of[partition];

		if (!(lanes->used & UINT64_C(1) << partition))
			memset(lane, 0, CLASSES * sizeof(*lane));
		for (unsigned behind = 0; behind < CLASSES; behind++) {
			if ((behind & place->class) != place->class)
				continue;
			lane[behind].payment = money_add(lane[behind].payment, place->payment);
			lane[behind].rate += (double)place->rate;
			lane[behind].places++;
		}
	}
	lanes->used |= place->partitions;
}

static int oldest_first(const void *left, const void *right)
{
	return COMPARE(*(const int32_t *)right, *(const int32_t *)left);
}

static bool shares_age(const struct place *place)
{
	return !place->class && place->arrival != ARRIVAL_OF_PROBE;
}

/*
 * A wait belongs to the wallet: its first job takes the longest, its second the next, and so on.
 * So a job that is put first does not lose the wallet its turn. Stuck and demoted jobs keep theirs.
 */
static void deal_ages(struct queue *queue, struct place *places, size_t count)
{
	int32_t *ages = VEC_RESERVE(queue->ages, count);
	size_t shared = 0;
	bool in_order = true;

	for (size_t i = 0; i < count; i++) {
		if (!shares_age(&places[i]))
			continue;
		in_order &= !shared || ages[shared - 1] >= places[i].age_s;
		ages[shared++] = places[i].age_s;
	}
	if (in_order)
		return;
	qsort(ages, shared, sizeof(*ages), oldest_first);
	for (size_t i = 0; i < count; i++)
		if (shares_age(&places[i]))
			places[i].age_s = *ages++;
}

/*
 * Under the plain rule only the top wallet sets the factor. Each step down in the order of the
 * wallets below it costs about one point at the recommended weight.
 */
static void price_by_wallet(const struct ordering *ordering, const struct wallet_input *input,
			    struct place *places, size_t count)
{
	double cap = (double)ordering->policy->cap_s / (double)HOUR;
	double standing = fmin(standing_of(input->value, input->recovery), cap);
	double factor = standing_factor(ordering->policy, standing, false);
	double step = factor > 0 ? 1.01e-7 * cap / (factor * factor) : 0;
	double previous = places[0].standing;

	for (size_t i = 0; i < count; i++) {
		if (places[i].standing != previous)
			standing -= step;
		previous = places[i].standing;
		places[i].standing = standing;
		places[i].never_recovers |= input->recovery <= 0;
	}
}

/* Later tasks stand where the last of them does, so that others never wait behind too many. */
static void add_tasks_ahead(const struct ordering *ordering, const struct place *place,
			    struct ahead *ahead)
{
	const struct job *job = &ordering->jobs[place->job];

	ahead->payment += place->payment - job_in_su(job, ordering->policy, job->payment);
	ahead->rate += (double)(place->rate - job_in_su(job, ordering->policy, job->rate));
}

static void price_by_turn(const struct ordering *ordering, uint32_t wallet, struct place *places,
			  size_t count)
{
	const struct wallet_input *input = &ordering->inputs[wallet];
	struct lanes *lanes = ordering->queue->lanes;
	double lag = turn_for_lag(input);

	deal_ages(ordering->queue, places, count);
	lanes->used = 0;
	for (struct place *place = places; place < places + count; place++) {
		struct ahead ahead = most_ahead(lanes, place);

		if (place->arrival != ARRIVAL_OF_PROBE)
			join_lanes(lanes, place);
		if (place->later_tasks)
			add_tasks_ahead(ordering, place, &ahead);
		place->never_recovers |= input->recovery <= 0;
		if (place->never_recovers) {
			place->standing = -HUGE_VAL;
			continue;
		}
		struct turn_terms terms = { .load = turn_for_load(input, ahead.rate),
					    .debt = turn_for_debt(input, ahead.payment),
					    .lag = lag,
					    .age = turn_for_age(place->age_s) };

		if (!ahead.places)
			terms.width = turn_for_width(input, place->rate);
		place->standing = turn_standing(terms);
		if (&ordering->jobs[place->job] == ordering->explained && !place->later_tasks)
			VEC_PUSH(*ordering->steps, (struct turn_step){ .wallet = wallet,
								       .terms = terms,
								       .places_ahead = ahead.places,
								       .rate_ahead = ahead.rate,
								       .paid_ahead = ahead.payment,
								       .waited_s = place->age_s });
	}
}

/* Sorts a wallet's queue by the standings that it came with, then prices it from this wallet. */
static void price(const struct ordering *ordering, uint32_t wallet, struct place *places,
		  size_t count)
{
	sort(ordering->queue, places, count);
	if (ordering->policy->order == ORDER_WALLET)
		price_by_wallet(ordering, &ordering->inputs[wallet], places, count);
	else
		price_by_turn(ordering, wallet, places, count);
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

/* An array's other tasks follow its first in doubling groups. Colleagues' jobs can stand between.
 */
static uint32_t count_places(const struct ordering *ordering, const struct job *job)
{
	uint32_t count = 1;

	if (job->phase != PHASE_PENDING || (job->is_ranked && !ordering->explained))
		return 0;
	if (ordering->policy->order == ORDER_WALLET)
		return 1;
	for (int64_t placed = 1; placed < job->tasks_allowed; placed *= 2)
		count++;
	return count;
}

static void fill_places(const struct ordering *ordering, uint32_t position, struct place *places,
			uint32_t count)
{
	const struct job *job = &ordering->jobs[position];
	micro_su payment = job_in_su(job, ordering->policy, job->payment);
	micro_su rate = job_in_su(job, ordering->policy, job->rate);
	struct place place = {
		.standing = ordering->policy->order == ORDER_WALLET ? 0 : -(double)job->nice,
		.arrival = arrival_of(job),
		.payment = payment,
		.rate = rate,
		.partitions = job->partitions,
		.job = position,
		.task = job->array_task,
		.wallet = tree_at(ordering->tree, job->association)->wallet,
		.class = job->flags & (DEMOTED | STUCK),
	};

	if (!(job->flags & PROBE) && ordering->now > job->since)
		place.age_s = (int32_t)LESSER(ordering->now - job->since, INT32_MAX);
	places[0] = place;
	place.later_tasks = true;
	for (int64_t i = 1, placed = 1; i < count; i++, placed *= 2) {
		int64_t tasks = LESSER(placed, job->tasks_allowed - placed);

		place.payment = money_scale(payment, tasks, 1);
		place.rate = money_scale(rate, tasks, 1);
		places[i] = place;
	}
}

/* Leaves each pending job's standing in its place. The places are made wallet by wallet. */
static void order_places(const struct ordering *ordering, size_t jobs)
{
	struct queue *queue = ordering->queue;
	uint32_t wallets = tree_size(ordering->tree);
	uint32_t *next =
		memset(VEC_RESERVE(queue->counts, wallets + 1), 0, (wallets + 1) * sizeof(*next));

	if (!queue->lanes)
		queue->lanes = NEW(struct lanes, 1);
	for (uint32_t i = 0; i < jobs; i++) {
		const struct job *job = &ordering->jobs[i];
		uint32_t count = count_places(ordering, job);

		if (count)
			next[tree_at(ordering->tree, job->association)->wallet + 1] += count;
	}
	for (uint32_t i = 1; i <= wallets; i++)
		next[i] += next[i - 1];
	queue->places.count = next[wallets];
	VEC_RESERVE(queue->places, queue->places.count);
	for (uint32_t i = 0; i < jobs; i++) {
		uint32_t count = count_places(ordering, &ordering->jobs[i]);

		if (!count)
			continue;
		uint32_t wallet = tree_at(ordering->tree, ordering->jobs[i].association)->wallet;

		fill_places(ordering, i, &queue->places.items[next[wallet]], count);
		next[wallet] += count;
	}
	order_wallet(ordering, ROOT, queue->places.items, queue->places.count);
}

void queue_order(struct queue *queue, const struct tree *tree, const struct policy *policy,
		 const struct wallet_input *inputs, struct job *jobs, size_t count, time_t now)
{
	struct ordering ordering = { .queue = queue,
				     .tree = tree,
				     .policy = policy,
				     .inputs = inputs,
				     .jobs = jobs,
				     .now = now };

	order_places(&ordering, count);
	VEC_EACH (place, queue->places) {
		INVARIANT(!isnan(place->standing));
		if (!place->later_tasks)
			jobs[place->job].standing =
				place->never_recovers ? -HUGE_VAL : place->standing;
	}
}

turn_step_vec queue_explain(const struct tree *tree, const struct policy *policy,
			    const struct wallet_input *inputs, const struct job *jobs, size_t count,
			    const struct job *explained, time_t now)
{
	struct queue queue = { 0 };
	turn_step_vec steps = { 0 };
	struct ordering ordering = { .queue = &queue,
				     .tree = tree,
				     .policy = policy,
				     .inputs = inputs,
				     .jobs = jobs,
				     .now = now,
				     .explained = explained,
				     .steps = &steps };

	order_places(&ordering, count);
	queue_free(&queue);
	return steps;
}

void queue_free(struct queue *queue)
{
	VEC_FREE(queue->places);
	VEC_FREE(queue->spare);
	VEC_FREE(queue->ages);
	free(queue->lanes);
	queue->lanes = NULL;
	VEC_FREE(queue->counts);
	VEC_FREE(queue->run_ends);
}
