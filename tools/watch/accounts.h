/* Slurm's associations, people and QOS, as sacctmgr lists them. That costs slurmctld nothing. */
#ifndef SLEDGER_WATCH_ACCOUNTS_H
#define SLEDGER_WATCH_ACCOUNTS_H

#include "common/base/fault.h"
#include "common/base/tree.h"
#include "common/pricing/billing.h"
#include "tools/slurm/slurm_conf.h"

struct slurm_qos {
	int64_t usage_factor; /* in millionths */
	bool never_decays;
	struct qos_rules rules;
};

/* What an association's jobs may ask for, and get if they do not. */
struct qos_choice {
	char *allowed; /* each between two commas */
	char *usual;   /* its default QOS, or the only one that it has */
	int64_t wall_s;
};

struct slurm_accounts {
	struct tree *tree; /* finished, with people and the rules for jobs */
	struct names qos_names;
	VEC(struct slurm_qos) qos;
	struct id_index choice_of; /* by association id */
	VEC(struct qos_choice) choices;
	uint64_t hash; /* of all that sacctmgr said */
};

/*
 * `accounts` starts zeroed, and is to be freed whatever the outcome. It fails for a caller from
 * whom Slurm may hide some of them: one who is not root, SlurmUser or an operator.
 */
bool slurm_accounts_read(struct slurm_accounts *accounts, const struct slurm_conf *conf,
			 struct fault *fault);
void slurm_accounts_free(struct slurm_accounts *accounts);

/* Of the association at this position of the tree. */
const struct qos_choice *slurm_accounts_choice(const struct slurm_accounts *accounts,
					       uint32_t position);
bool qos_choice_allows(const struct qos_choice *choice, const char *qos);

/* NULL if there is none of that name. */
const struct slurm_qos *slurm_accounts_qos(const struct slurm_accounts *accounts, const char *name);

/* Gives the billing each QOS that it lacks. */
void slurm_accounts_add_factors(const struct slurm_accounts *accounts, struct billing *billing);

#endif
