/* Why something failed, as one sentence for the person who must mend it. */
#ifndef SLEDGER_BASE_FAULT_H
#define SLEDGER_BASE_FAULT_H

#include <stdbool.h>

/* For callers that act on the kind of failure, such as sledgerd with its HTTP status. */
enum fault_code {
	FAULT_INVALID,	   /* the request makes no sense as it stands */
	FAULT_UNKNOWN,	   /* it names an account, job or entry that there is not */
	FAULT_CONFLICT,	   /* the ledger's contents rule it out */
	FAULT_FORBIDDEN,   /* the caller has no right to it */
	FAULT_UNAVAILABLE, /* the ledger cannot be used; the same request may work later */
};

struct fault {
	char text[768];
	enum fault_code code;
	const char *field; /* the option or operand at fault, by its name in the request; or NULL */
};

__attribute__((format(printf, 2, 3))) void fault_set(struct fault *fault, const char *format, ...);

/* Puts context, such as a file and line, in front of what the fault already says. */
__attribute__((format(printf, 2, 3))) void fault_prefix(struct fault *fault, const char *format,
							...);

/* For `return FAIL(fault, "...")` in a function that returns success. */
#define FAIL(fault, ...) (fault_set(fault, __VA_ARGS__), false)
#define FAIL_AS(fault, kind, ...) (fault_set(fault, __VA_ARGS__), (fault)->code = (kind), false)
#define FAIL_IN(fault, name, ...) (fault_set(fault, __VA_ARGS__), (fault)->field = (name), false)

#endif
