/*
 * One account's grants in one unit, as a change sees them: with their amendments and revocations.
 *
 * A book is read from the journal once in a change, and then follows the entries that the change
 * adds. So a file of many rows takes time in step with its rows, though each row is checked against
 * all of its account's grants.
 */
#ifndef SLEDGER_LEDGER_CHANGE_BOOK_H
#define SLEDGER_LEDGER_CHANGE_BOOK_H

#include "common/ledger/change_frame.h"
#include "common/ledger/use.h"

struct grant_terms {
	micro_su amount;
	int month, months; /* 0 months if it has dates of its own */
	int first_day, last_day;
};

struct grant_terms terms_of(const struct entry *entry);
void terms_put(struct grant_terms terms, struct entry *entry);
bool terms_are_same(struct grant_terms a, struct grant_terms b);

/* A grant, a side of a transfer, or an allocation that was set. */
struct book_grant {
	int64_t id, kind, batch;
	int not_before; /* the first day that was open when it was made, or 0 */
	struct grant_terms entered, terms;

	int64_t amendment_id;	     /* the latest, or 0 */
	struct grant_terms previous; /* before that */

	bool is_revoked;
	bool is_repeated; /* by a row of this change's file */
};

struct book {
	const char *account, *unit;
	VEC(struct book_grant) grants;
	bool was_empty; /* of grants that stand, when the change began */

	struct id_index by_id;
	size_t entries, ended, not_ended;
	micro_su turnover; /* the sum of all amounts there have been, without signs */
	bool has_negatives;
	struct day_range lowered; /* the last days on which this change has taken anything away */
	int lowered_month;	  /* the latest such period, or 0 */
};

/* That of the entry's account and unit. It lasts as long as the work. */
struct book *book_of(struct work *work, const struct entry *entry);

/* NULL if there is none. It lasts until the next entry is made. */
struct book_grant *book_find(const struct book *book, int64_t id);

/* May this grant or amendment be added, by the limits of change.h and of money? */
bool book_has_room(struct work *work, const struct entry *entry);

/* For the frame: each entry that is made, and at the end whether any allocation is below zero. */
void books_add(struct work *work, const struct entry *entry);
bool books_check(struct work *work);
void books_free(struct work *work);

#endif
