#include "common/settings/item_sections.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/settings/settings.h"

static bool copy_whole(char *to, size_t room, const char *text)
{
	return text_copy_part(to, room, text, strlen(text));
}

bool cash_price_parse(const char *text, struct cash_price *price)
{
	char amount[32] = "";
	char currency[2 * CURRENCY_MAX] = "";

	*price = (struct cash_price){ 0 };
	text_next_item(&text, " \t", amount, sizeof(amount));
	text_next_item(&text, " \t", currency, sizeof(currency));
	if (!money_parse(amount, &price->amount) || price->amount < 0 || !*currency || *text)
		return false;
	return copy_whole(price->currency, sizeof(price->currency), currency);
}

static bool refuse_value(const struct item_setting *setting, const char *hint, struct fault *fault)
{
	return FAIL(fault, "%s cannot be \"%s\"; write %s", setting->key, setting->value, hint);
}

static bool take_price(struct item_sections *sections, const struct item_setting *setting,
		       struct fault *fault)
{
	struct unit_price price = { 0 };

	if (strcasecmp(setting->subject, "su") != 0)
		copy_whole(price.unit, sizeof(price.unit), setting->subject);
	text_lower(price.unit);
	if (*setting->date && moment_parse_day(setting->date, &price.first_day))
		return FAIL(fault,
			    "a price holds for whole days; write [unit %s from 2027-01-31], with "
			    "no time",
			    setting->subject);
	if (strcasecmp(setting->value, "none") != 0 &&
	    !cash_price_parse(setting->value, &price.price))
		return refuse_value(setting, CASH_PRICE_HINT, fault);
	VEC_PUSH(sections->prices, price);
	return true;
}

const struct item *item_find(const struct item_sections *sections, const char *name)
{
	VEC_EACH (item, sections->items)
		if (!strcasecmp(item->name, name))
			return item;
	return NULL;
}

static struct item *open_item(struct item_sections *sections, const struct item_setting *setting,
			      struct fault *fault)
{
	struct item item = { .rate = UNSET, .line = setting->line };

	VEC_EACH (known, sections->items)
		if (!strcasecmp(known->name, setting->subject))
			return known;
	if (!copy_whole(item.name, sizeof(item.name), setting->subject)) {
		fault_set(fault, "an item's name has at most %d characters", ITEM_NAME_MAX - 1);
		return NULL;
	}
	if (!strcmp(text_lower(item.name), ITEM_RESERVATION)) {
		fault_set(fault, "the item \"" ITEM_RESERVATION "\" is built in; write "
				 "[reservation DEFAULT], or give this item another name");
		return NULL;
	}
	VEC_PUSH(sections->items, item);
	return &sections->items.items[sections->items.count - 1];
}

static bool take_item(struct item *item, const struct item_setting *setting, struct fault *fault)
{
	const char *value = setting->value;

	if (!strcmp(setting->key, "unit"))
		return copy_whole(item->unit, sizeof(item->unit), value) ||
		       refuse_value(setting, "su, or the name of a [unit] section", fault);
	if (!strcmp(setting->key, "measure"))
		return copy_whole(item->measure, sizeof(item->measure), value) ||
		       refuse_value(setting, "a short label such as TB", fault);
	if (!strcmp(setting->key, "rate"))
		return (money_parse(value, &item->rate) && item->rate >= 0) ||
		       refuse_value(setting, "a number such as 1 or 0.25", fault);
	if (!strcasecmp(value, "hour"))
		item->per = PER_HOUR;
	else if (!strcasecmp(value, "day"))
		item->per = PER_DAY;
	else if (!strcasecmp(value, "month"))
		item->per = PER_MONTH;
	else
		return refuse_value(setting, "hour, day or month", fault);
	return true;
}

static struct reservation_rule *open_rule(struct item_sections *sections, const char *subject)
{
	struct reservation_rule rule = { .factor = UNSET };

