#include "plugins/controller/session.h"

#include "common/base/text.h"
#include "common/ledger/control.h"

bool session_read_settings(struct session *session, struct fault *fault)
{
	enum settings_outcome outcome = price_store_read_settings(session->prices, fault);

	if (outcome == SETTINGS_LACKING)
		return false;
	if (outcome == SETTINGS_KEPT)
		fault_prefix(fault, "the last good settings stay in force: ");
	health_board_report(session->health, ISSUE_SETTINGS,
			    outcome == SETTINGS_KEPT ? fault : NULL);
	session->configured_at = ctld_counters().configured;
	wakeup_ring(session->refresher);
	return true;
}

/* Jobs can end while Slurm is still reading its state, so prices must be at hand from the start. */
static void recall_last_run(struct session *session)
{
	struct fault ignored;
	struct ledger *ledger = ledger_open(session->store->path, LEDGER_READ, &ignored);

	if (ledger)
		ledger_begin(ledger, LEDGER_READ);
	session->prices = price_store_create(ledger);
	/* A ledger that is still to be upgraded may have any limit. */
	bool has_own_limits =
		ledger ? ledger_may_stop_jobs(ledger) : ledger_file_is_old(session->store->path);

	session->cache = submit_cache_create(has_own_limits, session->refresher);
	if (ledger)
		ledger_end(ledger, &ignored);
	ledger_close(ledger);
}

struct session *session_create(struct fault *fault)
{
	struct session *session = NEW(struct session, 1);
	struct ctld_config config = ctld_config();

	session->users = 1;
	session->cluster = text_copy(config.cluster);
	session->has_slurmdbd = config.has_slurmdbd;
	session->writer = wakeup_create(NULL);
	session->refresher = wakeup_create(config.state_folder);
	session->watchdog = wakeup_create(NULL);
	session->store = store_create(config.state_folder, config.has_backup);
	session->health = health_board_create(session->refresher);
	session->runs = run_table_create();
	recall_last_run(session);
	if (!session->writer || !session->refresher || !session->watchdog)
		fault_set(fault, "slurmctld has too many files open");
	else if (session_read_settings(session, fault))
		session->charges = charge_queue_create(session->store, session->writer);
	if (session->charges)
		return session;
	session_release(session);
	return NULL;
}

void session_release(struct session *session)
{
	if (--session->users)
		return;
	charge_queue_destroy(session->charges);
	submit_cache_destroy(session->cache);
	price_store_destroy(session->prices);
	run_table_destroy(session->runs);
	health_board_destroy(session->health);
	store_destroy(session->store);
	wakeup_destroy(session->writer);
	wakeup_destroy(session->refresher);
	wakeup_destroy(session->watchdog);
	free(session->cluster);
	free(session);
}
