/* What Slurm gives a job that names no QOS or time limit. `quote` needs it, away from slurmctld. */
#ifndef SLEDGER_PRICING_JOB_DEFAULTS_H
#define SLEDGER_PRICING_JOB_DEFAULTS_H

#include <stdio.h>

#include "common/base/index.h"
#include "common/pricing/resources.h"

struct qos_defaults {
	int64_t wall_s; /* its MaxWall where limits are enforced, or 0 */
	bool overrides_partition;
	bool denies_on_limit; /* sbatch refuses a job that is over its limits */
};

/* Those of one of a user's associations. */
struct association_defaults {
	uint32_t id;
	int64_t wall_s;
	const char *qos;
	const char *allowed_qos; /* between commas; "" where Slurm allows any */
};

struct job_defaults {
	struct names qos_names;
	VEC(struct qos_defaults) qos;
	VEC(struct association_defaults) associations;
	struct names texts; /* that the associations point to */
};

struct job_defaults *job_defaults_create(void);

/* Accepts NULL. */
void job_defaults_destroy(struct job_defaults *defaults);

/* These copy the texts. */
void job_defaults_add_qos(struct job_defaults *defaults, const char *name, struct qos_defaults qos);
void job_defaults_add_association(struct job_defaults *defaults,
				  struct association_defaults association);

/* NULL if it is unknown. */
const struct qos_defaults *job_defaults_qos(const struct job_defaults *defaults, const char *name);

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
