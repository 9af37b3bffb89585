#include "tools/commands/report/usage_rows.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/output/result.h"

const char *const usage_key_names[USAGE_KEYS + 1] = { "account", "user",  "partition", "qos",
						      "cluster", "month", "week",      "day" };

/* Names come before dates, and dates are kept as the first day of their month, week or day. */
struct usage_row {
	uint32_t values[USAGE_KEYS];
	uint32_t unit;
	micro_su used;
	int64_t runs;
};

struct summing {
	const struct snapshot *snapshot;
	const struct access *access;
	const struct usage_query *query;
	struct names names, keys;
	VEC(struct usage_row) rows; /* parallel to `keys` */
	micro_su running[UNITS_MAX];
};

bool usage_parse_keys(const char *text, struct usage_query *query, struct fault *fault)
{
	for (char word[32]; text_next_item(&text, ", ", word, sizeof(word));) {
		enum usage_key key = 0;
		bool is_new = true;

		while (key < USAGE_KEYS && strcmp(text_lower(word), usage_key_names[key]) != 0)
			key++;
		if (key == USAGE_KEYS)
			return FAIL(fault,
				    "by cannot be \"%s\"; write any of account, user, partition, "
				    "qos, cluster, month, week and day, between commas",
				    word);
		for (size_t i = 0; i < query->keys; i++)
			is_new &= query->by[i] != key;
		if (is_new)
			query->by[query->keys++] = key;
	}
	return true;
}

static bool sees_user(const struct access *access, const struct total *total, uint32_t account)
{
	return access_sees_jobs(access, account, total->names[USER]) ||
	       (!access->private_usage && access_is_member(access, account));
}

uint32_t usage_shown_under(const struct snapshot *snapshot, const struct access *access,
			   const struct usage_query *query, const struct total *total,
			   uint32_t account)
{
	size_t unit = unit_find(&snapshot->settings->policy.units, total->names[UNIT]);

	if (unit == UNITS_MAX ||
	    (query->cluster && strcmp(query->cluster, total->names[CLUSTER]) != 0) ||
	    (query->unit < UNITS_MAX && unit != query->unit) ||
	    (query->user &&
	     (strcmp(query->user, total->names[USER]) != 0 || !sees_user(access, total, account))))
		return NOWHERE;
	if (*total->names[USER] && access_sees_jobs(access, account, total->names[USER]))
		return account;
	while (account != NOWHERE && !access_sees(access, account))
		account = tree_at(access->tree, account)->parent;
	return account == NOWHERE && query->top != ROOT ? query->top : account;
}

static void add_to_row(struct summing *summing, const struct usage_row *part)
{
	char key[7 * (USAGE_KEYS + 1) + 1];
	char *end = key;

	for (size_t i = 0; i <= summing->query->keys; i++) {
		for (uint32_t rest = i ? part->values[i - 1] : part->unit; rest; rest /= 64)
			*end++ = (char)('0' + rest % 64);
		*end++ = ' ';
	}
	*end = '\0';
	uint32_t index = names_add(&summing->keys, key);

	if (index == summing->rows.count) {
		VEC_PUSH(summing->rows, *part);
		return;
	}
	summing->rows.items[index].used = money_add(summing->rows.items[index].used, part->used);
	summing->rows.items[index].runs += part->runs;
}

/* Day 0 was a Thursday. */
static int monday_of(int day)
{
	return GREATER(day - (day + 3) % 7, 0);
}

static void add_total(const struct total *total, uint32_t account, void *context)
{
	struct summing *summing = context;
	const struct usage_query *query = summing->query;
	uint32_t shown =
		usage_shown_under(summing->snapshot, summing->access, query, total, account);

	if (shown == NOWHERE || summing->rows.count > query->limit)
		return;
	const char *names[] = { tree_at(summing->access->tree, shown)->account,
				sees_user(summing->access, total, account) ? total->names[USER]
									   : "",
				total->names[PARTITION], total->names[QOS], total->names[CLUSTER] };
	struct usage_row part = { .unit = (uint32_t)unit_find(
					  &summing->snapshot->settings->policy.units,
					  total->names[UNIT]) };
	int first = first_day_of(total->month);
	bool is_daily = false;

	for (size_t i = 0; i < query->keys; i++) {
		part.values[i] = query->by[i] < BY_MONTH
					 ? names_add(&summing->names, names[query->by[i]])
					 : (uint32_t)first;
		is_daily |= query->by[i] > BY_MONTH;
	}
	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		part.used = money_add(part.used, total->used[day]);
		part.runs += total->runs[day];
		if (total->kind == USE_RUNNING)
			summing->running[part.unit] =
				money_add(summing->running[part.unit], total->used[day]);
		if ((!is_daily && day + 1 < MONTH_DAYS_MAX) || (!part.used && !part.runs))
			continue;
		for (size_t i = 0; i < query->keys; i++)
			if (query->by[i] > BY_MONTH)
				part.values[i] =
					(uint32_t)(query->by[i] == BY_WEEK ? monday_of(first + day)
									   : first + day);
		add_to_row(summing, &part);
		part.used = part.runs = 0;
	}
}

