#include "tools/commands/support/rights.h"

#include "common/base/text.h"
#include "common/ledger/movements.h"
#include "tools/commands/support/access.h"

struct caller {
	const struct site *site;
	const struct request *request;
	char *author, *key;
};

static bool coordinates_any(const struct access *access)
{
	for (uint32_t i = 0; i < tree_size(access->tree); i++)
		if (access_coordinates(access, i))
			return true;
	return false;
}

/* Before the change runs, so that its own errors tell nothing of other people's accounts. */
static bool may_ask(const struct access *access, const struct request *request, struct fault *fault)
{
	const char *names[] = { request_text(request, "account"), request_text(request, "to"),
				request_text(request, "to") ? request_text(request, "from")
							    : NULL };

	if (request_text(request, "force"))
		return FAIL(fault, "only an administrator may use --force");
	if (access->role == ROLE_OPERATOR)
		return true;
	if (!coordinates_any(access))
		return FAIL(fault,
			    "only coordinators, operators and administrators may make changes");
	if (request_text(request, "job"))
		return FAIL(fault, "only an operator or an administrator may refund or adjust");
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i] &&
		    !access_coordinates(access, tree_find_account(access->tree, names[i])))
			return FAIL(fault, "you are not a coordinator of \"%s\"", names[i]);
	return true;
}

static bool is_ungranted_on(const struct snapshot *snapshot, uint32_t account, size_t unit, int day)
{
	struct allocations *all =
		snapshot_allocations_over(snapshot, ROOT, (struct day_range){ day, day + 1 });
	bool is_ungranted = all->balances[allocation_at(all, unit, account)].ungranted;

	allocations_destroy(all);
	return is_ungranted;
}

/* Where nothing runs without a grant, a ceiling with nothing above it would be new money. */
static bool lies_within_grants(const struct snapshot *snapshot, const struct entry *entry,
			       uint32_t parent)
{
	const struct policy *policy = &snapshot->settings->policy;
	size_t unit = unit_find(&policy->units, entry->names[UNIT]);
	int first = entry->months ? first_day_of((int)entry->month) : (int)entry->first_day;
	int last = entry->months ? first_day_of((int)(entry->month + entry->months)) - 1
				 : (int)entry->last_day;

	return !policy->ungranted_is_exhausted || entry->kind == ENTRY_REVOKE ||
	       (!is_ungranted_on(snapshot, parent, unit, first) &&
		!is_ungranted_on(snapshot, parent, unit, last));
}

static bool may_make(const struct access *access, const struct snapshot *snapshot,
		     const struct entry *entry, struct fault *fault)
{
	uint32_t account = tree_find(access->tree, entry->names[ACCOUNT], "", "");
	uint32_t parent = account == NOWHERE ? NOWHERE : tree_at(access->tree, account)->parent;

	if (entry->kind == ENTRY_SET_CAP || entry->kind == ENTRY_SET_CAP_PART)
		return access->role == ROLE_OPERATOR || access_coordinates(access, account) ||
		       FAIL(fault, "only the account's coordinators may set its caps");
	if (entry->kind == ENTRY_REFUND || entry->kind == ENTRY_ADJUST)
		return access->role == ROLE_OPERATOR ||
		       FAIL(fault, "only an operator or an administrator may refund or adjust");
	if (!entry_changes_allocation(entry) && entry->kind != ENTRY_REVOKE)
		return FAIL(fault, "only an administrator may make this change");
	if (!access_coordinates(access, parent))
		return FAIL(
			fault,
			"you may change only the grants of accounts under one that you coordinate");
	return lies_within_grants(snapshot, entry, parent) ||
	       FAIL(fault, "a grant to %s must lie within the dates of its parent's",
		    entry->names[ACCOUNT]);
}

/* Only administrators share their keys, so that nobody else can learn or block what one stands for.
 */
static void take_name(struct change *change, struct caller *caller, const struct access *access)
{
	change->author = caller->author = *access->user
						  ? text_copy(access->user)
						  : text_format("uid %u", caller->request->uid);
	if (access->role < ROLE_ADMINISTRATOR)
		change->key_prefix = caller->key = text_format("%u\n", caller->request->uid);
}

static bool permit(struct change *change, const struct snapshot *snapshot, struct fault *fault)
{
	struct caller *caller = change->caller;
	struct access access = access_for(snapshot, caller->site, caller->request);
	bool is_permitted =
		access.role == ROLE_ADMINISTRATOR || may_ask(&access, caller->request, fault);

	if (!caller->author)
		take_name(change, caller, &access);
	VEC_EACH (entry, change->entries)
		is_permitted = is_permitted && (access.role == ROLE_ADMINISTRATOR ||
						may_make(&access, snapshot, entry, fault));
	if (!is_permitted)
		fault->code = FAULT_FORBIDDEN;
	access_free(&access);
	return is_permitted;
}

void rights_apply(struct change *change, const struct site *site, const struct request *request)
{
	change->caller = memory_copy(&(struct caller){ site, request, NULL, NULL }, 1,
				     sizeof(struct caller));
	change->permit = permit;
}

void rights_release(struct change *change)
{
	struct caller *caller = change->caller;

	free(caller->author);
	free(caller->key);
	free(caller);
}
