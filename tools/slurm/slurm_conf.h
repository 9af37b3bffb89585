/* What the tools need of Slurm's configuration. They read the file, so they work while Slurm is
 * down. */
#ifndef SLEDGER_SLURM_SLURM_CONF_H
#define SLEDGER_SLURM_SLURM_CONF_H

#include <sys/types.h>

#include "common/settings/policy.h"
#include "tools/slurm/slurm_hardware.h"

/* Strings are NULL where the file says nothing. */
struct slurm_conf {
	char *cluster, *munge_socket;
	char *controllers; /* their addresses, between commas */
	const char *state_folder;
	uid_t user;	 /* SlurmUser */
	bool knows_user; /* this host has that name */
	struct site_facts facts;
	struct slurm_lines lines;
};

/* `conf` starts zeroed, and is to be freed whatever the outcome. */
bool slurm_conf_read(const char *path, struct slurm_conf *conf, struct fault *fault);

/* Has scontrol find the controller, as on a configless node. That gives no nodes or partitions. */
bool slurm_conf_ask(struct slurm_conf *conf, struct fault *fault);

/* Which of our plugins it has slurmctld load. */
enum mode slurm_conf_mode(const struct slurm_conf *conf);

void slurm_conf_free(struct slurm_conf *conf);

#endif
