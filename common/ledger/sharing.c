/* The state of a shared budget, its other clusters, and the leases. */
#include "common/ledger/sharing.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

#define MEMBER(name) offsetof(struct sharing_state, name)

static const struct {
	const char *key;
	size_t offset;
} stored[] = {
	{ "shared", MEMBER(is_shared) },
	{ "shared_may_join", MEMBER(may_join) },
	{ "shared_has_left", MEMBER(has_left) },
	{ "shared_generation", MEMBER(generation) },
	{ "shared_head_version", MEMBER(head_version) },
	{ "shared_own_version", MEMBER(own_version) },
	{ "shared_received", MEMBER(received) },
	{ "shared_sent", MEMBER(sent) },
	{ "shared_resend_until", MEMBER(resend_until) },
	{ "shared_confirmed", MEMBER(confirmed) },
	{ "shared_joined_until", MEMBER(joined_until) },
	{ "leased_until", MEMBER(leased_until) },
	{ "lease_revision", MEMBER(lease_revision) },
	{ "shared_must_settle", MEMBER(must_settle) },
	{ "shared_exchanged_at", MEMBER(exchanged_at) },
	{ "shared_clock_offset", MEMBER(clock_offset_s) },
};

struct sharing_state sharing_load_state(struct ledger *ledger)
{
	struct sharing_state state;

	for (size_t i = 0; i < COUNT_OF(stored); i++)
		*(int64_t *)((char *)&state + stored[i].offset) =
			meta_number(ledger, stored[i].key);
	return state;
}

void sharing_save_state(struct ledger *ledger, const struct sharing_state *state)
{
	for (size_t i = 0; i < COUNT_OF(stored); i++)
		meta_set(ledger, stored[i].key,
			 META_NUM(*(const int64_t *)((const char *)state + stored[i].offset)));
}

char *sharing_load_fault(struct ledger *ledger)
{
	return meta_text(ledger, "shared_fault");
}

void sharing_save_fault(struct ledger *ledger, const char *text)
{
	meta_set(ledger, "shared_fault", META_TEXT(text));
}

bool sharing_has_terms(struct ledger *ledger)
{
	return sql_run(ledger,
		       "SELECT 1 FROM " SQL_STANDING_TERMS " AND (" SQL_IS_ALLOCATION
		       " OR " SQL_IS_CAP " OR kind = " SQL_SET_LADDER ") LIMIT 1",
		       NO_ARGS);
}

void sharing_begin_if_new(struct ledger *ledger)
{
	struct sharing_state state = sharing_load_state(ledger);

	if (state.is_shared || state.has_left || sharing_has_terms(ledger))
		return;
	state.is_shared = state.may_join = true;
	state.leased_until = journal_last_id(ledger);
	sharing_save_state(ledger, &state);
}

bool sharing_awaits_first_exchange(struct ledger *ledger)
{
	struct sharing_state state = sharing_load_state(ledger);

	return !state.exchanged_at && !state.has_left &&
	       (state.is_shared || !sharing_has_terms(ledger));
}

void sharing_end(struct ledger *ledger)
{
	struct sharing_state state = sharing_load_state(ledger);

	state.is_shared = state.may_join = state.head_version = 0;
	state.has_left = true;
	sharing_save_state(ledger, &state);
	sharing_save_fault(ledger, "");
	sql_script(ledger, "DELETE FROM leases; UPDATE peers SET is_member = 0");
	ledger_announce(ledger);
}

int64_t sharing_announce(struct ledger *ledger, bool is_urgent)
{
	if (is_urgent)
		ledger_announce(ledger);
	else
		meta_raise(ledger, "peer_revision");
	ledger->has_news = true;
	return meta_number(ledger, "revision");
}

void facts_add(fact_vec *facts, const char *topic, const char *name, const char *value)
{
	VEC_PUSH(*facts, (struct fact){ .topic = text_copy(topic),
					.name = text_copy(name),
					.value = text_copy(value) });
}

void facts_free(fact_vec *facts)
{
	VEC_EACH (fact, *facts) {
		free(fact->topic);
		free(fact->name);
		free(fact->value);
	}
	VEC_FREE(*facts);
}

fact_vec sharing_load_facts(struct ledger *ledger, const char *cluster)
{
	sqlite3_stmt *rows =
		sql_query(ledger, "SELECT topic, name, value FROM peer_facts WHERE cluster = ?",
			  ARGS(TEXT(cluster)));
	fact_vec facts = { 0 };

	while (sql_row(ledger, rows))
		facts_add(&facts, sql_text(rows, 0), sql_text(rows, 1), sql_text(rows, 2));
	return facts;
}

