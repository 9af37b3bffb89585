#include "tools/simulate/waitlist.h"

#include <string.h>

#define ABSENT UINT32_MAX

/*
 * All the jobs with one need that a line will ever have, under a binary tree of the shortest limit
 * among those that wait. Node 1 is the root and node `leaves` the first job.
 */
struct size_class {
	uint32_t need, cores;
	uint32_t count, leaves;
	uint32_t *jobs, *shortest;
};

struct sums {
	__int128 payment, rate;
	int64_t jobs;
};

/* The job of one rank, and the sums of those ahead of it. */
struct ranked {
	struct sums ahead;
	uint32_t job, rank;
	uint64_t version; /* of its line */
};

/* Most lines are the same from one pass to the next, and are asked for the same few ranks. */
enum { RANKS_KEPT = 31 };

/* All the jobs that an association will ever have in one partition. */
struct line {
	struct line_owner owner;
	uint32_t island;
	uint32_t count, waiting;
	uint32_t *jobs;
	uint64_t version;
	struct ranked *kept;
	struct sums *sums;		  /* a Fenwick tree of those that wait, from 1 */
	VEC(struct size_class *) classes; /* those with a job to find, narrowest first */
};

struct seat {
	uint32_t line, in_line;
	uint32_t size_class, in_class;
};

struct waitlist {
	const struct workload *workload;
	const struct costs *costs;
	VEC(struct line) lines;
	struct seat *seats;
	VEC(struct size_class) classes;
	id_vec *waiting_lines; /* for each island */
};

static void allot_line(struct waitlist *waitlist, struct line *line, struct id_index *class_of_need)
{
	id_index_clear(class_of_need);
	for (uint32_t i = 0; i < line->count; i++) {
		struct seat *seat = &waitlist->seats[line->jobs[i]];
		uint32_t cores = waitlist->workload->jobs[line->jobs[i]].cores;
		uint32_t need = workload_need(waitlist->workload, line->jobs[i]);

		seat->size_class = id_index_find(class_of_need, need);
		if (seat->size_class == NOWHERE) {
			seat->size_class = (uint32_t)waitlist->classes.count;
			id_index_set(class_of_need, need, seat->size_class);
			VEC_PUSH(waitlist->classes,
				 (struct size_class){ .need = need, .cores = cores, .leaves = 1 });
		}
		seat->in_class = waitlist->classes.items[seat->size_class].count++;
	}
}

struct line_key {
	uint32_t wallet, association, partition;
	uint32_t job;
};

static int by_line(const void *left, const void *right)
{
	const struct line_key *a = left;
	const struct line_key *b = right;

	if (a->wallet != b->wallet)
		return COMPARE(a->wallet, b->wallet);
	if (a->association != b->association)
		return COMPARE(a->association, b->association);
	if (a->partition != b->partition)
		return COMPARE(a->partition, b->partition);
	return COMPARE(a->job, b->job);
}

/* Lines are in the order of their wallets. */
static void make_lines(struct waitlist *waitlist)
{
	const struct workload *workload = waitlist->workload;
	struct line_key *keys = NEW(struct line_key, workload->count);

	for (uint32_t job = 0; job < workload->count; job++)
		keys[job] = (struct line_key){ .wallet = workload_wallet(workload, job),
					       .association = workload_payer(workload, job),
					       .partition = workload_partition(workload, job),
					       .job = job };
	memory_sort(keys, workload->count, sizeof(*keys), by_line);
	for (uint32_t first = 0, end = 0; first < workload->count; first = end) {
		struct line line = { .island = workload_island(workload, keys[first].job),
				     .owner = { .wallet = keys[first].wallet,
						.top = tree_top(workload->tree, keys[first].wallet),
						.partition = keys[first].partition,
						.job = keys[first].job } };

		while (end < workload->count && keys[end].association == keys[first].association &&
		       keys[end].partition == line.owner.partition)
			end++;
		line.count = end - first;
		line.jobs = NEW(uint32_t, line.count);
		line.kept = NEW(struct ranked, LESSER(line.count + 1, RANKS_KEPT));
		line.sums = NEW(struct sums, line.count + 1);
		for (uint32_t i = 0; i < line.count; i++) {
			line.jobs[i] = keys[first + i].job;
			waitlist->seats[line.jobs[i]] =
				(struct seat){ .line = (uint32_t)waitlist->lines.count,
					       .in_line = i };
		}
		VEC_PUSH(waitlist->lines, line);
	}
	free(keys);
}

struct waitlist *waitlist_create(const struct costs *costs)
{
	struct waitlist *waitlist = NEW(struct waitlist, 1);
	struct id_index class_of_need = { 0 };

	waitlist->workload = costs->workload;
	waitlist->costs = costs;
	waitlist->seats = NEW(struct seat, costs->workload->count);
	waitlist->waiting_lines = NEW(id_vec, costs->workload->machine->islands);
	make_lines(waitlist);
	VEC_EACH (line, waitlist->lines)
		allot_line(waitlist, line, &class_of_need);
	id_index_free(&class_of_need);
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
	VEC_EACH (line, waitlist->lines) {
		free(line->jobs);
		free(line->sums);
		free(line->kept);
		free(line->classes.items);
	}
	for (uint32_t i = 0; i < waitlist->workload->machine->islands; i++)
		free(waitlist->waiting_lines[i].items);
	VEC_EACH (class, waitlist->classes) {
		free(class->jobs);
		free(class->shortest);
	}
	free(waitlist->classes.items);
	free(waitlist->waiting_lines);
	free(waitlist->lines.items);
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

static void add_to_sums(struct line *line, uint32_t place, const struct cost *cost, int64_t sign)
{
	line->waiting += (uint32_t)sign;
	line->version++;
	for (place++; place <= line->count; place += place & -place) {
		line->sums[place].payment += (__int128)sign * cost->in_su.payment;
		line->sums[place].rate += (__int128)sign * cost->in_su.rate;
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
			ahead->payment += more->payment;
			ahead->rate += more->rate;
			ahead->jobs += more->jobs;
		}
	}
	return place;
}

