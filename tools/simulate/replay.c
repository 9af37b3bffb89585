#include "tools/simulate/replay.h"

#include "tools/output/progress.h"
#include "tools/simulate/timeline.h"

/* With so many lines waiting, the next pass is a second later for each so many of them. */
enum { MANY_LINES = 30, LINES_PER_SECOND = 3 };

struct island {
	bool has_changed; /* since its last pass */
	int64_t next_pass;
};

struct cluster {
	const struct trial *trial;
	const struct workload *workload;
	struct scheduler scheduler;
	struct timeline ends;
	struct schedule schedule;
	struct island *islands;
	int64_t now;
	int day;
	uint32_t submitted;
};

static void note(struct cluster *cluster, enum event event, uint32_t job)
{
	struct ranker *ranker = cluster->trial->ranker;

	if (ranker->note)
		ranker->note(ranker, event, job, cluster->now);
}

static void join_queue(struct cluster *cluster, uint32_t job)
{
	waitlist_add(cluster->scheduler.waitlist, job);
	cluster->schedule.admissions[job] = cluster->now;
	cluster->islands[workload_island(cluster->workload, job)].has_changed = true;
	note(cluster, JOB_QUEUED, job);
}

static void leave_queue(struct cluster *cluster, uint32_t job)
{
	waitlist_remove(cluster->scheduler.waitlist, job);
	note(cluster, JOB_LEFT_QUEUE, job);
}

static void start_job(struct cluster *cluster, uint32_t job)
{
	leave_queue(cluster, job);
	costs_start(cluster->trial->costs, job, cluster->now);
	if (cluster->trial->gate)
		gate_start(cluster->trial->gate, job);
	timeline_add(&cluster->ends, cluster->now + cluster->workload->jobs[job].run_s, job, 0);
	cluster->schedule.starts[job] = cluster->now;
	note(cluster, JOB_STARTED, job);
}

/*
 * A pass takes time for each line, and Slurm too pauses between passes of backfill. A trace in SWF
 * keeps a pass for each event, as studies of those traces have it.
 */
static void pass_if_due(struct cluster *cluster, uint32_t position)
{
	struct island *island = &cluster->islands[position];
	int64_t lines = (int64_t)waitlist_lines(cluster->scheduler.waitlist, position)->count;

	if (!island->has_changed || cluster->now < island->next_pass)
		return;
	scheduler_pass(&cluster->scheduler, position, cluster->now);
	island->has_changed = false;
	if (cluster->workload->trace->is_sacct && lines >= MANY_LINES)
		island->next_pass = cluster->now + lines / LINES_PER_SECOND;
}

static void start_jobs(struct cluster *cluster)
{
	struct scheduler *scheduler = &cluster->scheduler;

	occupancy_begin(scheduler->occupancy, cluster->now);
	for (uint32_t island = 0; island < cluster->workload->machine->islands; island++)
		pass_if_due(cluster, island);
	VEC_EACH (job, scheduler->held)
		leave_queue(cluster, *job);
	VEC_EACH (job, scheduler->started)
		start_job(cluster, *job);
	scheduler->held.count = 0;
	scheduler->started.count = 0;
}

static void end_jobs(struct cluster *cluster)
{
	for (uint32_t job; timeline_first(&cluster->ends, &job) == cluster->now;) {
		timeline_remove(&cluster->ends, cluster->now, job);
		occupancy_end(cluster->scheduler.occupancy, job, cluster->schedule.starts[job]);
		cluster->islands[workload_island(cluster->workload, job)].has_changed = true;
		if (cluster->trial->gate)
			gate_end(cluster->trial->gate, job);
		note(cluster, JOB_ENDED, job);
	}
}

