/*
 * Opens and closes the session as Slurm loads and unloads the plugins. doc/dev/controller.md has
 * the order of those calls in each Slurm series.
 *
 * Either plugin may come first, and either may go first. libsledger itself is never unloaded, and
 * the session lasts until its last user lets go, so a hook or a thread that is late finds both.
 */
#include "plugins/controller/lifecycle.h"

#include <string.h>

#include "common/base/invariant.h"
#include "common/base/text.h"
#include "plugins/controller/guard.h"
#include "plugins/controller/priority_gate.h"
#include "plugins/controller/threads.h"

static struct guard lifecycle_guard = GUARD(RANK_LIFECYCLE);
static struct threads *threads;
static bool has_stopped_ordering;

/* Changed under both guards, so read under either. */
static struct guard session_guard = GUARD(RANK_SESSION);
static struct session *current;

struct session *lifecycle_session(void)
{
	guard_take(&session_guard);
	struct session *session = current;

	if (session)
		session->users++;
	guard_release(&session_guard);
	return session;
}

static void set_current(struct session *session)
{
	guard_take(&session_guard);
	current = session;
	guard_release(&session_guard);
}

static void log_error(const char *text)
{
	ctld_log(LOG_AS_ERROR, "%s", text);
}

static void start(void)
{
	struct fault fault;

	memory_last_words = log_error;
	invariants_report_to(log_error);
	has_stopped_ordering = false;
	set_current(session_create(&fault));
	if (current)
		threads = threads_start(current);
	else
		ctld_log(LOG_AS_ERROR, "%s", fault.text);
}

/* Slurm makes the same call when it only reopens its logs. Its time of configuration is in seconds.
 */
static bool is_reconfiguring(void)
{
	time_t configured = ctld_counters().configured;

	return ctld_config().reconfigures_in_place &&
	       (configured != current->configured_at || llabs(time(NULL) - configured) <= 1);
}

bool sledger_open(void)
{
	guard_take(&lifecycle_guard);
	if (!current)
		start();
	else if (is_reconfiguring())
		session_read_settings(current, &(struct fault){ 0 });
	bool is_open = current;

	guard_release(&lifecycle_guard);
	return is_open;
}

void sledger_close(void)
{
	guard_take(&lifecycle_guard);
	struct session *session = current;

	if (session) {
		set_current(NULL);
		threads_stop(threads);
		session_release(session);
	}
	guard_release(&lifecycle_guard);
}

bool sledger_start_ordering(sledger_rewrite *rewrite)
{
	guard_take(&lifecycle_guard);
	priority_gate_set(rewrite);
	if (!current)
		start();
	/* A reconfigure that failed hands the ledger back to the old process. */
	if (current && has_stopped_ordering)
		current->store->is_to_be_reclaimed = true;
	bool is_open = current;

	guard_release(&lifecycle_guard);
	return is_open;
}

void sledger_stop_ordering(void)
{
	guard_take(&lifecycle_guard);
	priority_gate_set(NULL);
	has_stopped_ordering = true;
	guard_release(&lifecycle_guard);
}

static char *type_named_in(const struct settings *settings)
{
	return settings && settings->forward
		       ? text_format("%s%s", strchr(settings->forward, '/') ? "" : "jobcomp/",
				     settings->forward)
		       : NULL;
}

/* sacct asks too, and has no session. */
char *sledger_forward_type(void)
{
	struct session *session = lifecycle_session();
	char *type;

	if (session) {
		type = type_named_in(prices_latest(price_store_borrow(session->prices))->settings);
		price_store_give_back(session->prices);
		session_release(session);
		return type;
	}
	char *path = ctld_settings_path();
	struct settings *settings = settings_load(path, false, &(struct fault){ 0 });

	type = type_named_in(settings);
	settings_destroy(settings);
	free(path);
	return type;
}