static int in_order(const void *left, const void *right, void *context)
{
	const struct summing *summing = context;
	const struct usage_row *a = left;
	const struct usage_row *b = right;
	char *const *names = summing->names.list.items;
	int order = COMPARE(a->unit, b->unit);

	order = order || !summing->query->most ? order : COMPARE(b->used, a->used);
	for (size_t i = 0; !order && i < summing->query->keys; i++)
		if (a->values[i] != b->values[i])
			order = summing->query->by[i] < BY_MONTH
					? strcmp(names[a->values[i]], names[b->values[i]])
					: COMPARE(a->values[i], b->values[i]);
	return order;
}

static void put_amounts(json_object *out, const struct usage_row *row, const struct unit *unit)
{
	put_money(out, "su", row->used);
	put_count(out, "runs", row->runs);
	put_text(out, "unit", unit_name(unit->name));
	if (*unit->currency) {
		put_money(out, "cost", money_scale(row->used, unit->price, MICRO));
		put_text(out, "currency", unit->currency);
	}
}

static void put_keys(json_object *out, const struct summing *summing, const struct usage_row *row)
{
	for (size_t i = 0; i < summing->query->keys; i++) {
		enum usage_key key = summing->query->by[i];
		int day = (int)row->values[i];

		if (key < BY_MONTH)
			put_name(out, usage_key_names[key],
				 summing->names.list.items[row->values[i]]);
		else
			put_text(out, usage_key_names[key],
				 key == BY_MONTH ? period_text(month_of(day), 1).text
						 : day_text(day).text);
	}
}

/* Takes the rows of one unit, from `row` on, and returns the next unit's first. */
static const struct usage_row *put_unit(json_object *result, const struct summing *summing,
					const struct usage_row *row)
{
	const struct unit *unit = &summing->snapshot->settings->policy.units.at[row->unit];
	const struct usage_row *end = summing->rows.items + summing->rows.count;
	json_object *total = add_row(get_item(result, "totals"));
	struct usage_row sum = { .unit = row->unit };
	int64_t most = summing->query->most ? summing->query->most : INT64_MAX;
	int64_t count = 0;
	micro_su left_out = 0;

	for (; row < end && row->unit == sum.unit; row++) {
		sum.used = money_add(sum.used, row->used);
		sum.runs += row->runs;
		if (count++ >= most) {
			left_out = money_add(left_out, row->used);
			continue;
		}
		json_object *out = add_row(get_item(result, "rows"));

		put_keys(out, summing, row);
		put_amounts(out, row, unit);
	}
	put_amounts(total, &sum, unit);
	put_money(total, "running", summing->running[sum.unit]);
	if (!sum.unit || summing->query->unit < UNITS_MAX)
		put_money(result, "total", sum.used);
	if (count > most)
		add_note(result, "The total includes %ld smaller rows, of %s %s.",
			 (long)(count - most), money_brief(left_out).text, unit_label(unit->name));
	if (summing->running[sum.unit])
		add_note(result,
			 "Running jobs count as far as they have got: %s %s. They have no "
			 "partition, QOS or cluster yet.",
			 money_brief(summing->running[sum.unit]).text, unit_label(unit->name));
	return row;
}

bool usage_put_rows(json_object *result, const struct snapshot *snapshot,
		    const struct access *access, const struct usage_query *query,
		    struct fault *fault)
{
	struct summing summing = { .snapshot = snapshot, .access = access, .query = query };

	snapshot_each_use(snapshot, query->top, query->days, add_total, &summing);
	bool fits = summing.rows.count <= query->limit;

	put_list(result, "rows");
	put_list(result, "totals");
	put_money(result, "total", 0);
	if (fits && summing.rows.count) {
		qsort_r(summing.rows.items, summing.rows.count, sizeof(*summing.rows.items),
			in_order, &summing);
		for (const struct usage_row *row = summing.rows.items;
		     row < summing.rows.items + summing.rows.count;)
			row = put_unit(result, &summing, row);
	}
	names_free(&summing.names);
	names_free(&summing.keys);
	free(summing.rows.items);
	return fits ||
	       FAIL(fault,
		    "that makes over %zu rows; name an account, a shorter range or fewer keys",
		    query->limit);
}
