/*
 * Charges on their way to the ledger, and the span in which some may be missing.
 *
 * A charge is copied to the segment's backlog as it joins, so that it outlives a kill, and leaves
 * only in the same step as its commit. A reader who takes a snapshot therefore sees each charge
 * once: in the ledger or here. What a full queue, or a lost segment, leaves out is searched for.
 */
#ifndef SLEDGER_CONTROLLER_CHARGE_QUEUE_H
#define SLEDGER_CONTROLLER_CHARGE_QUEUE_H

#include "common/allocation/entry.h"
#include "plugins/controller/store.h"
#include "plugins/controller/wakeup.h"

/* Takes over what an earlier slurmctld left in the segment. `writer` is rung for each charge. */
struct charge_queue *charge_queue_create(const struct store *store, struct wakeup *writer);
void charge_queue_destroy(struct charge_queue *queue);

/* Copies it. The wallets hear of one that `is_news`; they learn of others from the ledger. */
void charge_queue_add(struct charge_queue *queue, const struct entry *charge, bool is_news);

/* For the refresher. The results are to be released. */
bool charge_queue_has_news(struct charge_queue *queue);
entry_vec charge_queue_take_news(struct charge_queue *queue);
entry_vec charge_queue_copy(struct charge_queue *queue);

/* Begins a read of the ledger, takes the news, and returns the charges that the read will lack. */
entry_vec charge_queue_snapshot(struct charge_queue *queue, struct ledger *ledger, entry_vec *news);

/* For the writer. The oldest charges, which keep their names until they are committed. */
struct charge_group {
	struct entry *charges; /* to be freed */
	size_t count, left;
	bool is_whole; /* once these are in, the ledger lacks no run that has ended */
};

struct charge_group charge_queue_next_group(struct charge_queue *queue);

/* Ends the transaction that has added the group. */
bool charge_queue_commit(struct charge_queue *queue, struct charge_group group,
			 struct ledger *ledger, struct fault *fault);

/* After a claim: drops inherited charges that were meant for another ledger. */
void charge_queue_adopt(struct charge_queue *queue);

/* Writes the backlog anew, if `anyway` or it has been damaged. */
bool charge_queue_renew_backlog(struct charge_queue *queue, bool anyway, struct fault *fault);

struct charge_gap {
	time_t from;		/* slurmdbd may know of runs since then; 0 if not */
	bool jobs_are_searched; /* Slurm's own have been, for runs that ended unseen */
};

struct charge_gap charge_queue_gap(struct charge_queue *queue);
void charge_queue_open_gap(struct charge_queue *queue, time_t from);
void charge_queue_note_jobs_searched(struct charge_queue *queue);

/* slurmdbd's runs until `to` are in. That closes the gap if it was the present, and none was
 * dropped. */
void charge_queue_narrow_gap(struct charge_queue *queue, time_t to, bool was_the_present);

#endif
