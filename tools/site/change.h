/* An administrator's change to the ledger: one transaction, whose entries say who and why. */
#ifndef SLEDGER_SITE_CHANGE_H
#define SLEDGER_SITE_CHANGE_H

#include "tools/site/snapshot.h"

#define PERIOD_FLAG                                                                                \
	{                                                                                          \
		"period", 0, "PERIOD", "such as 2026Q4 or 2026-12; the current one otherwise"      \
	}
#define REASON_FLAG                                                                                \
	{                                                                                          \
		"reason", 'r', "TEXT", "why, for the journal"                                      \
	}
#define FORCE_FLAG                                                                                 \
	{                                                                                          \
		"force", 'f', NULL, "accept an account that slurmctld has not seen yet"            \
	}

/* The snapshot's store is inside a write transaction. */
struct change {
	const struct request *request;
	struct snapshot snapshot;
	void *context;
	char *author;
	struct names accounts;
	json_object *result, *entries;
};

/* Runs `make`, and commits if it succeeds. The result lists the entries. */
bool change_run(const struct site *site, const struct request *request,
		bool (*make)(struct change *change, struct fault *fault), void *context,
		json_object *result, struct fault *fault);

/*
 * The account's name as Slurm has it, which lasts as long as the change. NULL, with a fault, if
 * Slurm does not know it.
 */
const char *change_account(struct change *change, const char *name, struct fault *fault);

/* Puts the request's user and partition, if it has them, in the entry. They must be known. */
bool change_take_user(const struct change *change, struct entry *entry, struct fault *fault);

/* Is the period asked for no longer than the site's? */
bool change_is_in_one_period(const struct change *change, struct fault *fault);

/* The account's balance in the period, with this change's entries so far. */
struct balance change_balance(struct change *change, const char *account, struct period period);

/* What the journal gives the account in the period, without what was carried over. */
micro_su change_granted(struct change *change, const char *account, struct period period);

/* An entry for the period, with its names empty but for the account. */
struct entry change_entry(enum entry_kind kind, const char *account, micro_su su,
			  struct period period);

/* Adds the time, the author and, unless the entry has one, the reason. */
void change_append(struct change *change, struct entry entry);

void change_print(json_object *result, const struct request *request);

#endif
