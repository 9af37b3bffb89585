#include "common/base/fault.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

/* Faults quote users' text and end up in logs and on terminals. */
void fault_set(struct fault *fault, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(fault->text, sizeof(fault->text), format, args);
	va_end(args);
	text_make_printable(fault->text);
	fault->code = FAULT_INVALID;
	fault->field = NULL;
}

void fault_prefix(struct fault *fault, const char *format, ...)
{
	struct fault cause = *fault;
	struct fault context;
	va_list args;

	va_start(args, format);
	vsnprintf(context.text, sizeof(context.text), format, args);
	va_end(args);
	fault_set(fault, "%s%s", context.text, cause.text);
	fault->code = cause.code;
	fault->field = cause.field;
}
