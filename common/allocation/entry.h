/*
 * One entry of the journal, and the days on which it counts.
 *
 * An entry's parts on its days add up to its `su` exactly, and depend on nothing but the entry and
 * the ledger's calendar. Every report and limit takes them from entry_each_day(), so they agree.
 *
 * For example, a job of 30 SU runs from 22:00 to 23:00 on 31 December, is suspended, and runs for
 * two more hours on 2 January. It counts 10 on 31 December and 20 on 2 January. If December was
 * closed before the charge came in, the 10 count on 1 January.
 */
#ifndef SLEDGER_ALLOCATION_ENTRY_H
#define SLEDGER_ALLOCATION_ENTRY_H

#include "common/base/calendar.h"
#include "common/pricing/tariff.h"

/* Tables have a word for each. The numbers go into the stored hashes of keys, so they stay. */
enum entry_kind {
	ENTRY_CHARGE = 1,
	ENTRY_REFUND = 2, /* `quantity` is the part of the run's price; 0 is stored as all */
	ENTRY_ADJUST = 3, /* of a run, the journal puts in `quantity` what it takes off the price */
	ENTRY_GRANT = 4,
	ENTRY_TRANSFER = 5,
	ENTRY_SET_ALLOCATION = 6, /* `su` is the difference that it made */
	ENTRY_SET_VALUE = 7,
	ENTRY_SET_RECOVERY = 8, /* `su` is per hour; UNSET goes back to the policy */
	ENTRY_SET_TIMEZONE = 9,
	ENTRY_SET_UNLIMITED = 10, /* `su` takes the allocation away, until the next grant */
	ENTRY_REVOKE = 11,	  /* the grant that it names was never made; `su` is its opposite */
	/* UNSET lifts a cap. With no user, it is for all members who have none of their own. */
	ENTRY_SET_CAP = 12,
	ENTRY_SET_CAP_PART = 13, /* `su` is in millionths of the allocation */
	ENTRY_SET_LADDER = 14,	 /* TERM_NAME is a step, and TERM_VALUE its value */
	ENTRY_CLOSE = 15,	 /* its month, and all before */
	/* `quantity` of ITEM_NAME at `rate`, spread evenly over its days or else over its time. */
	ENTRY_ITEM = 16,
	/*
	 * The grant `corrects_id` now has the amount `quantity`, and this entry's days or period.
	 * `su` is the difference that it made.
	 */
	ENTRY_AMEND = 17,
	/*
	 * From `first_day` on, one of its unit costs `su` millionths of CURRENCY; UNSET lifts the
	 * price. With no account, it is the unit's own price.
	 */
	ENTRY_SET_PRICE = 18,
	/*
	 * What a running job had used by the end of a closed month. Its opposite counts on the
	 * first open day, where it cancels that part of the run's charge.
	 */
	ENTRY_ACCRUAL = 19,
	ENTRY_KINDS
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
	NODE_LIST,	  /* as Slurm writes it: nid[1-4] */
	OTHER_TRES,	  /* as Slurm writes them: gres/gpu:a100=2,license/matlab=1 */
	SPANS,		  /* see entry_set_spans(); empty if it was never suspended */
	END_STATE,	  /* sacct's word, such as COMPLETED, NODE_FAIL or RESIZING */
	RESERVATION_NAME, /* that the run was in, or that the item is for */
	ITEM_NAME,
	CURRENCY,
	TERM_NAME, /* what the entry sets, where its kind does not say */
	TERM_VALUE,
	ENTRY_NAMES
};

/* clang-format off */
#define RUN_NAMES(cluster, account, user, partition, qos) \
	{ (cluster), (account), (user), (partition), (qos), "", "", "", "", "", "", "", "", "", "", "", "" }
/* clang-format on */
#define NO_NAMES RUN_NAMES("", "", "", "", "")

/* A new field also needs its line in ledger/entry_fields.c. */
struct entry {
	int64_t id, kind, source;
	int64_t at; /* a run's end; otherwise when it was entered */
	/* In its unit. A charge, item or accrual raises use; a refund or adjustment lowers it. */
	micro_su su;
	int64_t month, months; /* the period that it belongs to, unless it follows a run's time */
	int64_t corrects_id;   /* the charge that it refunds or corrects, or the grant */
	int64_t revokes_id;    /* the entry that it takes back; see entry_opposite() */

