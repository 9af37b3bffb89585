#include "common/ledger/closed_rules.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/sql.h"

/* The names are stored. */
static const struct rule {
	const char *name;
	size_t offset;
	int64_t least, most;
} rules[] = {
	{ .name = "period",
	  .offset = offsetof(struct policy, period_months),
	  .least = 1,
	  .most = 12 },
	{ .name = "year_start", .offset = offsetof(struct policy, year_start), .most = 11 },
	{ .name = "carry_over",
	  .offset = offsetof(struct policy, carry_over),
	  .least = CARRY_ONCE,
	  .most = MICRO },
	{ .name = "lapsed", .offset = offsetof(struct policy, lapsed_is_exhausted), .most = 1 },
	{ .name = "ungranted",
	  .offset = offsetof(struct policy, ungranted_is_exhausted),
	  .most = 1 },
};

#define CLOSINGS SQL_TERMS " AND account = '' AND kind = " SQL_CLOSE " AND term_value != ''"

char *closed_rules_text(const struct policy *policy)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	for (size_t i = 0; i < COUNT_OF(rules); i++)
		fprintf(out, "%s%s=%ld", i ? " " : "", rules[i].name,
			(long)*(const int64_t *)((const char *)policy + rules[i].offset));
	return text_stream_close(&stream);
}

int closed_rules_until(struct ledger *ledger)
{
	return (int)sql_run(ledger, "SELECT max(month) + 1 FROM " CLOSINGS, NO_ARGS);
}

static void apply_rule(struct policy *policy, const char *name, int64_t value)
{
	for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++)
		if (!strcmp(rule->name, name) && rule->least <= value && value <= rule->most)
			*(int64_t *)((char *)policy + rule->offset) = value;
}

void closed_rules_apply(struct ledger *ledger, int month, struct policy *policy)
{
	sqlite3_stmt *rows =
		sql_query(ledger,
			  "SELECT term_value, id FROM " CLOSINGS
			  " AND month >= ? ORDER BY month, " SQL_OLDEST_FIRST " LIMIT 1",
			  ARGS(NUM(month)));
	char item[64];

	if (!sql_row(ledger, rows))
		return;
	policy->last_term_id = sql_number(rows, 1);
	for (const char *rest = sql_text(rows, 0);
	     text_next_item(&rest, " ", item, sizeof(item));) {
		char *value = item;
		const char *name = strsep(&value, "=");

		if (value)
			apply_rule(policy, name, strtoll(value, NULL, 10));
	}
}
