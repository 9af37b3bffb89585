#include "common/model/entry.h"

#include <string.h>

void entry_keep(struct entry *entry)
{
	size_t size = 0;

	for (size_t i = 0; i < ENTRY_NAMES; i++)
		size += strlen(entry->names[i]) + 1;
	char *block = NEW(char, size);

	for (size_t i = 0; i < ENTRY_NAMES; i++) {
		char *end = stpcpy(block, entry->names[i]);

		entry->names[i] = block;
		block = end + 1;
	}
}

void entry_release(struct entry *entry)
{
	free((char *)entry->names[0]);
}

void entries_release(entry_vec *entries)
{
	VEC_EACH (entry, *entries)
		entry_release(entry);
	VEC_FREE(*entries);
}

void entry_price(struct entry *entry, const struct resources *held, struct price price,
		 int64_t limit_s)
{
	entry->nodes = held->nodes;
	entry->cpus = held->cpus;
	entry->memory_mib = held->memory_mib;
	entry->gpus = held->gpus;
	entry->rate = price.rate;
	entry->su = price_over(price, entry->charged_s);
	entry->paid = limit_s == UNSET ? UNSET : price_over(price, limit_s);
}

bool entry_changes_use(const struct entry *entry)
{
	return entry->kind <= ENTRY_ADJUST;
}

bool entry_changes_allocation(const struct entry *entry)
{
	return (entry->kind >= ENTRY_GRANT && entry->kind <= ENTRY_SET_ALLOCATION) ||
	       entry->kind == ENTRY_SET_UNLIMITED;
}

static micro_su before(const struct entry *entry, time_t when)
{
	if (when <= entry->started)
		return 0;
	if (when >= entry->ended)
		return entry->su;
	return money_scale(entry->su, when - entry->started, entry->ended - entry->started);
}

micro_su entry_between(const struct entry *entry, time_t from, time_t to)
{
	return before(entry, to) - before(entry, from);
}

void entry_months(const struct entry *entry, const struct calendar *calendar, int *first, int *last)
{
	if (entry->months) {
		*first = (int)entry->month;
		*last = (int)(entry->month + entry->months - 1);
	} else {
		*first = calendar_month(calendar, entry->started);
		*last = calendar_month(calendar, GREATER(entry->ended - 1, entry->started));
	}
}

micro_su entry_in_month(const struct entry *entry, const struct calendar *calendar, int month)
{
	if (entry->months)
		return money_scale(entry->su, month - entry->month + 1, entry->months) -
		       money_scale(entry->su, month - entry->month, entry->months);
	return entry_between(entry, month ? calendar->starts[month] : INT64_MIN,
			     month < CALENDAR_MONTHS - 1 ? calendar->starts[month + 1] : INT64_MAX);
}

const char *entry_kind_name(int64_t kind)
{
	static const char *const names[] = { "charge", "refund", "adjust", "grant", "transfer" };

	return kind >= ENTRY_CHARGE && kind <= ENTRY_TRANSFER ? names[kind - ENTRY_CHARGE] : "set";
}
