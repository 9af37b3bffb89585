#include "tools/commands/report/tariff_changes.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"

/* All that bears on prices in one price list, by names such as "[partition work] node_rate". */
struct values {
	struct names names;
	VEC(char *) texts;
};

static void add_value(struct values *values, char *name, const char *text)
{
	if (names_add(&values->names, name) == values->texts.count)
		VEC_PUSH(values->texts, text_copy(text));
	free(name);
}

static bool bears_on_prices(const char *heading)
{
	static const char *const kinds[] = { "[partition ", "[qos ",  "[gpu ",
					     "[unit ",	    "[item ", "[reservation " };

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (!strncasecmp(heading, kinds[i], strlen(kinds[i])))
			return true;
	return false;
}

/* The text has been parsed before, so it is sound. */
static void add_settings(struct values *values, const char *text)
{
	char heading[256] = "";

	for (char buffer[256]; text_next_item(&text, "\r\n", buffer, sizeof(buffer));) {
		buffer[strcspn(buffer, ";#")] = '\0';
		char *line = text_trim(buffer + strspn(buffer, "\xef\xbb\xbf"));
		char *value = strpbrk(line, "=:");

		if (*line == '[') {
			snprintf(heading, sizeof(heading), "%s", line);
		} else if (value && bears_on_prices(heading)) {
			*value = '\0';
			add_value(values,
				  text_format("%s %s", heading, text_lower(text_trim(line))),
				  text_trim(value + 1));
		}
	}
}

static struct values values_of(const struct price_list *list)
{
	const struct billing *billing = list->billing;
	struct values values = { 0 };

	add_settings(&values, list->settings->text);
	for (size_t i = 0; i < billing->weights.count; i++)
		if (*billing->weights.items[i].text)
			add_value(&values,
				  text_format("TRESBillingWeights of partition %s",
					      billing->partition_names.list.items[i]),
				  billing->weights.items[i].text);
	for (size_t i = 0; i < billing->usage_factors.count; i++)
		if (billing->usage_factors.items[i] != MICRO)
			add_value(&values,
				  text_format("UsageFactor of QOS %s",
					      billing->qos_names.list.items[i]),
				  money_text(billing->usage_factors.items[i]).text);
	return values;
}

static void values_free(struct values *values)
{
	VEC_EACH (text, values->texts)
		free(*text);
	VEC_FREE(values->texts);
	names_free(&values->names);
}

static const char *value_of(const struct values *values, const char *name)
{
	uint32_t index = names_find(&values->names, name);

	if (index >= values->texts.count)
		return "unset";
	return values->texts.items[index];
}

static void add_change(entry_vec *changes, time_t at, const char *name, const char *before,
		       const char *after)
{
	struct entry change = { .kind = KIND_TARIFF_SETTING, .at = at, .names = NO_NAMES };

	if (!strcmp(before, after))
		return;
	char *reason = text_format("%s from %s to %s", name, before, after);

	if (strstr(name, "] price"))
		change.kind = KIND_PRICE_SETTING;
	change.names[REASON] = reason;
	entry_keep(&change);
	VEC_PUSH(*changes, change);
	free(reason);
}

entry_vec tariff_changes_load(struct ledger *ledger)
{
	struct prices prices = { 0 };
	entry_vec changes = { 0 };

	catalog_load_price_lists(ledger, &prices);
	for (size_t i = 1; i < prices.lists.count; i++) {
		struct values before = values_of(&prices.lists.items[i - 1]);
		struct values after = values_of(&prices.lists.items[i]);
		time_t at = prices.lists.items[i].since;

		VEC_EACH (name, after.names.list)
			add_change(&changes, at, *name, value_of(&before, *name),
				   value_of(&after, *name));
		VEC_EACH (name, before.names.list)
			if (names_find(&after.names, *name) == NOWHERE)
				add_change(&changes, at, *name, value_of(&before, *name), "unset");
		values_free(&before);
		values_free(&after);
	}
	prices_free(&prices);
	return changes;
}
