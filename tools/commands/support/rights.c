#include "tools/commands/support/rights.h"

#include "common/allocation/coverage.h"
#include "common/base/text.h"
#include "tools/commands/support/access.h"

struct caller {
	const struct site *site;
	const struct request *request;
	char *author, *key_prefix;
};

static bool has_right(const struct access *access, enum right right, const char *name)
{
	uint32_t account = tree_find_account(access->tree, name);

	if (access->role == ROLE_ADMINISTRATOR)
		return true;
	switch (right) {
	case RIGHT_TO_CORRECT_USE:
		return access->role == ROLE_OPERATOR;
	case RIGHT_TO_CAP:
		return access->role == ROLE_OPERATOR || access_coordinates(access, account);
	case RIGHT_TO_GRANT:
		return account != NOWHERE &&
		       access_coordinates(access, tree_at(access->tree, account)->parent);
	default:
		return false;
	}
}

static bool coordinates_any(const struct access *access)
{
	for (uint32_t i = 0; i < tree_size(access->tree); i++)
		if (access_coordinates(access, i))
			return true;
	return false;
}

/* The words depend only on what the caller has typed and on the caller's own accounts. */
static enum verdict refuse(const struct access *access, const struct needed_right *need,
			   struct fault *fault)
{
	bool is_coordinator = coordinates_any(access);
	enum verdict verdict = VERDICT_REFUSED;

	if (!is_coordinator && access->role != ROLE_OPERATOR) {
		fault_set(fault,
			  "only coordinators, operators and administrators may make changes");
	} else if (need->is_from_ledger) {
		fault_set(fault,
			  "you may not change that entry, if there is one: a coordinator may "
			  "change only the grants of accounts under their own, and an operator "
			  "only refunds, adjustments and items");
	} else if (need->right == RIGHT_TO_ADMINISTER) {
		fault_set(fault, "only an administrator may make this change");
	} else if (need->right == RIGHT_TO_CORRECT_USE) {
		fault_set(fault,
			  "only an operator or an administrator may refund, adjust or charge");
	} else if (access_coordinates(access, tree_find_account(access->tree, need->account))) {
		fault_set(
			fault,
			"you may change only the grants of accounts under one that you coordinate");
	} else {
		fault_set(fault, "you are not a coordinator of \"%s\"", need->account);
		if (is_coordinator)
			verdict = VERDICT_NOT_YET;
	}
	fault->code = FAULT_FORBIDDEN;
	return verdict;
}

/* Only administrators share their keys, so nobody else can learn or block what one stands for. */
static void take_name(struct change *change, const struct access *access)
{
	struct caller *caller = change->caller;

	free(caller->author);
	free(caller->key_prefix);
	caller->key_prefix = NULL;
	if (*access->user)
		caller->author = text_copy(access->user);
	else
		caller->author = text_format("uid %u", caller->request->uid);
	if (access->role != ROLE_ADMINISTRATOR)
		caller->key_prefix = text_format("%u\n", caller->request->uid);
	change->author = caller->author;
	change->key_prefix = caller->key_prefix;
	change->has_coordinators_limits = access->role != ROLE_ADMINISTRATOR;
}

static enum verdict judge_request(struct change *change, const struct snapshot *snapshot,
				  const need_vec *needs, struct fault *fault)
{
	const struct caller *caller = change->caller;
	struct access access = access_for(snapshot, caller->site, caller->request);
	enum verdict verdict = VERDICT_ALLOWED;

	take_name(change, &access);
	VEC_EACH (need, *needs) {
		if (!has_right(&access, need->right, need->account)) {
			verdict = refuse(&access, need, fault);
			break;
		}
	}
	if (verdict == VERDICT_ALLOWED && change->force && access.role != ROLE_ADMINISTRATOR) {
		(void)FAIL_AS(fault, FAULT_FORBIDDEN, "only an administrator may use --force");
		verdict = VERDICT_REFUSED;
	}
	access_free(&access);
	return verdict;
}

/* The first day from today on which the entry is valid and its account's parent has nothing; or 0.
 */
static int first_uncovered_day(const struct allocations *all, const struct entry *entry,
			       uint32_t parent)
{
	size_t unit = unit_find(&all->policy.units, entry->names[UNIT]) % UNITS_MAX;
	int last = entry->kind == ENTRY_SET_UNLIMITED ? NO_LAST_DAY : entry_last_day(entry);

	for (int day = GREATER(entry_first_day(entry), all->days.today); day <= last;) {
		struct coverage coverage = coverage_on(all, unit, parent, day);

		if (coverage.has_nothing || coverage.is_required)
			return day;
		day = GREATER(coverage.changes_on, day + 1);
	}
	return 0;
}

static bool adds_a_grant(const struct change *change, const struct entry *entry)
{
	bool is_new = change->batch && entry->id >= change->batch;
	bool gives_away = entry->kind == ENTRY_TRANSFER && entry->su < 0;

	return is_new && entry_changes_allocation(entry) && entry->kind != ENTRY_REVOKE &&
	       !gives_away;
}

/*
 * A sub-account's grant is a ceiling inside those above it. On a day on which there is none above,
 * and the parent's own jobs could not run, it would be new money.
 */
static bool lie_within_grants(const struct change *change, const struct snapshot *snapshot,
			      struct fault *fault)
{
	const struct tree *tree = snapshot->tree;
	uint32_t top = NOWHERE;
	bool is_within = true;

	VEC_EACH (entry, change->entries)
		if (adds_a_grant(change, entry))
			top = account_over(tree, top,
					   tree_find_account(tree, entry->names[ACCOUNT]));
	if (top == NOWHERE)
		return true;
	struct budget_days today = allocations_days(
		&snapshot->settings->policy, ledger_calendar(snapshot->ledger), snapshot->now);
	struct allocations *all = snapshot_allocations(snapshot, top, today);

	VEC_EACH (entry, change->entries) {
		if (!is_within || !adds_a_grant(change, entry))
			continue;
		uint32_t account = tree_find_account(tree, entry->names[ACCOUNT]);
		int day = first_uncovered_day(all, entry, tree_at(tree, account)->parent);

		is_within =
			!day ||
			FAIL_AS(fault, FAULT_FORBIDDEN,
				"a grant to %s must lie within the dates of its parent's, which "
				"has none in that unit on %s",
				entry->names[ACCOUNT], day_text(day).text);
	}
	allocations_destroy(all);
	return is_within;
}

/* An operation that asks for too little is stopped here, whatever it has said that it needs. */
static bool judge_entries(struct change *change, const struct snapshot *snapshot,
			  struct fault *fault)
{
	const struct caller *caller = change->caller;
	struct access access = access_for(snapshot, caller->site, caller->request);
	bool is_allowed = true;

	VEC_EACH (entry, change->entries)
		is_allowed = is_allowed &&
			     has_right(&access, right_to_make(entry), entry->names[ACCOUNT]);
	if (!is_allowed)
		(void)FAIL_AS(fault, FAULT_FORBIDDEN, "only an administrator may make this change");
	else if (access.role != ROLE_ADMINISTRATOR)
		is_allowed = lie_within_grants(change, snapshot, fault);
	access_free(&access);
	return is_allowed;
}

void rights_apply(struct change *change, const struct site *site, const struct request *request)
{
	struct caller *caller = NEW(struct caller, 1);

	*caller = (struct caller){ .site = site, .request = request };
	change->caller = caller;
	change->judge_request = judge_request;
	change->judge_entries = judge_entries;
}

void rights_release(struct change *change)
{
	struct caller *caller = change->caller;

	free(caller->author);
	free(caller->key_prefix);
	free(caller);
}
