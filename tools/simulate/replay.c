#include "tools/simulate/replay.h"

#include "tools/output/progress.h"

struct cluster {
	struct scheduler scheduler;
	struct timeline ends;
	int64_t now;
	int64_t *starts;
};

static void note(struct cluster *cluster, enum event event, uint32_t job)
{
	struct ranker *ranker = cluster->scheduler.ranker;

	if (ranker->note)
		ranker->note(ranker, event, job, cluster->now);
}

static void start_jobs(struct cluster *cluster)
{
	struct scheduler *scheduler = &cluster->scheduler;

	scheduler_pass(scheduler, cluster->now);
	VEC_EACH (job, scheduler->started) {
		waitlist_remove(scheduler->waitlist, *job);
		timeline_add(&cluster->ends, cluster->now + scheduler->workload->jobs[*job].run_s,
			     *job, 0);
		cluster->starts[*job] = cluster->now;
		note(cluster, JOB_STARTED, *job);
	}
}

static void end_jobs(struct cluster *cluster)
{
	struct plan *plan = &cluster->scheduler.plan;

	for (uint32_t job; timeline_first(&cluster->ends, &job) == cluster->now;) {
		const struct trace_job *run = &cluster->scheduler.workload->jobs[job];

		timeline_remove(&cluster->ends, cluster->now, job);
		timeline_remove(&plan->limits, cluster->starts[job] + run->limit_s, job);
		plan->free_cores += run->cores;
		note(cluster, JOB_ENDED, job);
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
	for (; sample < SAMPLES && sample_time(cluster->scheduler.workload, sample) < cluster->now;
	     sample++)
		for (size_t i = 0; i < watch->count; i++)
			watch->values[i][sample] = cluster->scheduler.ranker->value(
				cluster->scheduler.ranker, cluster->scheduler.waitlist,
				watch->wallets[i],
				sample_time(cluster->scheduler.workload, sample));
	return sample;
}

int64_t *replay(const struct workload *workload, struct scheduling scheduling,
		struct ranker *ranker, struct watch *watch)
{
	struct cluster cluster = {
		.scheduler = { workload, scheduling, ranker, waitlist_create(workload),
			       .plan = { .free_cores = workload->cores } },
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
		for (; next < workload->count && workload->jobs[next].submit == cluster.now;
		     next++) {
			waitlist_add(cluster.scheduler.waitlist, next);
			note(&cluster, JOB_SUBMITTED, next);
			progress_show("replaying", next, (double)next / workload->count);
		}
		start_jobs(&cluster);
	}
	progress_end();
	waitlist_destroy(cluster.scheduler.waitlist);
	timeline_free(&cluster.ends);
	scheduler_free(&cluster.scheduler);
	return cluster.starts;
}
