/*
 * One cluster's exchange with the shared database, a round at a time.
 *
 * A round sends new entries together with our leases, in one transaction; reads everybody's entries
 * and the others' leases, from one later snapshot; and stores all that in one transaction of the
 * ledger. It can stop at any point, and the next round does what is left. No lock of the database's
 * is held while the ledger is used, nor the other way round.
 */
#ifndef SLEDGER_CLUSTERS_EXCHANGE_H
#define SLEDGER_CLUSTERS_EXCHANGE_H

#include "common/settings/settings.h"
#include "tools/clusters/database.h"

struct exchange {
	/* For the caller to set. The rest start zeroed. */
	const char *ledger_path, *cluster;
	const struct settings *settings;

	struct connection *connection;
	bool has_entered;   /* our row has been checked on this connection */
	bool is_caught_up;  /* the last round read all that there was, so we may send */
	member_vec members; /* as that round found them */
	double beat_at, report_uptime_s;

	bool has_more; /* the next round need not wait */
};

/* A member that has not been heard from for this long is taken to be out of reach. */
enum { BEAT_S = 3, SILENT_S = 20 };

/* Does nothing where the ledger has left, or another host's controller has it. */
bool exchange_round(struct exchange *exchange, struct fault *fault);

/* How long to wait after a round that went well, and took so long. */
double exchange_pause(const struct exchange *exchange, double took_s);

/* The same without the lock, which the caller holds. */
bool exchange_locked_round(struct exchange *exchange, struct ledger *ledger, struct fault *fault);

/* Keeps other processes from exchanging for this ledger until the result is closed. -1 with a
 * fault. */
int exchange_lock(const struct ledger *ledger, struct fault *fault);

/* Connects, unless it is connected. */
bool exchange_connect(struct exchange *exchange, bool may_create, struct fault *fault);
void exchange_disconnect(struct exchange *exchange);

#endif
