#include "tools/slurm/program.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"

/* A user's defaults for these commands would hide jobs, or change the form of the answer. */
static bool is_users_default(const char *variable)
{
	static const char *const prefixes[] = { "SQUEUE_",
						"SPRIO_",
						"SACCT_",
						"SCONTROL_",
						"SLURM_CLUSTERS=",
						"SLURM_JSON=",
						"SLURM_TIME_FORMAT=",
						"SLURM_BITSTR_LEN=" };

	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (text_starts(variable, prefixes[i]))
			return true;
	return false;
}

/* To be freed, but not its strings. */
static const char **plain_environment(void)
{
	VEC(const char *) variables = { 0 };

	for (char **variable = environ; *variable; variable++)
		if (!is_users_default(*variable))
			VEC_PUSH(variables, *variable);
	VEC_PUSH(variables, "SLURM_TIME_FORMAT=%s");
	VEC_PUSH(variables, "SLURM_BITSTR_LEN=0"); /* an array's tasks, not cut short */
	VEC_PUSH(variables, NULL);
	return variables.items;
}

bool program_start(struct program *program, const char *const *arguments, bool quietly,
		   struct fault *fault)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int ends[2];

	program->name = arguments[0];
	if (pipe2(ends, O_CLOEXEC))
		return FAIL(fault, "cannot run %s: %m", program->name);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (quietly)
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	/* sledgerd blocks and ignores some signals, and its children must not. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigaddset(&signals, SIGPIPE);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	const char **variables = plain_environment();
	int error = posix_spawnp(&program->child, program->name, &actions, &attributes,
				 (char *const *)arguments, (char *const *)variables);

	free(variables);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	if (error) {
		close(ends[0]);
		return FAIL(fault, "cannot run %s: %s", program->name, strerror(error));
	}
	program->output = input_from_descriptor(ends[0], program->name);
	return true;
}

bool program_end(struct program *program, bool was_read, const char *advice, struct fault *fault)
{
	int status;

	input_close(program->output);
	/* One whose reader gave up may die of the closed pipe, which is not the cause. */
	if (waitpid(program->child, &status, 0) != program->child ||
	    (status && (was_read || WIFEXITED(status))))
		return FAIL(fault, "%s failed; %s", program->name, advice);
	return was_read;
}
