/*
 * The parts that the hooks and our threads share, from sledger_open() until the last of them lets
 * go. Each part owns its data and its lock, so this needs none.
 */
#ifndef SLEDGER_CONTROLLER_SESSION_H
#define SLEDGER_CONTROLLER_SESSION_H

#include "plugins/controller/charge_queue.h"
#include "plugins/controller/health_board.h"
#include "plugins/controller/price_store.h"
#include "plugins/controller/run_table.h"
#include "plugins/controller/submit_cache.h"

struct session {
	char *cluster;
	bool has_slurmdbd;

	struct store *store;
	struct price_store *prices;
	struct run_table *runs;
	struct submit_cache *cache;
	struct charge_queue *charges;
	struct health_board *health;
	struct wakeup *writer, *refresher, *watchdog;

	atomic_bool is_stopping;
	atomic_uint users;
	_Atomic time_t configured_at; /* Slurm's time of its configuration, as last seen */
	_Atomic time_t terms_due;     /* stock's period has come round; 0 once served */
};

/* With one user, the caller. NULL, with a fault, if there are no settings to go by. */
struct session *session_create(struct fault *fault);

/* Reads sledger.conf again. */
bool session_read_settings(struct session *session, struct fault *fault);

/* The last user frees it. */
void session_release(struct session *session);

#endif
