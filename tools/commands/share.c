/* share: the wallets, as a tree. */
#include <string.h>

#include "tools/commands/list.h"
#include "tools/commands/support/access.h"

static void put_wallet(json_object *row, const struct wallets *wallets, uint32_t position,
		       time_t now)
{
	const struct wallet_set *wallet_set = wallets->wallet_set;
	const struct association *whose = tree_at(wallet_set->tree, position);
	const struct wallet *wallet = &wallet_set->wallets[whose->wallet];
	micro_su value = wallets_value(wallets, position, now);
	double standing = *whose->user || wallet_set->policy.order == ORDER_TURN
				  ? wallets->next_standing[position]
				  : standing_of(value, wallet->recovery);

	put_text(row, "account", whose->account);
	put_name(row, "user", whose->user);
	put_name(row, "partition", whose->partition);
	if (whose->shares == SHARES_OF_PARENT)
		put_text(row, "shares", "parent");
	else
		put_count(row, "shares", whose->shares);
	put_money(row, "value", value);
	put_money(row, "settled", wallet_settled(wallet, &wallet_set->policy, now));
	put_money(row, "paid", wallets->paid[whose->wallet]);
	put_money(row, "cap", wallet->cap);
	put_money(row, "recovery_per_hour", wallet->recovery);
	put_number(row, "factor",
		   standing_factor(&wallet_set->policy, standing, wallets->demoted[position] & 1),
		   6);
	put_flag(row, "demoted", wallets->demoted[position]);
}

static bool leads_to(const struct tree *tree, uint32_t position, const char *user)
{
	for (uint32_t i = position; i < tree_at(tree, position)->end; i++)
		if (!strcmp(tree_at(tree, i)->user, user))
			return true;
	return false;
}

static void put_wallets(json_object *rows, const struct access *access,
			const struct wallets *wallets, uint32_t top, const char *user, time_t now)
{
	const struct tree *tree = access->tree;

	for (uint32_t i = top; i < tree_at(tree, top)->end; i++) {
		int64_t depth = 0;

		if (tree_at(tree, i)->retired || !access_sees(access, i) ||
		    (user && !leads_to(tree, i, user)))
			continue;
		for (uint32_t at = i; at != top; at = tree_at(tree, at)->parent)
			depth += access_sees(access, tree_at(tree, at)->parent);

		json_object *row = add_row(rows);

		put_wallet(row, wallets, i, now);
		put_count(row, "depth", depth);
	}
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	const char *user = request_text(request, "user");
	json_object *rows = put_list(result, "wallets");
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, site, WHOLE_SITE, fault))
		return false;

	struct access access = access_for(&snapshot, site, request);
	uint32_t top = access_account(&access, &snapshot, request, fault);
	bool done = top != NOWHERE;

	if (done) {
		struct wallets wallets = snapshot_wallets(&snapshot, site);
		bool found = !user;

		put_wallets(rows, &access, &wallets, top, user, snapshot.now);
		JSON_EACH (row, rows)
			found = found || (*user && !strcmp(get_text(row, "user"), user));
		done = found ||
		       FAIL(fault, "there is no user \"%s\" whose wallet you can see here", user);
		if (!wallets.wallet_set->wallets[ROOT].recovery && !snapshot.live)
			add_note(result, "The cluster's size is unknown, so nothing recovers; set "
					 "cluster_rate in sledger.conf.");
		wallets_free(&wallets);
	}
	snapshot_describe(&snapshot, result);
	access_free(&access);
	return snapshot_close(&snapshot, done, fault);
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "wallets"),
		    COLUMNS({ "account", CELL_TEXT }, { "user", CELL_TEXT },
			    { "partition", CELL_TEXT | CELL_OPTIONAL }, { "shares", CELL_NUMBER },
			    { "cap", CELL_MONEY | CELL_SPARE }, { "paid", CELL_MONEY },
			    { "value", CELL_MONEY },
			    { "recovery_per_hour", CELL_MONEY | CELL_SPARE },
			    { "factor", CELL_NUMBER }),
		    request);
}

const struct command share_command = {
	.name = "share",
	.operands = "[ACCOUNT]",
	.summary = "Show the fair-share wallets",
	.details = "PAID is what queued and running jobs have paid and not yet used; VALUE is "
		   "after that.\nA user's FACTOR is that of a job submitted now.",
	.flags = FLAGS({ "account", 'A', "ACCOUNT", "this account and all under it" },
		       { "user", 'u', "USER", "this user, and the accounts above" }),
	.served = true,
	.run = run,
	.print = print,
};