static void submit_jobs(struct cluster *cluster)
{
	const struct workload *workload = cluster->workload;
	struct gate *gate = cluster->trial->gate;

	while (cluster->submitted < workload->count &&
	       workload->jobs[cluster->submitted].submit == cluster->now) {
		uint32_t job = cluster->submitted++;

		if (gate)
			gate_submit(gate, job);
		else
			join_queue(cluster, job);
		progress_show("replaying", job, (double)job / workload->count);
	}
	if (!gate)
		return;
	VEC_EACH (job, *gate_admitted(gate))
		join_queue(cluster, *job);
	gate_admitted(gate)->count = 0;
}

static void follow_calendar(struct cluster *cluster)
{
	const struct trial *trial = cluster->trial;
	const micro_su *granted = NULL;
	int day = (int)(cluster->now / DAY);

	if (trial->gate) {
		gate_advance(trial->gate, cluster->now);
		day = gate_books(trial->gate)->allocations->days.today;
		granted = gate_books(trial->gate)->allocations->recovery;
	}
	if (day != cluster->day && trial->ranker->new_day)
		trial->ranker->new_day(trial->ranker, granted, cluster->now);
	cluster->day = day;
}

/* INT64_MAX once nothing more can happen. */
static int64_t next_time(const struct cluster *cluster)
{
	uint32_t ending;
	int64_t next = timeline_first(&cluster->ends, &ending);

	if (cluster->submitted < cluster->workload->count)
		next = LESSER(next, cluster->workload->jobs[cluster->submitted].submit);
	for (uint32_t i = 0; i < cluster->workload->machine->islands; i++)
		if (cluster->islands[i].has_changed)
			next = LESSER(next, cluster->islands[i].next_pass);
	if (cluster->trial->gate)
		next = LESSER(next, gate_next_time(cluster->trial->gate));
	return next;
}

int64_t sample_time(const struct workload *workload, size_t sample)
{
	int64_t first = workload->jobs[0].submit;
	int64_t last = workload->jobs[workload->count - 1].submit;

	return first + (last - first) * (int64_t)sample / (SAMPLES - 1);
}

/* Takes the samples that fall before the present, from `sample` on, and returns the next. */
static size_t take_samples(const struct cluster *cluster, struct watch *watch, size_t sample)
{
	struct ranker *ranker = cluster->trial->ranker;

	for (; sample < SAMPLES && sample_time(cluster->workload, sample) < cluster->now; sample++)
		for (size_t i = 0; i < watch->count; i++)
			watch->values[i][sample] = ranker->value(
				ranker, watch->wallets[i], sample_time(cluster->workload, sample));
	return sample;
}

struct schedule replay(const struct trial *trial, struct watch *watch)
{
	const struct workload *workload = trial->costs->workload;
	struct cluster cluster = {
		.trial = trial,
		.workload = workload,
		.scheduler = { .costs = trial->costs,
			       .scheduling = trial->scheduling,
			       .ranker = trial->ranker,
			       .gate = trial->gate,
			       .waitlist = waitlist_create(trial->costs),
			       .occupancy = occupancy_create(workload) },
		.schedule = { .admissions = NEW(int64_t, workload->count),
			      .starts = NEW(int64_t, workload->count) },
		.islands = NEW(struct island, workload->machine->islands),
		.day = -1,
	};
	size_t sample = 0;

	for (uint32_t job = 0; job < workload->count; job++)
		cluster.schedule.starts[job] = NEVER;
	while ((cluster.now = next_time(&cluster)) != INT64_MAX) {
		if (trial->ranker->value)
			sample = take_samples(&cluster, watch, sample);
		follow_calendar(&cluster);
		end_jobs(&cluster);
		submit_jobs(&cluster);
		start_jobs(&cluster);
	}
	if (trial->ranker->value)
		take_samples(&cluster, watch, sample);
	progress_end();
	waitlist_destroy(cluster.scheduler.waitlist);
	occupancy_destroy(cluster.scheduler.occupancy);
	scheduler_free(&cluster.scheduler);
	timeline_free(&cluster.ends);
	free(cluster.islands);
	return cluster.schedule;
}
