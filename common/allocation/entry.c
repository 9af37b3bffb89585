#include "common/allocation/entry.h"

#include <string.h>

#include "common/base/text.h"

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

/* As in "gres/gpu:a100=2,license/matlab=1 nid[1-2]". What does not fit is left out. */
static void describe(const struct pricing *pricing, const struct resources *held,
		     struct entry_detail *detail)
{
	char *end = detail->text;

	for (const struct tres *each = held->other; each < held->other + held->others; each++) {
		size_t room = (size_t)(detail->text + sizeof(detail->text) - end);
		int length = snprintf(end, room, "%s%s=%ld", end == detail->text ? "" : ",",
				      each->name, (long)each->count);

		end += (size_t)length < room ? length : 0;
	}
	*end = '\0';
	if (held->node_list && pricing->partition && pricing->partition->groups.count > 1 &&
	    strlen(detail->text) + strlen(held->node_list) + 2 <= sizeof(detail->text))
		stpcpy(stpcpy(end, " "), held->node_list);
}

struct price entry_price(struct entry *entry, const struct pricing *pricing,
			 const struct resources *held, int64_t limit_s, struct entry_detail *detail)
{
	struct price price = tariff_price(pricing, held);
	const struct unit *unit = &pricing->book.units->at[pricing->unit];

	entry->nodes = held->nodes;
	entry->cpus = held->cpus;
	entry->memory_mib = held->memory_mib;
	entry->gpus = held->gpus;
	entry->rate = price.rate;
	entry->su = price_over(price, entry->charged_s);
	entry->paid = limit_s == UNSET ? UNSET : price_over(price, limit_s);
	entry->worth = pricing->unit ? unit->worth : 0;
	entry->names[UNIT] = unit->name;
	describe(pricing, held, detail);
	entry->names[DETAIL] = detail->text;
	return price;
}

void entry_resources(const struct entry *entry, struct resources *held)
{
	const char *nodes = strchr(entry->names[DETAIL], ' ');
	struct entry_detail counts;
	char item[sizeof(counts.text)];

	*held = (struct resources){ .nodes = entry->nodes,
				    .cpus = entry->cpus,
				    .memory_mib = entry->memory_mib,
				    .gpus = entry->gpus,
				    .node_list = nodes ? nodes + 1 : NULL };
	text_copy_part(counts.text, sizeof(counts.text), entry->names[DETAIL],
		       strcspn(entry->names[DETAIL], " "));
	for (const char *rest = counts.text; text_next_item(&rest, ",", item, sizeof(item));) {
		char *value = item;
		const char *name = strsep(&value, "=");
		int64_t count;

		if (value && parse_count(value, &count))
			resources_add(held, name, count);
	}
}

bool entry_changes_use(const struct entry *entry)
{
	return entry->kind <= ENTRY_ADJUST;
}

bool entry_changes_allocation(const struct entry *entry)
{
	return (entry->kind >= ENTRY_GRANT && entry->kind <= ENTRY_SET_ALLOCATION) ||
	       entry->kind == ENTRY_SET_UNLIMITED || entry->kind == ENTRY_REVOKE;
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

micro_su entry_in_months(const struct entry *entry, int64_t from, int64_t to)
{
	return money_scale(entry->su, to, entry->months) -
	       money_scale(entry->su, from, entry->months);
}

/* An amount for a whole period counts in even parts, each on the first day of a month. */
void entry_each_day(const struct entry *entry, const struct calendar *calendar,
		    void (*add)(const struct entry *entry, struct day_use use, void *context),
		    void *context)
{
	bool is_charge = entry->kind == ENTRY_CHARGE;
	int first = entry->months ? 0 : calendar_day(calendar, entry->started);
	int last = entry->months
			   ? (int)entry->months - 1
			   : calendar_day(calendar, GREATER(entry->ended - 1, entry->started));

	for (int step = first; step <= last && entry_changes_use(entry); step++) {
		int day = entry->months ? first_day_of((int)entry->month + step) : step;
		micro_su part =
			entry->months
				? entry_in_months(entry, step, step + 1)
				: entry_between(entry,
						step > first ? calendar_start(calendar, day)
							     : INT64_MIN,
						step < last ? calendar_start(calendar, day + 1)
							    : INT64_MAX);

		add(entry,
		    (struct day_use){ day < entry->moved_before ? (int)entry->moved_to : day,
				      is_charge ? part : -part, is_charge && step == last },
		    context);
	}
}

const char *entry_kind_name(int64_t kind)
{
	static const char *const names[] = { "charge", "refund", "adjust", "grant", "transfer" };

	if (kind == ENTRY_REVOKE)
		return "grant";
	return kind >= ENTRY_CHARGE && kind <= ENTRY_TRANSFER ? names[kind - ENTRY_CHARGE] : "set";
}
