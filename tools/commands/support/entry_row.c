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

void entry_row_fill(const struct entry *entry, int64_t ledger_id, json_object *row)
{
	static const char *const settings[] = { "allocation", "value",	"recovery", "timezone",
						"allocation", NULL,	"cap",	    "cap_part",
						"ladder",     "closing" };
	bool is_charge = entry->kind == ENTRY_CHARGE;
	struct short_text key = { "" };

	put_count(row, "id", entry->id);
	put_time(row, "time", entry->at);
	put_text(row, "kind", entry_kind_name(entry->kind));
	put_name(row, "job", job_name_text(entry->job_id, entry->array_id, entry->array_task).text);
	json_object_object_add(row, "job_id",
			       entry->job_id ? json_object_new_int64(entry->job_id) : NULL);
	put_name(row, "account", entry->names[ACCOUNT]);
	put_name(row, "user", entry->names[USER]);
	put_money(row, "su", entry->su);
	put_null(row, "change");
	if (entry_changes_use(entry) || entry_changes_allocation(entry))
		put_money(row, "change", is_charge ? -entry->su : entry->su);
	put_null(row, "paid");
	put_null(row, "returned");
	if (is_charge && entry->paid != UNSET) {
		put_money(row, "paid", entry->paid);
		put_money(row, "returned", entry->paid - entry->su);
	}
	if (entry->kind >= ENTRY_SET_ALLOCATION && entry->kind <= ENTRY_CLOSE &&
	    entry->kind != ENTRY_REVOKE)
		put_text(row, "sets", settings[entry->kind - ENTRY_SET_ALLOCATION]);
	if ((entry->kind == ENTRY_SET_RECOVERY || entry->kind == ENTRY_SET_CAP) &&
	    entry->su == UNSET)
		put_null(row, "su");
	if (entry->months)
		put_text(row, "period", period_text((int)entry->month, (int)entry->months).text);
	if (entry->last_day) {
		put_text(row, "from", day_text((int)entry->first_day).text);
		put_text(row, "until", day_text((int)entry->last_day).text);
	}
	if (entry->corrects_id)
		put_count(row, entry->kind == ENTRY_REVOKE ? "revokes" : "mends",
			  entry->corrects_id);
	if (entry_changes_use(entry) && entry->moved_before && entry->moved_before < CALENDAR_DAYS)
		put_text(row, "booked_on", day_text((int)entry->moved_to).text);
	if (is_charge) {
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
	if (is_charge || *entry->names[CLUSTER])
		put_name(row, "cluster", entry->names[CLUSTER]);
	put_name(row, "author", entry->names[AUTHOR]);
	put_name(row, "reason", entry->names[REASON]);
	put_text(row, "unit", unit_name(entry->names[UNIT]));
	put_name(row, "batch", batch_text(entry->change).text);
	if (entry->id)
		snprintf(key.text, sizeof(key.text), "%016lx-%ld",
			 (unsigned long)(entry->origin > 0 ? entry->origin : ledger_id),
			 (long)(entry->origin > 0 ? entry->origin_id : entry->id));
	put_name(row, "global_id", key.text);
}
