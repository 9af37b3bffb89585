#include "common/ledger/items.h"

#include <math.h>
#include <string.h>

#include "common/ledger/change_frame.h"
#include "common/settings/periods.h"

struct charging {
	struct work *work;
	const char *file;
	struct names seen; /* the rows that have no key of their own */
	VEC(uint32_t) times_seen;
	size_t repeats;
};

static bool unknown_item(struct work *work, const char *name)
{
	const struct item_sections *sections = &work->snapshot.settings->items;
	const char **known = NEW(const char *, sections->items.count + 1);

	for (size_t i = 0; i < sections->items.count; i++)
		known[i] = sections->items.items[i].name;
	const char *guess = text_nearest(name, known);

	if (guess)
		fault_set(work->fault, "there is no item \"%s\"; did you mean \"%s\"?", name,
			  guess);
	else
		fault_set(work->fault,
			  "there is no item \"%s\"; give it an [item] section with its rate in "
			  "sledger.conf, and run scontrol reconfigure",
			  name);
	work->fault->code = FAULT_UNKNOWN;
	work->fault->field = "item";
	free(known);
	return false;
}

static bool take_days(struct work *work, const struct item_order *order, const struct item *item,
		      struct entry *entry)
{
	struct period period;

	entry->first_day = order->first_day ? order->first_day : work->today;
	entry->last_day = order->last_day ? order->last_day : entry->first_day;
	if (order->period) {
		if (order->first_day || order->last_day)
			return FAIL_IN(work->fault, "period",
				       "give a period or dates, but not both");
		if (!policy_parse_period(&work->snapshot.settings->policy, &work->ledger->calendar,
					 order->period, &period, work->fault))
			return false;
		entry->first_day = first_day_of(period.month);
		entry->last_day = first_day_of(period.month + period.months) - 1;
	}
	if (entry->last_day < entry->first_day)
		return FAIL_IN(work->fault, "until",
			       "the last day, %s, is before the first, %s; give both",
			       day_text((int)entry->last_day).text,
			       day_text((int)entry->first_day).text);
	if (entry->last_day - entry->first_day >= ITEM_DAYS_MAX || !entry->last_day)
		return FAIL_IN(work->fault, "until", "a charge is for at most %d days",
			       ITEM_DAYS_MAX);
	if (item->per == PER_CHARGE && entry->last_day != entry->first_day)
		return FAIL_IN(work->fault, "until",
			       "%s is charged for one day; give only the first, or add per = day, "
			       "hour or month to [item %s]",
			       item->name, item->name);
	return true;
}

/* Rounded once. A day has 24 hours here, even when the clocks change. */
static micro_su amount_of(const struct entry *entry, enum item_span per)
{
	int month = month_of((int)entry->first_day);
	int64_t times = entry->last_day - entry->first_day + 1;
	int64_t divisor = MICRO;

	if (per == PER_HOUR)
		times *= 24;
	if (per == PER_MONTH)
		divisor *= first_day_of(month + 1) - first_day_of(month);
	if (fabs((double)entry->quantity * (double)entry->rate * (double)times / (double)divisor) >=
	    (double)MONEY_LIMIT)
		return MONEY_LIMIT;
	__int128 product = (__int128)entry->quantity * entry->rate * times;

	product += product < 0 ? -divisor / 2 : divisor / 2;
	return (micro_su)(product / divisor);
}

/* Months differ in length, so a rate by the month makes an entry for each. */
static bool append_item(struct work *work, struct entry entry, enum item_span per)
{
	int64_t last_day = entry.last_day;

	for (; entry.first_day <= last_day; entry.first_day = entry.last_day + 1) {
		if (per == PER_MONTH)
			entry.last_day = LESSER(
				last_day, first_day_of(month_of((int)entry.first_day) + 1) - 1);
		entry.su = amount_of(&entry, per);
		if (!money_valid(entry.su))
			return FAIL_IN(work->fault, "quantity",
				       "that quantity comes to over the limit of 10^12 SU");
		if (entry.first_day < work->ledger->first_open_day)
			work_note(work, "What is charged for a closed month counts today.");
		work_append(work, entry);
	}
	return true;
}

