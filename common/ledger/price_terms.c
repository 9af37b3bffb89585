#include "common/ledger/price_terms.h"

#include <string.h>
#include <strings.h>

#include "common/ledger/catalog.h"
#include "common/ledger/change_frame.h"
#include "common/ledger/closed_rules.h"

struct dated_price {
	struct unit_price of_unit;
	int last_day;	  /* of one that a closing stored */
	uint32_t earlier; /* the same account's price that was entered before it, or NOWHERE */
};

/*
 * The settings that price the days for which no closing has stored prices. Months that an older
 * format closed go by those that were in force at the upgrade.
 */
struct price_source {
	struct prices history;
	const struct item_sections *of_closed_days, *of_open_days;
	int first_open_day;
};

struct price_terms {
	struct price_source source;
	struct moves moves;
	int stored_until; /* the first day for which the settings count */
	VEC(struct dated_price) stored, of_accounts;
	struct id_index latest; /* from an account to the last of its prices */
};

/* Its history is to be freed. */
static struct price_source price_source_of(const struct snapshot *snapshot)
{
	struct ledger *ledger = snapshot->ledger;
	int first_open_month = snapshot->state.first_open_month;
	struct price_source source = { .of_closed_days = &snapshot->settings->items,
				       .of_open_days = &snapshot->settings->items,
				       .first_open_day = first_day_of(first_open_month) };

	if (closed_rules_until(ledger) < first_open_month)
		catalog_load_price_lists(ledger, &source.history);
	if (source.history.lists.count)
		source.of_closed_days =
			&prices_list_of_run(&source.history, ledger_upgraded_at(ledger) - 1, 0)
				 ->settings->items;
	return source;
}

/* The section with the latest date up to that day; NULL if there is none. */
static const struct unit_price *section_on(const struct item_sections *sections, const char *unit,
					   int day)
{
	const struct unit_price *found = NULL;

	VEC_EACH (price, sections->prices)
		if (!strcmp(price->unit, unit) && price->first_day <= day &&
		    (!found || price->first_day > found->first_day))
			found = price;
	return found;
}

static char *describe(const struct entry *entry)
{
	if (entry->su == UNSET)
		return text_format("price to none from %s", day_text((int)entry->first_day).text);
	return text_format("price to %s %s from %s", money_text(entry->su).text,
			   entry->names[CURRENCY], day_text((int)entry->first_day).text);
}

bool work_set_price(struct work *work, struct target whose, const char *text, int first_day)
{
	struct cash_price price = { .amount = UNSET };
	const char *reason = work->change->reason;
	struct entry entry;

	if (strcasecmp(text, "none") != 0 && !cash_price_parse(text, &price))
		return FAIL_IN(work->fault, "price",
			       "a price cannot be \"%s\"; write " CASH_PRICE_HINT ", or none",
			       text);
	if (whose.user)
		return FAIL_IN(work->fault, "user", "a price is an account's; leave out the user");
	if (whose.period)
		return FAIL_IN(work->fault, "period",
			       "a price holds from a day on; give that with --from");
	if (!work_entry(work, ENTRY_SET_PRICE, whose, &entry))
		return false;
	entry.su = price.amount;
	entry.names[CURRENCY] = price.currency;
	entry.first_day = first_day ? first_day : work->today;
	if (entry.first_day < work->ledger->first_open_day) {
		entry.first_day = work->ledger->first_open_day;
		work_note(work, "Earlier months are closed, so the price holds only from %s.",
			  day_text((int)entry.first_day).text);
	}
	char *what = describe(&entry);
	char *why = reason ? text_format("%s: %s", what, reason) : text_copy(what);

	entry.names[REASON] = why;
	work_append(work, entry);
	free(why);
	free(what);
	return true;
}

static void store_price(struct work *work, const struct item_sections *sections,
			const struct unit_price *price, struct day_range days)
{
	struct entry entry = { .kind = ENTRY_SET_PRICE,
			       .su = price->price.amount,
			       .first_day = GREATER(price->first_day, days.first),
			       .last_day = days.end - 1,
			       .names = NO_NAMES };

	VEC_EACH (later, sections->prices)
		if (!strcmp(later->unit, price->unit) && later->first_day > price->first_day)
			entry.last_day = LESSER(entry.last_day, later->first_day - 1);
	if (entry.first_day > entry.last_day || !*price->price.currency)
		return;
	char *reason = text_format("closed at the price of %s %s", money_text(entry.su).text,
				   price->price.currency);

	entry.names[UNIT] = price->unit;
	entry.names[CURRENCY] = price->price.currency;
	entry.names[REASON] = reason;
	work_append(work, entry);
	free(reason);
}

