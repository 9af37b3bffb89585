#include "common/base/invariant.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* A broken invariant on a busy path must not fill the log. */
enum { REPORTS_MAX = 20 };

static void report_to_stderr(const char *message)
{
	fprintf(stderr, "sledger: %s\n", message);
}

static void (*reporter)(const char *message) = report_to_stderr;
static atomic_int reports;

void invariants_report_to(void (*report)(const char *message))
{
	reporter = report;
}

void invariant_failed(const char *condition, const char *file, int line)
{
	char message[512];

	if (reports >= REPORTS_MAX)
		return;
	reports++;
	snprintf(message, sizeof(message), "please report this fault: \"%s\" is false at %s:%d",
		 condition, file, line);
	reporter(message);
#ifdef SLEDGER_TEST_BUILD
	abort();
#endif
}
