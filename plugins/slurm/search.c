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
#include "plugins/slurm/fields.h"

#define SEPARATOR "\x1f"

/* clang-format off */
enum column { RAW_ID, NAMED_ID, STATE, SUBMIT, START, END, ELAPSED, LIMIT, NODES, TRES, FIRST_NAME,
	      COLUMNS = FIRST_NAME + QOS + 1 };
static const char format[] = "--format=JobIDRaw,JobID,State,Submit,Start,End,ElapsedRaw,"
	"TimelimitRaw,NodeList,AllocTRES,Cluster,Account,User,Partition,QOS";
/* clang-format on */

enum { PIECE = 1 << 16 };

struct search {
	time_t from, to;
	pid_t child; /* 0 once it has been waited for */
	int answer;
	VEC(char) unread;
};

/*
 * Slurm unloads its accounting plugin only after it has set shutdown_time and then saved its jobs,
 * which needs the job lock. So the plugin stays while we hold that lock and see no stop.
 */
bool ctld_may_search(void)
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
static int spawn(struct search *search, const char *const *arguments, int output)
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

struct search *ctld_search_start(const char *cluster, time_t from, time_t to, struct fault *fault)
{
	struct search *search = NEW(struct search, 1);
	char *start = text_format("--starttime=uts%ld", (long)from - 1);
	char *end = text_format("--endtime=uts%ld", (long)to + 1);
	int ends[2] = { -1, -1 };
	/* The state leaves out jobs that only waited. */
	const char *arguments[] = {
		"sacct",     "-aXDnP", "--noconvert", ("--delimiter=" SEPARATOR),
		"--state=R", "-M",     cluster,	      start,
		end,	     format,   NULL
	};
	int error = pipe2(ends, O_CLOEXEC) ? errno : spawn(search, arguments, ends[1]);

	free(start);
	free(end);
	close(ends[1]);
	search->from = from;
	search->to = to;
	search->answer = ends[0];
	if (!error && !fcntl(search->answer, F_SETFL, O_NONBLOCK))
		return search;
	fault_set(fault, "cannot run %s: %s", SACCT_PATH, strerror(error ? error : errno));
	ctld_search_destroy(search);
	return NULL;
}

int ctld_search_descriptor(const struct search *search)
{
	return search->answer;
}

static int64_t number_in(const char *text)
{
	int64_t number;

	return parse_count(text, &number) ? number : 0;
}

static bool read_run(const struct search *search, char *line, struct found_run *run)
{
	struct entry *charge = &run->charge;
	char *fields[COLUMNS];

	for (size_t i = 0; i < COLUMNS; i++)
		if (!(fields[i] = strsep(&line, SEPARATOR)))
			return false;
	time_t first_start = number_in(fields[START]);
	/* After a resize, the record may keep the job's first start, and be submitted at the
	 * resize. */
	time_t started = GREATER(first_start, number_in(fields[SUBMIT]));
	time_t ended = number_in(fields[END]);
	int64_t elapsed_s = number_in(fields[ELAPSED]) - (started - first_start);
	char *task = fields[NAMED_ID];
	const char *array = strsep(&task, "_");

	*run = (struct found_run){
		.charge = { .source = FROM_RECOVERY,
			    .job_id = number_in(fields[RAW_ID]),
			    .array_id = task ? number_in(array) : 0,
			    .array_task = task ? number_in(task) : 0,
			    .started = started,
			    .ended = ended,
			    .elapsed_s = LESSER(elapsed_s, ended - started),
			    .names = NO_NAMES },
		.held.node_list = fields[NODES],
		.limit_s = LESSER(number_in(fields[LIMIT]), DURATION_MAX / MINUTE) * MINUTE,
		.has_lost_node = !strcmp(fields[STATE], "NODE_FAIL"),
	};
	for (size_t name = 0; name <= QOS; name++)
		charge->names[name] = fields[FIRST_NAME + name];
	charge->names[AUTHOR] = "slurmdbd";
	return first_start && charge->job_id && charge->elapsed_s > 0 && ended >= search->from &&
	       ended <= search->to && resources_parse(fields[TRES], &run->held) && run->held.cpus;
}

static enum search_state outcome(struct search *search)
{
	int status = 0;
	pid_t ended = waitpid(search->child, &status, WNOHANG);

	if (!ended)
		return SEARCH_WAITING;
	search->child = 0;
	return ended > 0 && !status ? SEARCH_DONE : SEARCH_FAILED;
}

enum search_state ctld_search_continue(struct search *search,
				       void (*visit)(struct found_run *run, void *context),
				       void *context)
{
	char *line = VEC_RESERVE(search->unread, search->unread.count + PIECE);
	ssize_t size = read(search->answer, line + search->unread.count, PIECE);

	if (size < 0)
		return errno == EAGAIN ? SEARCH_WAITING : SEARCH_FAILED;
	if (!size)
		return outcome(search);
	size_t left = search->unread.count + (size_t)size;

	for (char *end; (end = memchr(line, '\n', left)); line = end + 1) {
		struct found_run run;

		*end = '\0';
		left -= (size_t)(end + 1 - line);
		if (read_run(search, line, &run))
			visit(&run, context);
	}
	memmove(search->unread.items, line, left);
	search->unread.count = left;
	return SEARCH_READING;
}

void ctld_search_destroy(struct search *search)
{
	if (!search)
		return;
	if (search->child > 0) {
		kill(search->child, SIGKILL);
		waitpid(search->child, NULL, 0);
	}
	close(search->answer);
	free(search->unread.items);
	free(search);
}
