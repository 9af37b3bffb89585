/*
 * Nodes, partitions and billing from slurm.conf, for a site whose controller has not yet recorded
 * them. The rules are those of Slurm's own parser, and the tests hold the two against each other.
 */
#ifndef SLEDGER_SLURM_SLURM_HARDWARE_H
#define SLEDGER_SLURM_SLURM_HARDWARE_H

#include "common/pricing/billing.h"
#include "common/pricing/hardware.h"
#include "common/settings/site_facts.h"
#include "tools/slurm/slurm_lines.h"

/* To be destroyed. */
struct hardware *slurm_hardware(const struct slurm_lines *lines);
struct billing *slurm_billing(const struct slurm_lines *lines);

struct site_facts slurm_facts(const struct slurm_lines *lines);

#endif
