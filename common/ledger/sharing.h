/*
 * The ledger's side of a budget that several clusters share. Everything here runs inside the
 * caller's transaction.
 *
 * Every cluster's journal comes to have every other's entries, each named by the ledger that made
 * it and its id there. An entry is taken in once, however often it is offered. Where two say the
 * same thing, such as one run or one refund, the first in the shared database counts on every
 * cluster. Changes that contradict each other are settled by the cluster that sends its own last;
 * see sharing_settle.c.
 */
#ifndef SLEDGER_LEDGER_SHARING_H
#define SLEDGER_LEDGER_SHARING_H

#include "common/allocation/entry.h"
#include "common/base/tree.h"
#include "common/ledger/ledger.h"
#include "common/settings/settings.h"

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
	int64_t joined_until;	/* our last entry when this ledger joined */
	int64_t leased_until;	/* charges up to this id have been taken off our leases */
	int64_t lease_revision; /* the ledger's, when a lease was last raised or lowered */
	int64_t must_settle; /* others' changes have come in since ours were last settled with them
			      */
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

/*
 * What a cluster tells the others of itself: each setting that must agree, each account's parent,
 * and when it was upgraded to this format. The days before that have other defaults, so every
 * cluster goes by the latest such time.
 */
#define FACT_SETTING "setting"
#define FACT_PARENT "parent"
#define FACT_UPGRADE "upgrade"

typedef VEC(struct fact { char *topic, *name, *value; }) fact_vec;

/* Keeps copies of the texts. */
void facts_add(fact_vec *facts, const char *topic, const char *name, const char *value);
void facts_free(fact_vec *facts);

fact_vec sharing_load_facts(struct ledger *ledger, const char *cluster);
void sharing_save_facts(struct ledger *ledger, const char *cluster, const fact_vec *facts);

/* All but the settings. */
void sharing_add_own_facts(struct ledger *ledger, fact_vec *facts);

struct peer {
	const char *cluster;
	time_t heard_at;
	int64_t version;
	bool is_member;
	bool is_responsive;   /* it would give a lease back within seconds */
	bool goes_first;      /* where we both want the same money */
	int64_t profile_hash; /* of its facts */
};

/* By name, which lasts until `visit` returns. */
void sharing_each_peer(struct ledger *ledger, void (*visit)(const struct peer *peer, void *context),
		       void *context);

/* Returns whether that changes which of its leases are firm. */
bool sharing_save_peer(struct ledger *ledger, const struct peer *peer);

/* A restored database counts their versions afresh. */
void sharing_forget_peer_versions(struct ledger *ledger);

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

/* A key that a caller gave a change, which runs from the entry `first_id` to the one that has this.
 */
struct shared_key {
	char *key;
	int64_t request, first_id;
};

/* An entry as the clusters pass it on. The ids in it are those of the ledgers that made them. */
struct shared_entry {
	struct entry entry;
	int64_t corrects_origin, revokes_origin;
	bool is_history; /* it is from before its ledger joined, or is being sent again */
	VEC(struct shared_key) keys;
};

/* Their texts are their own. */
typedef VEC(struct shared_entry) shared_entry_vec;
void shared_entries_free(shared_entry_vec *entries);

/*
 * Adds up to `most` entries that are to be sent after `state->sent`, and returns the id up to which
 * that was all. An entry keeps its own id.
 */
int64_t sharing_load_unsent(struct ledger *ledger, const struct sharing_state *state,
			    const char *cluster, size_t most, shared_entry_vec *entries);

/* By the name that it has in the database. */
bool sharing_has_entry(struct ledger *ledger, const struct entry *shared);

/* Whether an import is unfinished, so that nothing after its first row can be sent. */
bool sharing_waits_for_import(struct ledger *ledger);

/* In the database's order, our own included. Returns whether it changes what may be spent at once.
 */
bool sharing_receive(struct ledger *ledger, struct sharing_state *state,
		     const struct shared_entry *shared);

/* Have we any that might contradict another cluster's? */
bool sharing_has_unsent_changes(struct ledger *ledger, const struct sharing_state *state);

/* Once all that the database has is read. This one is a transaction of its own. */
bool sharing_settle(struct ledger *ledger, const struct settings *settings, struct fault *fault);

/* Our grants that stand and that the database has never had. They last until `visit` returns. */
void sharing_each_unshared_grant(struct ledger *ledger,
				 void (*visit)(const struct entry *grant, void *context),
				 void *context);

/* Takes an entry back, unless that has been done. */
void sharing_undo(struct ledger *ledger, const struct entry *entry, const char *author,
		  const char *reason);

#endif
