/*
 * Only this thread commits charges, and a charge leaves the queue only with its commit. A failure
 * of any kind leaves it queued, is reported, and is tried again each second.
 *
 * The ledger's `whole_until` moves on only while no run is known to be missing. Every claim
 * searches slurmdbd from that time on, so a lost segment, a takeover and a restored backup all heal
 * in the same way.
 */
#include "plugins/controller/writer.h"

#include <math.h>
#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/ledger/control.h"
#include "plugins/controller/lost_runs.h"

static const double COMMIT_GAP_S = 0.02; /* in which charges gather */
static const double TEND_S = 1; /* for what has no event: a mended disk, a damaged segment */

enum {
	FENCE_S = 10,
	HAND_BACK_S = 600,	       /* by which a backup has noticed that we are back */
	LOCKED_S = 5,		       /* others' transactions are shorter */
	VERIFY_UP_TO_BYTES = 64 << 20, /* more would delay the start; `check` does those */
};

struct writer {
	struct session *session;
	struct store *store;
	struct ledger *ledger;
	struct lost_runs lost_runs;
	double wrote_at; /* or last had nothing to write */
	double retry_at, tended_at, unfenced_at;
	time_t whole_until;
	time_t fenced_from; /* the other controller may have kept runs since then to itself; or 0 */
	double search_again_at;
};

struct writer *writer_create(struct session *session)
{
	struct writer *self = NEW(struct writer, 1);

	self->session = self->lost_runs.session = session;
	self->store = session->store;
	self->wrote_at = self->lost_runs.answered_at = clock_seconds();
	return self;
}

static void renew_backlog(struct writer *self, bool anyway)
{
	struct fault fault;
	bool is_sound = charge_queue_renew_backlog(self->session->charges, anyway, &fault);

	health_board_report(self->session->health, ISSUE_SEGMENT, is_sound ? NULL : &fault);
}

static void note_tried(struct writer *self)
{
	if (!atomic_exchange(&self->store->was_tried, true))
		wakeup_ring(self->session->refresher);
}

static bool upgrade(struct writer *self, struct fault *fault)
{
	if (self->ledger || !ledger_file_is_old(self->store->path))
		return true;
	ctld_log(LOG_AS_INFO, "upgrading the ledger to format %d; charges wait in memory meanwhile",
		 LEDGER_FORMAT);
	note_tried(self);
	if (!ledger_file_upgrade(self->store->path, &self->session->is_stopping, fault))
		return false;
	ctld_log(LOG_AS_INFO, "upgraded the ledger; a copy of the old one is beside it");
	return true;
}

/* Raises the epoch, so that any controller that was here before can commit no more. */
static bool claim(struct writer *self, struct fault *fault)
{
	struct store *store = self->store;
	struct ledger_state state;
	struct stat file;
	/* A file that is there but empty has been damaged, and one that goes is not replaced. */
	bool is_absent = stat(store->path, &file) != 0;

	if (!upgrade(self, fault) ||
	    !store_keep_open(store, &self->ledger,
			     is_absent && !store->ledger_id ? LEDGER_CREATE : LEDGER_WRITE, fault))
		return false;
	ledger_begin(self->ledger, LEDGER_READ);
	if (is_absent || file.st_size <= VERIFY_UP_TO_BYTES)
		ledger_verify(self->ledger);
	if (!ledger_end(self->ledger, fault) ||
	    !ledger_choose_journal(self->ledger, store->is_shared_between_hosts, fault) ||
	    !ledger_claim(self->ledger, store->epoch, time(NULL), &state, fault))
		return false;
	self->whole_until = state.whole_until;
	self->lost_runs.first_served = state.first_served;
	lost_runs_abandon(&self->lost_runs);
	charge_queue_open_gap(self->session->charges, LESSER(state.whole_until, time(NULL)));
	if (store->is_fenced) {
		self->fenced_from = self->fenced_from ? self->fenced_from : state.whole_until;
		self->search_again_at = clock_seconds() + HAND_BACK_S;
	}
	store->ledger_id = state.id;
	store->epoch = state.epoch;
	store->is_fenced = store->is_to_be_reclaimed = false;
	charge_queue_adopt(self->session->charges);
	renew_backlog(self, true);
	return true;
}

