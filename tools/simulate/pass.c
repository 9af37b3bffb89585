/*
 * A pass need not rank a long queue whole. A line's jobs keep their order, so only its first few
 * that could be started or reserved for are ranked. If the pass gets to the last of those, it
 * looks further and ranks again.
 */
#include "tools/simulate/pass.h"

#include <math.h>

enum {
	FIRST_LOOK = 64,  /* jobs, over all lines */
	SHORT_QUEUE = 96, /* a policy is shown each of so many jobs by itself */
};

/* Slurm's default PriorityMaxAge. */
static const double MAX_AGE_S = 7 * DAY;

struct candidate {
	double priority;
	uint32_t job;
	uint32_t shown, reach; /* positions */
	bool is_demoted;
	bool is_last_seen; /* its line has more to look at after it */
};

/* How far the pass has got in one line, and how much further it looks. */
struct reach {
	uint32_t line, wallet, top, partition;
	uint32_t passed, look;
	bool is_demoted;

	/* Its candidates, among those that have been found. */
	size_t found_start, found_end;
	bool has_more;
};

struct showing {
	bool is_merged; /* with other lines under the same top-level wallet */
	bool is_queue_short;
};

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Adds the line's next jobs that matter to `found`, in order. */
static void find(struct scheduler *self, struct reach *reach)
{
	id_vec *found = &self->found;

	reach->found_start = found->count;
	if (self->reservations_left.items[reach->partition]) {
		uint32_t count = waitlist_count(self->waitlist, reach->line);
		uint32_t end = LESSER(count, reach->passed + reach->look);

		for (uint32_t rank = reach->passed; rank < end; rank++)
			VEC_PUSH(*found, waitlist_job(self->waitlist, reach->line, rank));
		reach->has_more = end < count;
	} else {
		waitlist_find(self->waitlist, reach->line, self->occupancy, reach->look + 1, found);
		size_t count = found->count - reach->found_start;

		if (count > 1)
			memory_sort(found->items + reach->found_start, count, sizeof(uint32_t),
				    ascending);
		reach->has_more = count > reach->look;
		found->count = reach->found_start + LESSER(count, reach->look);
	}
	reach->found_end = found->count;
}

/* It stands for itself and the jobs behind it, which come to `sum`. */
static void show(struct scheduler *self, const struct reach *reach, uint32_t job,
		 struct waiting sum)
{
	VEC_PUSH(self->shown, (struct job){ .id = job,
					    .association = reach->wallet,
					    .tasks = 1,
					    .tasks_allowed = 1,
					    .phase = PHASE_PENDING,
					    .flags = reach->is_demoted ? DEMOTED : 0,
					    .partitions = UINT64_C(1) << reach->partition % 64,
					    .rate = sum.rate,
					    .payment = sum.payment,
					    .since = self->costs->workload->jobs[job].submit });
}

static void show_one(struct scheduler *self, const struct reach *reach, uint32_t job)
{
	const struct job_amounts *cost = &self->costs->of[job].in_su;

	show(self, reach, job, (struct waiting){ .payment = cost->payment, .rate = cost->rate });
}

/* The jobs from one rank to before another. The deeper they are, the more go together. */
static void show_between(struct scheduler *self, const struct reach *reach, uint32_t from,
			 uint32_t to, struct showing showing)
{
	for (uint32_t count; from < to; from += count) {
		uint32_t job = waitlist_job(self->waitlist, reach->line, from);

		if (!from || (showing.is_merged && showing.is_queue_short))
			count = 1;
		else if (showing.is_merged)
			count = LESSER(1 + from / 2, to - from);
		else
			count = to - from;
		if (count == 1)
			show_one(self, reach, job);
		else
			show(self, reach, job,
			     waitlist_sum(self->waitlist, reach->line, from, from + count));
	}
}

static void gather_line(struct scheduler *self, const struct reach *reach, struct showing showing)
{
	uint32_t next = 0;

	for (size_t i = reach->found_start; i < reach->found_end; i++) {
		uint32_t job = self->found.items[i];
		uint32_t rank =
			self->ranker->ranks_by_queue ? waitlist_rank(self->waitlist, job) : next;

		show_between(self, reach, next, rank, showing);
		VEC_PUSH(self->candidates,
			 (struct candidate){ .job = job,
					     .shown = (uint32_t)self->shown.count,
					     .reach = (uint32_t)(reach - self->reaches.items),
					     .is_demoted = reach->is_demoted,
					     .is_last_seen = reach->has_more &&
							     i + 1 == reach->found_end });
		show_one(self, reach, job);
		next = rank + 1;
	}
	if (showing.is_merged)
		show_between(self, reach, next, waitlist_count(self->waitlist, reach->line),
			     showing);
}

/* Returns the end of the lines that are under the same top-level wallet as this one. */
static struct reach *end_of_top(const struct scheduler *self, struct reach *reach)
{
	uint32_t top = reach->top;

	while (reach < self->reaches.items + self->reaches.count && reach->top == top)
		reach++;
	return reach;
}

