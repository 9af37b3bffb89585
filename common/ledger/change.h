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

enum { REASON_MAX = 1000, KEY_MAX = 200, GRANT_ENTRIES_MAX = 100000 };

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
	bool again; /* grant once more what a file has granted, or what a key has and was revoked */

	/* May be NULL. It is asked inside the transaction, before any entry is made and after all.
	 */
	bool (*permit)(struct change *change, const struct snapshot *snapshot, struct fault *fault);
	void *caller; /* for `permit` */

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
	int first_day, last_day; /* 0 for today; a last day is needed */

	/* The amount again every so many months, valid for some of those steps before and after. */
	int every_months, ahead, carried;
	int64_t line; /* of its file */
};

/* The rows of a `file` that have no keys are applied only once. */
struct grant_orders {
	const struct grant_order *items;
	size_t count;
	const char *file; /* its name, or NULL */
};

bool ledger_grant(struct change *change, struct grant_orders orders, struct fault *fault);

/* Of one entry, or of all that were made in that batch. */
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

/* Each of the job's runs, or only the one that started at `start` unless that is 0. NULL is this
 * cluster. */
bool ledger_refund(struct change *change, struct job_name job, time_t start, const char *cluster,
		   struct fault *fault);

/* As they were typed; NULL for one that is to stay. sledger(1) has the forms. */
struct account_terms {
	const char *allocation, *recovery, *value, *warn_at, *demote_at, *stop_at;
};

bool ledger_set(struct change *change, struct target whose, struct account_terms terms,
		struct fault *fault);

/* An amount, a percentage or "none". */
bool ledger_cap(struct change *change, struct target whose, const char *cap, struct fault *fault);

/* `calendar` is that zone's. */
bool ledger_set_zone(struct change *change, const char *zone, const struct calendar *calendar,
		     struct fault *fault);

/* Closes the period's last month, and all before it. */
bool ledger_close_months(struct change *change, const char *period, struct fault *fault);

/*
 * Each is a run as it should have been charged, with the reason for the difference. `corrects_id`
 * is its charge, or 0 if it has none. What is right already is left alone. The entries are not
 * listed.
 */
bool ledger_correct(struct change *change, const entry_vec *runs, struct fault *fault);

enum { REPRICED_MAX = 1000000 };

struct repricing {
	int64_t runs, changed;
	int64_t lacking; /* runs on unlike nodes whose names were not kept */
	VEC(struct repriced {
		char *account, *unit;
		int64_t runs;
		micro_su added;
	}) accounts;
};

/* Corrects the runs that ended from `start` to before `end` to these prices. Other clusters' are
 * left to them. */
bool ledger_reprice(struct change *change, const struct prices *prices, time_t start, time_t end,
		    struct repricing *outcome, struct fault *fault);
void repricing_free(struct repricing *outcome);

#endif
