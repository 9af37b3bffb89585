#include "tools/simulate/waitlist.h"

#include <string.h>

#define ABSENT UINT32_MAX

/*
 * All the jobs of one size that a wallet will ever have, under a binary tree of the shortest limit
 * among those that wait. Node 1 is the root and node `leaves` the first job.
 */
struct size_class {
	uint32_t cores, count, leaves;
	uint32_t *jobs, *shortest;
};

struct sums {
	__int128 payment;
	int64_t cores, jobs;
};

/* All the jobs that a wallet will ever have. */
struct line {
	uint32_t count, waiting;
	uint32_t *jobs;
	struct sums *sums;		  /* a Fenwick tree of those that wait, from 1 */
	VEC(struct size_class *) classes; /* those with a job to find, narrowest first */
};

struct seat {
	uint32_t wallet, in_line;
	uint32_t size_class, in_class;
};

struct waitlist {
	const struct workload *workload;
	struct line *lines;
	struct seat *seats;
	VEC(struct size_class) classes;
	VEC(uint32_t) wallets;
};

static void allot_line(struct waitlist *waitlist, struct line *line, struct id_index *class_of_size)
{
	id_index_clear(class_of_size);
	for (uint32_t i = 0; i < line->count; i++) {
		struct seat *seat = &waitlist->seats[line->jobs[i]];
		uint32_t cores = waitlist->workload->jobs[line->jobs[i]].cores;

		seat->size_class = id_index_find(class_of_size, cores);
		if (seat->size_class == NOWHERE) {
			seat->size_class = (uint32_t)waitlist->classes.count;
			id_index_set(class_of_size, cores, seat->size_class);
			VEC_PUSH(waitlist->classes,
				 (struct size_class){ .cores = cores, .leaves = 1 });
		}
		seat->in_class = waitlist->classes.items[seat->size_class].count++;
	}
}

struct waitlist *waitlist_create(const struct workload *workload)
{
	struct waitlist *waitlist = NEW(struct waitlist, 1);
	uint32_t wallets = tree_size(workload->tree);
	struct id_index class_of_size = { 0 };

	waitlist->workload = workload;
	waitlist->lines = NEW(struct line, wallets);
	waitlist->seats = NEW(struct seat, workload->count);
	for (uint32_t job = 0; job < workload->count; job++) {
		uint32_t wallet = workload_wallet(workload, job);

		waitlist->seats[job] = (struct seat){ .wallet = wallet,
						      .in_line = waitlist->lines[wallet].count++ };
	}
	for (struct line *line = waitlist->lines; line < waitlist->lines + wallets; line++) {
		line->jobs = NEW(uint32_t, line->count);
		line->sums = NEW(struct sums, line->count + 1);
	}
	for (uint32_t job = 0; job < workload->count; job++)
		waitlist->lines[waitlist->seats[job].wallet].jobs[waitlist->seats[job].in_line] =
			job;
	for (uint32_t wallet = 0; wallet < wallets; wallet++)
		allot_line(waitlist, &waitlist->lines[wallet], &class_of_size);
	id_index_free(&class_of_size);
	VEC_EACH (class, waitlist->classes) {
		while (class->leaves < class->count)
			class->leaves *= 2;
		class->jobs = NEW(uint32_t, class->count);
		class->shortest = NEW(uint32_t, 2 * (size_t) class->leaves);
		memset(class->shortest, 0xff, 2 * sizeof(uint32_t) * class->leaves);
	}
	return waitlist;
}

void waitlist_destroy(struct waitlist *waitlist)
{
	if (!waitlist)
		return;
	for (uint32_t wallet = 0; wallet < tree_size(waitlist->workload->tree); wallet++) {
		free(waitlist->lines[wallet].jobs);
		free(waitlist->lines[wallet].sums);
		free(waitlist->lines[wallet].classes.items);
	}
	VEC_EACH (class, waitlist->classes) {
		free(class->jobs);
		free(class->shortest);
	}
	free(waitlist->classes.items);
	free(waitlist->wallets.items);
	free(waitlist->lines);
	free(waitlist->seats);
	free(waitlist);
}

static void set_limit(struct size_class *class, uint32_t place, uint32_t limit)
{
	for (uint32_t node = class->leaves + place; node && class->shortest[node] != limit;
	     node /= 2) {
		class->shortest[node] = limit;
		limit = LESSER(limit, class->shortest[node ^ 1]);
	}
}

static void add_to_sums(struct line *line, uint32_t place, const struct trace_job *job, int sign)
{
	micro_su payment = sign * job_payment(job);

	line->waiting += (uint32_t)sign;
	for (place++; place <= line->count; place += place & -place) {
		line->sums[place].payment += payment;
		line->sums[place].cores += sign * (int64_t)job->cores;
		line->sums[place].jobs += sign;
	}
}

/* Returns the place of the job of that rank, and sets the sums of those ahead of it. */
static uint32_t place_of_rank(const struct line *line, uint32_t rank, struct sums *ahead)
{
	uint32_t place = 0;

	*ahead = (struct sums){ 0 };
	for (uint32_t step = 1U << (31 - __builtin_clz(line->count)); step; step /= 2) {
		const struct sums *more = &line->sums[LESSER(place + step, line->count)];

		if (place + step <= line->count && ahead->jobs + more->jobs <= rank) {
			place += step;
			*ahead = (struct sums){ ahead->payment + more->payment,
						ahead->cores + more->cores,
						ahead->jobs + more->jobs };
		}
	}
	return place;
}

