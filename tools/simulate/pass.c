/*
 * A pass need not rank a long queue whole. A wallet's jobs keep their order, so only its first few
 * that could be started or reserved for are ranked. If the pass gets to the last of those, it
 * looks further and ranks again.
 */
#include "tools/simulate/pass.h"

#include <math.h>

enum {
	FIRST_LOOK = 64,  /* jobs, over all wallets */
	SHORT_QUEUE = 96, /* a policy is shown each of so many jobs by itself */
};

/* Slurm's default PriorityMaxAge. */
static const double MAX_AGE_S = 7 * DAY;

struct candidate {
	double priority;
	uint32_t job, shown;
	uint32_t reach; /* of its wallet, if that has more to look at after this; otherwise NOWHERE
			 */
};

/* How far the pass has got in one wallet's queue, and how much further it looks. */
struct reach {
	uint32_t passed, look;
};

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Leaves the next jobs that matter in `found`, in order. Returns whether there are more. */
static bool find(struct scheduler *self, uint32_t wallet, struct reach reach, bool reserving)
{
	uint32_t count = waitlist_count(self->waitlist, wallet);

	self->found.count = 0;
	if (reserving) {
		for (uint32_t rank = reach.passed; rank < count && self->found.count < reach.look;
		     rank++)
			VEC_PUSH(self->found, waitlist_job(self->waitlist, wallet, rank));
		return reach.passed + self->found.count < count;
	}
	waitlist_find(self->waitlist, wallet, &self->plan, reach.look + 1, &self->found);
	VEC_SORT(self->found, ascending);
	bool has_more = self->found.count > reach.look;

	self->found.count = LESSER(self->found.count, reach.look);
	return has_more;
}

/* `tasks` is how many jobs it stands for. */
static void show(struct scheduler *self, uint32_t wallet, uint32_t job, uint32_t rank,
		 uint32_t count)
{
	const struct trace_job *first = &self->workload->jobs[job];
	struct waiting sum = count == 1 ? (struct waiting){ job_payment(first), job_rate(first) }
					: waitlist_sum(self->waitlist, wallet, rank, rank + count);

	VEC_PUSH(self->shown, (struct job){ .id = job,
					    .association = wallet,
					    .tasks = count,
					    .tasks_allowed = 1,
					    .phase = PHASE_PENDING,
					    .partitions = 1,
					    .rate = sum.rate,
					    .payment = sum.payment,
					    .since = first->submit });
}

/* The jobs from one rank to before another. The deeper they are, the more go together. */
static void show_between(struct scheduler *self, uint32_t wallet, uint32_t from, uint32_t to,
			 double growth)
{
	for (uint32_t count; from < to; from += count) {
		count = (uint32_t)fmin(from ? 1 + growth * from : 1, to - from);
		show(self, wallet, waitlist_job(self->waitlist, wallet, from), from, count);
	}
}

static bool shares_its_top(const struct tree *tree, const uint32_t *wallets, size_t count, size_t i)
{
	uint32_t top = tree_top(tree, wallets[i]);

	return (i && wallets[i - 1] >= top) ||
	       (i + 1 < count && wallets[i + 1] < tree_at(tree, top)->end);
}

static void gather(struct scheduler *self, bool reserving)
{
	size_t count;
	const uint32_t *wallets = waitlist_wallets(self->waitlist, &count);
	bool by_queue = self->ranker->ranks_by_queue;
	size_t waiting = 0;

	self->shown.count = self->candidates.count = 0;
	for (size_t i = 0; i < count; i++)
		waiting += waitlist_count(self->waitlist, wallets[i]);
	for (uint32_t i = 0; i < count; i++) {
		bool has_more = find(self, wallets[i], self->reaches.items[i], reserving);
		bool is_merged =
			by_queue && shares_its_top(self->workload->tree, wallets, count, i);
		double growth = !is_merged ? HUGE_VAL : waiting > SHORT_QUEUE ? 0.5 : 0;
		uint32_t next = 0;

		VEC_EACH (job, self->found) {
			uint32_t rank = by_queue ? waitlist_rank(self->waitlist, *job) : next;
			bool is_last = has_more && job == self->found.items + self->found.count - 1;

			show_between(self, wallets[i], next, rank, growth);
			VEC_PUSH(self->candidates,
				 (struct candidate){ 0, *job, (uint32_t)self->shown.count,
						     is_last ? i : NOWHERE });
			show(self, wallets[i], *job, rank, 1);
			next = rank + 1;
		}
		if (is_merged)
			show_between(self, wallets[i], next,
				     waitlist_count(self->waitlist, wallets[i]), growth);
	}
}

