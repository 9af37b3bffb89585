#include "tools/clusters/membership.h"

#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "tools/clusters/profile.h"

static char *likeness_of(const struct entry *grant)
{
	return text_format("%s\n%s\n%ld %ld %ld %ld %ld", grant->names[ACCOUNT], grant->names[UNIT],
			   (long)grant->su, (long)grant->month, (long)grant->months,
			   (long)grant->first_day, (long)grant->last_day);
}

/* Each shared grant stands for one of ours at most. */
struct matching {
	struct joining *joining;
	struct names kinds;
	VEC(int64_t) counts;
};

static void match(const struct entry *grant, void *context)
{
	struct matching *matching = context;
	char *likeness = likeness_of(grant);
	uint32_t kind = names_find(&matching->kinds, likeness);
	struct entry copy = *grant;

	entry_keep(&copy);
	VEC_PUSH(matching->joining->grants, copy);
	VEC_PUSH(matching->joining->are_alike, grant->kind != ENTRY_TRANSFER &&
						       kind < matching->counts.count &&
						       matching->counts.items[kind]-- > 0);
	free(likeness);
}

/* Half of a transfer could not be revoked alone. A grant that we have had since before we left is
 * no copy of a later one. */
static bool count_shared_grants(struct connection *connection, struct ledger *ledger,
				struct matching *matching, struct fault *fault)
{
	shared_entry_vec terms = { 0 };

	database_read_terms(connection, INT32_MAX, &terms);
	ledger_begin(ledger, LEDGER_READ);
	VEC_EACH (shared, terms) {
		if (!entry_changes_allocation(&shared->entry) ||
		    sharing_has_entry(ledger, &shared->entry))
			continue;
		matching->joining->shared_grants++;
		if (shared->entry.kind == ENTRY_TRANSFER)
			continue;
		char *likeness = likeness_of(&shared->entry);
		uint32_t kind = names_add(&matching->kinds, likeness);

		if (kind == matching->counts.count)
			VEC_PUSH(matching->counts, 0);
		matching->counts.items[kind]++;
		free(likeness);
	}
	shared_entries_free(&terms);
	return ledger_end(ledger, fault);
}

static void compare_settings(struct exchange *exchange, const fact_vec *ours,
			     struct joining *joining)
{
	member_vec members = database_read_members(exchange->connection);

	VEC_EACH (member, members) {
		if (member->membership != MEMBER || !strcmp(member->name, exchange->cluster))
			continue;
		fact_vec theirs = database_read_facts(exchange->connection, member);
		char *difference = profile_difference(ours, &theirs, FACT_SETTING, member->name);

		names_add(&joining->clusters, member->name);
		if (difference)
			names_add(&joining->differences, difference);
		free(difference);
		facts_free(&theirs);
	}
	members_free(&members);
}

static bool plan(struct exchange *exchange, struct ledger *ledger, struct matching *matching,
		 struct fault *fault)
{
	struct head head;

	ledger_begin(ledger, LEDGER_READ);
	struct sharing_state state = sharing_load_state(ledger);
	fact_vec ours = profile_load(ledger, exchange->settings);
	char *last_fault = sharing_load_fault(ledger);
	bool is_member = state.is_shared && state.generation && !*last_fault;

	matching->joining->own_entries = journal_count(ledger);
	bool done = ledger_end(ledger, fault) &&
		    (!is_member ||
		     FAIL_AS(fault, FAULT_CONFLICT,
			     "this cluster shares the budget already; see sledger clusters")) &&
		    exchange_connect(exchange, !matching->joining->dry_run, fault) &&
		    database_prepare(exchange->connection, false, &head, fault);

	if (done && head.format) {
		matching->joining->shared_entries = head.last_entry;
		compare_settings(exchange, &ours, matching->joining);
		done = count_shared_grants(exchange->connection, ledger, matching, fault);
	}
	free(last_fault);
	facts_free(&ours);
	return done && connection_is_sound(exchange->connection, fault);
}

static bool catch_up(struct exchange *exchange, struct ledger *ledger, struct fault *fault)
{
	do {
		if (!exchange_locked_round(exchange, ledger, fault))
			return false;
	} while (exchange->has_more);
	return true;
}

