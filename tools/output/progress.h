/* One line on a terminal that says how far a long task has got. Elsewhere nothing is printed. */
#ifndef SLEDGER_OUTPUT_PROGRESS_H
#define SLEDGER_OUTPUT_PROGRESS_H

#include <stdint.h>

enum { PROGRESS_STEP = 1024 };

/* Only a multiple of the step is shown. `part` is from 0 to 1, or negative if it is unknown. */
void progress_show(const char *task, int64_t jobs, double part);
void progress_end(void);

#endif