/* In Slurm the waiting tasks of an array are one record, with one priority. */
static void join_arrays(struct scheduler *self)
{
	const struct trace_job *jobs = self->workload->jobs;

	VEC_EACH (job, self->shown) {
		bool goes_on = job > self->shown.items && jobs[job->id].array_task >= 0 &&
			       job->association == job[-1].association &&
			       jobs[job->id].id == jobs[job[-1].id].id;

		if (goes_on)
			job->standing = job[-1].standing;
	}
}

static int by_priority(const void *left, const void *right)
{
	const struct candidate *a = left;
	const struct candidate *b = right;

	return a->priority != b->priority ? COMPARE(b->priority, a->priority)
					  : COMPARE(a->job, b->job);
}

static void put_in_order(struct scheduler *self)
{
	int64_t now = self->plan.now;

	if (self->ranker->rank && self->candidates.count > 1) {
		self->ranker->rank(self->ranker, self->waitlist, &self->shown, now);
		if (self->ranker->ranks_by_queue)
			join_arrays(self);
		VEC_EACH (candidate, self->candidates) {
			const struct trace_job *job = &self->workload->jobs[candidate->job];

			candidate->priority =
				self->shown.items[candidate->shown].standing +
				self->scheduling.age_weight *
					fmin((double)(now - job->submit) / MAX_AGE_S, 1) +
				self->scheduling.size_weight * job->cores /
					(double)self->workload->cores;
		}
	}
	VEC_SORT(self->candidates, by_priority);
}

static struct reach *reach_of(struct scheduler *self, uint32_t job)
{
	size_t count;
	const uint32_t *wallets = waitlist_wallets(self->waitlist, &count);
	uint32_t wallet = workload_wallet(self->workload, job);

	return &self->reaches.items[(const uint32_t *)bsearch(&wallet, wallets, count,
							      sizeof(wallet), ascending) -
				    wallets];
}

/* Returns whether it must look further. */
static bool go_down(struct scheduler *self, int64_t *reservations)
{
	VEC_EACH (candidate, self->candidates) {
		const struct trace_job *job = &self->workload->jobs[candidate->job];

		if (*reservations)
			reach_of(self, candidate->job)->passed++;
		if (job->limit_s <= plan_longest(&self->plan, job->cores)) {
			waitlist_claim(self->waitlist, candidate->job);
			plan_start(&self->plan, candidate->job, job->cores, job->limit_s);
			VEC_PUSH(self->started, candidate->job);
			if (!waitlist_has_job_within(self->waitlist, self->plan.free_cores))
				return false;
		} else if (*reservations) {
			plan_reserve(&self->plan, job->cores, job->limit_s);
			--*reservations;
		}
		if (candidate->reach != NOWHERE) {
			self->reaches.items[candidate->reach].look *= *reservations ? 4 : 2;
			return true;
		}
	}
	return false;
}

void scheduler_pass(struct scheduler *self, int64_t now)
{
	int64_t reservations = self->scheduling.reservations;
	size_t count;

	self->started.count = 0;
	if (!waitlist_has_job_within(self->waitlist, self->plan.free_cores))
		return;
	waitlist_wallets(self->waitlist, &count);
	self->reaches.count = 0;
	/* With a size weight, a later job of a wallet's can come first. */
	for (size_t i = 0; i < count; i++)
		VEC_PUSH(self->reaches,
			 (struct reach){ 0, self->scheduling.size_weight != 0
						    ? TRACE_JOBS_MAX
						    : (uint32_t)(2 + FIRST_LOOK / count) });
	plan_begin(&self->plan, now);
	do {
		gather(self, reservations);
		put_in_order(self);
	} while (go_down(self, &reservations));
}

void scheduler_free(struct scheduler *self)
{
	plan_free(&self->plan);
	free(self->started.items);
	free(self->found.items);
	free(self->shown.items);
	free(self->candidates.items);
	free(self->reaches.items);
}
