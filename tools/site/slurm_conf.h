/*
 * The little that the tools need of slurm.conf, read without Slurm so that they work while it is
 * down.
 */
#ifndef SLEDGER_SITE_SLURM_CONF_H
#define SLEDGER_SITE_SLURM_CONF_H

#include <sys/types.h>

#include "common/base/fault.h"
#include "common/model/hardware.h"

/* Strings are NULL where the file says nothing. */
struct slurm_conf {
	char *cluster, *state_folder, *munge_socket, *user;
	char *controllers; /* their addresses, between commas */
	bool private_usage;
	struct hardware *hardware; /* if asked for */
};

/* `conf` starts zeroed, and is to be freed whatever the outcome. */
bool slurm_conf_read(const char *path, bool with_hardware, struct slurm_conf *conf,
		     struct fault *fault);
void slurm_conf_free(struct slurm_conf *conf);

/* SlurmUser's; false if this host does not know the name. */
bool slurm_conf_uid(const struct slurm_conf *conf, uid_t *uid);

#endif
