/* What sledger.conf says of money and of all that is not a job: prices, items and reservations. */
#ifndef SLEDGER_SETTINGS_ITEM_SECTIONS_H
#define SLEDGER_SETTINGS_ITEM_SECTIONS_H

#include "common/base/fault.h"
#include "common/base/memory.h"
#include "common/settings/unit_list.h"

enum { ITEM_NAME_MAX = 64, CURRENCY_MAX = 8 };

/* The item under which reservations are charged. It has no [item] section. */
#define ITEM_RESERVATION "reservation"

/* What one of a unit costs. */
struct cash_price {
	int64_t amount;		     /* in millionths of the currency */
	char currency[CURRENCY_MAX]; /* "" if there is no price */
};

#define CASH_PRICE_HINT "an amount and a currency, such as 0.012 EUR"

bool cash_price_parse(const char *text, struct cash_price *price);

/* [unit NAME], or [unit NAME from DATE]. */
struct unit_price {
	char unit[UNIT_NAME_MAX]; /* as in the journal */
	int first_day;		  /* 0 without a date */
	struct cash_price price;
};

enum item_span { PER_CHARGE, PER_HOUR, PER_DAY, PER_MONTH };

struct item {
	char name[ITEM_NAME_MAX]; /* in lower case */
	char unit[UNIT_NAME_MAX];
	char measure[32];
	micro_su rate;
	enum item_span per;
	int line;
};

enum reservation_charge {
	RESERVATION_UNSET,
	RESERVATION_FREE,
	RESERVATION_IDLE,
	RESERVATION_WHOLE
};

struct reservation_rule {
	char pattern[200];
	enum reservation_charge charge;
	int64_t factor;	 /* in millionths */
	char payer[200]; /* "" for the reservation's only account */
};

struct item_sections {
	VEC(struct unit_price) prices;
	VEC(struct item) items;
	VEC(struct reservation_rule) reservations;
};

/* One line of sledger.conf, under [KIND SUBJECT] or [KIND SUBJECT from DATE]. */
struct item_setting {
	const char *kind, *subject;
	const char *date; /* "" if there is none */
	const char *key, *value;
	int line;
};

bool item_sections_take(struct item_sections *sections, const struct item_setting *setting,
			struct fault *fault);

/* Once all lines are read. Returns the line of a fault, or 0. */
int item_sections_finish(struct item_sections *sections, const struct unit_list *units,
			 struct fault *fault);
void item_sections_free(struct item_sections *sections);

/* In any letter case; NULL if there is none. */
const struct item *item_find(const struct item_sections *sections, const char *name);

/*
 * Each key is from the section with the reservation's very name, or else from the first whose
 * pattern matches it, or else from [reservation DEFAULT]. The charge stays unset if none says.
 */
struct reservation_rule reservation_rule_for(const struct item_sections *sections,
					     const char *name);

static inline bool reservation_rule_charges(const struct reservation_rule *rule)
{
	return rule->charge == RESERVATION_IDLE || rule->charge == RESERVATION_WHOLE;
}

/* Does any section charge for a reservation? */
bool reservations_are_charged(const struct item_sections *sections);

struct settings;

/* Has its booker paid for all of it, so that a run in it costs nothing? `name` may be NULL or "".
 */
bool reservation_is_prepaid(const struct settings *settings, const char *name);

#endif
