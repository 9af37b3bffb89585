/* Another program's output, as an input. */
#ifndef SLEDGER_SLURM_PROGRAM_H
#define SLEDGER_SLURM_PROGRAM_H

#include <sys/types.h>

#include "tools/input/input.h"

struct program {
	const char *name;
	pid_t child;
	struct input *output;
};

/*
 * The program is looked for on PATH. Slurm's commands write times as seconds since 1970, and get
 * none of the caller's own defaults. With `quietly`, what it says on standard error is dropped.
 */
bool program_start(struct program *program, const char *const *arguments, bool quietly,
		   struct fault *fault);

/* `was_read` is false if the reader gave up, with a fault. `advice` follows "NAME failed; ". */
bool program_end(struct program *program, bool was_read, const char *advice, struct fault *fault);

#endif