static void list_class(struct line *line, struct size_class *class)
{
	size_t at = line->classes.count;

	VEC_PUSH(line->classes, class);
	for (; at && line->classes.items[at - 1]->cores > class->cores; at--)
		line->classes.items[at] = line->classes.items[at - 1];
	line->classes.items[at] = class;
}

static void list_wallet(struct waitlist *waitlist, uint32_t wallet)
{
	size_t at = waitlist->wallets.count;

	VEC_PUSH(waitlist->wallets, wallet);
	for (; at && waitlist->wallets.items[at - 1] > wallet; at--)
		waitlist->wallets.items[at] = waitlist->wallets.items[at - 1];
	waitlist->wallets.items[at] = wallet;
}

void waitlist_add(struct waitlist *waitlist, uint32_t job)
{
	struct seat *seat = &waitlist->seats[job];
	struct line *line = &waitlist->lines[seat->wallet];
	struct size_class *class = &waitlist->classes.items[seat->size_class];

	if (class->shortest[1] == ABSENT)
		list_class(line, class);
	class->jobs[seat->in_class] = job;
	set_limit(class, seat->in_class, waitlist->workload->jobs[job].limit_s);
	if (!line->waiting)
		list_wallet(waitlist, seat->wallet);
	add_to_sums(line, seat->in_line, &waitlist->workload->jobs[job], 1);
}

void waitlist_claim(struct waitlist *waitlist, uint32_t job)
{
	struct seat *seat = &waitlist->seats[job];
	struct line *line = &waitlist->lines[seat->wallet];
	struct size_class *class = &waitlist->classes.items[seat->size_class];
	size_t kept = 0;

	set_limit(class, seat->in_class, ABSENT);
	if (class->shortest[1] != ABSENT)
		return;
	VEC_EACH (listed, line->classes)
		if (*listed != class)
			line->classes.items[kept++] = *listed;
	line->classes.count = kept;
}

void waitlist_remove(struct waitlist *waitlist, uint32_t job)
{
	const struct seat *seat = &waitlist->seats[job];
	struct line *line = &waitlist->lines[seat->wallet];
	size_t kept = 0;

	add_to_sums(line, seat->in_line, &waitlist->workload->jobs[job], -1);
	if (line->waiting)
		return;
	VEC_EACH (wallet, waitlist->wallets)
		if (*wallet != seat->wallet)
			waitlist->wallets.items[kept++] = *wallet;
	waitlist->wallets.count = kept;
}

const uint32_t *waitlist_wallets(const struct waitlist *waitlist, size_t *count)
{
	*count = waitlist->wallets.count;
	return waitlist->wallets.items;
}

bool waitlist_has_job_within(const struct waitlist *waitlist, int64_t cores)
{
	VEC_EACH (wallet, waitlist->wallets) {
		const struct line *line = &waitlist->lines[*wallet];

		if (line->classes.count && line->classes.items[0]->cores <= cores)
			return true;
	}
	return false;
}

uint32_t waitlist_count(const struct waitlist *waitlist, uint32_t wallet)
{
	return waitlist->lines[wallet].waiting;
}

uint32_t waitlist_rank(const struct waitlist *waitlist, uint32_t job)
{
	const struct line *line = &waitlist->lines[waitlist->seats[job].wallet];
	int64_t rank = 0;

	for (uint32_t place = waitlist->seats[job].in_line; place; place &= place - 1)
		rank += line->sums[place].jobs;
	return (uint32_t)rank;
}

uint32_t waitlist_job(const struct waitlist *waitlist, uint32_t wallet, uint32_t rank)
{
	const struct line *line = &waitlist->lines[wallet];

	return line->jobs[place_of_rank(line, rank, &(struct sums){ 0 })];
}

struct waiting waitlist_sum(const struct waitlist *waitlist, uint32_t wallet, uint32_t from,
			    uint32_t to)
{
	struct sums before;
	struct sums through;

	place_of_rank(&waitlist->lines[wallet], from, &before);
	place_of_rank(&waitlist->lines[wallet], to, &through);
	return (struct waiting){ (micro_su)LESSER(through.payment - before.payment, MONEY_LIMIT),
				 money_scale(MICRO, through.cores - before.cores, 1) };
}

/* Returns how many more are wanted. */
static uint32_t find_under(const struct size_class *class, uint32_t node, int64_t longest,
			   uint32_t most, id_vec *found)
{
	if (!most || class->shortest[node] > longest)
		return most;
	if (node < class->leaves)
		return find_under(class, 2 * node + 1, longest,
				  find_under(class, 2 * node, longest, most, found), found);
	VEC_PUSH(*found, class->jobs[node - class->leaves]);
	return most - 1;
}

void waitlist_find(const struct waitlist *waitlist, uint32_t wallet, const struct plan *plan,
		   uint32_t most, id_vec *found)
{
	VEC_EACH (listed, waitlist->lines[wallet].classes) {
		int64_t longest = plan_longest(plan, (*listed)->cores);

		if (!longest)
			return;
		find_under(*listed, 1, LESSER(longest, TRACE_RUN_MAX), most, found);
	}
}
