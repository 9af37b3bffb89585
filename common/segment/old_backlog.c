/*
 * The backlog that a controller of format 1 or 2 left behind. The first controller of this format
 * reads it once, and replaces it.
 */
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/entry_fields.h"
#include "common/segment/segment.h"

enum { OLD_LAYOUT = 1, OLD_NUMBERS = 21 };

static const char *const old_numbers[OLD_NUMBERS] = {
	"id",	       "kind",	 "source",   "at",	   "su",      "month", "months",
	"corrects_id", "job_id", "array_id", "array_task", "started", "ended", "elapsed_s",
	"charged_s",   "nodes",	 "cpus",     "memory_mib", "gpus",    "rate",  "paid",
};

/* After the names comes the unit's worth. Format 1 has zeros from the unit on. */
static const enum entry_name old_names[] = { CLUSTER, ACCOUNT, USER, PARTITION, QOS,
					     AUTHOR,  REASON,  UNIT, OTHER_TRES };

struct old_slot {
	uint64_t checksum;
	int64_t numbers[OLD_NUMBERS];
	int64_t refund_due;
	char names[328];
};

static bool is_sound(const struct old_slot *slot)
{
	return slot->checksum == hash_bytes(OLD_LAYOUT, (const char *)slot + sizeof(slot->checksum),
					    sizeof(*slot) - sizeof(slot->checksum));
}

/* The last name has a run's other TRES, and then perhaps a space and its nodes. */
static struct entry take_charge(struct old_slot *slot)
{
	struct entry charge = { .refund_due = slot->refund_due, .names = NO_NAMES };
	char *end = slot->names + sizeof(slot->names);
	char *name = slot->names;

	for (size_t i = 0; i < OLD_NUMBERS; i++)
		entry_set_number(&charge, entry_field_named(old_numbers[i]), slot->numbers[i]);
	for (size_t i = 0; i < COUNT_OF(old_names) && name < end; i++) {
		if (!memchr(name, '\0', (size_t)(end - name))) {
			name = end;
			break;
		}
		char *next = name + strlen(name) + 1;

		charge.names[old_names[i]] = name;
		if (old_names[i] == OTHER_TRES && strsep(&name, " ") && name)
			charge.names[NODE_LIST] = name;
		name = next;
	}
	if ((size_t)(end - name) >= sizeof(charge.worth))
		memcpy(&charge.worth, name, sizeof(charge.worth));
	if (!strcmp(charge.names[REASON], "until a resize"))
		charge.names[END_STATE] = "RESIZING";
	entry_keep(&charge);
	return charge;
}

bool old_backlog_read(int file, struct backlog *backlog)
{
	struct old_slot slot;
	off_t offset = sizeof(slot);

	if (pread(file, &slot, sizeof(slot), 0) != sizeof(slot) || !is_sound(&slot))
		return false;
	backlog->ledger_id = slot.numbers[0];
	for (; pread(file, &slot, sizeof(slot), offset) == sizeof(slot);
	     offset += (off_t)sizeof(slot)) {
		if (is_sound(&slot))
			VEC_PUSH(backlog->charges, take_charge(&slot));
		else if (slot.checksum)
			backlog->damaged++;
	}
	return true;
}
