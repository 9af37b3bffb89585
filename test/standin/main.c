/*
 * Runs the controller's code against the stand-in.
 * Usage: standin_test [FIRST-SEED COUNT [slow|threads]]
 *
 * With no arguments it runs a few seeds of each kind, and each single-threaded one twice, to show
 * that it replays. VERBOSE=1 prints the controller's log.
 */
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/segment/segment.h"
#include "test/standin/world.h"

enum { STEPS = 600 };

struct world *world;

static struct {
	long runs, kills, takeovers, lost_segments;
} totals;

static void remove_segment(int host)
{
	char *path = text_format("%s/sledger.db", world->folder);
	char *name = text_format("host%d", host);
	char *segment = segment_path(path, name);
	char *view = text_format("%s.view", segment);

	unlink(segment);
	unlink(view);
	free(view);
	free(segment);
	free(name);
	free(path);
}

static pid_t start_controller(int host)
{
	world->host = host;
	world->allocations_left = 0;
	fflush(stdout);
	pid_t child = fork();

	if (!child)
		live();
	return child;
}

/* Returns how it ended. */
static int follow(pid_t child)
{
	int status;

	waitpid(child, &status, WUNTRACED);
	if (!WIFSTOPPED(status))
		return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
	totals.takeovers++;
	excuse_unknown_runs(true);
	int backup = follow(start_controller(1));

	excuse_unknown_runs(true);
	world->host = world->allocations_left = 0;
	kill(child, backup == LIFE_KILLED ? SIGCONT : SIGKILL);
	return follow(child);
}

static void clear_up(void)
{
	char *pattern = text_format("%s/*", world->folder);
	glob_t files = { 0 };

	remove_segment(0);
	remove_segment(1);
	glob(pattern, 0, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc; i++)
		unlink(files.gl_pathv[i]);
	globfree(&files);
	free(pattern);
	rmdir(world->folder);
}

enum pace { BY_SEED, SLOWLY, WITH_THREADS };

static const struct {
	uint64_t seed;
	enum pace pace;
} rare_cases[] = {
	{ 370,
	  BY_SEED }, /* the clock is set back past a run's start, and the controller restarts */
	{ 487, BY_SEED }, /* a backup takes over a second time, and cannot read the ledger */
	{ 25,
	  SLOWLY }, /* runs are lost with the segment, and the next start cannot read the ledger */
	{ 1010, SLOWLY }, /* a refresh has a run's charge before its hook has told of the return */
	{ 1031, SLOWLY }, /* an array is gone before one of its tasks is seen */
};

static bool run_seed(uint64_t seed, enum pace pace)
{
	int outcome;

	memset(world, 0, sizeof(*world));
	world->seed = seed;
	world->random = hash_number(0, seed);
	world->has_threads = pace == WITH_THREADS;
	world->is_slow = pace == SLOWLY;
	world->has_backup = choose(2);
	world->refuses = choose(2);
	world->has_start_hook = !choose(3);
	/* A run that ends behind a step of the clock and is lost with the segment is left to
	 * `reconcile`. */
	world->steps_clock = !world->has_backup && choose(2);
	world->steps_left = STEPS;
	snprintf(world->folder, sizeof(world->folder), "/tmp/sledger-standin.XXXXXX");
	if (!mkdtemp(world->folder))
		fail("cannot make a folder: %m");
	while ((outcome = follow(start_controller(0))) == LIFE_KILLED) {
		totals.kills++;
		world->allocations_left = 0;
		bool loses_segment = !choose(3) && !world->steps_clock;

		excuse_unknown_runs(loses_segment);
		if (!loses_segment)
			continue;
		totals.lost_segments++;
		remove_segment(0);
	}
	totals.runs += world->runs_count;
	clear_up();
	if (outcome != LIFE_ENDED)
		fprintf(stderr, "seed %lu failed\n", (unsigned long)seed);
	return outcome == LIFE_ENDED;
}

static bool replays(uint64_t seed)
{
	bool passes = run_seed(seed, BY_SEED);
	uint64_t digest = world->digest;

	if (passes && run_seed(seed, BY_SEED) && world->digest != digest)
		fail("the second run differs from the first");
	return passes;
}

int main(int count, char **arguments)
{
	uint64_t first = count > 2 ? strtoull(arguments[1], NULL, 10) : 1;
	uint64_t seeds = count > 2 ? strtoull(arguments[2], NULL, 10) : 8;
	enum pace pace = BY_SEED;
	long failures = 0;

	if (count > 3)
		pace = strcmp(arguments[3], "slow") ? WITH_THREADS : SLOWLY;
	world = mmap(NULL, sizeof(*world), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	setenv("TZ", "UTC", 1);
	host_start();
	for (uint64_t seed = first; seed < first + seeds; seed++)
		failures += count > 2 ? !run_seed(seed, pace)
				      : !replays(seed) || !run_seed(seed, WITH_THREADS);
	for (size_t i = 0; count <= 2 && i < COUNT_OF(rare_cases); i++, seeds++)
		failures += !run_seed(rare_cases[i].seed, rare_cases[i].pace);
	printf("[  %s  ] %lu seeds, %ld failed: %ld runs, %ld kills (%ld with the segment lost), "
	       "%ld takeovers\n",
	       failures ? "FAILED" : "PASSED", (unsigned long)seeds, failures, totals.runs,
	       totals.kills, totals.lost_segments, totals.takeovers);
	return failures > 0;
}
