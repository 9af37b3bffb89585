/* One entry of the journal. */
#ifndef SLEDGER_MODEL_ENTRY_H
#define SLEDGER_MODEL_ENTRY_H

#include "common/model/calendar.h"
#include "common/model/tariff.h"

/* These numbers are stored, and ledger/journal.h spells them for SQL. */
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
};

enum entry_source { FROM_CONTROLLER = 1, FROM_RECOVERY = 2, FROM_IMPORT = 3, FROM_ADMIN = 4 };

enum entry_name { CLUSTER, ACCOUNT, USER, PARTITION, QOS, AUTHOR, REASON, ENTRY_NAMES };

struct entry {
	int64_t id, kind, source;
	int64_t at;	       /* a run's end; otherwise when it was entered */
	micro_su su;	       /* a charge raises use; a refund or adjustment lowers it */
	int64_t month, months; /* the period that it belongs to, unless it follows a run's time */
	int64_t mends;	       /* the id of the charge that it refunds or corrects */

	int64_t job_id, array_id, array_task;
	int64_t started, ended;
	int64_t elapsed_s; /* as Slurm records it */
	int64_t charged_s;
	int64_t nodes, cpus, memory_mib, gpus;
	micro_su rate;
	micro_su paid;	    /* UNSET where the time limit is unknown */
	int64_t refund_due; /* not stored: the store adds the refund along with the charge */

	const char *names[ENTRY_NAMES]; /* never NULL */
};

/* The reason of a charge whose job went on in another size. It is stored. */
#define ENTRY_RESIZED "until a resize"

#define NO_NAMES                                                                                   \
	{                                                                                          \
		"", "", "", "", "", "", ""                                                         \
	}

typedef VEC(struct entry) entry_vec;

/* Gives the entry its own copy of its names, to be freed by entry_release(). */
void entry_keep(struct entry *entry);
void entry_release(struct entry *entry);
void entries_release(entry_vec *entries);

/*
 * Sets the resources, rate, charge and payment from `charged_s` and `limit_s`, which may be UNSET.
 */
void entry_price(struct entry *entry, const struct resources *held, struct price price,
		 int64_t limit_s);

bool entry_changes_use(const struct entry *entry);
bool entry_changes_allocation(const struct entry *entry);

/* The part of `su` that falls in [from, to), for an entry that follows a run's time. */
micro_su entry_between(const struct entry *entry, time_t from, time_t to);

/* The months that it touches, and its part in each. The parts add up to `su` exactly. */
void entry_months(const struct entry *entry, const struct calendar *calendar, int *first,
		  int *last);
micro_su entry_in_month(const struct entry *entry, const struct calendar *calendar, int month);

const char *entry_kind_name(int64_t kind);

#endif
