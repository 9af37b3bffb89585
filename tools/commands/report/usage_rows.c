#include "tools/commands/report/usage_rows.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/price_terms.h"
#include "common/settings/periods.h"
#include "tools/commands/report/cost.h"
#include "tools/output/result.h"

struct figures {
	micro_su used, running;
	int64_t runs, cpu_s, gpu_s, node_s;
	int64_t cost; /* in millionths of the currency */
};

struct usage_row {
	uint32_t values[USAGE_KEYS]; /* a name's number, or the first of some days */
	uint32_t unit;
	uint32_t currency; /* a name's number; NO_CURRENCY until some of its use has a price */
	uint32_t arrival;  /* its position before sorting */
	struct figures figures;
};

enum { NO_CURRENCY = 0 };

typedef VEC(struct usage_row) row_vec;

struct summing {
	const struct snapshot *snapshot;
	const struct access *access;
	const struct usage_query *query;
	const struct policy *policy;
	struct price_terms *prices;
	struct names names, keys;
	row_vec rows; /* parallel to `keys` */
	cost_vec costs;
};

static inline void add_figures(struct figures *sum, const struct figures *part)
{
	sum->used = money_add(sum->used, part->used);
	sum->running = money_add(sum->running, part->running);
	sum->cost = money_add(sum->cost, part->cost);
	sum->runs += part->runs;
	sum->cpu_s = money_add(sum->cpu_s, part->cpu_s);
	sum->gpu_s = money_add(sum->gpu_s, part->gpu_s);
	sum->node_s = money_add(sum->node_s, part->node_s);
}

static char *add_to_key(char *end, uint32_t number)
{
	for (; number; number /= 64)
		*end++ = (char)('0' + number % 64);
	*end++ = ' ';
	*end = '\0';
	return end;
}

static struct usage_row *row_under(struct summing *summing, const char *key,
				   const struct usage_row *like)
{
	uint32_t index = names_add(&summing->keys, key);

	if (index == summing->rows.count) {
		VEC_PUSH(summing->rows, *like);
		summing->rows.items[index].arrival = index;
	}
	return &summing->rows.items[index];
}

/* Can use in the one currency be added to a row in the other? The row then has that currency. */
static bool join_currency(struct usage_row *row, uint32_t currency)
{
	if (row->currency == NO_CURRENCY)
		row->currency = currency;
	return currency == NO_CURRENCY || currency == row->currency;
}

static struct usage_row *find_row(struct summing *summing, const struct usage_row *like)
{
	char key[7 * (USAGE_KEYS + 2) + 1];
	char *end = add_to_key(key, like->unit);

	for (size_t i = 0; i < summing->query->keys; i++)
		end = add_to_key(end, like->values[i]);
	struct usage_row *row = row_under(summing, key, like);

	if (join_currency(row, like->currency))
		return row;
	add_to_key(end, like->currency);
	return row_under(summing, key, like);
}

static uint32_t first_day_for(const struct policy *policy, enum usage_key key, int day)
{
	int first = day;

	if (key == BY_YEAR)
		first = first_day_of(policy_first_month(policy, month_of(day), 12));
	else if (key == BY_QUARTER)
		first = first_day_of(policy_first_month(policy, month_of(day), 3));
	else if (key == BY_MONTH)
		first = first_day_of(month_of(day));
	else if (key == BY_WEEK) /* Day 0 was a Thursday. */
		first = GREATER(day - (day + 3) % 7, 0);
	return (uint32_t)first;
}

/* The row of the total's first day, with no figures. */
static struct usage_row row_like(struct summing *summing, const struct total *total,
				 uint32_t account, uint32_t shown)
{
	const struct usage_query *query = summing->query;
	bool shows_user = usage_shows_user(summing->access, total, account);
	const char *names[] = { [BY_ACCOUNT] = tree_at(summing->access->tree, shown)->account,
				[BY_USER] = shows_user ? total->names[USER] : "",
				[BY_PARTITION] = total->names[PARTITION],
				[BY_QOS] = total->names[QOS],
				[BY_CLUSTER] = total->names[CLUSTER],
				[BY_ITEM] = total->names[ITEM_NAME],
				[BY_RESERVATION] = total->names[RESERVATION_NAME] };
	struct usage_row row = { .unit = (uint32_t)unit_find(&summing->policy->units,
							     total->names[UNIT]) };

	for (size_t i = 0; i < query->keys; i++) {
		if (usage_key_is_name(query->by[i]))
			row.values[i] = names_add(&summing->names, names[query->by[i]]);
		else
			row.values[i] = first_day_for(summing->policy, query->by[i],
						      first_day_of(total->month));
	}
	return row;
}

