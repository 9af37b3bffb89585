#include "plugins/controller/charge_queue.h"

#include <string.h>
#include <unistd.h>

#include "common/ledger/journal.h"
#include "common/segment/segment.h"
#include "plugins/controller/ctld.h"
#include "plugins/controller/guard.h"

enum { GROUP_MAX = 2000 };

struct charge_queue {
	const struct store *store;
	struct wakeup *writer;
	struct guard commit_guard;

	struct guard guard;
	entry_vec unsaved; /* only the writer takes any away */
	entry_vec news;
	int backlog;
	size_t next_slot;
	struct charge_gap gap;
	time_t dropped_at; /* when a charge last found the queue full */
};

/* The backlog goes into an object of our own, since its last owner may still be running. */
struct charge_queue *charge_queue_create(const struct store *store, struct wakeup *writer)
{
	struct charge_queue *queue = NEW(struct charge_queue, 1);
	struct backlog left = backlog_read(store->segment_path, geteuid());
	struct fault ignored;

	if (left.damaged)
		ctld_log(LOG_AS_ERROR,
			 "the segment %s is damaged; slurmdbd will be asked for what it had",
			 store->segment_path);
	VEC_EACH (charge, left.charges)
		charge->id = left.ledger_id;
	*queue = (struct charge_queue){ store,
					writer,
					GUARD(RANK_COMMIT),
					GUARD(RANK_CHARGE_QUEUE),
					.unsaved = left.charges,
					.next_slot = left.charges.count };
	queue->backlog =
		backlog_create(store->segment_path, left.ledger_id, &queue->unsaved, &ignored);
	return queue;
}

void charge_queue_destroy(struct charge_queue *queue)
{
	if (!queue)
		return;
	if (queue->backlog >= 0)
		close(queue->backlog);
	entries_release(&queue->unsaved);
	entries_release(&queue->news);
	free(queue);
}

static void push_copy(entry_vec *entries, struct entry entry)
{
	entry_keep(&entry);
	VEC_PUSH(*entries, entry);
}

void charge_queue_add(struct charge_queue *queue, const struct entry *charge, bool is_news)
{
	guard_take(&queue->guard);
	if (is_news)
		push_copy(&queue->news, *charge);
	if (queue->unsaved.count < BACKLOG_SLOTS) {
		backlog_put(queue->backlog, queue->next_slot++, charge);
		push_copy(&queue->unsaved, *charge);
	} else {
		if (!queue->dropped_at)
			ctld_log(LOG_AS_ERROR, "too many charges are waiting; later runs will have "
					       "to be found in slurmdbd");
		queue->gap.from = queue->gap.from ? queue->gap.from : charge->ended;
		queue->dropped_at = time(NULL);
	}
	guard_release(&queue->guard);
	wakeup_ring(queue->writer);
}

bool charge_queue_has_news(struct charge_queue *queue)
{
	guard_take(&queue->guard);
	bool has_news = queue->news.count;

	guard_release(&queue->guard);
	return has_news;
}

/* Either may be NULL. */
static void hand_out(struct charge_queue *queue, entry_vec *unsaved, entry_vec *news)
{
	guard_take(&queue->guard);
	for (size_t i = 0; unsaved && i < queue->unsaved.count; i++)
		push_copy(unsaved, queue->unsaved.items[i]);
	if (news) {
		*news = queue->news;
		queue->news = (entry_vec){ 0 };
	}
	guard_release(&queue->guard);
}

entry_vec charge_queue_take_news(struct charge_queue *queue)
{
	entry_vec news;

	hand_out(queue, NULL, &news);
	return news;
}

entry_vec charge_queue_copy(struct charge_queue *queue)
{
	entry_vec unsaved = { 0 };

	hand_out(queue, &unsaved, NULL);
	return unsaved;
}

