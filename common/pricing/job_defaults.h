/* What Slurm gives a job that names no QOS or time limit. `quote` needs it, away from slurmctld. */
#ifndef SLEDGER_PRICING_JOB_DEFAULTS_H
#define SLEDGER_PRICING_JOB_DEFAULTS_H

#include <stdio.h>

#include "common/pricing/resources.h"

struct defaults {
	int64_t wall_s; /* 0 for none */
	bool overrides_partition;
	char qos[256]; /* an association's default */
};

/* They are kept as lines of text. A QOS's owner is its name, and an association's is "#" and its
 * id. */
void job_defaults_write(FILE *out, const char *owner, const struct defaults *defaults);

/* False, with all of them unset, if the text has no such owner. */
bool job_defaults_find(const char *text, const char *owner, struct defaults *defaults);

#endif
