/* What Slurm's QOS and associations give and allow a job. `quote` needs it, away from slurmctld. */
#ifndef SLEDGER_PRICING_JOB_RULES_H
#define SLEDGER_PRICING_JOB_RULES_H

#include "common/base/index.h"

struct qos_rules {
	int64_t wall_s; /* its MaxWall where limits are enforced, or 0 */
	bool overrides_partition;
	bool denies_on_limit; /* sbatch refuses a job that is over its limits */
};

/* Those of one of a user's associations. */
struct association_rules {
	uint32_t id;
	int64_t wall_s;
	const char *qos;	 /* the default */
	const char *allowed_qos; /* between commas; "" where Slurm allows any */
};

struct job_rules {
	struct names qos_names;
	VEC(struct qos_rules) qos;
	VEC(struct association_rules) associations;
	struct names texts; /* that the associations point to */
};

struct job_rules *job_rules_create(void);

/* Accepts NULL. */
void job_rules_destroy(struct job_rules *rules);

/* These copy the texts. */
void job_rules_add_qos(struct job_rules *rules, const char *name, struct qos_rules qos);
void job_rules_add_association(struct job_rules *rules, struct association_rules association);

/* NULL if it is unknown. */
const struct qos_rules *job_rules_qos(const struct job_rules *rules, const char *name);

#endif