entry_vec charge_queue_snapshot(struct charge_queue *queue, struct ledger *ledger, entry_vec *news)
{
	entry_vec unsaved = { 0 };

	guard_take(&queue->commit_guard);
	ledger_begin(ledger, LEDGER_READ);
	hand_out(queue, &unsaved, news);
	guard_release(&queue->commit_guard);
	journal_drop_known(ledger, &unsaved);
	return unsaved;
}

struct charge_group charge_queue_next_group(struct charge_queue *queue)
{
	guard_take(&queue->guard);
	size_t count = LESSER(queue->unsaved.count, (size_t)GROUP_MAX);
	size_t left = queue->unsaved.count - count;
	struct charge_group group = {
		memory_copy(queue->unsaved.items, count, sizeof(struct entry)), count, left,
		!left && !queue->gap.from && queue->gap.jobs_are_searched
	};

	guard_release(&queue->guard);
	return group;
}

bool charge_queue_commit(struct charge_queue *queue, struct charge_group group,
			 struct ledger *ledger, struct fault *fault)
{
	guard_take(&queue->commit_guard);
	bool done = ledger_end(ledger, fault);

	guard_take(&queue->guard);
	if (done && group.count) {
		queue->unsaved.count -= group.count;
		memmove(queue->unsaved.items, queue->unsaved.items + group.count,
			queue->unsaved.count * sizeof(struct entry));
	}
	if (done && !queue->unsaved.count && queue->next_slot) {
		backlog_empty(queue->backlog);
		queue->next_slot = 0;
	}
	guard_release(&queue->guard);
	guard_release(&queue->commit_guard);
	for (size_t i = 0; done && i < group.count; i++)
		entry_release(&group.charges[i]);
	return done;
}

/* An inherited charge carries the id of the ledger that it was meant for. */
void charge_queue_adopt(struct charge_queue *queue)
{
	size_t kept = 0;

	guard_take(&queue->guard);
	size_t count = queue->unsaved.count;

	VEC_EACH (charge, queue->unsaved) {
		if (charge->id && charge->id != queue->store->ledger_id)
			entry_release(charge);
		else
			queue->unsaved.items[kept++] = *charge;
	}
	queue->unsaved.count = kept;
	guard_release(&queue->guard);
	if (kept < count)
		ctld_log(LOG_AS_INFO,
			 "the segment had %zu charges for another ledger; they are ignored",
			 count - kept);
}

/* The long part is done without the lock, which hooks need. */
bool charge_queue_renew_backlog(struct charge_queue *queue, bool anyway, struct fault *fault)
{
	if (!anyway && backlog_is_sound(queue->backlog))
		return true;
	entry_vec charges = charge_queue_copy(queue);
	int backlog = backlog_create(queue->store->segment_path, queue->store->ledger_id, &charges,
				     fault);

	guard_take(&queue->guard);
	int old = queue->backlog;

	queue->backlog = backlog;
	for (queue->next_slot = charges.count; queue->next_slot < queue->unsaved.count;
	     queue->next_slot++)
		backlog_put(backlog, queue->next_slot, &queue->unsaved.items[queue->next_slot]);
	guard_release(&queue->guard);
	entries_release(&charges);
	if (old >= 0)
		close(old);
	return backlog >= 0;
}

struct charge_gap charge_queue_gap(struct charge_queue *queue)
{
	guard_take(&queue->guard);
	struct charge_gap gap = queue->gap;

	guard_release(&queue->guard);
	return gap;
}

void charge_queue_open_gap(struct charge_queue *queue, time_t from)
{
	guard_take(&queue->guard);
	queue->gap.from = from;
	guard_release(&queue->guard);
}

void charge_queue_note_jobs_searched(struct charge_queue *queue)
{
	guard_take(&queue->guard);
	queue->gap.jobs_are_searched = true;
	guard_release(&queue->guard);
	wakeup_ring(queue->writer);
}

void charge_queue_narrow_gap(struct charge_queue *queue, time_t to, bool was_the_present)
{
	guard_take(&queue->guard);
	queue->gap.from = was_the_present && queue->dropped_at < to ? 0 : to;
	guard_release(&queue->guard);
}
