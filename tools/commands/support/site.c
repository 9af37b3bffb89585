#include "tools/commands/support/site.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "tools/commands/support/salvage.h"

static const char *find_slurm_conf(void)
{
	static const char *const usual[] = { SLURM_CONFDIR "/slurm.conf",
					     "/run/slurm/conf/slurm.conf" /* configless */ };
	const char *given = getenv("SLURM_CONF");

	if (given && *given)
		return given;
	for (size_t i = 0; i < COUNT_OF(usual); i++)
		if (!access(usual[i], F_OK))
			return usual[i];
	return NULL;
}

/* A configless node's copy of slurm.conf is in a folder of Slurm's own, which has no file of ours.
 */
static char *find_settings(const char *slurm_conf, bool is_chosen)
{
	char *folder = text_copy(slurm_conf ? slurm_conf : SLURM_CONFDIR "/slurm.conf");
	char *path = text_format("%s/sledger.conf", dirname(folder));

	free(folder);
	if (is_chosen || !access(path, F_OK))
		return path;
	free(path);
	return text_copy(SLURM_CONFDIR "/sledger.conf");
}

/* Reading a ledger puts its time zone in force, and options' dates are read before it is opened. */
static void use_ledgers_zone(const struct site *site)
{
	struct fault ignored;

	if (site_has_ledger(site))
		ledger_close(ledger_open(site->ledger_path, LEDGER_READ, &ignored));
}

/* Inside a job, SLURM_CONF may name the configless copy, which nobody has chosen. */
static bool is_chosen(const char *slurm_conf)
{
	return getenv("SLURM_CONF") && slurm_conf && !strstr(slurm_conf, "/conf-cache/") &&
	       !text_starts(slurm_conf, "/run/");
}

static void read_settings(struct site *site, const char *given, const char *slurm_conf)
{
	site->settings_given = given;
	site->settings_path =
		given ? text_copy(given) : find_settings(slurm_conf, is_chosen(slurm_conf));
	site->settings_exist = !access(site->settings_path, F_OK);
	site->settings =
		settings_load(site->settings_path, site->settings_given, &site->settings_fault);
	site->server = site->settings ? site->settings : settings_salvage(site->settings_path);
}

static void find_ledger(struct site *site, const char *given)
{
	const char *folder = site->slurm.state_folder ? site->slurm.state_folder : "/var/spool";

	site->ledger_given = given;
	if (given)
		site->ledger_path = text_copy(given);
	else if (site->knows_slurm)
		site->ledger_path = text_format("%s/sledger.db", folder);
}

static struct site *find_site(const char *settings_path, const char *ledger_path, bool may_ask,
			      struct fault *fault)
{
	struct site *site = NEW(struct site, 1);
	const char *slurm_conf = find_slurm_conf();
	bool needs_slurm = !settings_path && !ledger_path;

	if (slurm_conf) {
		site->knows_slurm = slurm_conf_read(slurm_conf, &site->slurm, fault);
		if (!site->knows_slurm && needs_slurm) {
			site_close(site);
			return NULL;
		}
	} else if (may_ask && needs_slurm) {
		site->knows_slurm = slurm_conf_ask(&site->slurm, fault);
		slurm_conf = slurm_value(&site->slurm.lines.general, "SLURM_CONF");
	}
	read_settings(site, settings_path, slurm_conf);
	find_ledger(site, ledger_path);
	use_ledgers_zone(site);
	*fault->text = '\0';
	return site;
}

static struct site *refuse_settings(struct site *site, struct fault *fault)
{
	fault_set(fault, "%s", site->settings_fault.text);
	site_close(site);
	return NULL;
}

struct site *site_open(const char *settings_path, const char *ledger_path, bool may_ask,
		       struct fault *fault)
{
	struct site *site = find_site(settings_path, ledger_path, may_ask, fault);

	if (site && settings_path && !site->settings)
		return refuse_settings(site, fault);
	return site;
}

struct site *site_open_for_server(const char *settings_path, const char *ledger_path,
				  struct fault *fault)
{
	struct site *site = find_site(settings_path, ledger_path, false, fault);

