/* One entry of the journal. */
#ifndef SLEDGER_ALLOCATION_ENTRY_H
#define SLEDGER_ALLOCATION_ENTRY_H

#include "common/base/calendar.h"
#include "common/pricing/tariff.h"

/* These numbers are stored, and ledger/sql.h spells them for SQL. */
enum entry_kind {
	ENTRY_CHARGE = 1,
	ENTRY_REFUND = 2,
	ENTRY_ADJUST = 3,
	ENTRY_GRANT = 4,
	ENTRY_TRANSFER = 5,
	ENTRY_SET_ALLOCATION = 6, /* `su` is the difference that it made */
	ENTRY_SET_VALUE = 7,
	ENTRY_SET_RECOVERY = 8, /* `su` is per hour; UNSET goes back to the policy */
	ENTRY_SET_TIMEZONE = 9,
	ENTRY_SET_UNLIMITED = 10, /* `su` takes the allocation away, until the next grant */
	ENTRY_REVOKE = 11,	  /* the grant that it names was never made; `su` is its opposite */
	ENTRY_SET_CAP = 12,	  /* UNSET lifts it */
	ENTRY_SET_CAP_PART = 13,  /* `su` is in millionths of the allocation */
	ENTRY_SET_LADDER = 14,	  /* its detail is a step, a space and a value */
	ENTRY_CLOSE = 15,	  /* its month, and all before */
};

enum entry_source { FROM_CONTROLLER = 1, FROM_RECOVERY = 2, FROM_IMPORT = 3, FROM_ADMIN = 4 };

enum entry_name {
	CLUSTER,
	ACCOUNT,
	USER,
	PARTITION,
	QOS,
	AUTHOR,
	REASON,
	UNIT,
	DETAIL,
	ENTRY_NAMES
};

struct entry {
	int64_t id, kind, source;
	int64_t at;  /* a run's end; otherwise when it was entered */
	micro_su su; /* in its unit: a charge raises use; a refund or adjustment lowers it */
	int64_t month, months; /* the period that it belongs to, unless it follows a run's time */
	int64_t corrects_id;   /* the id of the charge that it refunds or corrects, or of a revoked
				  grant */

	int64_t job_id, array_id, array_task;
	int64_t started, ended;
	int64_t elapsed_s; /* as Slurm records it */
	int64_t charged_s;
	int64_t nodes, cpus, memory_mib, gpus;
	micro_su rate;
	micro_su paid;	    /* UNSET where the time limit is unknown */
	int64_t refund_due; /* not stored: the store adds the refund along with the charge */

	const char *names[ENTRY_NAMES]; /* never NULL */

	micro_su worth;		     /* of its unit, at the time; 0 for SU */
	int64_t first_day, last_day; /* of a grant that has dates of its own */
	/* Use before the one day counts on the other. A grant is not valid before the first. */
	int64_t moved_before, moved_to;
	int64_t change; /* the administrator's change that made it, or 0 */
	/* The ledger that made it and its id there, if it came through a shared budget; otherwise
	 * 0. */
	int64_t origin, origin_id;
};

/* The reason of a charge whose job went on in another size. It is stored. */
#define ENTRY_RESIZED "until a resize"

#define NO_NAMES                                                                                   \
	{                                                                                          \
		"", "", "", "", "", "", "", "", ""                                                 \
	}

typedef VEC(struct entry) entry_vec;

/* Gives the entry its own copy of its names, to be freed by entry_release(). */
void entry_keep(struct entry *entry);
void entry_release(struct entry *entry);
void entries_release(entry_vec *entries);

/* A charge's detail has what else its price depends on: GPU models, licences, unlike nodes. */
struct entry_detail {
	char text[176];
};

/*
 * Sets the resources, unit, rate, charge and payment from `charged_s` and `limit_s`, which may be
 * UNSET. The entry borrows `detail`.
 */
struct price entry_price(struct entry *entry, const struct pricing *pricing,
			 const struct resources *held, int64_t limit_s,
			 struct entry_detail *detail);

/* What a charge's run held, which borrows its detail. */
void entry_resources(const struct entry *entry, struct resources *held);

/* An amount of the entry's unit, as wallets count it. */
static inline micro_su entry_in_su(const struct entry *entry, micro_su amount)
{
	return entry->worth ? money_scale(amount, entry->worth, MICRO) : amount;
}

bool entry_changes_use(const struct entry *entry);
bool entry_changes_allocation(const struct entry *entry);

/* The part of `su` that falls in [from, to), for an entry that follows a run's time. */
micro_su entry_between(const struct entry *entry, time_t from, time_t to);

/* Its part in so many of its period's months, from the first. Parts add up to `su` exactly. */
micro_su entry_in_months(const struct entry *entry, int64_t from, int64_t to);

/* What an entry adds to one day's use. A run counts on the day on which it ends. */
struct day_use {
	int day;
	micro_su used;
	int runs;
};

void entry_each_day(const struct entry *entry, const struct calendar *calendar,
		    void (*add)(const struct entry *entry, struct day_use use, void *context),
		    void *context);

const char *entry_kind_name(int64_t kind);

#endif
