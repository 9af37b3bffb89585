/* The values of options and settings. */
#include <string.h>

#include "common/allocation/ladder.h"
#include "common/base/job_name.h"
#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/pricing/constraint.h"
#include "common/settings/periods.h"
#include "test/fuzz/readers/readers.h"
#include "tools/commands/report/entry_kinds.h"
#include "tools/finance/seal_check.h"
#include "tools/simulate/policy_list.h"

static bool read_moment(struct sample *sample)
{
	struct typed_moment typed;
	struct moment moment;
	wall_time wall;
	int day;

	moment_use_order(moment_order_of(sample->text));
	moment_parse(sample->text, &moment);
	moment_parse_wall(sample->text, &wall);
	if (!moment_parse_day(sample->text, &day) && (day < 0 || day >= CALENDAR_DAYS))
		abort();
	moment_parse_typed(sample->text, SAMPLE_NOW, SHORT_DATES_REFUSED, &typed);
	moment_parse_typed(sample->text, SAMPLE_NOW, SHORT_DATES_COMING, &typed);
	return !moment_parse_typed(sample->text, SAMPLE_NOW, SHORT_DATES_PAST, &typed);
}

static bool read_period(struct sample *sample)
{
	static const struct calendar utc = { .count = 1 };
	static const struct policy from_july = { .period_months = 3, .year_start = 6 };
	struct period period;
	struct fault fault;

	if (!policy_parse_period(&from_july, &utc, sample->text, &period, &fault))
		return false;
	if (period.month < 0 || period.month >= CALENDAR_MONTHS || period.end <= period.start)
		abort();
	policy_period_text(&from_july, period.month, period.months);
	return true;
}

static bool read_job_name(struct sample *sample)
{
	struct job_name name;
	struct fault fault;

	return job_name_parse(sample->text, &name, &fault);
}

static bool read_kinds(struct sample *sample)
{
	kind_set kinds = 0;
	struct fault fault;

	return kinds_parse(sample->text, &kinds, &fault);
}

static bool read_percent(struct sample *sample)
{
	int64_t part;

	return percent_parse(sample->text, &part);
}

static bool read_cash_price(struct sample *sample)
{
	struct cash_price price;

	return cash_price_parse(sample->text, &price);
}

static bool read_amount(struct sample *sample)
{
	micro_su amount;

	return money_parse_grouped(sample->text, &amount);
}

static bool read_constraint(struct sample *sample)
{
	struct names features = { 0 };

	names_add(&features, "a");
	names_add(&features, "ib");
	bool is_allowed = constraint_allows(sample->text, &features);
	int64_t nodes = constraint_nodes(sample->text);

	if (nodes < 0)
		abort();
	names_free(&features);
	return !is_allowed || nodes;
}

/* A seal that was kept elsewhere. The ledger has none. */
static bool read_seal(struct sample *sample)
{
	struct ledger *ledger = memory_ledger();
	json_object *result = json_object_new_object();

	json_object_object_add(result, "checks", json_object_new_array());
	seals_check(result, ledger, sample->text, false);
	bool is_seal = strstr(json_object_to_json_string(result), "does not have that seal");

	json_object_put(result);
	ledger_close(ledger);
	return is_seal;
}

/* The simulator's options, one in each part. */
static bool read_policies(struct sample *sample)
{
	static const char *const options[] = { "policy",       "age-weight", "size-weight",
					       "reservations", "half-life",  "calc-period" };

	/* It may name files of the current folder only. */
	if (strchr(sample->text, '/'))
		return false;
	struct fault fault;
	struct site site = { .settings = settings_parse("", "", &fault) };
	struct request request = { .values = json_object_new_object() };
	struct policy_list list = { 0 };

	for (size_t i = 0; i < COUNT_OF(options) && *sample->text; i++)
		json_object_object_add(request.values, options[i],
				       json_object_new_string(sample_next_part(sample)));
	bool done = policy_list_parse(&list, &site, &request, &fault);

	policy_list_free(&list);
	json_object_put(request.values);
	settings_destroy(site.settings);
	return done;
}

const struct reader word_readers[] = {
	{ 'T', "date or time", read_moment },
	{ 'Q', "period", read_period },
	{ 'J', "job's name", read_job_name },
	{ 'K', "kinds of entry", read_kinds },
	{ '%', "percentage", read_percent },
	{ 'E', "price in cash", read_cash_price },
	{ 'A', "amount", read_amount },
	{ 'N', "constraint on nodes", read_constraint },
	{ 'H', "seal", read_seal },
	{ 'L', "simulator's policies", read_policies },
	{ 0 },
};