static uint64_t hash_order(uint64_t seed, const struct item_order *order)
{
	char *item = text_lower(text_copy(order->item));

	seed = hash_target(seed, (struct target){ .account = order->account,
						  .user = order->user,
						  .period = order->period });
	seed = hash_number(hash_text(seed, item), (uint64_t)order->quantity);
	free(item);
	return hash_number(hash_number(seed, (uint64_t)order->first_day),
			   (uint64_t)order->last_day);
}

/* Two rows of one file that say the same are two charges. To be freed. */
static char *key_of_row(struct charging *charging, uint64_t content)
{
	char *name = text_format("item %016lx", (unsigned long)content);
	uint32_t index = names_add(&charging->seen, name);

	if (index == charging->times_seen.count)
		VEC_PUSH(charging->times_seen, 0);
	char *key = text_format("%s %u", name, ++charging->times_seen.items[index]);

	free(name);
	return key;
}

static bool append_once(struct charging *charging, const char *key, uint64_t request,
			const struct entry *entry, enum item_span per)
{
	struct work *work = charging->work;
	int64_t first_id = journal_last_id(work->ledger) + 1;
	bool is_known;

	if (!key_recall(work, key, request, &is_known))
		return false;
	charging->repeats += is_known;
	if (is_known)
		return true;
	if (!append_item(work, *entry, per))
		return false;
	key_record(work, key, request, first_id);
	return true;
}

static bool charge_row(struct charging *charging, const struct item_order *order)
{
	struct work *work = charging->work;
	const struct item *item = item_find(&work->snapshot.settings->items, order->item);
	struct entry entry;

	if (!item)
		return unknown_item(work, order->item);
	struct target whose = { .account = order->account,
				.user = order->user,
				.unit = item->unit };

	if (!work_entry(work, ENTRY_ITEM, whose, &entry) || !take_days(work, order, item, &entry))
		return false;
	entry.quantity = order->quantity;
	entry.rate = item->rate;
	entry.names[ITEM_NAME] = item->name;
	entry.names[TERM_VALUE] = item->measure;
	if (order->reason)
		entry.names[REASON] = order->reason;
	if (order->key)
		return append_once(charging, order->key, hash_order(ENTRY_ITEM, order), &entry,
				   item->per);
	if (!charging->file || work->change->again)
		return append_item(work, entry, item->per);

	struct item_order filled = *order;

	filled.period = NULL;
	filled.first_day = (int)entry.first_day;
	filled.last_day = (int)entry.last_day;
	uint64_t content = hash_text(hash_order(ENTRY_ITEM, &filled), order->reason);
	char *key = key_of_row(charging, content);
	bool done = append_once(charging, key, content, &entry, item->per);

	free(key);
	return done;
}

static bool make_charges(struct work *work, const void *context)
{
	const struct item_orders *orders = context;
	struct charging charging = { .work = work, .file = orders->file };
	bool done = true;

	for (size_t i = 0; done && i < orders->count; i++) {
		done = charge_row(&charging, &orders->items[i]);
		if (!done && orders->file)
			fault_prefix(work->fault, "%s:%ld: ", orders->file,
				     (long)orders->items[i].line);
	}
	if (charging.repeats)
		work_note(work,
			  "%zu of the %zu rows had been charged before, and add nothing. To charge "
			  "rows without a key once more, pass --again.",
			  charging.repeats, orders->count);
	names_free(&charging.seen);
	free(charging.times_seen.items);
	return done;
}

bool ledger_charge_items(struct change *change, struct item_orders orders, struct fault *fault)
{
	struct operation operation = { .make = make_charges,
				       .right = RIGHT_TO_CORRECT_USE,
				       .order = &orders,
				       .request = ENTRY_ITEM };

	for (size_t i = 0; i < orders.count; i++)
		operation.request = hash_order(operation.request, &orders.items[i]);
	if (!orders.file && orders.count)
		operation.accounts[0] = orders.items[0].account;
	return change_run(change, operation, fault);
}
