/* The parts of Slurm's configuration that reports and `check` depend on. */
#ifndef SLEDGER_SETTINGS_SITE_FACTS_H
#define SLEDGER_SETTINGS_SITE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

/* sledgerd reads the runs about once a minute, and less often where that takes long. */
enum { WATCH_STALE_S = 600 };

struct site_facts {
	bool sets_priorities, has_submit_plugin, submit_plugin_is_last, backfill_continues;
	bool private_usage, enforces_associations, omits_jobs, tracks_gpus, tracks_shards;
	bool has_tiers;
	int64_t fairshare_weight, other_weights;
	int64_t age_weight, size_weight, partition_weight, qos_weight, association_weight;
	int64_t over_time_minutes; /* the longest OverTimeLimit; negative for UNLIMITED */

	/* Where nothing of ours is in slurmctld, these facts are from sledgerd. */
	bool is_watched;
	int64_t runs_seen_at, queue_seen_at; /* when sacct and squeue last answered it */
	uint64_t catalog_hash;		     /* of what it last recorded in the ledger */
};

/* Takes JobSubmitPlugins and AccountingStorageTRES, either of which may be NULL. */
void site_facts_read_lists(struct site_facts *facts, const char *submit_plugins,
			   const char *tracked);

/* Takes one partition's OverTimeLimit. */
void site_facts_allow_over_time(struct site_facts *facts, int64_t minutes);

#endif