void work_store_prices(struct work *work, struct day_range days)
{
	struct price_source source = price_source_of(&work->snapshot);
	struct day_range closed = { .first = days.first, .end = source.first_open_day };
	struct day_range open = { .first = source.first_open_day, .end = days.end };

	VEC_EACH (price, source.of_closed_days->prices)
		store_price(work, source.of_closed_days, price, closed);
	VEC_EACH (price, source.of_open_days->prices)
		store_price(work, source.of_open_days, price, open);
	prices_free(&source.history);
}

static void add_entry(struct price_terms *terms, const struct entry *entry)
{
	struct dated_price price = { .of_unit.first_day = (int)entry->first_day,
				     .of_unit.price.amount = entry->su,
				     .last_day = (int)entry->last_day };
	struct unit_price *of_unit = &price.of_unit;

	snprintf(of_unit->unit, sizeof(of_unit->unit), "%s", entry->names[UNIT]);
	snprintf(of_unit->price.currency, sizeof(of_unit->price.currency), "%s",
		 entry->names[CURRENCY]);
	if (!*entry->names[ACCOUNT]) {
		VEC_PUSH(terms->stored, price);
		return;
	}
	uint32_t account = tree_find(terms->moves.tree, entry->names[ACCOUNT], "", "");

	if (account == NOWHERE)
		return;
	price.earlier = id_index_find(&terms->latest, account);
	id_index_set(&terms->latest, account, (uint32_t)terms->of_accounts.count);
	VEC_PUSH(terms->of_accounts, price);
}

struct price_terms *price_terms_load(const struct snapshot *snapshot)
{
	struct price_terms *terms = NEW(struct price_terms, 1);
	struct ledger *ledger = snapshot->ledger;
	struct entry entry;

	terms->source = price_source_of(snapshot);
	terms->moves = snapshot_moves(snapshot);
	terms->stored_until = first_day_of(closed_rules_until(ledger));
	sqlite3_stmt *rows = sql_query(ledger,
				       "SELECT * FROM " SQL_STANDING_TERMS
				       " AND kind = " SQL_SET_PRICE " ORDER BY " SQL_OLDEST_FIRST,
				       NO_ARGS);

	while (journal_next(ledger, rows, &entry))
		add_entry(terms, &entry);
	return terms;
}

void price_terms_destroy(struct price_terms *terms)
{
	prices_free(&terms->source.history);
	moves_free(&terms->moves);
	id_index_free(&terms->latest);
	free(terms->stored.items);
	free(terms->of_accounts.items);
	free(terms);
}

/* Of two that start on the same day, the one that was entered later counts. */
static const struct unit_price *set_on_account(const struct price_terms *terms, uint32_t account,
					       const char *unit, int day)
{
	const struct unit_price *found = NULL;

	for (uint32_t i = id_index_find(&terms->latest, account); i != NOWHERE;
	     i = terms->of_accounts.items[i].earlier) {
		const struct unit_price *price = &terms->of_accounts.items[i].of_unit;

		if (!strcmp(price->unit, unit) && price->first_day <= day &&
		    (!found || price->first_day > found->first_day))
			found = price;
	}
	return found;
}

static bool has_price(const struct unit_price *price)
{
	return price && *price->price.currency;
}

/* NULL unless the account, or one above it, has a price of its own. */
static const struct unit_price *nearest_set(const struct price_terms *terms, uint32_t account,
					    const char *unit, int day)
{
	if (!terms->of_accounts.count)
		return NULL;
	for (struct climb climb = { .at = account, .month = month_of(day) }; climb.at != NOWHERE;
	     moves_climb(&terms->moves, &climb)) {
		const struct unit_price *price = set_on_account(terms, climb.at, unit, day);

		if (has_price(price))
			return price;
	}
	return NULL;
}

const struct cash_price *price_terms_find(const struct price_terms *terms, uint32_t account,
					  const char *unit, int day)
{
	const struct unit_price *price = nearest_set(terms, account, unit, day);

	if (price)
		return &price->price;
	if (day >= terms->stored_until) {
		const struct price_source *source = &terms->source;

		if (day < source->first_open_day)
			price = section_on(source->of_closed_days, unit, day);
		else
			price = section_on(source->of_open_days, unit, day);
		return has_price(price) ? &price->price : NULL;
	}
	VEC_EACH (stored, terms->stored)
		if (stored->of_unit.first_day <= day && day <= stored->last_day &&
		    !strcmp(stored->of_unit.unit, unit))
			return &stored->of_unit.price;
	return NULL;
}
