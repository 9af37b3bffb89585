/* Why something failed, as one sentence for the person who must mend it. */
#ifndef SLEDGER_BASE_FAULT_H
#define SLEDGER_BASE_FAULT_H

#include <stdbool.h>

struct fault {
	char text[768];
};

__attribute__((format(printf, 2, 3))) void fault_set(struct fault *fault, const char *format, ...);

/* Puts context, such as a file and line, in front of what the fault already says. */
__attribute__((format(printf, 2, 3))) void fault_prefix(struct fault *fault, const char *format,
							...);

/* For `return FAIL(fault, "...")` in a function that returns success. */
#define FAIL(fault, ...) (fault_set(fault, __VA_ARGS__), false)

#endif
