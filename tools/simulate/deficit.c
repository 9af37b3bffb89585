#include "tools/simulate/deficit.h"

#include <math.h>

#include "common/fairshare/max_min_share.h"
#include "tools/simulate/timeline.h"

#define WEEK (7 * DAY)

struct tally {
	struct max_min_share *share;
	struct fairness *fairness;
	double *this_week;
	int64_t now;
};

struct start {
	int64_t when;
	uint32_t job;
};

static void close_day(struct tally *tally)
{
	VEC_EACH (listed, tally->share->listed) {
		struct party *party = *listed;
		size_t position = (size_t)(party - tally->share->parties);

		tally->fairness[position].due += party->owed;
		tally->fairness[position].deficit += fmax(party->owed, 0);
		tally->this_week[position] += party->owed;
		party->owed = 0;
		party->is_listed = false;
	}
	tally->share->listed.count = 0;
}

static void close_week(struct tally *tally)
{
	for (uint32_t i = 0; i < tally->share->count; i++) {
		tally->fairness[i].weekly_deficit += fmax(tally->this_week[i], 0);
		tally->this_week[i] = 0;
	}
}

static void spend(struct tally *tally, int64_t until)
{
	max_min_pass_time(tally->share, (double)(until - tally->now));
	tally->now = until;
}

/* Whole weeks without an event are all alike, so they count as one long one. */
static void advance(struct tally *tally, int64_t until)
{
	while (until / DAY > tally->now / DAY) {
		bool skips = tally->now % WEEK == 0 && until - tally->now >= WEEK;

		spend(tally, skips ? until / WEEK * WEEK : (tally->now / DAY + 1) * DAY);
		close_day(tally);
		if (tally->now % WEEK == 0)
			close_week(tally);
	}
	spend(tally, until);
}

static int by_time(const void *left, const void *right)
{
	return COMPARE(((const struct start *)left)->when, ((const struct start *)right)->when);
}

static void follow(struct tally *tally, const struct workload *workload, const struct start *starts)
{
	const struct trace_job *jobs = workload->jobs;
	struct timeline ends = { 0 };
	uint32_t submitted = 0;
	uint32_t started = 0;

	for (uint32_t ended = 0; ended < workload->count;) {
		uint32_t job;
		int64_t end = timeline_first(&ends, &job);
		int64_t start = started < workload->count ? starts[started].when : INT64_MAX;

		if (submitted < workload->count && jobs[submitted].submit <= LESSER(start, end)) {
			job = submitted++;
			advance(tally, jobs[job].submit);
			max_min_change(tally->share, workload_payer(workload, job), jobs[job].cores,
				       0);
		} else if (start < end) {
			job = starts[started++].job;
			advance(tally, start);
			max_min_change(tally->share, workload_payer(workload, job), 0,
				       jobs[job].cores);
			timeline_add(&ends, start + jobs[job].run_s, job, 0);
		} else {
			ended++;
			advance(tally, end);
			max_min_change(tally->share, workload_payer(workload, job),
				       -(int64_t)jobs[job].cores, -(int64_t)jobs[job].cores);
			timeline_remove(&ends, end, job);
		}
	}
	close_day(tally);
	close_week(tally);
	timeline_free(&ends);
}

struct fairness *deficit_measure(const struct workload *workload, const int64_t *starts)
{
	const struct tree *tree = workload->tree;
	struct tally tally = { .share = max_min_create(tree, NULL),
			       .this_week = NEW(double, tree_size(tree)),
			       .fairness = NEW(struct fairness, tree_size(tree)) };
	struct start *sorted = NEW(struct start, workload->count);

	for (uint32_t i = 0; i < tree_size(tree); i++)
		tally.fairness[i].due = workload->use[i];
	for (uint32_t job = 0; job < workload->count; job++)
		sorted[job] = (struct start){ starts[job], job };
	memory_sort(sorted, workload->count, sizeof(*sorted), by_time);
	follow(&tally, workload, sorted);
	max_min_destroy(tally.share);
	free(tally.this_week);
	free(sorted);
	return tally.fairness;
}
