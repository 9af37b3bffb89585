/* Where this site keeps its settings and its ledger. */
#ifndef SLEDGER_SUPPORT_SITE_H
#define SLEDGER_SUPPORT_SITE_H

#include "common/ledger/snapshot.h"
#include "common/pricing/prices.h"
#include "tools/slurm/slurm_conf.h"

struct site {
	bool knows_slurm; /* its configuration has been read */
	struct slurm_conf slurm;

	char *settings_path;
	bool settings_given, settings_exist;
	struct settings *settings; /* NULL if the file is bad, for the reason in `settings_fault` */
	struct fault settings_fault;
	/* Never NULL: the same, or what a bad file still says in [server], [notices] and [shared].
	 */
	struct settings *server;
	bool prefers_recorded_settings; /* the ledger's copy is newer or sounder than `settings` */

	char *ledger_path; /* NULL if unknown */
	bool ledger_given;
};

/*
 * The paths are those of --config and --ledger, or NULL. A bad --config file is a fault. With
 * `may_ask`, and neither path nor any slurm.conf, the controller is asked for its configuration.
 */
struct site *site_open(const char *settings_path, const char *ledger_path, bool may_ask,
		       struct fault *fault);

/* Likewise for sledgerd, which runs for long, and starts on any settings file that it can read. */
struct site *site_open_for_server(const char *settings_path, const char *ledger_path,
				  struct fault *fault);
void site_close(struct site *site);

/* As on a login node, or for a plain user. */
bool site_ledger_is_elsewhere(const struct site *site);

/* Is the ledger closed to us, or its folder on another host? Otherwise a change starts one here. */
bool site_is_served(const struct site *site);
bool site_has_ledger(const struct site *site);
bool site_ledger_is_closed(const struct site *site);

struct settings_file site_settings(const struct site *site);

/* Upgrades a ledger of an earlier format, unless a slurmctld is using it. */
struct ledger *site_open_ledger(const struct site *site, enum ledger_mode mode,
				struct fault *fault);

/*
 * One price list, of a copy of these settings. Slurm's part is as the controller last recorded it
 * in `store`, inside a transaction; if that is NULL or has none, it is from slurm.conf. To be
 * freed.
 */
struct prices site_prices(const struct site *site, struct ledger *ledger,
			  const struct settings *settings);

#endif
