#include "tools/clusters/profile.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"

static void write_policy(FILE *out, const struct policy *policy)
{
	const char *const ungranted[] = { "unlimited", "exhausted" };

	fprintf(out, "period\t%ld months\n", (long)policy->period_months);
	fprintf(out, policy->carry_over == CARRY_ONCE ? "carry_over\tonce\n" : "carry_over\t%s%%\n",
		money_text(100 * policy->carry_over).text);
	fprintf(out, "lapsed\t%s\nungranted\t%s\n", ungranted[policy->lapsed_is_exhausted],
		ungranted[policy->ungranted_is_exhausted]);
	fprintf(out, policy->ladder.stop_at < 0 ? "stop_at\tnone\n" : "stop_at\t%s%%\n",
		money_text(100 * (int64_t)policy->ladder.stop_at).text);
	for (size_t i = 1; i < policy->units.count; i++)
		fprintf(out, "the worth of %s\t%s\n", policy->units.at[i].name,
			money_text(policy->units.at[i].worth).text);
}

char *profile_of_settings(struct ledger *ledger, const struct settings *file)
{
	char *recorded = catalog_load_settings(ledger);
	struct settings *settings =
		recorded ? settings_parse(recorded, "", &(struct fault){ 0 }) : NULL;
	int year = month_of(calendar_day(ledger_calendar(ledger), time(NULL))) / 12 * 12;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	write_policy(out, &(settings ? settings : file)->policy);
	for (int month = year; month < year + 12; month += 6)
		fprintf(out, "the time zone in %s\tUTC%+.4g\n", period_text(month, 1).text,
			(double)(first_day_of(month) * DAY -
				 calendar_start(ledger_calendar(ledger), first_day_of(month))) /
				HOUR);
	settings_destroy(settings);
	free(recorded);
	return text_stream_close(&stream);
}

static bool next_line(const char **rest, char name[256], char value[256])
{
	return text_next_item(rest, "\t\n", name, 256) && text_next_item(rest, "\t\n", value, 256);
}

char *profile_difference(const char *ours, const char *theirs, const char *their_cluster)
{
	struct names names = { 0 };
	VEC(char *) values = { 0 };
	char *difference = NULL;
	char name[256];
	char value[256];

	while (next_line(&ours, name, value))
		if (names_add(&names, name) == values.count)
			VEC_PUSH(values, text_copy(value));
	while (!difference && next_line(&theirs, name, value)) {
		uint32_t index = names_find(&names, name);

		if (index < values.count && strcmp(values.items[index], value) != 0)
			difference = text_format("%s is %s here and %s on %s", name,
						 values.items[index], value, their_cluster);
	}
	VEC_EACH (each, values)
		free(*each);
	free(values.items);
	names_free(&names);
	return difference;
}
