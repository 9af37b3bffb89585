/*
 * Asks slurmdbd for runs through sacct, in a process of its own. It shares no connection, mutex or
 * plugin with slurmctld, so a slow answer cannot hold up Slurm's own records, and a stop just ends
 * it.
 */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "plugins/controller/run_search.h"
#include "plugins/slurm/fields.h"
#include "plugins/slurm/sacct_line.h"

enum { PIECE = 1 << 16 };

struct run_search {
	struct id_index resizes;
	pid_t child; /* 0 once it has been waited for */
	int answer;
	VEC(char) unread;
};

/*
 * Slurm unloads its accounting plugin only after it has set shutdown_time and then saved its jobs,
 * which needs the job lock. So the plugin stays while we hold that lock and see no stop.
 */
bool run_search_may_start(void)
{
	int queued = 1;

	if (!ctld_lock(LOCKS_TO_WRITE_JOBS))
		return false;
	if (acct_db_conn)
		acct_storage_g_get_data(acct_db_conn, ACCT_STORAGE_INFO_AGENT_COUNT, &queued);
	ctld_unlock(LOCKS_TO_WRITE_JOBS);
	return !queued;
}

/* A child that kept slurmctld's port or locks could stop the next slurmctld from starting. */
static void close_descriptors(posix_spawn_file_actions_t *actions)
{
	DIR *folder = opendir("/proc/self/fd");

	for (const struct dirent *each; folder && (each = readdir(folder));) {
		int64_t descriptor;

		if (parse_count(each->d_name, &descriptor) && descriptor > STDERR_FILENO)
			posix_spawn_file_actions_addclose(actions, (int)descriptor);
	}
	if (folder)
		closedir(folder);
}

/* Returns 0 or an errno. */
static int spawn(struct run_search *search, const char *const *arguments, int output)
{
	char *conf = text_format("SLURM_CONF=%s", slurm_conf_path());
	VEC(const char *) variables = { 0 };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	VEC_PUSH(variables, conf);
	VEC_PUSH(variables, "SLURM_TIME_FORMAT=%s");
	for (char **variable = environ; *variable; variable++)
		VEC_PUSH(variables, *variable);
	VEC_PUSH(variables, NULL);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	close_descriptors(&actions);
	/* Our thread blocks every signal, and a child that did could not be ended. */
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	int error = posix_spawn(&search->child, SACCT_PATH, &actions, &attributes,
				(char *const *)arguments, (char *const *)variables.items);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	free(variables.items);
	free(conf);
	return error;
}

struct run_search *run_search_start(const char *cluster, time_t from, time_t to,
				    struct fault *fault)
{
	struct run_search *search = NEW(struct run_search, 1);
	char *start = text_format("--starttime=uts%ld", (long)from - 1);
	char *end = text_format("--endtime=uts%ld", (long)to + 1);
	int ends[2] = { -1, -1 };
	/* The state leaves out jobs that only waited. */
	const char *arguments[] = { "sacct",	   "-aXDnP",
				    "--noconvert", ("--delimiter=" SACCT_LINE_SEPARATOR),
				    "--state=R",   "-M",
				    cluster,	   start,
				    end,	   sacct_line_format,
				    NULL };
	int error = pipe2(ends, O_CLOEXEC) ? errno : spawn(search, arguments, ends[1]);

	free(start);
	free(end);
	close(ends[1]);
	search->answer = ends[0];
	if (!error && !fcntl(search->answer, F_SETFL, O_NONBLOCK))
		return search;
	fault_set(fault, "cannot run %s: %s", SACCT_PATH, strerror(error ? error : errno));
	run_search_destroy(search);
	return NULL;
}

int run_search_descriptor(const struct run_search *search)
{
	return search->answer;
}

static enum answer_state outcome(struct run_search *search)
{
	int status = 0;
	pid_t ended = waitpid(search->child, &status, WNOHANG);

	if (!ended)
		return ANSWER_AWAITED;
	search->child = 0;
	/* An answer that ends in the middle of a line has been cut short. */
	return ended > 0 && !status && !search->unread.count ? ANSWER_COMPLETE : ANSWER_FAILED;
}

enum answer_state run_search_continue(struct run_search *search,
				      void (*visit)(const struct sacct_job *job, void *context),
				      void *context)
{
	char *line = VEC_RESERVE(search->unread, search->unread.count + PIECE);
	ssize_t size = read(search->answer, line + search->unread.count, PIECE);

	if (size < 0)
		return errno == EAGAIN ? ANSWER_AWAITED : ANSWER_FAILED;
	if (!size)
		return outcome(search);
	size_t left = search->unread.count + (size_t)size;

	for (char *end; (end = memchr(line, '\n', left)); line = end + 1) {
		struct sacct_job job;

		*end = '\0';
		left -= (size_t)(end + 1 - line);
		if (!sacct_line_read(line, &job))
			continue;
		sacct_job_settle(&job, &search->resizes);
		visit(&job, context);
	}
	memmove(search->unread.items, line, left);
	search->unread.count = left;
	return ANSWER_ARRIVING;
}

void run_search_destroy(struct run_search *search)
{
	if (!search)
		return;
	if (search->child > 0) {
		kill(search->child, SIGKILL);
		waitpid(search->child, NULL, 0);
	}
	close(search->answer);
	free(search->unread.items);
	id_index_free(&search->resizes);
	free(search);
}