static bool make_join(struct ledger *ledger, struct matching *matching, struct fault *fault)
{
	struct joining *joining = matching->joining;

	ledger_begin(ledger, joining->dry_run ? LEDGER_READ : LEDGER_WRITE);
	sharing_each_unshared_grant(ledger, match, matching);
	if (joining->dry_run)
		return ledger_end(ledger, fault);
	struct sharing_state state = sharing_load_state(ledger);

	for (size_t i = 0; i < joining->grants.count; i++)
		if (joining->are_alike.items[i] && !joining->adds)
			sharing_undo(ledger, &joining->grants.items[i], joining->author,
				     "another cluster has the same");
	if (!state.is_shared)
		state.leased_until = journal_last_id(ledger);
	state.joined_until = journal_last_id(ledger);
	state.may_join = state.is_shared = true;
	state.has_left = false;
	sharing_save_state(ledger, &state);
	sharing_announce(ledger, true);
	return ledger_end(ledger, fault);
}

bool membership_join(struct exchange *exchange, struct ledger *ledger, struct joining *joining,
		     struct fault *fault)
{
	struct matching matching = { .joining = joining };
	int lock = exchange_lock(ledger, fault);
	bool done = lock >= 0 && plan(exchange, ledger, &matching, fault);

	if (done && joining->differences.list.count && !joining->dry_run && !joining->force)
		done = FAIL_AS(fault, FAULT_CONFLICT, "%s; make them agree, or pass --force",
			       joining->differences.list.items[0]);
	done = done && make_join(ledger, &matching, fault);
	if (done && !joining->dry_run && !(done = catch_up(exchange, ledger, fault)))
		fault_prefix(fault,
			     "the ledger has joined, and sledgerd will finish the exchange: ");
	if (lock >= 0)
		close(lock);
	names_free(&matching.kinds);
	free(matching.counts.items);
	return done;
}

static bool end_membership(struct exchange *exchange, const char *cluster, enum membership how,
			   bool force, lease_vec *leases, struct fault *fault)
{
	struct connection *connection = exchange->connection;
	struct head head = database_begin_write(connection);
	member_vec members = database_read_members(connection);
	struct member *member = members_find(&members, cluster);
	bool done = connection_is_sound(connection, fault);

	if (done && (!member || member->membership != MEMBER))
		done = FAIL_AS(fault, FAULT_UNKNOWN,
			       "no cluster %s shares this budget; sledger clusters lists them",
			       cluster);
	else if (done && !force && head.now - member->beat_at < SILENT_S)
		done = FAIL_AS(
			fault, FAULT_CONFLICT,
			"%s was heard from %ld s ago; run sledger leave there, or pass --force",
			cluster, (long)(head.now - member->beat_at));
	if (done) {
		*leases = database_read_leases(connection, cluster, true, 0);
		member->membership = how;
		member->generation = head.generation;
		database_write_member(connection, member);
		database_clear_leases(connection, &head, cluster);
	}
	members_free(&members);
	return done && database_end(connection, &head, fault);
}

bool membership_leave(struct exchange *exchange, struct ledger *ledger, bool force, bool *has_told,
		      struct fault *fault)
{
	int lock = exchange_lock(ledger, fault);
	lease_vec leases = { 0 };

	if (lock < 0)
		return false;
	ledger_begin(ledger, LEDGER_READ);
	bool is_shared = sharing_load_state(ledger).is_shared;
	bool is_importing = sharing_waits_for_import(ledger);
	bool done = ledger_end(ledger, fault) &&
		    (!is_importing || force ||
		     FAIL_AS(fault, FAULT_CONFLICT,
			     "an import is under way, and no later charge has been sent; try again "
			     "when it has ended")) &&
		    (is_shared || FAIL_AS(fault, FAULT_CONFLICT, "this cluster shares no budget"));

	*has_told = done && catch_up(exchange, ledger, fault) &&
		    end_membership(exchange, exchange->cluster, HAS_LEFT, true, &leases, fault);
	if (done && !*has_told && !force) {
		fault_prefix(fault, "the others would lack this cluster's last charges, so it "
				    "stays unless you pass --force: ");
		done = false;
	}
	if (done) {
		ledger_begin(ledger, LEDGER_WRITE);
		sharing_end(ledger);
		done = ledger_end(ledger, fault);
	}
	leases_free(&leases);
	close(lock);
	return done;
}

bool membership_release(struct exchange *exchange, const char *cluster, bool force,
			lease_vec *leases, struct fault *fault)
{
	if (exchange->cluster && !strcmp(cluster, exchange->cluster))
		return FAIL(fault, "%s is this cluster; run sledger leave", cluster);
	return exchange_connect(exchange, false, fault) &&
	       end_membership(exchange, cluster, IS_RELEASED, force, leases, fault);
}
