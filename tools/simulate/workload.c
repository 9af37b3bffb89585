#include "tools/simulate/workload.h"

#include <math.h>

/* Shares by use are parts of this, among siblings. */
#define WHOLE 1e9

static void add_listed(struct tree *tree, const struct shares *listed)
{
	VEC_EACH (row, listed->rows)
		if (*row->account)
			tree_add(tree, (struct association){ .account = row->account,
							     .user = row->user,
							     .parent_account = row->parent,
							     .shares = row->shares });
}

/* A user with associations for several partitions has one here, with the shares of the first. */
static void add_sites(struct tree *tree, const struct tree *sites, bool is_equal)
{
	VEC_EACH (each, sites->associations) {
		struct association association = { .account = each->account,
						   .user = each->user,
						   .parent_account = each->parent_account,
						   .shares = is_equal ? 1 : each->shares };

		if (each->retired)
			association.shares = 1;
		tree_add(tree, association);
	}
}

/* Without accounts, a user has the shares of all their rows together. */
static void add_listed_users(struct tree *tree, const struct shares *listed)
{
	VEC_EACH (row, listed->rows) {
		if (!*row->user)
			continue;
		tree_add(tree, (struct association){ .account = "root", .user = row->user });

		struct association *user = tree_at(tree, tree_find(tree, "root", row->user, ""));

		user->shares =
			shares_add(user->shares, row->shares == SHARES_OF_PARENT ? 1 : row->shares);
	}
}

static void add_if_missing(struct workload *workload, const struct shares *listed,
			   const char *account, const char *user)
{
	if (tree_find(workload->tree, account, user, "") != NOWHERE)
		return;

	const struct share *anywhere = listed && *user ? shares_find(listed, "", user) : NULL;

	tree_add(workload->tree, (struct association){ .account = account,
						       .user = user,
						       .shares = anywhere ? anywhere->shares : 1 });
	workload->unlisted += listed && !anywhere;
}

static void share_by_use(struct workload *workload)
{
	for (uint32_t i = 1; i < tree_size(workload->tree); i++) {
		struct association *association = tree_at(workload->tree, i);

		association->shares = 0;
		if (workload->use[i] > 0)
			association->shares = (uint32_t)ceil(WHOLE * workload->use[i] /
							     workload->use[association->parent]);
	}
}

static void grow_tree(struct workload *workload, struct sharing sharing)
{
	const struct trace *trace = workload->trace;
	double *use = NEW(double, trace->owners.count);

	VEC_EACH (job, trace->jobs)
		use[job->owner] += core_seconds(job);
	if (sharing.listed && sharing.flat)
		add_listed_users(workload->tree, sharing.listed);
	else if (sharing.listed)
		add_listed(workload->tree, sharing.listed);
	else if (sharing.sites && !sharing.flat)
		add_sites(workload->tree, sharing.sites, sharing.is_equal);
	for (size_t i = 0; i < trace->owners.count; i++) {
		const char *account = sharing.flat ? "root" : trace->owners.items[i].account;

		if (use[i] > 0) {
			add_if_missing(workload, sharing.listed, account, "");
			add_if_missing(workload, sharing.listed, account,
				       trace->owners.items[i].user);
		}
	}
	tree_finish(workload->tree);
	workload->use = NEW(double, tree_size(workload->tree));
	for (size_t i = 0; i < trace->owners.count; i++) {
		const struct owner *owner = &trace->owners.items[i];

		workload->association[i] = tree_find(
			workload->tree, sharing.flat ? "root" : owner->account, owner->user, "");
		for (uint32_t at = workload->association[i]; at != NOWHERE;
		     at = tree_at(workload->tree, at)->parent)
			workload->use[at] += use[i];
	}
	free(use);
}

struct workload *workload_create(const struct trace *trace, const struct machine *machine,
				 struct sharing sharing)
{
	struct workload *workload = NEW(struct workload, 1);

	workload->jobs = trace->jobs.items;
	workload->count = (uint32_t)trace->jobs.count;
	workload->machine = machine;
	workload->trace = trace;
	workload->tree = tree_create();
	workload->association = NEW(uint32_t, trace->owners.count);
	grow_tree(workload, sharing);
	if (sharing.by_use)
		share_by_use(workload);
	return workload;
}

void workload_destroy(struct workload *workload)
{
	if (!workload)
		return;
	tree_destroy(workload->tree);
	free(workload->association);
	free(workload->use);
	free(workload);
}
