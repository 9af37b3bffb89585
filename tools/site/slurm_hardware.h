/*
 * Nodes, partitions and billing from slurm.conf, for a site whose controller has not yet recorded
 * them. The rules are those of Slurm's own parser, and the tests hold the two against each other.
 */
#ifndef SLEDGER_SITE_SLURM_HARDWARE_H
#define SLEDGER_SITE_SLURM_HARDWARE_H

#include "common/model/billing.h"
#include "common/model/hardware.h"
#include "common/model/site_facts.h"
#include "tools/site/slurm_lines.h"

/* To be destroyed. */
struct hardware *slurm_hardware(const struct slurm_lines *lines);
struct billing *slurm_billing(const struct slurm_lines *lines);

struct site_facts slurm_facts(const struct slurm_lines *lines);

#endif
