/* One line of the answer that search.c gets from sacct. It needs none of Slurm's headers. */
#ifndef SLEDGER_SLURM_SACCT_LINE_H
#define SLEDGER_SLURM_SACCT_LINE_H

#include "common/pricing/sacct_job.h"

#define SACCT_LINE_SEPARATOR "\x1f"

/* The option that asks for the columns. */
extern const char sacct_line_format[];

/* False unless the line is a job's. The job's texts lie in `line`, which is cut up. */
bool sacct_line_read(char *line, struct sacct_job *job);

#endif
