/*
 * Things that the code holds to be always true. A test build aborts when one is not. Any other
 * build reports it and goes on, because a site must not lose its controller to a slip of ours.
 */
#ifndef SLEDGER_BASE_INVARIANT_H
#define SLEDGER_BASE_INVARIANT_H

#define INVARIANT(condition)                                                                       \
	do {                                                                                       \
		if (!(condition))                                                                  \
			invariant_failed(#condition, __FILE__, __LINE__);                          \
	} while (0)

void invariant_failed(const char *condition, const char *file, int line);

/* Reports go to standard error, unless this is called before any thread starts. */
void invariants_report_to(void (*report)(const char *message));

#endif
