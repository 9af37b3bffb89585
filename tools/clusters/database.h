/*
 * The shared database. database_schema.c has its tables, and database.c reads and writes them.
 *
 * Every transaction that writes locks the one row of `sledger_head` first, and raises its version.
 * So entries are numbered in the order of their commits, and a reader who has one has had all
 * before it.
 */
#ifndef SLEDGER_CLUSTERS_DATABASE_H
#define SLEDGER_CLUSTERS_DATABASE_H

#include "common/ledger/sharing.h"
#include "tools/clusters/connection.h"

enum { SHARED_FORMAT = 3 };

struct head {
	int64_t format, generation, version, last_entry;
	time_t now; /* by the server's clock */
};

/*
 * With `may_create`, makes the tables if they are not there, and upgrades those of an earlier
 * format. Without tables the head is all zero.
 */
bool database_prepare(struct connection *connection, bool may_create, struct head *head,
		      struct fault *fault);

/* Tries each kind of statement that an exchange makes, on no rows. */
bool database_try_rights(struct connection *connection, struct fault *fault);

struct head database_read_head(struct connection *connection);

/* Both begin a transaction. A write is to end with its head, whose version has been raised. */
struct head database_begin_read(struct connection *connection);
struct head database_begin_write(struct connection *connection);
bool database_end(struct connection *connection, const struct head *written, struct fault *fault);

/* These numbers are stored. */
enum membership { MEMBER = 1, HAS_LEFT = 2, IS_RELEASED = 3 };

struct member {
	char *name;
	int64_t ledger_id, membership;
	int64_t generation; /* in which all its entries and leases were last there */
	int64_t version;    /* raised by each of its own writes, and reads of news */
	int64_t beat_at;    /* by the server's clock */
	int64_t is_serving; /* its controller is running */
	int64_t profile_hash;
};

typedef VEC(struct member) member_vec;

member_vec database_read_members(struct connection *connection);
void members_free(member_vec *members);
struct member *members_find(const member_vec *members, const char *name);
void database_write_member(struct connection *connection, const struct member *member);

/* Outside a transaction, and with no new version. */
void database_beat(struct connection *connection, const char *name, bool is_serving);

/* Outside a transaction. Raises the member's version, and not the head's. */
void database_note_read(struct connection *connection, const char *name);

/* Those that go with the member's `profile_hash`. */
fact_vec database_read_facts(struct connection *connection, const struct member *member);
void database_write_facts(struct connection *connection, const struct member *member,
			  const fact_vec *facts);

/* Returns the number of the last, or `after`. */
int64_t database_read_entries(struct connection *connection, int64_t after, int64_t most,
			      shared_entry_vec *entries);

/* Has an administrator's change come in after that entry? */
bool database_has_new_changes(struct connection *connection, int64_t after);

/* Grants, caps and ladders that have not been revoked. */
void database_read_terms(struct connection *connection, int64_t most, shared_entry_vec *entries);

/* Gives each the database's next id. One that is there already is left out. */
void database_write_entries(struct connection *connection, struct head *head,
			    shared_entry_vec *entries);

/* The keys of entries that have the database's ids. */
void database_write_keys(struct connection *connection, const shared_entry_vec *entries);

typedef VEC(struct lease_row) lease_vec;
void leases_add(const struct lease_row *row, void *leases);
void leases_free(lease_vec *leases);

/* That cluster's own, or else all others' that have changed since that version. */
lease_vec database_read_leases(struct connection *connection, const char *cluster, bool own,
			       int64_t since_version);

/* As they are published. */
void database_write_leases(struct connection *connection, const struct head *head,
			   const char *cluster, const lease_vec *leases);
void database_clear_leases(struct connection *connection, const struct head *head,
			   const char *cluster);

/*
 * A notice is sent by the cluster that claims its cause first. A claim that is never marked as sent
 * passes to another cluster after ten minutes. These are each a transaction.
 */
enum notice_claim { CLAIM_IS_OURS, CLAIM_IS_ANOTHERS, CLAIM_WAS_SENT };

enum notice_claim database_claim_notice(struct connection *connection, const char *cluster,
					const char *cause);
void database_note_notice_sent(struct connection *connection, const char *cluster,
			       const char *cause);

/* If this cluster sent it, the cause may then call for a notice again. */
void database_forget_notice(struct connection *connection, const char *cluster, const char *cause);

#endif
