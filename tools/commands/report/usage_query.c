#include "tools/commands/report/usage_query.h"

#include <string.h>

#include "common/base/text.h"

/* A row takes about a kilobyte while it is printed. */
enum { ROWS_MAX = 1000000, SERVED_ROWS_MAX = 100000, LIST_MAX = 1000 };

const char *const usage_key_names[USAGE_KEYS] = {
	[BY_ACCOUNT] = "account",
	[BY_USER] = "user",
	[BY_PARTITION] = "partition",
	[BY_QOS] = "qos",
	[BY_CLUSTER] = "cluster",
	[BY_ITEM] = "item",
	[BY_RESERVATION] = "reservation",
	[BY_YEAR] = "year",
	[BY_QUARTER] = "quarter",
	[BY_MONTH] = "month",
	[BY_WEEK] = "week",
	[BY_DAY] = "day",
};

static bool read_keys(struct usage_query *query, const char *text, struct fault *fault)
{
	for (char word[32]; text_next_item(&text, ", ", word, sizeof(word));) {
		enum usage_key key = 0;
		bool is_new = true;

		while (key < USAGE_KEYS && strcmp(text_lower(word), usage_key_names[key]) != 0)
			key++;
		if (key == USAGE_KEYS)
			return FAIL_IN(
				fault, "by",
				"by cannot be \"%s\"; write any of account, user, partition, "
				"qos, cluster, item, reservation, year, quarter, month, week "
				"and day, between commas",
				word);
		for (size_t i = 0; i < query->keys; i++)
			is_new &= query->by[i] != key;
		if (is_new)
			query->by[query->keys++] = key;
	}
	return true;
}

static bool read_list(const struct request *request, const char *option, struct names *names,
		      struct fault *fault)
{
	const char *text = request_text(request, option);
	const char *rest = text;

	for (char name[256]; text_next_item(&rest, ",", name, sizeof(name));) {
		names_add(names, text_trim(name));
		if (names->list.count > LIST_MAX)
			return FAIL_IN(fault, option, "a list has at most %d names", LIST_MAX);
	}
	return !text || names->list.count ||
	       FAIL_IN(fault, option, "%s needs a name, or several between commas", option);
}

/* The same caller's request for one name alone. Its values are to be put. */
static struct request request_for(const struct request *whole, const char *option, const char *name)
{
	struct request one = *whole;

	one.values = json_object_new_object();
	json_object_object_add(one.values, option, json_object_new_string(name));
	return one;
}

static bool read_accounts(struct usage_query *query, const struct snapshot *snapshot,
			  const struct access *access, const struct request *request,
			  struct fault *fault)
{
	struct names names = { 0 };
	bool done = read_list(request, "account", &names, fault);

	for (size_t i = 0; done && i < names.list.count; i++) {
		struct request one = request_for(request, "account", names.list.items[i]);
		uint32_t account = access_account(access, snapshot, &one, fault);

		done = account != NOWHERE;
		if (names.list.count == 1)
			query->top = account;
		else
			VEC_PUSH(query->accounts, account);
		json_object_put(one.values);
	}
	names_free(&names);
	return done;
}

static bool read_users(struct usage_query *query, const struct access *access,
		       const struct request *request, struct fault *fault)
{
	struct names names = { 0 };
	bool done = read_list(request, "user", &names, fault);

	for (size_t i = 0; done && i < names.list.count; i++) {
		struct request one = request_for(request, "user", names.list.items[i]);
		const char *user;

		done = access_user(access, &one, &user, fault);
		if (done)
			names_add(&query->users, user);
		json_object_put(one.values);
	}
	names_free(&names);
	return done;
}

/* Slurm keeps the names of QOS in lower case. */
static bool read_qoses(struct usage_query *query, const struct request *request,
		       struct fault *fault)
{
	struct names names = { 0 };
	bool done = read_list(request, "qos", &names, fault);

	VEC_EACH (name, names.list) {
		char *lower = text_lower(text_copy(*name));

		names_add(&query->qoses, *name);
		names_add(&query->qoses, lower);
		free(lower);
	}
	names_free(&names);
	return done;
}

bool usage_query_read(struct usage_query *query, const struct snapshot *snapshot,
		      const struct access *access, const struct request *request,
		      struct fault *fault)
{
	const char *by = request_text(request, "by");

	*query = (struct usage_query){ .top = ROOT,
				       .moves = snapshot_moves(snapshot),
				       .unit = UNITS_MAX,
				       .limit = request->remote ? SERVED_ROWS_MAX : ROWS_MAX,
				       .with_hours = !request->is_for_table ||
						     request_text(request, "hours") };
	if (!read_accounts(query, snapshot, access, request, fault) ||
	    !read_users(query, access, request, fault) ||
	    !read_list(request, "partition", &query->partitions, fault) ||
	    !read_qoses(query, request, fault))
		return false;
	if (request_text(request, "unit")) {
		query->unit = snapshot_unit(snapshot, request, fault);
		if (query->unit == UNITS_MAX)
			return false;
	}
	if (!by)
		by = query->top == ROOT ? "account" : "account,user";
	return read_keys(query, by, fault) && request_count(request, "top", &query->most, fault) &&
	       snapshot_days_asked(snapshot, request, &query->days, fault);
}

void usage_query_free(struct usage_query *query)
{
	VEC_FREE(query->accounts);
	moves_free(&query->moves);
	names_free(&query->users);
	names_free(&query->partitions);
	names_free(&query->qoses);
}

bool usage_shows_user(const struct access *access, const struct total *total, uint32_t account)
{
	return access_sees_jobs(access, account, total->names[USER]) ||
	       (!access->private_usage && access_is_member(access, account));
}

static bool is_listed(const struct names *names, const char *name)
{
	return !names->list.count || names_find(names, name) != NOWHERE;
}

static bool passes_filters(const struct snapshot *snapshot, const struct usage_query *query,
			   const struct total *total)
{
	size_t unit = unit_find(&snapshot->settings->policy.units, total->names[UNIT]);

	if (unit == UNITS_MAX || (query->unit < UNITS_MAX && unit != query->unit))
		return false;
	if (query->cluster && strcmp(query->cluster, total->names[CLUSTER]) != 0)
		return false;
	return is_listed(&query->users, total->names[USER]) &&
	       is_listed(&query->partitions, total->names[PARTITION]) &&
	       is_listed(&query->qoses, total->names[QOS]);
}

/* The named account that the total is under: ROOT if none is named, and NOWHERE for no match. */
static uint32_t named_above(const struct usage_query *query, uint32_t account, int month)
{
	VEC_EACH (top, query->accounts)
		if (moves_is_under(&query->moves, account, *top, month))
			return *top;
	return query->accounts.count ? NOWHERE : query->top;
}

uint32_t usage_shown_under(const struct snapshot *snapshot, const struct access *access,
			   const struct usage_query *query, const struct total *total,
			   uint32_t account)
{
	uint32_t top = named_above(query, account, total->month);
	struct climb climb = { .at = account, .month = total->month };

	if (top == NOWHERE || !passes_filters(snapshot, query, total) ||
	    (query->users.list.count && !usage_shows_user(access, total, account)))
		return NOWHERE;
	if (*total->names[USER] && access_sees_jobs(access, account, total->names[USER]))
		return account;
	while (climb.at != NOWHERE && !access_sees(access, climb.at))
		moves_climb(&query->moves, &climb);
	if (climb.at == NOWHERE && top != ROOT)
		return top;
	return climb.at;
}
