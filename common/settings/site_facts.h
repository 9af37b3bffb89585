/* The parts of Slurm's configuration that reports and `check` depend on. */
#ifndef SLEDGER_SETTINGS_SITE_FACTS_H
#define SLEDGER_SETTINGS_SITE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

struct site_facts {
	bool sets_priorities, has_submit_plugin, submit_plugin_is_last, backfill_continues;
	bool private_usage, enforces_associations, omits_jobs, tracks_gpus, tracks_shards;
	bool has_tiers;
	bool is_watched; /* nothing of ours is in slurmctld, and these facts are from sledgerd */
	int64_t fairshare_weight, other_weights;
	int64_t age_weight, size_weight, partition_weight, qos_weight, association_weight;
	int64_t over_time_minutes; /* the longest OverTimeLimit; negative for UNLIMITED */
};

/* Takes JobSubmitPlugins and AccountingStorageTRES, either of which may be NULL. */
void site_facts_read_lists(struct site_facts *facts, const char *submit_plugins,
			   const char *tracked);

/* Takes one partition's OverTimeLimit. */
void site_facts_allow_over_time(struct site_facts *facts, int64_t minutes);

#endif
