/*
 * Drives slurmctld through Slurm's API, and prints lines of "measure value".
 * Usage: load WHAT ACCOUNTS COUNT, where main() lists what there is to do.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "test/bench/stopwatch.h"

/* As test/bench/controller and the cluster set them up. */
enum { FIRST_UID = 20006, GID = 20000, USERS = 49, FREE_CPUS = 384 };

static unsigned accounts;
static atomic_uint serial;
static atomic_bool churning;

struct order {
	const char *partition, *account; /* a NULL account goes round them all */
	const char *script;
	uint32_t minutes, cpus, nice;
};

static const struct order waiting = { "full", NULL, "#!/bin/sh\n", 60, 1, 0 };
static const struct order too_dear = { "full", NULL, "#!/bin/sh\n", 5 * 24 * 60, 100, 0 };
static const struct order brief = { "free", NULL, "#!/bin/sh\nsleep 1\n", 5, 1, 0 };

static uint32_t submit(struct order order)
{
	unsigned number = serial++;
	char *environment[] = { (char *)"PATH=/bin", NULL };
	submit_response_msg_t *response;
	job_desc_msg_t job;
	char account[32];

	snprintf(account, sizeof(account), "p%u", 1 + number % accounts);
	slurm_init_job_desc_msg(&job);
	job.account = order.account ? (char *)order.account : account;
	job.user_id = FIRST_UID + (order.account ? 0 : number / accounts % USERS);
	job.group_id = GID;
	job.partition = (char *)order.partition;
	job.script = (char *)order.script;
	job.time_limit = order.minutes + number % 7;
	job.min_cpus = job.num_tasks = order.cpus;
	job.nice = NICE_OFFSET + order.nice;
	job.environment = environment;
	job.env_size = 1;
	job.work_dir = (char *)"/";
	job.std_out = (char *)"/dev/null";
	if (slurm_submit_batch_job(&job, &response)) {
		slurm_perror("load: submit");
		exit(1);
	}

	uint32_t id = response->job_id;

	slurm_free_submit_response_response_msg(response);
	return id;
}

static job_info_t look_at(uint32_t id)
{
	job_info_msg_t *message;

	if (slurm_load_job(&message, id, SHOW_ALL)) {
		if (errno == ESLURM_INVALID_JOB_ID)
			return (job_info_t){ .job_state = JOB_COMPLETE };
		slurm_perror("load: job");
		exit(1);
	}

	job_info_t job = message->job_array[0];

	slurm_free_job_info_msg(message);
	return job;
}

static void pause_or_give_up(double start, const char *awaited)
{
	if (clock_seconds() - start > 600) {
		fprintf(stderr, "load: gave up waiting for %s\n", awaited);
		exit(1);
	}
	clock_pause(0.01);
}

static void await_state(uint32_t id, uint32_t least)
{
	double start = clock_seconds();

	while ((look_at(id).job_state & JOB_STATE_BASE) < least)
		pause_or_give_up(start, "a job to start");
}

/* Ten jobs a second come, run and go. */
static void *churn(void *unused)
{
	for (; churning; clock_pause(0.1))
		submit(brief);
	return unused;
}

static pthread_t start_churn(void)
{
	pthread_t thread;

	churning = true;
	pthread_create(&thread, NULL, churn, NULL);
	return thread;
}

static void stop_churn(pthread_t thread)
{
	churning = false;
	pthread_join(thread, NULL);
}

static void time_submits(unsigned count, bool keep)
{
	uint32_t *ids = NEW(uint32_t, count);
	double start = clock_seconds();

	for (unsigned i = 0; i < count; i++)
		ids[i] = submit(waiting);
	printf("submits_per_s %.0f\n", count / (clock_seconds() - start));
	for (unsigned i = 0; !keep && i < count; i++)
		slurm_kill_job(ids[i], SIGKILL, 0);
	free(ids);
}

/* A fifth of each account's jobs cost more than its grant. */
static void submit_to_queue(void)
{
	submit(serial / accounts % 5 == 4 ? too_dear : waiting);
}

static void fill_queue(unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		submit_to_queue();
}

