/*
 * The ledger's side of a budget that several clusters share. Everything here runs inside the
 * caller's transaction.
 *
 * Every cluster's journal comes to have every other's entries, each named by the ledger that made
 * it and its id there. An entry is taken in once, however often it is offered. Where two say the
 * same thing, such as one run or one refund, the first in the shared database counts on every
 * cluster.
 */
#ifndef SLEDGER_LEDGER_SHARING_H
#define SLEDGER_LEDGER_SHARING_H

#include "common/allocation/entry.h"
#include "common/base/tree.h"
#include "common/ledger/ledger.h"

/* How far this ledger has got with the shared database. It is kept in `meta`. */
struct sharing_state {
	int64_t is_shared;
	int64_t may_join; /* without a word from an administrator, whatever grants both have */
	int64_t has_left;
	int64_t generation; /* raised each time that the database is found to have been restored */
	int64_t head_version;	/* of the whole database, when its leases were last read */
	int64_t own_version;	/* of our own row there */
	int64_t received;	/* the database's number of the last entry that was read */
	int64_t sent;		/* our id of the last entry that was written */
	int64_t resend_until;	/* other clusters' entries up to this id are to be written again too
				 */
	int64_t confirmed;	/* our last entry that has been read back */
	int64_t joined_until;	/* our last entry when an administrator had this ledger join */
	int64_t leased_until;	/* charges up to this id have been taken off our leases */
	int64_t lease_revision; /* the ledger's, when a lease was last raised or lowered */
	int64_t exchanged_at, clock_offset_s;
};

struct sharing_state sharing_load_state(struct ledger *ledger);
void sharing_save_state(struct ledger *ledger, const struct sharing_state *state);

/* Why the last exchange failed, or "". To be freed. */
char *sharing_load_fault(struct ledger *ledger);
void sharing_save_fault(struct ledger *ledger, const char *text);

/* A ledger whose first grant is yet to be made under [shared] settings is part of that budget. */
void sharing_begin_if_new(struct ledger *ledger);
bool sharing_has_terms(struct ledger *ledger);

/* With [shared] settings: whether there may be grants that this ledger has yet to hear of at all.
 */
bool sharing_awaits_first_exchange(struct ledger *ledger);

/* Drops every lease. The entries stay. */
void sharing_end(struct ledger *ledger);

/* Has the controller read the ledger again: at once, or when it has time. Returns the revision. */
int64_t sharing_announce(struct ledger *ledger, bool is_urgent);

struct peer {
	const char *cluster;
	time_t heard_at;
	int64_t version;
	bool is_member;
	bool is_responsive; /* it would give a lease back within seconds */
	bool goes_first;    /* where we both want the same money */
	int64_t profile_hash;
	const char *settings,
		*accounts; /* its profile: lines of a name, a tab and a value. NULL leaves it */
};

/* By name. A peer's texts last until `visit` returns. */
void sharing_each_peer(struct ledger *ledger, bool with_profiles,
		       void (*visit)(const struct peer *peer, void *context), void *context);

/* Returns whether that changes which of its leases are firm. */
bool sharing_save_peer(struct ledger *ledger, const struct peer *peer);

/* A restored database counts their versions afresh. */
void sharing_forget_peer_versions(struct ledger *ledger);

/* Our accounts with their parents, as a peer's are. To be freed. */
char *sharing_own_accounts(struct ledger *ledger);

/* Adds the accounts that only other clusters have, so that their use counts toward their parents.
 */
void sharing_add_peer_accounts(struct ledger *ledger, struct tree *tree);

struct lease_row {
	const char *cluster; /* "" for this one */
	const char *account, *user, *unit;
	micro_su amount;    /* that its jobs may take */
	micro_su published; /* ours as the others know it, which is never less */
	micro_su committed, wanted, paid;
	bool recalls;
};

void sharing_each_own_lease(struct ledger *ledger,
			    void (*visit)(const struct lease_row *row, void *context),
			    void *context);
void sharing_save_lease(struct ledger *ledger, const struct lease_row *row);

/* An entry as the clusters pass it on. Its `corrects_id` and `change` are ids in their own ledgers.
 */
struct shared_entry {
	struct entry entry;
	int64_t corrects_origin, revokes_origin;
	const char *keys; /* that callers gave the change that it ends */
};

/*
 * Visits up to `most` entries that are to be sent after `state->sent`, and returns the id up to
 * which that was all. An entry keeps its own id, and its texts last until `visit` returns.
 */
int64_t sharing_each_unsent(struct ledger *ledger, const struct sharing_state *state,
			    const char *cluster, int64_t most,
			    void (*visit)(const struct shared_entry *shared, void *context),
			    void *context);

/* By the name that it has in the database. */
bool sharing_has_entry(struct ledger *ledger, const struct entry *shared);

/* Whether an import is unfinished, so that nothing after its first row can be sent. */
bool sharing_waits_for_import(struct ledger *ledger);

/* In the database's order, our own included. Returns whether it changes what may be spent at once.
 */
bool sharing_receive(struct ledger *ledger, struct sharing_state *state,
		     const struct shared_entry *shared);

/* Our grants that stand and that the database has never had. They last until `visit` returns. */
void sharing_each_unshared_grant(struct ledger *ledger,
				 void (*visit)(const struct entry *grant, void *context),
				 void *context);

/* Takes back one of our own grants or adjustments that another cluster has too. */
void sharing_undo(struct ledger *ledger, const struct entry *entry, const char *author);

#endif
