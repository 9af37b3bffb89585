#include "tools/output/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/clock.h"

static double due_at;
static bool is_shown;

void progress_show(const char *task, int64_t jobs, double part)
{
	if (!jobs || jobs % PROGRESS_STEP || clock_seconds() < due_at || !isatty(STDERR_FILENO))
		return;
	due_at = clock_seconds() + 0.25;
	is_shown = true;
	fprintf(stderr, part < 0 ? "\r%s: %ld jobs\033[K" : "\r%s: %ld jobs, %.0f%%\033[K", task,
		(long)jobs, 100 * part);
}

void progress_end(void)
{
	fputs(is_shown ? "\r\033[K" : "", stderr);
	is_shown = false;
}