/* A top-level wallet's jobs move no other's, so one that has no candidate is not shown at all. */
static void gather(struct scheduler *self)
{
	size_t waiting = 0;

	self->shown.count = 0;
	self->candidates.count = 0;
	self->found.count = 0;
	VEC_EACH (reach, self->reaches) {
		waiting += waitlist_count(self->waitlist, reach->line);
		find(self, reach);
	}
	struct reach *first = self->reaches.items;

	while (first < self->reaches.items + self->reaches.count) {
		struct reach *end = end_of_top(self, first);
		bool has_candidates = end[-1].found_end > first->found_start;
		struct showing showing = { .is_merged =
						   self->ranker->ranks_by_queue && end - first > 1,
					   .is_queue_short = waiting <= SHORT_QUEUE };

		for (const struct reach *reach = first; has_candidates && reach < end; reach++)
			gather_line(self, reach, showing);
		first = end;
	}
}

/* In Slurm the waiting tasks of an array are one record, with one priority. */
static void join_arrays(struct scheduler *self)
{
	const struct trace_job *jobs = self->costs->workload->jobs;

	for (size_t i = 1; i < self->shown.count; i++) {
		struct job *job = &self->shown.items[i];
		const struct job *before = &self->shown.items[i - 1];

		if (jobs[job->id].array_id && job->association == before->association &&
		    jobs[job->id].array_id == jobs[before->id].array_id)
			job->standing = before->standing;
	}
}

static int by_priority(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	if (a->is_demoted != b->is_demoted)
		return COMPARE(a->is_demoted, b->is_demoted);
	if (a->priority != b->priority)
		return COMPARE(b->priority, a->priority);
	return COMPARE(a->job, b->job);
}

static void put_in_order(struct scheduler *self)
{
	const struct workload *workload = self->costs->workload;

	if (self->ranker->rank && self->candidates.count > 1) {
		self->ranker->rank(self->ranker, &self->shown, self->now);
		if (self->ranker->ranks_by_queue && workload->trace->is_sacct)
			join_arrays(self);
		VEC_EACH (candidate, self->candidates) {
			const struct trace_job *job = &workload->jobs[candidate->job];
			double age = fmin((double)(self->now - job->submit) / MAX_AGE_S, 1);
			double size = job->cores / (double)workload->machine->cpus;

			candidate->priority = self->shown.items[candidate->shown].standing +
					      self->scheduling.age_weight * age +
					      self->scheduling.size_weight * size;
		}
	}
	VEC_SORT(self->candidates, by_priority);
}

/* Returns false if there is no room for it. */
static bool try_to_start(struct scheduler *self, uint32_t job)
{
	const struct workload *workload = self->costs->workload;

	if (!occupancy_longest(self->occupancy, workload_need(workload, job),
			       workload->jobs[job].limit_s))
		return false;
	waitlist_claim(self->waitlist, job);
	if (self->gate && !gate_confirm(self->gate, job)) {
		VEC_PUSH(self->held, job);
	} else {
		occupancy_start(self->occupancy, job);
		VEC_PUSH(self->started, job);
	}
	return true;
}

/* Returns whether it must look further. */
static bool go_down(struct scheduler *self, uint32_t island)
{
	VEC_EACH (candidate, self->candidates) {
		struct reach *reach = &self->reaches.items[candidate->reach];
		int64_t *reservations = &self->reservations_left.items[reach->partition];

		if (*reservations)
			reach->passed++;
		if (try_to_start(self, candidate->job)) {
			if (!waitlist_has_job_with_room(self->waitlist, island, self->occupancy))
				return false;
		} else if (*reservations) {
			occupancy_reserve(self->occupancy, candidate->job);
			--*reservations;
		}
		if (candidate->is_last_seen) {
			reach->look *= *reservations ? 4 : 2;
			return true;
		}
	}
	return false;
}

static void list_reaches(struct scheduler *self, uint32_t island)
{
	const id_vec *lines = waitlist_lines(self->waitlist, island);
	uint32_t look = (uint32_t)(2 + FIRST_LOOK / lines->count);

	/* With a size weight, a later job of a line can come first. */
	if (self->scheduling.size_weight != 0)
		look = TRACE_JOBS_MAX;
	self->reaches.count = 0;
	VEC_EACH (line, *lines) {
		const struct line_owner *owner = waitlist_owner(self->waitlist, *line);

		VEC_PUSH(self->reaches,
			 (struct reach){ .line = *line,
					 .wallet = owner->wallet,
					 .top = owner->top,
					 .partition = owner->partition,
					 .look = look,
					 .is_demoted = self->gate &&
						       gate_demotes(self->gate, owner->job) });
	}
}

void scheduler_pass(struct scheduler *self, uint32_t island, int64_t now)
{
	if (!waitlist_has_job_with_room(self->waitlist, island, self->occupancy))
		return;
	self->now = now;
	self->reservations_left.count = 0;
	while (self->reservations_left.count < self->costs->workload->machine->partitions.count)
		VEC_PUSH(self->reservations_left, self->scheduling.reservations);
	list_reaches(self, island);
	do {
		gather(self);
		put_in_order(self);
	} while (go_down(self, island));
}

void scheduler_free(struct scheduler *self)
{
	free(self->started.items);
	free(self->held.items);
	free(self->reservations_left.items);
	free(self->found.items);
	free(self->shown.items);
	free(self->candidates.items);
	free(self->reaches.items);
}
