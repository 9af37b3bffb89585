/*
 * Slurm's own budgets: GrpTRESMins and GrpWall, with what has been used of them. They are read from
 * slurmctld, which enforces them, since slurmdbd has no figure for their use.
 */
#ifndef SLEDGER_WATCH_SLURM_LIMIT_H
#define SLEDGER_WATCH_SLURM_LIMIT_H

#include "common/base/fault.h"
#include "common/base/memory.h"
#include "common/pricing/resources.h"

/* Stands for the TRES in a limit that is a GrpWall. */
#define LIMIT_OF_WALL "wall"

struct slurm_limit {
	char *qos;			  /* "" for an association's */
	char *account, *user, *partition; /* "" for a QOS's, and where the association has none */
	char tres[TRES_NAME_MAX];
	int64_t minutes, used_minutes;
};

struct slurm_limits {
	VEC(struct slurm_limit) list;
	int64_t cpu_minutes_to_run; /* by all running jobs, when Slurm last counted their use */
};

/* `limits` starts zeroed, and is to be freed whatever the outcome. */
bool slurm_limits_read(struct slurm_limits *limits, struct fault *fault);
void slurm_limits_free(struct slurm_limits *limits);

/* These are to be freed: "QOS astro" or "user alice in account astro"; "GrpTRESMins=cpu=600". */
char *slurm_limit_owner(const struct slurm_limit *limit);
char *slurm_limit_setting(const struct slurm_limit *limit);

/* The sacctmgr command that sets it to so many minutes, where -1 lifts it. To be freed. */
char *slurm_limit_command(const struct slurm_limit *limit, const char *cluster, int64_t minutes);

/* Is this reason of squeue's, such as AssocGrpBillingMinutes, one of those budgets? */
bool slurm_reason_is_budget(const char *reason);

/*
 * Puts the budget that keeps a job waiting for that reason into words, as in "Slurm's limit for
 * account astro is GrpTRESMins=cpu=600, of which 480 minutes are used". `accounts` has the job's
 * account, and those above it that the reader may see, between commas. `qos` may be "". The result
 * is to be freed, and is NULL if slurmctld shows no such budget within seconds.
 */
char *slurm_limit_text(const char *accounts, const char *user, const char *qos, const char *reason);

#endif