	if (!site)
		return NULL;
	if (!site->settings && access(site->settings_path, R_OK))
		return refuse_settings(site, fault);
	site->prefers_recorded_settings = !site->settings || site->server->watches;
	return site;
}

void site_close(struct site *site)
{
	if (!site)
		return;
	slurm_conf_free(&site->slurm);
	settings_destroy(site->server);
	free(site->settings_path);
	free(site->ledger_path);
	free(site);
}

bool site_has_ledger(const struct site *site)
{
	return site->ledger_path && !access(site->ledger_path, R_OK);
}

bool site_ledger_is_closed(const struct site *site)
{
	return site->ledger_path && access(site->ledger_path, R_OK | W_OK) && errno == EACCES;
}

bool site_ledger_is_elsewhere(const struct site *site)
{
	return site->knows_slurm && !site->ledger_given && !site_has_ledger(site);
}

struct settings_file site_settings(const struct site *site)
{
	bool counts = !site->prefers_recorded_settings;

	return (struct settings_file){ .settings = site->settings,
				       .fault = &site->settings_fault,
				       .exists = counts && site->settings_exist,
				       .is_chosen = counts && site->settings_given,
				       .mode = site->knows_slurm ? slurm_conf_mode(&site->slurm)
								 : MODE_ENFORCE };
}

/* A slurmctld of an earlier release could no longer write to it, and ours upgrades it by itself. */
static bool upgrade(const char *path, struct fault *fault)
{
	if (ledger_file_has_controller(path))
		fault_set(fault,
			  "the ledger %s has an earlier format, and slurmctld is using it. Restart "
			  "slurmctld with this release, and wait until its log says that it has "
			  "upgraded the ledger",
			  path);
	else if (ledger_file_upgrade(path, NULL, fault))
		return true;
	fault->code = FAULT_UNAVAILABLE;
	return false;
}

static struct ledger *open_upgraded(const char *path, enum ledger_mode mode, struct fault *fault)
{
	struct ledger *ledger = ledger_open(path, mode, &(struct fault){ 0 });

	if (ledger)
		return ledger;
	if (ledger_file_is_old(path) && !upgrade(path, fault))
		return NULL;
	/* Another process may have upgraded it meanwhile, so try again in any case. */
	return ledger_open(path, mode, fault);
}

struct ledger *site_open_ledger(const struct site *site, enum ledger_mode mode, struct fault *fault)
{
	if (!site->ledger_path)
		fault_set(fault, "there is no slurm.conf to say where the ledger is, and no "
				 "controller to ask; set "
				 "SLURM_CONF, or pass --ledger FILE");
	else if (site_ledger_is_closed(site))
		fault_set(fault,
			  "only root and SlurmUser may do this, on the controller: the ledger %s "
			  "is closed to you",
			  site->ledger_path);
	else if (mode != LEDGER_CREATE && access(site->ledger_path, F_OK))
		fault_set(fault,
			  "there is no ledger at %s; slurmctld, a sledgerd that watches, an import "
			  "or a grant starts one",
			  site->ledger_path);
	else
		return open_upgraded(site->ledger_path, mode, fault);
	return NULL;
}

struct prices site_prices(const struct site *site, struct ledger *ledger,
			  const struct settings *settings)
{
	struct prices prices = { .hardware = ledger ? catalog_load_hardware(ledger)
						    : hardware_create() };
	bool is_recorded = prices.hardware->partitions.count;

	if (!is_recorded) {
		hardware_destroy(prices.hardware);
		prices.hardware = slurm_hardware(&site->slurm.lines);
	}
	prices_add(&prices, 0, settings_copy(settings),
		   is_recorded ? catalog_load_billing(ledger) : slurm_billing(&site->slurm.lines));
	return prices;
}

bool site_is_served(const struct site *site)
{
	char *path = text_copy(site->ledger_path);
	bool is_served = site->slurm.controllers && *site->slurm.controllers &&
			 (!*path || access(dirname(path), W_OK));

	free(path);
	return is_served;
}
