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

/* All the jobs that a wallet will ever have. Those that wait are linked from `front`. */
struct line {
	uint32_t count, added;
	uint32_t *jobs;
	__int128 *sums; /* a Fenwick tree of their payments, from 1 */
	__int128 total;
	uint32_t front, back;
	uint32_t head;			  /* the first that is not claimed */
	VEC(struct size_class *) classes; /* those with a job to find, narrowest first */
};

struct seat {
	uint32_t wallet, in_line;
	uint32_t size_class, in_class;
	uint32_t previous, next;
	bool claimed;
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
		line->sums = NEW(__int128, line->count + 1);
		line->front = line->back = line->head = NOWHERE;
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

static void add_payment(struct line *line, uint32_t place, micro_su payment)
{
	line->total += payment;
	for (place++; place <= line->count; place += place & -place)
		line->sums[place] += payment;
}

static __int128 payments_before(const struct line *line, uint32_t place)
{
	__int128 sum = 0;

	for (; place; place &= place - 1)
		sum += line->sums[place];
	return sum;
}

static micro_su as_money(__int128 sum)
{
	return (micro_su)LESSER(sum, MONEY_LIMIT);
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
	add_payment(line, seat->in_line, job_payment(&waitlist->workload->jobs[job]));
	line->added++;

	seat->previous = line->back;
	seat->next = NOWHERE;
	if (line->back == NOWHERE) {
		line->front = job;
		list_wallet(waitlist, seat->wallet);
	} else {
		waitlist->seats[line->back].next = job;
	}
	line->back = job;
	line->head = LESSER(line->head, job);
}

void waitlist_claim(struct waitlist *waitlist, uint32_t job)
{
	struct seat *seat = &waitlist->seats[job];
	struct line *line = &waitlist->lines[seat->wallet];
	struct size_class *class = &waitlist->classes.items[seat->size_class];
	size_t kept = 0;

	seat->claimed = true;
	while (line->head != NOWHERE && waitlist->seats[line->head].claimed)
		line->head = waitlist->seats[line->head].next;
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

	add_payment(line, seat->in_line, -job_payment(&waitlist->workload->jobs[job]));
	*(seat->previous == NOWHERE ? &line->front : &waitlist->seats[seat->previous].next) =
		seat->next;
	*(seat->next == NOWHERE ? &line->back : &waitlist->seats[seat->next].previous) =
		seat->previous;
	if (line->front != NOWHERE)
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

uint32_t waitlist_head(const struct waitlist *waitlist, uint32_t wallet)
{
	return waitlist->lines[wallet].head;
}

uint32_t waitlist_find(const struct waitlist *waitlist, uint32_t wallet, struct gap gap)
{
	uint32_t first = NOWHERE;

	VEC_EACH (listed, waitlist->lines[wallet].classes) {
		const struct size_class *class = *listed;
		int64_t longest = class->cores <= gap.spare_cores ? TRACE_RUN_MAX : gap.seconds;
		uint32_t node = 1;

		if (class->cores > gap.cores)
			break;
		if (class->shortest[node] > longest)
			continue;
		while (node < class->leaves) {
			node *= 2;
			node += class->shortest[node] > longest;
		}
		first = LESSER(first, class->jobs[node - class->leaves]);
	}
	return first;
}

micro_su waitlist_payments(const struct waitlist *waitlist, uint32_t wallet, uint32_t job)
{
	const struct line *line = &waitlist->lines[wallet];

	if (job == line->front)
		return 0;
	return as_money(job == NOWHERE ? line->total
				       : payments_before(line, waitlist->seats[job].in_line));
}

/* The job that takes the line's payments past `amount`, or NOWHERE. Sets those ahead of it. */
static uint32_t job_past(const struct line *line, micro_su amount, __int128 *ahead)
{
	uint32_t place = 0;

	*ahead = 0;
	for (uint32_t step = 1U << (31 - __builtin_clz(line->count)); step; step /= 2) {
		if (place + step <= line->count && *ahead + line->sums[place + step] <= amount) {
			place += step;
			*ahead += line->sums[place];
		}
	}
	return place < line->count ? line->jobs[place] : NOWHERE;
}

void waitlist_batches(const struct waitlist *waitlist, uint32_t wallet, uint32_t job,
		      struct waitlist_stretch stretch, batch_vec *batches)
{
	const struct line *line = &waitlist->lines[wallet];
	__int128 passed = 0;
	uint32_t next = stretch.from > 0 ? job_past(line, stretch.from, &passed) : line->front;

	batches->count = 0;
	if (next > job) {
		next = job;
		passed = waitlist_payments(waitlist, wallet, job);
	}
	if (passed)
		VEC_PUSH(*batches, (struct batch){ line->front, as_money(passed) });
	for (; next != job && passed <= stretch.to && batches->count < SINGLE_JOBS;
	     next = waitlist->seats[next].next) {
		micro_su payment = job_payment(&waitlist->workload->jobs[next]);

		VEC_PUSH(*batches, (struct batch){ next, payment });
		passed += payment;
	}
	if (next == job)
		return;

	uint32_t end = job == NOWHERE ? line->added : waitlist->seats[job].in_line;

	for (uint32_t at = waitlist->seats[next].in_line, size = 1;
	     at < end && passed <= stretch.to; at += size) {
		size += size / 4 + 1;

		__int128 through = payments_before(line, LESSER(at + size, end));

		if (through > passed)
			VEC_PUSH(*batches,
				 (struct batch){ line->jobs[at], as_money(through - passed) });
		passed = through;
	}
}
