/* What the operations of change.h share. */
#ifndef SLEDGER_LEDGER_CHANGE_FRAME_H
#define SLEDGER_LEDGER_CHANGE_FRAME_H

#include "common/base/text.h"
#include "common/ledger/change.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

#define FAIL_AS_IN(fault, kind, name, ...)                                                         \
	((void)FAIL_AS(fault, kind, __VA_ARGS__), (fault)->field = (name), false)

#define REVOKED_STAYS_NOTE                                                                         \
	"What has been revoked since stays revoked. To make it anew, pass --again."

/* A change under way, inside a transaction. */
struct work {
	struct change *change;
	struct ledger *ledger;
	struct snapshot snapshot;
	struct fault *fault;
	struct names accounts, touched;
	int today;
	int64_t first_id;
	bool is_quiet; /* its entries are too many to list */

	/* See change_book.h. */
	struct names book_names;
	VEC(struct book *) books;
};

struct operation {
	bool (*make)(struct work *work, const void *order);
	const void *order;
	uint64_t request;	 /* a hash of the order, to know a key's repeat from its misuse */
	const char *period;	 /* may be NULL */
	const char *accounts[2]; /* that may have been added to Slurm only a moment ago */

	/* What the caller needs, for the first of `accounts`; unless `list_needs` is set. */
	enum right right;
	void (*list_needs)(struct work *work, const void *order, need_vec *needs);

	/* May be NULL. For a long search, once rights are clear and before the ledger is locked. */
	bool (*survey)(struct work *work, const void *order);
};

bool change_run(struct change *change, struct operation operation, struct fault *fault);

/* For `list_needs`, so that it can spare a caller who will be refused anyway a long search. */
bool work_may(struct work *work, struct needed_right need);

uint64_t hash_target(uint64_t seed, struct target target);

/*
 * Starts an entry with the target's account, user and unit, as Slurm and the settings have them.
 * Its names last as long as the work.
 */
bool work_entry(struct work *work, enum entry_kind kind, struct target target, struct entry *entry);

/* A copy of the name that lasts as long as the work. */
const char *work_keep_name(struct work *work, const char *name);

/* Is the period asked for one of the site's, and not closed? Puts it in the entry. */
bool work_take_period(struct work *work, struct entry *entry);

/* Adds the time, the author and, unless the entry has one, the reason. */
void work_append(struct work *work, struct entry entry);

/* Likewise, with these words before the reason that the caller gave. */
__attribute__((format(printf, 3, 4))) void work_append_saying(struct work *work, struct entry entry,
							      const char *format, ...);

/* Lists an entry that an earlier change has made, in place of making it again. */
void work_list_repeat(struct work *work, struct entry entry);

__attribute__((format(printf, 2, 3))) void work_note(struct work *work, const char *format, ...);

/* The entry of that id, to be released. False if there is none. */
bool work_find_entry(struct work *work, int64_t id, struct entry *entry);

/* "2026Q4", or "2027-02-15 to 2027-08-14". */
struct short_text work_dates_text(const struct work *work, const struct entry *entry);

/* change_keys.c */

/* Lists the entries that the key has made. False, with a fault, if it was for another request. */
bool key_recall(struct work *work, const char *key, uint64_t request, bool *is_known);

/* The key stands for the entries from that one on. */
void key_record(struct work *work, const char *key, uint64_t request, int64_t first_id);
void key_record_range(struct work *work, const char *key, uint64_t request, int64_t first_id,
		      int64_t last_id);

/* Adds the entries that the key stands for, revoked ones too. Returns whether there is any. */
bool key_entries(struct work *work, const char *key, entry_vec *entries);
void key_change_request(struct work *work, const char *key, uint64_t request);

/* Does any key stand for this entry, as the last that was made by that request? */
bool key_ends_at(struct work *work, int64_t last_id, uint64_t request);

/* change_effects.c */

/* For an entry that has been made in some other way than work_append(). */
void work_touch(struct work *work, const struct entry *entry);

/* Those of the entry's account and all under it, with the entries so far. */
struct allocations *work_allocations_on(struct work *work, const struct entry *entry,
					struct budget_days days, size_t *unit, uint32_t *account);

/* Likewise, today or on the entry's own nearest day. */
struct allocations *work_allocations(struct work *work, const struct entry *entry, size_t *unit,
				     uint32_t *account);
struct balance work_balance(struct work *work, const struct entry *entry);

/* Ends a dry run: takes its entries back, and works out the balances with and without them. */
void work_undo_and_measure(struct work *work);

/* change_use.c */

/*
 * Makes a run cost what `right` says, less the part that is refunded. `charge` is as corrected so
 * far. Returns whether that took an entry.
 */
bool work_correct(struct work *work, const struct entry *charge, struct entry right);

bool work_is_revoked(struct work *work, int64_t id);

#endif