/* Past the last rank there is no job, and all are ahead. The result lasts until the next call. */
static const struct ranked *look_up(const struct line *line, uint32_t rank)
{
	struct ranked *ranked = &line->kept[rank % RANKS_KEPT];

	if (ranked->version != line->version || ranked->rank != rank) {
		uint32_t place = place_of_rank(line, rank, &ranked->ahead);

		ranked->job = place < line->count ? line->jobs[place] : NOWHERE;
		ranked->rank = rank;
		ranked->version = line->version;
	}
	return ranked;
}

static void list_class(struct line *line, struct size_class *class)
{
	size_t at = line->classes.count;

	VEC_PUSH(line->classes, class);
	for (; at && line->classes.items[at - 1]->cores > class->cores; at--)
		line->classes.items[at] = line->classes.items[at - 1];
	line->classes.items[at] = class;
}

static void list_line(id_vec *lines, uint32_t line)
{
	size_t at = lines->count;

	VEC_PUSH(*lines, line);
	for (; at && lines->items[at - 1] > line; at--)
		lines->items[at] = lines->items[at - 1];
	lines->items[at] = line;
}

static void unlist_line(id_vec *lines, uint32_t line)
{
	size_t kept = 0;

	VEC_EACH (listed, *lines)
		if (*listed != line)
			lines->items[kept++] = *listed;
	lines->count = kept;
}

void waitlist_add(struct waitlist *waitlist, uint32_t job)
{
	struct seat *seat = &waitlist->seats[job];
	struct line *line = &waitlist->lines.items[seat->line];
	struct size_class *class = &waitlist->classes.items[seat->size_class];

	if (class->shortest[1] == ABSENT)
		list_class(line, class);
	class->jobs[seat->in_class] = job;
	set_limit(class, seat->in_class, waitlist->workload->jobs[job].limit_s);
	if (!line->waiting)
		list_line(&waitlist->waiting_lines[line->island], seat->line);
	add_to_sums(line, seat->in_line, &waitlist->costs->of[job], 1);
}

void waitlist_claim(struct waitlist *waitlist, uint32_t job)
{
	struct seat *seat = &waitlist->seats[job];
	struct line *line = &waitlist->lines.items[seat->line];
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
	struct line *line = &waitlist->lines.items[seat->line];

	add_to_sums(line, seat->in_line, &waitlist->costs->of[job], -1);
	if (!line->waiting)
		unlist_line(&waitlist->waiting_lines[line->island], seat->line);
}

const id_vec *waitlist_lines(const struct waitlist *waitlist, uint32_t island)
{
	return &waitlist->waiting_lines[island];
}

static bool line_has_job_with_room(const struct line *line, struct occupancy *occupancy)
{
	int64_t free_cpus = occupancy_free_cpus(occupancy, line->owner.partition);

	VEC_EACH (class, line->classes) {
		if ((*class)->cores > free_cpus)
			return false;
		if (occupancy_has_room(occupancy, (*class)->need))
			return true;
	}
	return false;
}

bool waitlist_has_job_with_room(const struct waitlist *waitlist, uint32_t island,
				struct occupancy *occupancy)
{
	VEC_EACH (line, waitlist->waiting_lines[island])
		if (line_has_job_with_room(&waitlist->lines.items[*line], occupancy))
			return true;
	return false;
}

uint32_t waitlist_count(const struct waitlist *waitlist, uint32_t line)
{
	return waitlist->lines.items[line].waiting;
}

const struct line_owner *waitlist_owner(const struct waitlist *waitlist, uint32_t line)
{
	return &waitlist->lines.items[line].owner;
}

uint32_t waitlist_rank(const struct waitlist *waitlist, uint32_t job)
{
	const struct line *line = &waitlist->lines.items[waitlist->seats[job].line];
	int64_t rank = 0;

	for (uint32_t place = waitlist->seats[job].in_line; place; place &= place - 1)
		rank += line->sums[place].jobs;
	return (uint32_t)rank;
}

uint32_t waitlist_job(const struct waitlist *waitlist, uint32_t line, uint32_t rank)
{
	return look_up(&waitlist->lines.items[line], rank)->job;
}

struct waiting waitlist_sum(const struct waitlist *waitlist, uint32_t line, uint32_t from,
			    uint32_t to)
{
	struct sums before = look_up(&waitlist->lines.items[line], from)->ahead;
	struct sums through = look_up(&waitlist->lines.items[line], to)->ahead;

	return (struct waiting){
		.payment = (micro_su)LESSER(through.payment - before.payment, MONEY_LIMIT),
		.rate = (micro_su)LESSER(through.rate - before.rate, MONEY_LIMIT),
	};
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

void waitlist_find(const struct waitlist *waitlist, uint32_t position, struct occupancy *occupancy,
		   uint32_t most, id_vec *found)
{
	const struct line *line = &waitlist->lines.items[position];
	int64_t free_cpus = occupancy_free_cpus(occupancy, line->owner.partition);

	VEC_EACH (listed, line->classes) {
		const struct size_class *class = *listed;

		if (class->cores > free_cpus)
			return;
		int64_t longest = occupancy_longest(occupancy, class->need, class->shortest[1]);

		find_under(class, 1, LESSER(longest, TRACE_RUN_MAX), most, found);
	}
}