static bool commit(struct writer *self, struct charge_group group, struct fault *fault)
{
	time_t now = time(NULL);

	if (!group.count && !(group.is_whole && llabs(now - self->whole_until) >= MINUTE))
		return true;
	store_begin_write(self->store, self->ledger);
	size_t found = ledger_add_charges(self->ledger, group.charges, group.count,
					  group.is_whole ? now : 0);

	if (!charge_queue_commit(self->session->charges, group, self->ledger, fault))
		return false;
	self->whole_until = group.is_whole ? now : self->whole_until;
	if (found)
		ctld_log(LOG_AS_INFO, "charged %zu runs that had not reached the ledger", found);
	return true;
}

static bool flush(struct writer *self, struct fault *fault)
{
	for (;;) {
		struct charge_group group = charge_queue_next_group(self->session->charges);
		bool done = commit(self, group, fault);

		free(group.charges);
		if (!done || !group.left)
			return done;
	}
}

/* Returns whether the queue has been emptied. */
static bool write_all(struct writer *self)
{
	struct store *store = self->store;
	struct fault fault;
	bool is_claimed = self->ledger && !store->is_to_be_reclaimed &&
			  ledger_condition(self->ledger) != LEDGER_BROKEN && store->epoch;

	/* Beside a backup, only the one that is in control may claim, or it would fence the other.
	 */
	if ((!is_claimed && store->is_shared_between_hosts && ctld_state() != CTLD_IN_CONTROL) ||
	    clock_seconds() < self->retry_at || (store->is_fenced && !store->is_to_be_reclaimed))
		return false;
	bool done = (is_claimed || claim(self, &fault)) && flush(self, &fault);

	note_tried(self);
	if (done) {
		self->wrote_at = clock_seconds();
		health_board_report(self->session->health, ISSUE_STORE, NULL);
	} else if (!self->ledger || ledger_condition(self->ledger) != LEDGER_LOCKED ||
		   clock_seconds() - self->wrote_at >= LOCKED_S) {
		fault_prefix(&fault, "charges are being kept in memory: ");
		health_board_report(self->session->health, ISSUE_STORE, &fault);
		self->retry_at = clock_seconds() + TEND_S;
	}
	return done;
}

/* A controller that stalled, and was taken over, may get the cluster back with no word to us. */
static void outlast_fence(struct writer *self)
{
	if (!self->store->is_fenced || ctld_state() != CTLD_IN_CONTROL)
		self->unfenced_at = clock_seconds();
	else if (clock_seconds() - self->unfenced_at > FENCE_S)
		self->store->is_to_be_reclaimed = true;
}

/* Our claim fenced the other in turn, so its last runs are only in slurmdbd. */
static void search_after_fence(struct writer *self)
{
	if (self->fenced_from && clock_seconds() >= self->search_again_at &&
	    !charge_queue_gap(self->session->charges).from) {
		charge_queue_open_gap(self->session->charges, self->fenced_from);
		self->fenced_from = 0;
	}
}

struct pause writer_step(struct writer *self)
{
	struct pause pause = { COMMIT_GAP_S, self->store->was_tried ? TEND_S : 0.1, -1 };

	health_board_note_busy(self->session->health, WORKER_WRITER, true);
	outlast_fence(self);
	search_after_fence(self);
	if (write_all(self))
		lost_runs_search(&self->lost_runs, self->ledger, &pause);
	/* Once Slurm is stopping, the segment may be a successor's. */
	if (clock_seconds() - self->tended_at >= TEND_S && ctld_state() != CTLD_STOPPING &&
	    !self->store->is_fenced) {
		self->tended_at = clock_seconds();
		renew_backlog(self, false);
	}
	health_board_note_busy(self->session->health, WORKER_WRITER, false);
	return pause;
}

void writer_finish(struct writer *self)
{
	lost_runs_abandon(&self->lost_runs);
	self->retry_at = 0;
	/* So that the ledger is known to be whole until this very second. */
	self->whole_until = 0;
	write_all(self);
	ledger_close(self->ledger);
	free(self);
}
