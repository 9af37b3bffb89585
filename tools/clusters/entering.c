/*
 * A database that has gone back gets a new generation. Every cluster then sends all that it has
 * again, and no lease is raised until each has done so or has been released.
 *
 * A ledger that has gone back, or whose leases were released, keeps only what the database has for
 * it.
 */
#include "tools/clusters/entering.h"

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "tools/clusters/own_leases.h"

struct comparison {
	const member_vec *members;
	bool has_gone_back;
	member_vec missing; /* members that we know and the database does not */
};

static void compare_peer(const struct peer *peer, void *context)
{
	struct comparison *comparison = context;
	const struct member *member = members_find(comparison->members, peer->cluster);

	if (!peer->is_member)
		return;
	comparison->has_gone_back |= !member || member->version < peer->version;
	if (!member)
		VEC_PUSH(comparison->missing,
			 (struct member){ .name = text_copy(peer->cluster), .membership = MEMBER });
}

static struct comparison compare(struct ledger *ledger, const struct sharing_state *state,
				 const struct head *head, const member_vec *members,
				 const char *cluster)
{
	const struct member *own = members_find(members, cluster);
	struct comparison comparison = { .members = members };

	sharing_each_peer(ledger, compare_peer, &comparison);
	comparison.has_gone_back =
		head->generation < state->generation ||
		(head->generation == state->generation &&
		 (comparison.has_gone_back || !own || own->version < state->own_version ||
		  head->version < state->head_version));
	return comparison;
}

bool database_has_gone_back(struct ledger *ledger, const struct sharing_state *state,
			    const struct head *head, const member_vec *members, const char *cluster)
{
	struct comparison comparison = compare(ledger, state, head, members, cluster);

	members_free(&comparison.missing);
	return comparison.has_gone_back;
}

struct entering {
	struct sharing_state state;
	int64_t ledger_id;
	bool has_terms;
	struct head head;
	struct comparison comparison;
	bool keeps_leases;
	lease_vec published;
};

static bool may_enter(const struct exchange *exchange, const struct entering *entering,
		      const member_vec *members, struct fault *fault)
{
	const struct member *own = members_find(members, exchange->cluster);
	shared_entry_vec terms = { 0 };

	VEC_EACH (other, *members)
		if (other != own && other->membership == MEMBER &&
		    other->ledger_id == entering->ledger_id)
			return FAIL(fault,
				    "this ledger is that of the cluster %s, or a copy of it; start "
				    "a new cluster with no ledger, and for a renamed one run: "
				    "sledger release %s",
				    other->name, other->name);
	if (own && own->membership == MEMBER && own->ledger_id &&
	    own->ledger_id != entering->ledger_id && entering->head.now - own->beat_at < SILENT_S)
		return FAIL(fault,
			    "another ledger shares this budget as the cluster %s; each needs its "
			    "own ClusterName",
			    exchange->cluster);
	if ((own && own->membership != HAS_LEFT &&
	     (!own->ledger_id || own->ledger_id == entering->ledger_id)) ||
	    entering->state.may_join || !entering->has_terms)
		return true;
	database_read_terms(exchange->connection, 1, &terms);
	bool has_too = terms.count;

	shared_entries_free(&terms);
	return !has_too ||
	       FAIL(fault, "this ledger and the shared budget both have grants; run sledger join "
			   "--dry-run to see what joining would do, and then sledger join");
}

static bool take_place(struct exchange *exchange, struct entering *entering, struct fault *fault)
{
	struct connection *connection = exchange->connection;
	struct head *head = &entering->head;
	int64_t generation = head->generation;

	*head = database_begin_write(connection);
	member_vec members = database_read_members(connection);
	const struct member *old = members_find(&members, exchange->cluster);
	bool is_new = !entering->state.generation;
	bool done = connection_is_sound(connection, fault) &&
		    may_enter(exchange, entering, &members, fault);

	/* Another cluster may have noticed since we compared. */
	if (entering->comparison.has_gone_back &&
	    (head->generation == generation || head->generation <= entering->state.generation))
		head->generation = GREATER(head->generation, entering->state.generation) + 1;
	struct member own = { .name = (char *)exchange->cluster,
			      .ledger_id = entering->ledger_id,
			      .membership = MEMBER,
			      .version = entering->state.own_version + 1,
			      .beat_at = head->now };

	if (old) {
		own.generation = old->generation;
		own.version = GREATER(own.version, old->version + 1);
	} else if (is_new) {
		own.generation = head->generation;
	}
	entering->keeps_leases =
		own.generation != head->generation && (!old || old->membership == MEMBER);
	entering->state.own_version = own.version;
	VEC_EACH (missing, entering->comparison.missing)
		if (done && !members_find(&members, missing->name))
			database_write_member(connection, missing);
	if (done) {
		database_write_member(connection, &own);
		entering->published = database_read_leases(connection, exchange->cluster, true, 0);
	}
	members_free(&members);
	return done && database_end(connection, head, fault);
}

static bool save(struct ledger *ledger, struct entering *entering, struct fault *fault)
{
	struct sharing_state *state = &entering->state;
	struct own_leases own = { 0 };

	ledger_begin(ledger, LEDGER_WRITE);
	if (state->generation != entering->head.generation) {
		if (state->generation)
			state->resend_until = journal_last_id(ledger);
		else if (!state->is_shared)
			state->joined_until = journal_last_id(ledger);
		state->received = state->sent = state->head_version = 0;
		state->generation = entering->head.generation;
		sharing_forget_peer_versions(ledger);
	}
	own_leases_load(&own, ledger);
	if (!entering->keeps_leases)
		own_leases_keep_within(&own, &entering->published);
	own_leases_save(&own, ledger, false);
	if (!own.rows.count)
		state->leased_until = journal_last_id(ledger);
	if (own.has_moved || !state->is_shared)
		state->lease_revision = sharing_announce(ledger, true);
	state->is_shared = true;
	state->may_join = false;
	sharing_save_state(ledger, state);
	own_leases_free(&own);
	return ledger_end(ledger, fault);
}

bool exchange_enter(struct exchange *exchange, struct ledger *ledger, struct fault *fault)
{
	struct entering entering = { .head = database_begin_read(exchange->connection) };
	member_vec members = database_read_members(exchange->connection);
	bool done = database_end(exchange->connection, NULL, fault);

	ledger_begin(ledger, LEDGER_READ);
	entering.state = sharing_load_state(ledger);
	entering.ledger_id = ledger_state(ledger).id;
	entering.has_terms = sharing_has_terms(ledger);
	entering.comparison =
		compare(ledger, &entering.state, &entering.head, &members, exchange->cluster);
	done = ledger_end(ledger, fault) && done && take_place(exchange, &entering, fault) &&
	       save(ledger, &entering, fault);
	leases_free(&entering.published);
	members_free(&entering.comparison.missing);
	members_free(&members);
	return done;
}
