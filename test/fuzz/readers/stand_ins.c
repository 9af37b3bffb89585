/*
 * These take the place of the product's and the C library's functions at link time. So no input can
 * start a program, ask the name service, follow an Include to the host's files, or make us wait.
 */
#include <glob.h>
#include <pwd.h>

#include "test/fuzz/readers/readers.h"
#include "tools/slurm/program.h"

static struct sample *answers;

void programs_answer_with(struct sample *sample)
{
	answers = sample;
}

bool program_start(struct program *program, const char *const *arguments, bool quietly,
		   struct fault *fault)
{
	(void)quietly;
	program->output = input_from_text(sample_next_part(answers), arguments[0], fault);
	return program->output;
}

bool program_end(struct program *program, bool was_read, const char *advice, struct fault *fault)
{
	(void)advice, (void)fault;
	input_close(program->output);
	return was_read;
}

// NOLINTBEGIN(readability-non-const-parameter): the C library sets the types
struct passwd *getpwnam(const char *name)
{
	(void)name;
	return NULL;
}

int getpwnam_r(const char *name, struct passwd *record, char *room, size_t size,
	       struct passwd **found)
{
	(void)name, (void)record, (void)room, (void)size;
	*found = NULL;
	return 0;
}

int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	(void)pattern, (void)flags, (void)on_error, (void)found;
	return GLOB_NOMATCH;
}

int nanosleep(const struct timespec *pause, struct timespec *left)
{
	(void)pause, (void)left;
	return 0;
}
// NOLINTEND(readability-non-const-parameter)
