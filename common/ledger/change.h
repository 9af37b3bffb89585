/*
 * Changes to a ledger, one operation for each.
 *
 * An operation reads what it needs and writes its entries in one transaction, so changes that run
 * at once have the result of some serial order. It is all or nothing. A failure has a code and a
 * sentence. An amount is in its unit, and NULL or "" for a unit is SU.
 */
#ifndef SLEDGER_LEDGER_CHANGE_H
#define SLEDGER_LEDGER_CHANGE_H

#include "common/base/job_name.h"
#include "common/ledger/snapshot.h"
#include "common/pricing/prices.h"

enum {
	REASON_MAX = 1000,
	KEY_MAX = 200,
	CHANGE_ENTRIES_MAX = 100000, /* grants or refunds */

	/* Of one account in one unit. Those that have ended are counted apart from the rest. */
	ACCOUNT_GRANTS_MAX = 2000,
	GRANT_BEGINS_WITHIN_YEARS = 50,

	/* A coordinator's are lower, so that an administrator can always add one. */
	COORDINATOR_GRANTS_MAX = 500,
	COORDINATOR_ENTRIES_MAX = 10000, /* in one change, and in one account for all time */
};

/* tools/commands/support/rights.c says who has which. */
enum right { RIGHT_TO_ADMINISTER, RIGHT_TO_CORRECT_USE, RIGHT_TO_CAP, RIGHT_TO_GRANT };

enum right right_to_make(const struct entry *entry);

/* The first and last day of an entry that has a period or days of its own. */
int entry_first_day(const struct entry *entry);
int entry_last_day(const struct entry *entry);

/* The lowest account at or above both. `top` may be NOWHERE, to begin with. */
uint32_t account_over(const struct tree *tree, uint32_t top, uint32_t account);

struct needed_right {
	enum right right;
	const char *account; /* may be NULL */
	bool is_from_ledger; /* the caller gave only an id, so a refusal must say no more */
};

typedef VEC(struct needed_right) need_vec;

/* NOT_YET is a refusal that an account just added to Slurm would explain. */
enum verdict { VERDICT_ALLOWED, VERDICT_REFUSED, VERDICT_NOT_YET };

/* What a change does to one account's or member's balance. */
struct effect {
	char *account, *user, *unit;
	int day;
	struct balance before, after;
};

struct change {
	/* For the caller to set. */
	struct ledger *ledger;
	struct settings_file settings;
	const char *author;
	const char *reason;	/* may be NULL */
	const char *key;	/* may be NULL; a change whose key is known makes no new entries */
	const char *key_prefix; /* may be NULL; keys under different ones never meet */
	bool dry_run;		/* it is undone again, and its effects are listed */
	bool force;		/* accept names that no controller has seen */
	bool again; /* make once more what has been made before, or was made and revoked */
	bool amend; /* a grant whose key is known gets the new terms */

	/* NULL for a caller who may do anything. One is asked before all else, and one after. */
	enum verdict (*judge_request)(struct change *change, const struct snapshot *snapshot,
				      const need_vec *needs, struct fault *fault);
	bool (*judge_entries)(struct change *change, const struct snapshot *snapshot,
			      struct fault *fault);
	void *caller; /* for those */
	bool has_coordinators_limits;

	/* The outcome, to be released. */
	entry_vec entries; /* those of the first time, if it is a repeat */
	size_t repeats;	   /* how many of them */
	int64_t batch;	   /* of the new ones, or 0 */
	int64_t ledger_id;
	struct names notes;
	VEC(struct effect) effects;
};

void change_release(struct change *change);

/* Those of the settings in force, for reading a file before its change is made. */
bool change_units(struct change *change, struct unit_list *units, struct fault *fault);

/* With no period and no days, a grant is for the current period. */
struct grant_order {
	const char *account, *unit, *period, *reason, *key; /* all but the account may be NULL */
	micro_su amount;
	int first_day, last_day; /* 0 for today; a last day, or NO_LAST_DAY, is needed */

	/* The amount again every so many months, valid for some of those steps before and after. */
	int every_months, ahead, carried;
	int64_t line; /* of its file */
};

/* A row of a `file` is passed over if the account has that very grant already. */
struct grant_orders {
	const struct grant_order *items;
	size_t count;
	const char *file; /* its name, or NULL */
};

bool ledger_grant(struct change *change, struct grant_orders orders, struct fault *fault);

/* A day of 0 stays as it is. */
struct amendment {
	int64_t id;
	bool has_amount;
	micro_su amount;
	int first_day, last_day;
};

bool ledger_amend(struct change *change, struct amendment amendment, struct fault *fault);

/* One entry, or all that were made in that batch: grants, refunds, adjustments or charges. */
bool ledger_revoke(struct change *change, int64_t id, bool is_batch, struct fault *fault);

/* An account, or a member of it, in a unit and a period. All but the account may be NULL. */
struct target {
	const char *account, *user, *partition, *unit, *period;
};

bool ledger_transfer(struct change *change, struct target from, const char *to, micro_su amount,
		     struct fault *fault);

/* A positive amount lowers what has been used. */
bool ledger_adjust(struct change *change, struct target whose, micro_su amount,
		   struct fault *fault);

/*
 * The runs of some jobs, or only those that started at `start` unless that is 0. Without jobs, the
 * runs that went on at any time from `start` to before `end`.
 */
struct refund_order {
	const struct job_name *jobs;
	size_t job_count;
	time_t start, end;
	const char *cluster;	    /* NULL for this one */
	const char *nodes, *states; /* lists as Slurm has them, or NULL for any */
	int64_t part; /* millionths of each run's price that are to be refunded in all; 0 for all */
};

bool ledger_refund_runs(struct change *change, struct refund_order order, struct fault *fault);

/* As they were typed; NULL for one that is to stay. sledger(1) has the forms. */
struct account_terms {
	const char *allocation, *recovery, *value, *warn_at, *demote_at, *stop_at, *price;
	int price_from_day; /* 0 for today */
};

bool ledger_set(struct change *change, struct target whose, struct account_terms terms,
		struct fault *fault);

/* An amount, a percentage or "none". With no user, it is for members with none of their own. */
bool ledger_cap(struct change *change, struct target whose, const char *cap, struct fault *fault);

/* The one that this entry replaced, as ledger_cap() takes it. */
struct short_text ledger_cap_before(struct ledger *ledger, const struct entry *cap);

/* `calendar` is that zone's. */
bool ledger_set_zone(struct change *change, const char *zone, const struct calendar *calendar,
		     struct fault *fault);

/*
 * Each is a run as it should have been charged, with the reason for the difference. `corrects_id`
 * is its charge, or 0 if it has none. What is right already is left alone. The entries are not
 * listed.
 */
bool ledger_correct(struct change *change, const entry_vec *runs, struct fault *fault);

#endif
