#include "tools/slurm/program.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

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
	int error = posix_spawnp(&program->child, program->name, &actions, &attributes,
				 (char *const *)arguments, environ);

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
