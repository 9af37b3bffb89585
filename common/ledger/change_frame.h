/* What the operations of change.h share. */
#ifndef SLEDGER_LEDGER_CHANGE_FRAME_H
#define SLEDGER_LEDGER_CHANGE_FRAME_H

#include "common/base/text.h"
#include "common/ledger/change.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

/* A change under way, inside its write transaction. */
struct work {
	struct change *change;
	struct ledger *ledger;
	struct snapshot snapshot;
	struct fault *fault;
	struct names accounts, touched;
	int today;
	int64_t first_id;
	bool is_quiet; /* its entries are too many to list */
};

struct operation {
	bool (*make)(struct work *work, const void *order);
	const void *order;
	uint64_t request;	 /* a hash of the order, to know a key's repeat from its misuse */
	const char *period;	 /* may be NULL */
	const char *accounts[2]; /* that may have been added to Slurm only a moment ago */
};

bool change_run(struct change *change, struct operation operation, struct fault *fault);

uint64_t hash_target(uint64_t seed, struct target target);

/* Lists the entries that the key has made. False, with a fault, if it was for another request. */
bool key_recall(struct work *work, const char *key, uint64_t request, bool *is_known);
void key_record(struct work *work, const char *key, uint64_t request, int64_t first_id);

/*
 * Starts an entry with the target's account, user and unit, as Slurm and the settings have them.
 * Its names last as long as the work.
 */
bool work_entry(struct work *work, enum entry_kind kind, struct target target, struct entry *entry);

/* Is the period asked for no longer than the site's, and not closed? Puts it in the entry. */
bool work_take_period(struct work *work, struct entry *entry);

/* Adds the time, the author and, unless the entry has one, the reason. */
void work_append(struct work *work, struct entry entry);

/* For an entry that has been made in some other way. */
void work_touch(struct work *work, const struct entry *entry);

/* Those of the entry's account and all under it, with the entries so far, around the entry's days.
 */
struct allocations *work_allocations(struct work *work, const struct entry *entry, size_t *unit,
				     uint32_t *account);
struct balance work_balance(struct work *work, const struct entry *entry);

__attribute__((format(printf, 2, 3))) void work_note(struct work *work, const char *format, ...);

static inline const char *key_prefix(const struct work *work)
{
	return work->change->key_prefix ? work->change->key_prefix : "";
}

#endif
