#include "tools/simulate/replay.h"

#include "tools/simulate/timeline.h"

struct cluster {
	const struct workload *workload;
	struct ranker *ranker;
	struct waitlist *waitlist;
	struct timeline ends,
		limits; /* when running jobs will end, and when the scheduler expects it */
	int64_t now, free_cores;
	int64_t *starts;

	VEC(struct offer) offers;
	VEC(uint32_t) claimed; /* in this pass */
};

/* The offer that goes first, or NULL if none has a job. */
static struct offer *best_offer(struct cluster *cluster)
{
	struct offer *only = NULL;

	VEC_EACH (offer, cluster->offers) {
		if (offer->job == NOWHERE)
			continue;
		if (only)
			return cluster->offers.items +
			       cluster->ranker->choose(cluster->ranker, cluster->waitlist,
						       cluster->offers.items, cluster->offers.count,
						       cluster->now);
		only = offer;
	}
	return only;
}

static void claim(struct cluster *cluster, uint32_t job)
{
	const struct trace_job *run = &cluster->workload->jobs[job];

	waitlist_claim(cluster->waitlist, job);
	timeline_add(&cluster->ends, cluster->now + run->run_s, job, run->cores);
	timeline_add(&cluster->limits, cluster->now + run->limit_s, job, run->cores);
	cluster->free_cores -= run->cores;
	cluster->starts[job] = cluster->now;
	VEC_PUSH(cluster->claimed, job);
}

/* Starts jobs from the front of the queue. Returns the first that must wait, or NULL. */
static const struct trace_job *start_in_order(struct cluster *cluster)
{
	size_t count;
	const uint32_t *wallets = waitlist_wallets(cluster->waitlist, &count);

	VEC_RESERVE(cluster->offers, count);
	cluster->offers.count = count;
	for (size_t i = 0; i < count; i++)
		cluster->offers.items[i] =
			(struct offer){ wallets[i], waitlist_head(cluster->waitlist, wallets[i]) };
	for (struct offer *offer; cluster->free_cores && (offer = best_offer(cluster));) {
		const struct trace_job *job = &cluster->workload->jobs[offer->job];

		if (job->cores > cluster->free_cores)
			return job;
		claim(cluster, offer->job);
		offer->job = waitlist_head(cluster->waitlist, offer->wallet);
	}
	return NULL;
}

/* Starts the jobs that cannot delay `blocked`. The gap only shrinks, so most offers stand. */
static void backfill(struct cluster *cluster, const struct trace_job *blocked)
{
	const struct trace_job *jobs = cluster->workload->jobs;
	int64_t reserved = timeline_when(&cluster->limits, blocked->cores - cluster->free_cores);
	struct gap gap = {
		.cores = cluster->free_cores,
		.seconds = reserved - cluster->now,
		.spare_cores = cluster->free_cores + timeline_cores_by(&cluster->limits, reserved) -
			       blocked->cores,
	};

	for (;;) {
		VEC_EACH (offer, cluster->offers)
			if (offer->job != NOWHERE && !gap_holds(gap, &jobs[offer->job]))
				offer->job = waitlist_find(cluster->waitlist, offer->wallet, gap);

		struct offer *best = best_offer(cluster);

		if (!best)
			return;
		claim(cluster, best->job);
		gap.cores = cluster->free_cores;
		if (jobs[best->job].limit_s > gap.seconds)
			gap.spare_cores -= jobs[best->job].cores;
		best->job = waitlist_find(cluster->waitlist, best->wallet, gap);
	}
}

/* As in slurmctld, priorities hold still during a pass: the policy learns of its starts after. */
static void schedule(struct cluster *cluster)
{
	if (!waitlist_has_job_within(cluster->waitlist, cluster->free_cores))
		return;

	const struct trace_job *blocked = start_in_order(cluster);

	if (blocked)
		backfill(cluster, blocked);
	VEC_EACH (job, cluster->claimed) {
		waitlist_remove(cluster->waitlist, *job);
		if (cluster->ranker->start)
			cluster->ranker->start(cluster->ranker, *job, cluster->now);
	}
	cluster->claimed.count = 0;
}

static void end_jobs(struct cluster *cluster)
{
	for (uint32_t job; timeline_first(&cluster->ends, &job) == cluster->now;) {
		const struct trace_job *run = &cluster->workload->jobs[job];

		timeline_remove(&cluster->ends, cluster->now, job);
		timeline_remove(&cluster->limits, cluster->starts[job] + run->limit_s, job);
		cluster->free_cores += run->cores;
		if (cluster->ranker->end)
			cluster->ranker->end(cluster->ranker, job, cluster->now);
	}
}

int64_t sample_time(const struct workload *workload, size_t sample)
{
	int64_t first = workload->jobs[0].submit;

	return first + (workload->jobs[workload->count - 1].submit - first) * (int64_t)sample /
			       (SAMPLES - 1);
}

/* Takes the samples that fall before the present, from `sample` on, and returns the next. */
static size_t take_samples(const struct cluster *cluster, struct watch *watch, size_t sample)
{
	for (; sample < SAMPLES && sample_time(cluster->workload, sample) < cluster->now; sample++)
		for (size_t i = 0; i < watch->count; i++)
			watch->values[i][sample] = cluster->ranker->value(
				cluster->ranker, cluster->waitlist, watch->wallets[i],
				sample_time(cluster->workload, sample));
	return sample;
}

int64_t *replay(const struct workload *workload, struct ranker *ranker, struct watch *watch)
{
	struct cluster cluster = {
		.workload = workload,
		.ranker = ranker,
		.waitlist = waitlist_create(workload),
		.free_cores = workload->cores,
		.starts = NEW(int64_t, workload->count),
	};
	size_t sample = 0;

	for (uint32_t next = 0;;) {
		uint32_t ending;

		cluster.now = timeline_first(&cluster.ends, &ending);
		if (next < workload->count)
			cluster.now = LESSER(cluster.now, workload->jobs[next].submit);
		else if (ending == NOWHERE)
			break;
		if (watch && ranker->value)
			sample = take_samples(&cluster, watch, sample);
		end_jobs(&cluster);
		for (; next < workload->count && workload->jobs[next].submit == cluster.now; next++)
			waitlist_add(cluster.waitlist, next);
		schedule(&cluster);
	}
	waitlist_destroy(cluster.waitlist);
	timeline_free(&cluster.ends);
	timeline_free(&cluster.limits);
	free(cluster.offers.items);
	free(cluster.claimed.items);
	return cluster.starts;
}
