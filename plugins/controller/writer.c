/* The thread that commits charges in groups, and searches for lost ones after a start. */
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/ledger/control.h"
#include "plugins/controller/session.h"

static const double TICK_S = 0.05;

enum {
	GROUP_MAX = 2000,
	FENCE_S = 10,
	LOCKED_S = 5,		       /* others' transactions are shorter */
	BEHIND_S = 3,		       /* Slurm's queue for slurmdbd is often not empty for less */
	VERIFY_UP_TO_BYTES = 64 << 20, /* more would delay the start; `check` does those */
	SEARCH_MARGIN_S = 600,	       /* for clocks that differ between controllers */
	SEARCH_STEP_S = 6 * 3600,
};

struct writer {
	struct session *session;
	struct ledger *ledger;
	double wrote_at; /* or last had nothing to write */
	double retry_at, search_at, tended_at, unfenced_at;
	time_t whole_until, first_served;
	struct search *search;
	time_t search_to; /* where that search ends */
	bool search_is_last;
	double answered_at; /* or when there was nothing to ask */
};

/* The long part is done without the lock, which hooks need. Only this thread takes charges away. */
static void renew_backlog(struct session *session)
{
	struct fault fault;

	pthread_mutex_lock(&session->lock);
	entry_vec charges = { memory_copy(session->unsaved.items, session->unsaved.count,
					  sizeof(struct entry)),
			      session->unsaved.count, 0 };

	pthread_mutex_unlock(&session->lock);
	int backlog = backlog_create(session->segment_path, session->ledger_id, &charges, &fault);

	pthread_mutex_lock(&session->lock);
	int old = session->backlog;

	session->backlog = backlog;
	for (session->next_slot = charges.count; session->next_slot < session->unsaved.count;
	     session->next_slot++)
		backlog_put(backlog, session->next_slot,
			    &session->unsaved.items[session->next_slot]);
	pthread_mutex_unlock(&session->lock);
	free(charges.items);
	if (old >= 0)
		close(old);
	session_report(session, ISSUE_SEGMENT, backlog < 0 ? &fault : NULL);
}

/* An inherited charge carries the id of the ledger that it was meant for. */
static void drop_strangers(struct session *session)
{
	size_t kept = 0;

	pthread_mutex_lock(&session->lock);
	size_t count = session->unsaved.count;

	VEC_EACH (charge, session->unsaved) {
		if (charge->id && charge->id != session->ledger_id)
			entry_release(charge);
		else
			session->unsaved.items[kept++] = *charge;
	}
	session->unsaved.count = kept;
	pthread_mutex_unlock(&session->lock);
	if (kept < count)
		info("sledger: the segment held %zu charges for another ledger; they are ignored",
		     count - kept);
}

static bool upgrade(struct session *session, struct ledger *ledger, struct fault *fault)
{
	if (!ledger_is_outdated(ledger))
		return true;
	info("sledger: upgrading the ledger to format %d; charges wait in memory meanwhile",
	     LEDGER_FORMAT);
	if (!ledger_upgrade(ledger, &session->stopping, fault))
		return false;
	info("sledger: upgraded the ledger; a copy of the old one is beside it");
	return true;
}

/* Raises the epoch, so that any controller that was here before can commit no more. */
static bool claim(struct writer *self, struct fault *fault)
{
	struct session *session = self->session;
	struct ledger_state state;
	struct stat file;
	/* A file that is there but empty has been damaged, and one that goes is not replaced. */
	bool absent = stat(session->ledger_path, &file) != 0;

	if (!session_keep_open(session, &self->ledger,
			       absent && !session->ledger_id ? LEDGER_CREATE : LEDGER_WRITE, fault))
		return false;
	struct ledger *ledger = self->ledger;

	ledger_begin(ledger, LEDGER_READ);
	if (absent || file.st_size <= VERIFY_UP_TO_BYTES)
		ledger_verify(ledger);
	if (!ledger_end(ledger, fault) || !upgrade(session, ledger, fault) ||
	    !ledger_choose_journal(ledger, session->shared_between_hosts, fault) ||
	    !ledger_claim(ledger, session->epoch, time(NULL), &state, fault))
		return false;
	self->first_served = state.first_served;
	self->whole_until = state.whole_until;
	search_destroy(self->search);
	self->search = NULL;
	session->search_from = LESSER(self->whole_until, time(NULL));
	session->ledger_id = state.id;
	session->epoch = state.epoch;
	session->fenced = session->reclaim = false;
	drop_strangers(session);
	renew_backlog(session);
	return true;
}