	copy_whole(rule.pattern, sizeof(rule.pattern),
		   strcasecmp(subject, "default") ? subject : "DEFAULT");
	VEC_EACH (known, sections->reservations)
		if (!strcmp(known->pattern, rule.pattern))
			return known;
	VEC_PUSH(sections->reservations, rule);
	return &sections->reservations.items[sections->reservations.count - 1];
}

static bool take_rule(struct reservation_rule *rule, const struct item_setting *setting,
		      struct fault *fault)
{
	const char *value = setting->value;

	if (!strcmp(setting->key, "factor"))
		return (money_parse(value, &rule->factor) && rule->factor >= 0 &&
			rule->factor <= MICRO * MICRO) ||
		       refuse_value(setting, "a number such as 1.5", fault);
	if (!strcmp(setting->key, "payer")) {
		if (!*value || strpbrk(value, ", \t") ||
		    !copy_whole(rule->payer, sizeof(rule->payer), value))
			return refuse_value(setting, "the name of one account", fault);
		text_lower(rule->payer);
		return true;
	}
	if (!strcasecmp(value, "none"))
		rule->charge = RESERVATION_FREE;
	else if (!strcasecmp(value, "idle"))
		rule->charge = RESERVATION_IDLE;
	else if (!strcasecmp(value, "whole"))
		rule->charge = RESERVATION_WHOLE;
	else
		return refuse_value(setting, "idle, whole or none", fault);
	return true;
}

bool item_sections_take(struct item_sections *sections, const struct item_setting *setting,
			struct fault *fault)
{
	if (!strcmp(setting->kind, "unit"))
		return take_price(sections, setting, fault);
	if (*setting->date)
		return FAIL(fault,
			    "[%s %s] cannot have a date: a change holds for what is charged after "
			    "it",
			    setting->kind, setting->subject);
	if (!strcmp(setting->kind, "reservation"))
		return take_rule(open_rule(sections, setting->subject), setting, fault);
	struct item *item = open_item(sections, setting, fault);

	return item && take_item(item, setting, fault);
}

int item_sections_finish(struct item_sections *sections, const struct unit_list *units,
			 struct fault *fault)
{
	VEC_EACH (item, sections->items) {
		if (item->rate == UNSET) {
			fault_set(fault, "[item %s] needs a rate, such as: rate = 1", item->name);
			return item->line;
		}
		if (unit_find(units, item->unit) == UNITS_MAX) {
			fault_set(fault,
				  "the unit \"%s\" has no section; add [unit %s] with its worth in "
				  "SU",
				  item->unit, item->unit);
			return item->line;
		}
	}
	return 0;
}

void item_sections_free(struct item_sections *sections)
{
	VEC_FREE(sections->prices);
	VEC_FREE(sections->items);
	VEC_FREE(sections->reservations);
}

static void inherit(struct reservation_rule *rule, const struct reservation_rule *from)
{
	if (rule->charge == RESERVATION_UNSET)
		rule->charge = from->charge;
	if (rule->factor == UNSET)
		rule->factor = from->factor;
	if (!*rule->payer)
		memcpy(rule->payer, from->payer, sizeof(rule->payer));
}

struct reservation_rule reservation_rule_for(const struct item_sections *sections, const char *name)
{
	struct reservation_rule rule = { .factor = UNSET };

	VEC_EACH (section, sections->reservations)
		if (!strcmp(section->pattern, name))
			inherit(&rule, section);
	VEC_EACH (section, sections->reservations)
		if (!fnmatch(section->pattern, name, 0))
			inherit(&rule, section);
	VEC_EACH (section, sections->reservations)
		if (!strcmp(section->pattern, "DEFAULT"))
			inherit(&rule, section);
	if (rule.factor == UNSET)
		rule.factor = MICRO;
	return rule;
}

bool reservations_are_charged(const struct item_sections *sections)
{
	VEC_EACH (section, sections->reservations)
		if (reservation_rule_charges(section))
			return true;
	return false;
}

bool reservation_is_prepaid(const struct settings *settings, const char *name)
{
	return name && *name &&
	       reservation_rule_for(&settings->items, name).charge == RESERVATION_WHOLE;
}
