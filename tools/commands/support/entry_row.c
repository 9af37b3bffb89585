#include "tools/commands/support/entry_row.h"

#include <stdio.h>

#include "common/base/job_name.h"
#include "tools/output/result.h"

struct short_text batch_text(int64_t batch)
{
	struct short_text out = { "" };

	if (batch)
		snprintf(out.text, sizeof(out.text), "b%ld", (long)batch);
	return out;
}

static void put_item_charge(const struct entry *entry, json_object *row)
{
	put_text(row, "item", entry->names[ITEM_NAME]);
	put_money(row, "quantity", entry->quantity);
	put_money(row, "rate", entry->rate);
	if (!*entry->names[RESERVATION_NAME]) {
		put_name(row, "measure", entry->names[TERM_VALUE]);
		return;
	}
	put_text(row, "measure", "node-hours");
	put_time(row, "start", entry->started);
	put_time(row, "end", entry->ended);
	put_name(row, "partition", entry->names[PARTITION]);
}

static void put_price(const struct entry *entry, json_object *row)
{
	put_text(row, "sets", "price");
	put_text(row, "from", day_text((int)entry->first_day).text);
	put_null(row, "su");
	put_null(row, "price");
	if (entry->su != UNSET)
		put_money(row, "price", entry->su);
	put_name(row, "currency", entry->names[CURRENCY]);
}

/* NULL for an entry that is of another kind than "set". */
static const char *what_it_sets(int64_t kind)
{
	static const char *const names[ENTRY_KINDS] = {
		[ENTRY_SET_ALLOCATION] = "allocation",
		[ENTRY_SET_UNLIMITED] = "allocation",
		[ENTRY_SET_VALUE] = "value",
		[ENTRY_SET_RECOVERY] = "recovery",
		[ENTRY_SET_TIMEZONE] = "timezone",
		[ENTRY_SET_CAP] = "cap",
		[ENTRY_SET_CAP_PART] = "cap_part",
		[ENTRY_SET_LADDER] = "ladder",
		[ENTRY_CLOSE] = "closing",
	};

	return kind > 0 && kind < ENTRY_KINDS ? names[kind] : NULL;
}

static void put_amounts(const struct entry *entry, json_object *row)
{
	bool can_be_lifted = entry->kind == ENTRY_SET_RECOVERY || entry->kind == ENTRY_SET_CAP;

	put_money(row, "su", entry->su);
	if (can_be_lifted && entry->su == UNSET)
		put_null(row, "su");
	put_null(row, "change");
	if (entry_changes_use(entry) || entry_changes_allocation(entry))
		put_money(row, "change", entry_raises_use(entry) ? -entry->su : entry->su);
	put_null(row, "paid");
	put_null(row, "returned");
	if (entry->kind == ENTRY_CHARGE && entry->paid != UNSET) {
		put_money(row, "paid", entry->paid);
		put_money(row, "returned", entry->paid - entry->su);
	}
}

static void put_days(const struct entry *entry, json_object *row)
{
	if (entry->months)
		put_text(row, "period", period_text((int)entry->month, (int)entry->months).text);
	if (entry->last_day) {
		put_text(row, "from", day_text((int)entry->first_day).text);
		put_null(row, "until");
	}
	if (entry->last_day && entry->last_day != NO_LAST_DAY)
		put_text(row, "until", day_text((int)entry->last_day).text);
}

static void put_links(const struct entry *entry, json_object *row)
{
	if (entry->kind == ENTRY_AMEND) {
		put_count(row, "amends", entry->corrects_id);
		put_money(row, "amount", entry->quantity);
	} else if (entry->corrects_id && entry->kind != ENTRY_REVOKE) {
		put_count(row, "mends", entry->corrects_id);
	}
	if (entry->revokes_id)
		put_count(row, "revokes", entry->revokes_id);
	if (entry_changes_use(entry) && entry->moved_before && entry->moved_before < CALENDAR_DAYS)
		put_text(row, "booked_on", day_text((int)entry->moved_to).text);
}

static void put_run(const struct entry *entry, json_object *row)
{
	put_money(row, "su_per_hour", entry->rate);
	put_time(row, "start", entry->started);
	put_time(row, "end", entry->ended);
	put_count(row, "elapsed_s", entry->elapsed_s);
	put_count(row, "charged_s", entry->charged_s);
	put_count(row, "nodes", entry->nodes);
	put_count(row, "cpus", entry->cpus);
	put_count(row, "memory_mib", entry->memory_mib);
	put_count(row, "gpus", entry->gpus);
	put_name(row, "partition", entry->names[PARTITION]);
	put_name(row, "qos", entry->names[QOS]);
}

static struct short_text global_id_of(const struct entry *entry, int64_t ledger_id)
{
	struct short_text out = { "" };
	bool is_received = entry->origin > 0;

	if (entry->id)
		snprintf(out.text, sizeof(out.text), "%016lx-%ld",
			 (unsigned long)(is_received ? entry->origin : ledger_id),
			 (long)(is_received ? entry->origin_id : entry->id));
	return out;
}

void entry_row_fill(const struct entry *entry, int64_t ledger_id, json_object *row)
{
	put_count(row, "id", entry->id);
	put_time(row, "time", entry->at);
	put_text(row, "kind", entry_kind_name(entry->kind));
	put_name(row, "job", job_name_text(entry->job_id, entry->array_id, entry->array_task).text);
	put_null(row, "job_id");
	if (entry->job_id)
		put_count(row, "job_id", entry->job_id);
	put_name(row, "account", entry->names[ACCOUNT]);
	put_name(row, "user", entry->names[USER]);
	put_amounts(entry, row);
	if (what_it_sets(entry->kind))
		put_text(row, "sets", what_it_sets(entry->kind));
	put_days(entry, row);
	put_links(entry, row);
	if (entry->kind == ENTRY_CHARGE)
		put_run(entry, row);
	if (entry->kind == ENTRY_ITEM)
		put_item_charge(entry, row);
	if (entry->kind == ENTRY_SET_PRICE)
		put_price(entry, row);
	if (*entry->names[RESERVATION_NAME])
		put_text(row, "reservation", entry->names[RESERVATION_NAME]);
	if (entry->kind == ENTRY_CHARGE || *entry->names[CLUSTER])
		put_name(row, "cluster", entry->names[CLUSTER]);
	put_name(row, "author", entry->names[AUTHOR]);
	put_name(row, "reason", entry->names[REASON]);
	put_text(row, "unit", unit_name(entry->names[UNIT]));
	put_name(row, "batch", batch_text(entry->change).text);
	put_name(row, "global_id", global_id_of(entry, ledger_id).text);
}