void sharing_save_facts(struct ledger *ledger, const char *cluster, const fact_vec *facts)
{
	sql_run(ledger, "DELETE FROM peer_facts WHERE cluster = ?", ARGS(TEXT(cluster)));
	VEC_EACH (fact, *facts)
		sql_run(ledger, "REPLACE INTO peer_facts VALUES (?, ?, ?, ?)",
			ARGS(TEXT(cluster), TEXT(fact->topic), TEXT(fact->name),
			     TEXT(fact->value)));
	meta_raise(ledger, "accounts_revision");
	int64_t upgraded_at = sql_run(
		ledger,
		"SELECT value FROM peer_facts WHERE cluster = ? AND topic = '" FACT_UPGRADE "'",
		ARGS(TEXT(cluster)));

	if (upgraded_at > meta_number(ledger, "upgraded_at"))
		meta_set(ledger, "upgraded_at", META_NUM(upgraded_at));
}

void sharing_add_own_facts(struct ledger *ledger, fact_vec *facts)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT account, coalesce(nullif(parent_account, ''), 'root') FROM associations"
		" WHERE user = '' AND NOT retired AND account != 'root' ORDER BY account",
		NO_ARGS);

	while (sql_row(ledger, rows))
		facts_add(facts, FACT_PARENT, sql_text(rows, 0), sql_text(rows, 1));
	rows = sql_query(ledger, "SELECT key, value FROM meta WHERE key = 'upgraded_at'", NO_ARGS);
	while (sql_row(ledger, rows))
		facts_add(facts, FACT_UPGRADE, sql_text(rows, 0), sql_text(rows, 1));
}

void sharing_each_peer(struct ledger *ledger, void (*visit)(const struct peer *peer, void *context),
		       void *context)
{
	sqlite3_stmt *rows = sql_query(ledger, "SELECT * FROM peers ORDER BY cluster", NO_ARGS);

	while (sql_row(ledger, rows))
		visit(&(struct peer){ .cluster = sql_text(rows, 0),
				      .heard_at = sql_number(rows, 1),
				      .version = sql_number(rows, 2),
				      .is_member = sql_number(rows, 3),
				      .is_responsive = sql_number(rows, 4),
				      .goes_first = sql_number(rows, 5),
				      .profile_hash = sql_number(rows, 6) },
		      context);
}

bool sharing_save_peer(struct ledger *ledger, const struct peer *peer)
{
	bool is_as_it_was = sql_run(
		ledger,
		"SELECT 1 FROM peers WHERE cluster = ? AND is_member = ? AND is_responsive = ?",
		ARGS(TEXT(peer->cluster), NUM(peer->is_member), NUM(peer->is_responsive)));

	sql_run(ledger, "REPLACE INTO peers VALUES (?, ?, ?, ?, ?, ?, ?)",
		ARGS(TEXT(peer->cluster), NUM(peer->heard_at), NUM(peer->version),
		     NUM(peer->is_member), NUM(peer->is_responsive), NUM(peer->goes_first),
		     NUM(peer->profile_hash)));
	return !is_as_it_was;
}

void sharing_forget_peer_versions(struct ledger *ledger)
{
	sql_script(ledger, "UPDATE peers SET version = 0");
}

/* Most clusters have the same accounts, so one of each kind is read. */
void sharing_add_peer_accounts(struct ledger *ledger, struct tree *tree)
{
	sqlite3_stmt *rows = sql_query(
		ledger,
		"SELECT name, value FROM peer_facts WHERE topic = '" FACT_PARENT "' AND cluster IN"
		" (SELECT min(cluster) FROM peers GROUP BY profile_hash) ORDER BY cluster, name",
		NO_ARGS);

	while (sql_row(ledger, rows))
		tree_add(tree, (struct association){ .account = sql_text(rows, 0),
						     .parent_account = sql_text(rows, 1),
						     .retired = true });
}

void sharing_each_own_lease(struct ledger *ledger,
			    void (*visit)(const struct lease_row *row, void *context),
			    void *context)
{
	sqlite3_stmt *rows = sql_query(
		ledger, "SELECT * FROM leases INDEXED BY own_leases WHERE cluster = ''", NO_ARGS);

	while (sql_row(ledger, rows))
		visit(&(struct lease_row){ .cluster = "",
					   .account = sql_text(rows, 0),
					   .user = sql_text(rows, 1),
					   .unit = sql_text(rows, 2),
					   .amount = sql_number(rows, 4),
					   .published = sql_number(rows, 5),
					   .committed = sql_number(rows, 6),
					   .wanted = sql_number(rows, 7),
					   .paid = sql_number(rows, 8),
					   .recalls = sql_number(rows, 9) },
		      context);
}

void sharing_save_lease(struct ledger *ledger, const struct lease_row *row)
{
	sql_run(ledger, "REPLACE INTO leases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		ARGS(TEXT(row->account), TEXT(row->user), TEXT(row->unit), TEXT(row->cluster),
		     NUM(row->amount), NUM(row->published), NUM(row->committed), NUM(row->wanted),
		     NUM(row->paid), NUM(row->recalls)));
}
