#include "tools/commands/support/access.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"

enum tie { MEMBER = 1, COORDINATOR = 2, BELOW = 4 /* a sub-account is the caller's */ };

static void find_ties(struct access *access, const struct person *person)
{
	const struct tree *tree = access->tree;

	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct association *each = tree_at(tree, i);

		if (!*each->user && *person->coordinates) {
			char *marked = text_format("\n%s\n", each->account);

			if (strstr(person->coordinates, marked) ||
			    (i != ROOT && (access->ties[each->parent] & COORDINATOR)))
				access->ties[i] |= COORDINATOR;
			free(marked);
		}
		if (each->retired || strcmp(each->user, access->user) != 0)
			continue;
		access->ties[each->parent] |= MEMBER;
		for (uint32_t at = tree_at(tree, each->parent)->parent; at != NOWHERE && at != ROOT;
		     at = tree_at(tree, at)->parent)
			access->ties[at] |= BELOW;
	}
}

struct access access_for(const struct snapshot *snapshot, const struct site *site,
			 const struct request *request)
{
	struct tree *tree = snapshot->tree;
	struct access access = {
		.tree = tree,
		.role = !request->remote || !request->uid || request->uid == site->slurm.user
				? ROLE_ADMINISTRATOR
				: ROLE_USER,
		.private_usage = site->slurm.facts.private_usage ||
				 snapshot->view.header.facts.private_usage,
		.user = "",
		.default_account = "",
		.ties = NEW(uint8_t, tree_size(tree)),
	};

	catalog_load_person(snapshot->ledger, tree, request->uid);
	for (size_t i = 0; i < tree->people.count && !*access.user; i++) {
		if (tree->people.items[i].uid != request->uid)
			continue;
		access.user = tree->person_names.list.items[i];
		access.default_account = tree->people.items[i].default_account;
		access.role = GREATER(access.role, tree->people.items[i].role);
		find_ties(&access, &tree->people.items[i]);
	}
	access.sees_all = access.role >= ROLE_OPERATOR;
	return access;
}

void access_free(struct access *access)
{
	free(access->ties);
}

bool access_sees(const struct access *access, uint32_t association)
{
	const struct association *whose = tree_at(access->tree, association);

	if (*whose->user)
		return access_sees_jobs(access, whose->parent, whose->user) ||
		       (!access->private_usage && access_is_member(access, whose->parent));
	return access_sees_jobs(access, association, "") ||
	       (!access->private_usage && (access->ties[association] & BELOW));
}

bool access_sees_jobs(const struct access *access, uint32_t account, const char *user)
{
	uint8_t ties = account == NOWHERE ? 0 : access->ties[account];

	return access->sees_all || (ties & COORDINATOR) ||
	       (*user ? !strcmp(user, access->user) : ties & MEMBER);
}

bool access_coordinates(const struct access *access, uint32_t account)
{
	return account != NOWHERE && (access->ties[account] & COORDINATOR);
}

bool access_is_member(const struct access *access, uint32_t account)
{
	return access->ties[account] & MEMBER;
}

uint32_t access_account(const struct access *access, const struct snapshot *snapshot,
			const struct request *request, struct fault *fault)
{
	const char *name = request_text(request, "account");
	uint32_t account = name ? snapshot_account(snapshot, name, fault) : ROOT;

	if (!name || (account != NOWHERE && access_sees(access, account)))
		return account;
	/* The same words whether or not it exists. */
	if (!access->sees_all)
		fault_set(fault, "you have no account \"%s\"", name);
	fault->code = FAULT_UNKNOWN;
	fault->field = "account";
	return NOWHERE;
}

bool access_user(const struct access *access, const struct request *request, const char **user,
		 struct fault *fault)
{
	const char *name = request_text(request, "user");

	*user = NULL;
	for (uint32_t i = 0; name && *name && i < tree_size(access->tree); i++) {
		const char *each = tree_at(access->tree, i)->user;

		if (!strcasecmp(each, name) && (!*user || !strcmp(each, name)) &&
		    (access_sees(access, i) ||
		     access_sees_jobs(access, tree_at(access->tree, i)->parent, each)))
			*user = each;
	}
	if (!name || *user)
		return true;
	if (access->sees_all)
		fault_set(fault, "there is no user \"%s\" here", name);
	else
		fault_set(fault, "there is no user \"%s\" whose use you can see here", name);
	fault->code = FAULT_UNKNOWN;
	fault->field = "user";
	return false;
}