static bool has_days_or_weeks(const struct usage_query *query)
{
	for (size_t i = 0; i < query->keys; i++)
		if (query->by[i] == BY_WEEK || query->by[i] == BY_DAY)
			return true;
	return false;
}

/* Returns whether that makes it another row. */
static bool move_to_day(const struct summing *summing, struct usage_row *like, int day)
{
	const struct usage_query *query = summing->query;
	bool has_moved = false;

	for (size_t i = 0; i < query->keys; i++) {
		if (query->by[i] != BY_WEEK && query->by[i] != BY_DAY)
			continue;
		uint32_t first = first_day_for(summing->policy, query->by[i], day);

		has_moved |= first != like->values[i];
		like->values[i] = first;
	}
	return has_moved;
}

static struct figures figures_on(const struct total *total, int day)
{
	return (struct figures){ .used = total->used[day],
				 .running = total->kind == USE_RUNNING ? total->used[day] : 0,
				 .runs = total->runs[day],
				 .cpu_s = total->cpu_s[day],
				 .gpu_s = total->gpu_s[day],
				 .node_s = total->node_s[day] };
}

static void add_total(const struct total *total, uint32_t account, void *context)
{
	struct summing *summing = context;
	uint32_t shown = usage_shown_under(summing->snapshot, summing->access, summing->query,
					   total, account);

	if (shown == NOWHERE || summing->rows.count > summing->query->limit)
		return;
	struct usage_row like = row_like(summing, total, account, shown);
	int first = first_day_of(total->month);
	const struct cash_price *last_price = NULL;
	struct usage_row *row = NULL;
	bool splits_months = has_days_or_weeks(summing->query);

	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		struct figures figures = figures_on(total, day);

		if (!figures.used && !figures.runs && !figures.cpu_s)
			continue;
		const struct cash_price *price =
			price_terms_find(summing->prices, account, total->names[UNIT], first + day);

		bool has_moved = splits_months && move_to_day(summing, &like, first + day);

		if (has_moved || !row || price != last_price) {
			like.currency = names_add(&summing->names, price ? price->currency : "");
			row = find_row(summing, &like);
			last_price = price;
		}
		add_figures(&row->figures, &figures);
		if (price)
			costs_add(&summing->costs,
				  (struct cost_part){ .account = account,
						      .month = (uint32_t)total->month,
						      .unit = like.unit,
						      .currency = like.currency,
						      .line = row->arrival,
						      .exact = (__int128)figures.used *
							       price->amount });
	}
}

static int by_keys(const void *left, const void *right, void *context)
{
	const struct summing *summing = context;
	const struct usage_row *a = left;
	const struct usage_row *b = right;
	char *const *names = summing->names.list.items;

	if (a->unit != b->unit)
		return COMPARE(a->unit, b->unit);
	for (size_t i = 0; i < summing->query->keys; i++) {
		if (a->values[i] == b->values[i])
			continue;
		if (usage_key_is_name(summing->query->by[i]))
			return strcmp(names[a->values[i]], names[b->values[i]]);
		return COMPARE(a->values[i], b->values[i]);
	}
	return strcmp(names[a->currency], names[b->currency]);
}

static int largest_first(const void *left, const void *right, void *context)
{
	const struct usage_row *a = left;
	const struct usage_row *b = right;

	if (a->unit == b->unit && a->figures.used != b->figures.used)
		return COMPARE(b->figures.used, a->figures.used);
	return by_keys(a, b, context);
}

/* The rows must be in the order of their keys, so that the same line always gains a hundredth. */
static void round_costs(struct summing *summing)
{
	uint32_t *place = NEW(uint32_t, summing->rows.count);

	for (uint32_t i = 0; i < summing->rows.count; i++)
		place[summing->rows.items[i].arrival] = i;
	VEC_EACH (part, summing->costs)
		part->line = place[part->line];
	costs_round(&summing->costs);
	VEC_EACH (part, summing->costs)
		add_figures(&summing->rows.items[part->line].figures,
			    &(struct figures){ .cost = part->rounded });
	free(place);
}

static void put_hours(json_object *out, const char *key, int64_t seconds)
{
	put_money(out, key, money_scale(seconds, MICRO, HOUR));
}