/* Slurm saves its jobs every 5 s, so the time should be a multiple of that. */
static void time_rate(unsigned seconds)
{
	unsigned count = 0;

	for (double start = clock_seconds(); clock_seconds() - start < seconds; count++)
		submit_to_queue();
	printf("submits_per_s %u\n", count / seconds);
}

static void fill_partitions(unsigned count, bool at_random)
{
	for (uint64_t i = 0; i < count; i++) {
		unsigned first = (unsigned)(hash_number(0, i) % 108);
		unsigned second = first + 1 + (unsigned)(hash_number(1, i) % (108 - first));
		char names[32] = "p1";

		if (at_random)
			snprintf(names, sizeof(names), "p%u,p%u,p%u", first + 1, second + 1,
				 second + 2 + (unsigned)(hash_number(2, i) % (109 - second)));
		submit((struct order){ names, NULL, waiting.script, 60, 1, 0 });
	}
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

static void print_hooks(struct stopwatch *watch)
{
	static const char *const names[] = { "submit", "quote", "end" };

	for (size_t hook = 0; hook < HOOKS; hook++) {
		size_t count = LESSER(watch->calls[hook], (unsigned)SAMPLES_MAX);

		qsort(watch->hook_s[hook], count, sizeof(double), ascending);
		if (count)
			printf("%s_hook_us %.1f\n", names[hook],
			       1e6 * watch->hook_s[hook][count / 2]);
	}
}

/* Slurm's counters, as they are at the end of backfill's next pass. */
static stats_info_response_msg_t await_backfill(void)
{
	uint32_t passes = NO_VAL;

	for (;; clock_pause(0.05)) {
		stats_info_response_msg_t *stats;

		if (slurm_get_statistics(&stats, &(stats_info_request_msg_t){ STAT_COMMAND_GET }))
			exit(1);
		if (passes != NO_VAL && stats->bf_cycle_counter != passes)
			return *stats;
		passes = stats->bf_cycle_counter;
	}
}

/* A job for the whole partition leads the queue and must wait, so only backfill starts others. */
static uint32_t block_scheduler(void)
{
	job_desc_msg_t change;

	slurm_init_job_desc_msg(&change);
	change.job_id = submit((struct order){ "free", NULL, waiting.script, 5, FREE_CPUS, 0 });
	change.priority = NO_VAL - 1;
	if (slurm_update_job(&change))
		exit(1);
	return change.job_id;
}

/* From the end of one pass of backfill to the end of another, so that no pass counts in part. */
static void time_change(unsigned seconds)
{
	struct stopwatch *watch = stopwatch_map();
	uint32_t blocker = block_scheduler();
	pthread_t thread = start_churn();
	stats_info_response_msg_t first = await_backfill();
	double start = clock_seconds();

	watch->held_s = watch->longest_s = watch->longest_cpu_s = 0;
	clock_pause(seconds);

	stats_info_response_msg_t last = await_backfill();
	double took = clock_seconds() - start;
	uint32_t passes = last.bf_cycle_counter - first.bf_cycle_counter;

	printf("lock_percent_under_change %.2f\n", 100 * watch->held_s / took);
	printf("longest_hold_ms %.2f\n", 1000 * watch->longest_s);
	printf("longest_hold_cpu_ms %.2f\n", 1000 * watch->longest_cpu_s);
	printf("backfill_passes %u\n", passes);
	printf("backfill_depth %u\n", (last.bf_depth_try_sum - first.bf_depth_try_sum) / passes);
	printf("backfill_starts_per_s %.2f\n",
	       (last.bf_backfilled_jobs - first.bf_backfilled_jobs) / took);
	stop_churn(thread);
	slurm_kill_job(blocker, SIGKILL, 0);
}

/* No job comes or goes, but backfill looks at the queue. */
static void time_idle(unsigned seconds)
{
	struct stopwatch *watch = stopwatch_map();
	double start = clock_seconds();

	watch->held_s = 0;
	clock_pause(seconds);
	printf("lock_percent_idle %.3f\n", 100 * watch->held_s / (clock_seconds() - start));
}

enum reaction { IS_STOPPED, IS_FREED, FALLS, RISES };

static bool has_reacted(enum reaction reaction, uint32_t priority_before, job_info_t probe)
{
	if (reaction == FALLS)
		return probe.priority < priority_before - priority_before / 100;
	if (reaction == RISES)
		return probe.priority > priority_before + priority_before / 100;
	return (probe.state_reason == WAIT_MAX_REQUEUE) == (reaction == IS_STOPPED);
}

/* Leaves the probe as it is after an uneven pause. */
static void time_reaction(enum reaction reaction, job_info_t *probe, double start)
{
	double asked_at = clock_seconds();

	/* A look waits for Slurm's own hold of the job lock, as we do. No reaction can be seen
	 * sooner. */
	look_at(probe->job_id);
	printf("one_look_s %.2f\n", clock_seconds() - asked_at);
	while (!has_reacted(reaction, probe->priority, look_at(probe->job_id)))
		pause_or_give_up(start, "a reaction");
	printf("reaction_to_%s_s %.2f\n", reaction >= FALLS ? "job" : "grant",
	       clock_seconds() - start);
	clock_pause(0.3 + (double)(hash_number(0, serial) % 400) / 1000);
	*probe = look_at(probe->job_id);
}

static void grant(const char *su)
{
	const char *arguments[] = { "sledger", "set", "probe", "--allocation", su, NULL };
	posix_spawn_file_actions_t quiet;
	pid_t child;

	posix_spawn_file_actions_init(&quiet);
	posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	if (posix_spawnp(&child, "sledger", &quiet, NULL, (char *const *)arguments, environ) ||
	    waitpid(child, NULL, 0) < 0)
		exit(1);
	posix_spawn_file_actions_destroy(&quiet);
}

static void react_to_jobs(job_info_t *probe)
{
	uint32_t other = submit((struct order){ "full", "probe", waiting.script, 600, 100, 0 });

	time_reaction(FALLS, probe, clock_seconds());
	slurm_kill_job(other, SIGKILL, 0);
	time_reaction(RISES, probe, clock_seconds());
	other = submit((struct order){ "free", "probe", "#!/bin/sh\nsleep 99\n", 600, 100, 0 });
	await_state(other, JOB_RUNNING);
	time_reaction(FALLS, probe, clock_seconds());
	slurm_kill_job(other, SIGKILL, 0);
	time_reaction(RISES, probe, clock_seconds());
}

/* The command waits for the controller, so its own time counts too. */
static void react_to_grant(const char *su, enum reaction reaction, job_info_t *probe)
{
	double start = clock_seconds();

	grant(su);
	time_reaction(reaction, probe, start);
}

/*
 * A job of an account of its own is watched while that account submits, starts and ends others.
 * Grants come last, since the job's priority takes a while to settle after them.
 */
static void react(unsigned times)
{
	pthread_t thread = start_churn();

	grant("999999999");
	uint32_t id = submit((struct order){ "full", "probe", waiting.script, 1, 1, 100 });

	clock_pause(20);
	job_info_t probe = look_at(id);

	for (unsigned i = 0; i < times; i++)
		react_to_jobs(&probe);
	for (unsigned i = 0; i < times; i++) {
		react_to_grant("0", IS_STOPPED, &probe);
		react_to_grant("999999999", IS_FREED, &probe);
	}
	slurm_kill_job(id, SIGKILL, 0);
	stop_churn(thread);
}

int main(int count, char **arguments)
{
	if (count != 4)
		return 2;

	unsigned jobs = (unsigned)strtoul(arguments[3], NULL, 10);

	accounts = (unsigned)strtoul(arguments[2], NULL, 10);
	setlinebuf(stdout);
	slurm_init(NULL);
	if (!strcmp(arguments[1], "queue"))
		fill_queue(jobs);
	else if (!strcmp(arguments[1], "change"))
		time_change(jobs);
	else if (!strcmp(arguments[1], "idle"))
		time_idle(jobs);
	else if (!strcmp(arguments[1], "rate"))
		time_rate(jobs);
	else if (strstr(arguments[1], "-partition"))
		fill_partitions(jobs, text_starts(arguments[1], "random"));
	else if (!strcmp(arguments[1], "hooks"))
		print_hooks(stopwatch_map());
	else if (!strcmp(arguments[1], "react"))
		react(jobs);
	else
		time_submits(jobs, !strcmp(arguments[1], "fill"));
	return 0;
}