	int64_t job_id, array_id, array_task;
	int64_t started, ended;
	int64_t elapsed_s; /* as Slurm records it */
	int64_t charged_s;
	int64_t limit_s;	  /* the run's time limit, or 0 if it is unknown */
	int64_t limit_cut_from_s; /* the limit that it had before we cut it, or 0 */
	int64_t nodes, cpus, memory_mib, gpus;
	int64_t quantity; /* in millionths */
	micro_su rate;
	micro_su paid;	    /* UNSET where the time limit is unknown */
	int64_t refund_due; /* not stored: the store adds the refund along with the charge */

	const char *names[ENTRY_NAMES]; /* never NULL */

	micro_su worth;		     /* of its unit, at the time; 0 for SU */
	int64_t first_day, last_day; /* of a grant or item that has dates of its own */
	/* Use before the one day counts on the other. A grant is not valid before the first. */
	int64_t moved_before, moved_to;
	int64_t change; /* the administrator's change that made it, or 0 */
	/*
	 * The journal sets these. An entry of a person's change gets the time in microseconds, but
	 * more than any that the ledger has, so that all clusters sort them alike however their
	 * clocks go. A refund gets the number of its run's refunds before it.
	 */
	int64_t sequence, earlier_refunds;
	/* The ledger that made it and its id there, if it came through a shared budget, or 0. */
	int64_t origin, origin_id;
};

/* The reason of a charge whose job went on in another size. */
#define ENTRY_RESIZED "until a resize"

/* The TERM_NAME of an adjustment that only mends what two clusters did to one run at once. */
#define ENTRY_SETTLES "settlement"

typedef VEC(struct entry) entry_vec;

/* Gives the entry its own copy of its names, to be freed by entry_release(). */
void entry_keep(struct entry *entry);
void entry_release(struct entry *entry);
void entries_release(entry_vec *entries);

/* A longer node list is left out of a charge. */
enum { NODE_LIST_MAX = 50000 };

/* An amount of the entry's unit, as wallets count it. */
static inline micro_su entry_in_su(const struct entry *entry, micro_su amount)
{
	if (!entry->worth)
		return amount;
	return money_scale(amount, entry->worth, MICRO);
}

bool entry_changes_use(const struct entry *entry);
bool entry_raises_use(const struct entry *entry);
bool entry_changes_allocation(const struct entry *entry);

/*
 * The entry that takes this one back, on the same days, with `revokes_id` set. For a grant or an
 * amendment that is an ENTRY_REVOKE, and for a run's charge an adjustment of all its `su`. Any
 * other has the same kind and the opposite amount. It borrows the names.
 */
struct entry entry_opposite(const struct entry *entry);

/*
 * The times in which a run really ran, in order. Past RUN_SPANS_MAX the two nearest become one,
 * which then ran for less than its length.
 */
enum { RUN_SPANS_MAX = 16 };

struct run_spans {
	size_t count;
	struct run_span {
		int64_t from, to, ran_s;
	} at[RUN_SPANS_MAX];
};

void run_spans_add(struct run_spans *spans, time_t from, time_t to);

struct spans_text {
	char text[RUN_SPANS_MAX * 66 + 3];
};

/*
 * Call it once `started` and `ended` are set. The entry borrows `text`, which has the spans as
 * JSON: [[from,to,seconds run],...].
 */
void entry_set_spans(struct entry *entry, const struct run_spans *spans, struct spans_text *text);

/* Those between its start and end. An entry that names none has one for all of that time. */
struct run_spans entry_spans(const struct entry *entry);

/* The part of `su` that falls in [from, to), for an entry that follows a run's time. */
micro_su entry_between(const struct entry *entry, time_t from, time_t to);

/* Its part in so many of its period's months, from the first. Parts add up to `su` exactly. */
micro_su entry_in_months(const struct entry *entry, int64_t from, int64_t to);

/*
 * Has what belongs before `first_open_day` count later, and returns whether anything does. For a
 * run that went on into the open months that is on their first day, and otherwise `today`.
 */
bool entry_keep_out_of_closed_months(struct entry *entry, const struct calendar *calendar,
				     int first_open_day, int today);

/* What an entry adds to one day's use. A run counts on the day on which it ends. */
struct day_use {
	int day;
	micro_su used;
	int runs;
	int64_t elapsed_s; /* of a charge or an accrual */
};

void entry_each_day(const struct entry *entry, const struct calendar *calendar,
		    void (*add)(const struct entry *entry, struct day_use use, void *context),
		    void *context);

/* As reports call it, where several kinds are "set". */
const char *entry_kind_name(int64_t kind);

#endif
