#include "tools/clusters/profile.h"

#include <stdarg.h>
#include <string.h>

#include "common/base/index.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"

__attribute__((format(printf, 3, 4))) static void add_setting(fact_vec *facts, const char *name,
							      const char *format, ...)
{
	char value[64];
	va_list args;

	va_start(args, format);
	vsnprintf(value, sizeof(value), format, args);
	va_end(args);
	facts_add(facts, FACT_SETTING, name, value);
}

static void add_policy(fact_vec *facts, const struct policy *policy)
{
	const char *const ungranted[] = { "unlimited", "exhausted" };

	add_setting(facts, "period", "%ld months", (long)policy->period_months);
	add_setting(facts, "year_starts", "month %ld", (long)policy->year_start + 1);
	if (policy->carry_over == CARRY_ONCE)
		add_setting(facts, "carry_over", "once");
	else
		add_setting(facts, "carry_over", "%s%%", money_text(100 * policy->carry_over).text);
	add_setting(facts, "lapsed", "%s", ungranted[policy->lapsed_is_exhausted]);
	add_setting(facts, "ungranted", "%s", ungranted[policy->ungranted_is_exhausted]);
	if (policy->ladder.stop_at < 0)
		add_setting(facts, "stop_at", "none");
	else
		add_setting(facts, "stop_at", "%s%%",
			    money_text(100 * (int64_t)policy->ladder.stop_at).text);
	for (size_t i = 1; i < policy->units.count; i++) {
		char *name = text_format("the worth of %s", policy->units.at[i].name);

		add_setting(facts, name, "%s", money_text(policy->units.at[i].worth).text);
		free(name);
	}
}

/* In January and in July, so that summer time shows. */
static void add_zone(fact_vec *facts, const struct calendar *calendar)
{
	int january = month_of(calendar_day(calendar, time(NULL))) / 12 * 12;

	for (int month = january; month < january + 12; month += 6) {
		int day = first_day_of(month);
		char *name = text_format("the time zone in %s", period_text(month, 1).text);

		add_setting(facts, name, "UTC%+.4g",
			    (double)(day * DAY - calendar_start(calendar, day)) / HOUR);
		free(name);
	}
}

fact_vec profile_load(struct ledger *ledger, const struct settings *file)
{
	char *text = catalog_load_settings(ledger);
	struct settings *recorded = NULL;
	fact_vec facts = { 0 };

	if (text)
		recorded = settings_parse(text, "", &(struct fault){ 0 });
	add_policy(&facts, recorded ? &recorded->policy : &file->policy);
	add_zone(&facts, ledger_calendar(ledger));
	sharing_add_own_facts(ledger, &facts);
	settings_destroy(recorded);
	free(text);
	return facts;
}

int64_t profile_hash(const fact_vec *facts)
{
	uint64_t hash = 0;

	VEC_EACH (fact, *facts)
		hash = hash_text(hash_text(hash, fact->name), fact->value);
	return (int64_t)(hash | 1);
}

char *profile_difference(const fact_vec *ours, const fact_vec *theirs, const char *topic,
			 const char *their_cluster)
{
	struct names names = { 0 };
	VEC(const char *) values = { 0 };
	char *difference = NULL;

	VEC_EACH (fact, *ours)
		if (!strcmp(fact->topic, topic) && names_add(&names, fact->name) == values.count)
			VEC_PUSH(values, fact->value);
	VEC_EACH (fact, *theirs) {
		uint32_t index = names_find(&names, fact->name);

		if (strcmp(fact->topic, topic) != 0 || index >= values.count ||
		    !strcmp(values.items[index], fact->value))
			continue;
		difference = text_format("%s is %s here and %s on %s", fact->name,
					 values.items[index], fact->value, their_cluster);
		break;
	}
	VEC_FREE(values);
	names_free(&names);
	return difference;
}