/* Commits one group. `whole_until` moves on only while nothing is known to be missing. */
static bool commit(struct writer *self, size_t *left, struct fault *fault)
{
	struct session *session = self->session;
	time_t now = time(NULL);

	pthread_mutex_lock(&session->lock);
	size_t count = LESSER(session->unsaved.count, (size_t)GROUP_MAX);
	struct entry *group = memory_copy(session->unsaved.items, count, sizeof(*group));
	bool whole =
		count == session->unsaved.count && !session->search_from && session->jobs_searched;

	*left = session->unsaved.count - count;
	pthread_mutex_unlock(&session->lock);
	if (!count && !(whole && llabs(now - self->whole_until) >= MINUTE)) {
		free(group);
		return true;
	}
	session_begin_write(session, self->ledger);
	size_t recovered = ledger_add_charges(self->ledger, group, count, whole ? now : 0);

	pthread_mutex_lock(&session->commit_lock);
	bool done = ledger_end(self->ledger, fault);

	pthread_mutex_lock(&session->lock);
	if (done && count) {
		session->unsaved.count -= count;
		memmove(session->unsaved.items, session->unsaved.items + count,
			session->unsaved.count * sizeof(*group));
	}
	if (done && !session->unsaved.count && session->next_slot) {
		backlog_empty(session->backlog);
		session->next_slot = 0;
	}
	pthread_mutex_unlock(&session->lock);
	pthread_mutex_unlock(&session->commit_lock);
	for (size_t i = 0; done && i < count; i++)
		entry_release(&group[i]);
	free(group);
	if (done && whole)
		self->whole_until = now;
	if (done && recovered)
		info("sledger: charged %zu runs that had not reached the ledger", recovered);
	return done;
}

static bool flush(struct writer *self, struct fault *fault)
{
	size_t left = 1;

	while (left)
		if (!commit(self, &left, fault))
			return false;
	return true;
}

static void take_recovered(struct recovered_run *run, void *context)
{
	struct session *session = context;

	records_lock();
	pthread_mutex_lock(&session->lock);
	records_price_recovered(&session->prices, run);
	if (money_valid(run->charge.su))
		session_queue_charge(session, &run->charge);
	pthread_mutex_unlock(&session->lock);
	records_unlock();
}

static void give_up_search(struct writer *self)
{
	search_destroy(self->search);
	self->search = NULL;
	self->search_at = clock_seconds() + BEHIND_S;
}

/* Takes in what has come of the answer. Returns whether all of it is now in the store. */
static bool read_answer(struct writer *self)
{
	enum search_state state;
	struct fault ignored;
	bool stored;

	do {
		state = search_continue(self->search, take_recovered, self->session);
		stored = flush(self, &ignored);
		if (state == SEARCH_READING)
			self->answered_at = clock_seconds();
	} while (state == SEARCH_READING && stored && !self->session->stopping);
	if (state == SEARCH_FAILED || !stored)
		give_up_search(self);
	return state == SEARCH_DONE && stored;
}