static void put_figures(json_object *out, const struct summing *summing,
			const struct usage_row *row)
{
	put_money(out, "su", row->figures.used);
	put_count(out, "runs", row->figures.runs);
	put_text(out, "unit", unit_name(summing->policy->units.at[row->unit].name));
	if (row->currency != NO_CURRENCY) {
		put_money(out, "cost", row->figures.cost);
		put_text(out, "currency", summing->names.list.items[row->currency]);
	}
	if (!summing->query->with_hours)
		return;
	put_hours(out, "core_hours", row->figures.cpu_s);
	put_hours(out, "gpu_hours", row->figures.gpu_s);
	put_hours(out, "node_hours", row->figures.node_s);
}

static struct short_text span_text(const struct policy *policy, enum usage_key key, int first_day)
{
	if (key == BY_YEAR)
		return policy_period_text(policy, month_of(first_day), 12);
	if (key == BY_QUARTER)
		return policy_period_text(policy, month_of(first_day), 3);
	if (key == BY_MONTH)
		return period_text(month_of(first_day), 1);
	return day_text(first_day);
}

static void put_row(json_object *out, const struct summing *summing, const struct usage_row *row)
{
	for (size_t i = 0; i < summing->query->keys; i++) {
		enum usage_key key = summing->query->by[i];

		if (usage_key_is_name(key))
			put_name(out, usage_key_names[key],
				 summing->names.list.items[row->values[i]]);
		else
			put_text(out, usage_key_names[key],
				 span_text(summing->policy, key, (int)row->values[i]).text);
	}
	put_figures(out, summing, row);
}

static void add_to_totals(row_vec *totals, const struct usage_row *row)
{
	VEC_EACH (total, *totals) {
		if (join_currency(total, row->currency)) {
			add_figures(&total->figures, &row->figures);
			return;
		}
	}
	VEC_PUSH(*totals, *row);
}

static void put_unit(json_object *result, const struct summing *summing,
		     const struct usage_row *rows, size_t count)
{
	const char *label = unit_label(summing->policy->units.at[rows->unit].name);
	size_t shown = count;
	struct figures sum = { 0 };
	micro_su left_out = 0;
	row_vec totals = { 0 };

	if (summing->query->most)
		shown = LESSER(count, (size_t)summing->query->most);
	for (size_t i = 0; i < count; i++) {
		add_figures(&sum, &rows[i].figures);
		add_to_totals(&totals, &rows[i]);
		if (i < shown)
			put_row(add_row(get_item(result, "rows")), summing, &rows[i]);
		else
			left_out = money_add(left_out, rows[i].figures.used);
	}
	VEC_EACH (total, totals) {
		json_object *out = add_row(get_item(result, "totals"));

		put_figures(out, summing, total);
		put_money(out, "running", total->figures.running);
	}
	free(totals.items);
	if (!rows->unit || summing->query->unit < UNITS_MAX)
		put_money(result, "total", sum.used);
	if (shown < count)
		add_note(result, "The total includes %zu smaller rows, of %s %s.", count - shown,
			 money_brief(left_out).text, label);
	if (sum.running)
		add_note(result, "Running jobs count as far as they have got: %s %s.",
			 money_brief(sum.running).text, label);
}

static void put_units(json_object *result, struct summing *summing)
{
	struct usage_row *rows = summing->rows.items;
	size_t count = summing->rows.count;
	size_t first = 0;

	qsort_r(rows, count, sizeof(*rows), by_keys, summing);
	round_costs(summing);
	if (summing->query->most)
		qsort_r(rows, count, sizeof(*rows), largest_first, summing);
	for (size_t end = 1; end <= count; end++) {
		if (end < count && rows[end].unit == rows[first].unit)
			continue;
		put_unit(result, summing, rows + first, end - first);
		first = end;
	}
}

bool usage_put_rows(json_object *result, const struct snapshot *snapshot,
		    const struct access *access, const struct usage_query *query,
		    struct fault *fault)
{
	struct summing summing = { .snapshot = snapshot,
				   .access = access,
				   .query = query,
				   .policy = &snapshot->settings->policy,
				   .prices = price_terms_load(snapshot) };

	names_add(&summing.names, ""); /* NO_CURRENCY */
	snapshot_each_use(snapshot, query->top, query->days, add_total, &summing);
	bool fits = summing.rows.count <= query->limit;

	put_list(result, "rows");
	put_list(result, "totals");
	put_money(result, "total", 0);
	if (fits && summing.rows.count)
		put_units(result, &summing);
	price_terms_destroy(summing.prices);
	names_free(&summing.names);
	names_free(&summing.keys);
	free(summing.rows.items);
	free(summing.costs.items);
	return fits ||
	       FAIL(fault,
		    "that makes over %zu rows; name an account, a shorter range or fewer keys",
		    query->limit);
}
