/* Reads the Standard Workload Format of the Parallel Workloads Archive. */
#ifndef SLEDGER_SIMULATE_SWF_H
#define SLEDGER_SIMULATE_SWF_H

#include "tools/simulate/trace.h"

/* Does a file that starts so have this format? */
bool swf_recognize(const char *start);

bool swf_read(struct input *input, struct trace *trace, struct fault *fault);

#endif
