/* The operators' page: every account, those that need attention, and sledger's health. */
#include <string.h>

#include "common/base/text.h"
#include "tools/sledgerd/web/visit.h"

enum { ACCOUNTS_ON_A_PAGE = 50, NOTABLE = 5, NEAR_PERCENT = 85 };

typedef VEC(json_object *) row_vec;

/* Names go up and figures go down. */
static int by_key(const void *left, const void *right, void *key)
{
	json_object *a = *(json_object *const *)left;
	json_object *b = *(json_object *const *)right;
	int order = strcmp(key, "account") ? COMPARE(json_object_get_double(get_item(b, key)),
						     json_object_get_double(get_item(a, key)))
					   : 0;

	return order ? order : strcmp(get_text(a, "account"), get_text(b, "account"));
}

static void put_sorted(json_object *list, row_vec rows, const char *key, size_t from, size_t count)
{
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), by_key, (void *)key);
	for (size_t i = from; i < rows.count && i - from < count; i++) {
		visit_put_meter(rows.items[i]);
		json_object_array_add(list, json_object_get(rows.items[i]));
	}
	free(rows.items);
}

static void put_health(struct visit *visit)
{
	struct request request = { .values = VALUES("quick", ""), .remote = true };
	json_object *result = json_object_new_object();
	json_object *troubles = put_list(visit->facts, "troubles");

	check_command.run(visit->site, &request, result, &(struct fault){ 0 });
	JSON_EACH (check, get_item(result, "checks"))
		if (strcmp(get_text(check, "status"), "ok") != 0)
			json_object_array_add(troubles, json_object_get(check));
	json_object_put(result);
	json_object_put(request.values);
}

static void put_accounts(struct visit *visit, json_object *accounts)
{
	const char *sort = visit_given(visit, "sort") ? visit_given(visit, "sort") : "account";
	row_vec found = { 0 };
	row_vec near = { 0 };
	row_vec lapsing = { 0 };
	int64_t from = 0;

	parse_count(get_text(visit->given, "from"), &from);
	JSON_EACH (row, accounts) {
		if (strcasestr(get_text(row, "account"), get_text(visit->given, "search")))
			VEC_PUSH(found, row);
		if (get_item(row, "runs_out") || get_count(row, "percent") >= NEAR_PERCENT)
			VEC_PUSH(near, row);
		if (get_money(row, "will_lapse") > 0)
			VEC_PUSH(lapsing, row);
	}
	put_count(visit->facts, "found", (int64_t)found.count);
	put_count(visit->facts, "next",
		  from + ACCOUNTS_ON_A_PAGE < (int64_t)found.count ? from + ACCOUNTS_ON_A_PAGE : 0);
	put_sorted(put_list(visit->facts, "rows"), found, sort, (size_t)from, ACCOUNTS_ON_A_PAGE);
	put_sorted(put_list(visit->facts, "near"), near, "percent", 0, NOTABLE);
	put_sorted(put_list(visit->facts, "lapsing"), lapsing, "will_lapse", 0, NOTABLE);
}

const char *site_page(struct visit *visit)
{
	if (visit->role < ROLE_OPERATOR) {
		visit->status = 403;
		fault_set(&visit->fault, "this page is for operators and administrators");
		return NULL;
	}
	json_object *balance =
		visit_run(visit, "balance", &balance_command, VALUES("unit", "su", "brief", ""));

	if (!balance)
		return NULL;
	put_text(visit->facts, "title", "The site");
	put_accounts(visit, get_item(balance, "accounts"));
	put_health(visit);
	return "site";
}