/* One stretch of time at a go, so that neither the reply nor the wait grows without bound. */
static void search(struct writer *self)
{
	struct session *session = self->session;
	time_t from = session->search_from;
	time_t now = time(NULL);
	struct fault fault;

	if (!slurm_with_slurmdbd() && session->jobs_searched)
		session->search_from = from = 0;
	if (!from || !session->jobs_searched || !CONTROLLER_IS_UP()) {
		self->answered_at = clock_seconds();
		return;
	}
	if (!self->search && clock_seconds() >= self->search_at && recovery_may_search()) {
		self->search_to = LESSER(from + SEARCH_STEP_S, now);
		self->search_is_last = self->search_to == now;
		self->search = search_start(session->cluster,
					    GREATER(from - SEARCH_MARGIN_S, self->first_served),
					    self->search_to, &fault);
		if (!self->search) {
			fault_prefix(&fault,
				     "runs that ended just before the last stop may be missing: ");
			session_report(session, ISSUE_LOST_RUNS, &fault);
			give_up_search(self);
			self->answered_at = self->search_at;
		}
	}
	if (self->search && read_answer(self)) {
		search_destroy(self->search);
		self->search = NULL;
		self->answered_at = clock_seconds();
		session_report(session, ISSUE_LOST_RUNS, NULL);
		session->search_from = self->search_is_last && session->dropped_at < self->search_to
					       ? 0
					       : self->search_to;
	} else if (clock_seconds() - self->answered_at > BEHIND_S) {
		fault_set(
			&fault,
			"slurmdbd does not answer or is behind, so runs that ended just before the "
			"last stop may still be missing; it will be asked again");
		session_report(session, ISSUE_LOST_RUNS, &fault);
	}
}

/* A controller that stalled, and was taken over, may get the cluster back with no word to us. */
static void outlast_fence(struct writer *self)
{
	if (!self->session->fenced || !CONTROLLER_IS_UP())
		self->unfenced_at = clock_seconds();
	else if (clock_seconds() - self->unfenced_at > FENCE_S)
		self->session->reclaim = true;
}

static void write_all(struct writer *self)
{
	struct session *session = self->session;
	struct fault fault;
	bool claimed = self->ledger && !session->reclaim &&
		       ledger_condition(self->ledger) != LEDGER_BROKEN && session->epoch;

	/* Beside a backup, only the one that is in control may claim, or it would fence the other.
	 */
	if (!claimed && session->shared_between_hosts && !CONTROLLER_IS_UP())
		return;
	if (clock_seconds() < self->retry_at || (session->fenced && !session->reclaim))
		return;
	if ((claimed || claim(self, &fault)) && flush(self, &fault)) {
		self->wrote_at = clock_seconds();
		session_report(session, ISSUE_STORE, NULL);
		return;
	}
	if (self->ledger && ledger_condition(self->ledger) == LEDGER_LOCKED &&
	    clock_seconds() - self->wrote_at < LOCKED_S)
		return;
	fault_prefix(&fault, "charges are being kept in memory: ");
	session_report(session, ISSUE_STORE, &fault);
	self->retry_at = clock_seconds() + 1;
}

void *writer_main(void *context)
{
	struct session *session = context;
	struct writer self = { .session = session,
			       .wrote_at = clock_seconds(),
			       .answered_at = clock_seconds() };

	for (; !session->stopping; clock_pause(TICK_S)) {
		outlast_fence(&self);
		write_all(&self);
		session->store_tried = true;
		if (self.ledger && ledger_condition(self.ledger) == LEDGER_SOUND &&
		    session->epoch && !session->fenced)
			search(&self);
		/* Once Slurm is stopping, the object may be a successor's. */
		if (clock_seconds() - self.tended_at > 1 && !slurmctld_config.shutdown_time &&
		    !session->fenced) {
			self.tended_at = clock_seconds();
			if (!backlog_is_sound(session->backlog))
				renew_backlog(session);
		}
	}
	search_destroy(self.search);
	self.retry_at = 0;
	write_all(&self);
	ledger_close(self.ledger);
	session->writer_done = true;
	return NULL;
}
