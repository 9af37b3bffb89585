/* Writing and reading the journal. Everything here runs inside the caller's transaction. */
#ifndef SLEDGER_LEDGER_JOURNAL_H
#define SLEDGER_LEDGER_JOURNAL_H

#include "common/allocation/entry.h"
#include "common/base/job_name.h"
#include "common/ledger/ledger.h"

/*
 * The id of the charge for the same run: the same job and cluster, over any of the same time.
 * 0 if there is none, or if it has been revoked. Staged charges count only if they are in `batch`.
 */
int64_t journal_find_run(struct ledger *ledger, const struct entry *run, int64_t batch);

/*
 * After a crash, Slurm may not know of a resize that we charged. Moves the run's start past any
 * such charges, with its seconds and SU. Returns the id of a charge that it still overlaps, or 0.
 */
int64_t journal_skip_resizes(struct ledger *ledger, struct entry *run, int64_t batch);

/* Appends the charge, and any refund that is due, unless the run has been charged. */
bool journal_charge(struct ledger *ledger, const struct entry *charge, int64_t batch);

/* Leaves only the charges that are not in the journal, and only the first for each run. */
void journal_drop_known(struct ledger *ledger, entry_vec *charges);

/* The charge, with the figures and names of its latest correction. It is to be released. */
struct entry journal_as_corrected(struct ledger *ledger, int64_t id);

/* What a charge comes to after its refunds and corrections. */
micro_su journal_net_charge(struct ledger *ledger, const struct entry *charge);

/* How many millionths of the run's price its refunds give back. */
int64_t journal_refunded_part(struct ledger *ledger, const struct entry *charge);

/* The id of the same entry of a person's change, whatever its id was where it comes from; or 0. */
int64_t journal_find_change(struct ledger *ledger, const struct entry *entry);

/* Has Slurm reported this second end for a run that had ended already? */
bool journal_has_repeat(struct ledger *ledger, int64_t job_id, time_t ended);

/* Has a controller charged what looks like this run, at another time of day? */
bool journal_has_shifted_run(struct ledger *ledger, const struct entry *run);

/* Is it for a run on another cluster that shares, or has shared, our budget? */
bool journal_is_of_peer(struct ledger *ledger, const struct entry *entry);

int64_t journal_last_id(struct ledger *ledger);
int64_t journal_count(struct ledger *ledger);

/* Entries by their time, from `start` to before `end`; and by id within a second. */
struct journal_search {
	time_t start, end;
	struct job_name job; /* id 0 for any */
	bool without_peers;  /* with a job: not those that have its id on other clusters */
	bool latest_first;
	bool in_parts; /* new read transactions begin on the way, so that it holds up no writer */
	int64_t after_id; /* going forward, entries at `start` count only past this id */
	/* A hint, or 0: entries from this time on may be left out unless they can count before it.
	 */
	time_t only_earlier_from;
	/* A hint, which may be NULL: entries of other accounts than these, each between two line
	 * breaks, may be left out. */
	const char *accounts;
};

/* The entry lasts until `visit` returns, and the search stops if that is false. */
void journal_each(struct ledger *ledger, struct journal_search search,
		  bool (*visit)(const struct entry *entry, void *context), void *context);

/*
 * Likewise, the entries from before this time that may count after it: those for a period or for
 * days, and late charges for months that were closed.
 */
void journal_each_made_ahead(struct ledger *ledger, time_t before,
			     bool (*visit)(const struct entry *entry, void *context),
			     void *context);

/* Likewise, the caps that have been set in one account, latest first. */
void journal_each_cap(struct ledger *ledger, const char *account,
		      bool (*visit)(const struct entry *entry, void *context), void *context);

#endif
