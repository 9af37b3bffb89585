#include "tools/site/staging.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/journal.h"

/* The controller's writer polls for the lock, and gets it in a gap. */
static const double TRANSACTION_S = 0.04;
static const double GAP_S = 0.002;

enum { WAITING_MAX = 16384, DELETED_AT_ONCE = 5000 };

static bool take_back(struct store *store, struct fault *fault)
{
	for (bool more = true; more; clock_pause(GAP_S)) {
		store_begin(store, STORE_WRITE);

		int64_t from = meta_number(store, "staged_from");

		more = from && sql_run(store, "SELECT max(id) FROM journal", NO_ARGS) >=
				       from + DELETED_AT_ONCE;
		if (from)
			sql_run(store,
				"DELETE FROM journal WHERE id >= ?1 AND id < ?1 + ?2 AND batch NOT "
				"IN published_batches",
				ARGS(NUM(from), NUM(DELETED_AT_ONCE)));
		if (from && !more)
			sql_run(store, "DELETE FROM totals WHERE batch NOT IN published_batches",
				NO_ARGS);
		meta_set(store, "staged_from", META_NUM(more ? from + DELETED_AT_ONCE : 0));
		if (!store_end(store, fault))
			return false;
	}
	return true;
}

static bool take_lock(struct staging *staging, struct fault *fault)
{
	char *path = text_format("%s.lock", staging->store->path);
	struct stat ledger;

	staging->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	bool opened = (staging->lock >= 0 && !stat(staging->store->path, &ledger) &&
		       (geteuid() || !fchown(staging->lock, ledger.st_uid, ledger.st_gid))) ||
		      FAIL(fault, "cannot open %s: %m", path);

	free(path);
	return opened &&
	       (!flock(staging->lock, LOCK_EX | LOCK_NB) ||
		FAIL(fault, "another import is writing to this ledger; wait for it to end"));
}

bool staging_begin(struct staging *staging, struct store *store, struct fault *fault)
{
	staging->store = store;
	if (take_lock(staging, fault) && take_back(store, fault)) {
		sql_run(store, "PRAGMA cache_size = -65536", NO_ARGS);
		store_begin(store, STORE_WRITE);
		staging->batch = sql_run(store, "SELECT max(batch) + 1 FROM published", NO_ARGS);
		meta_set(store, "staged_from",
			 META_NUM(sql_run(store, "SELECT max(id) FROM journal", NO_ARGS) + 1));
		if (store_end(store, fault))
			return true;
	}
	if (staging->lock >= 0)
		close(staging->lock);
	return false;
}

static bool write_some(struct staging *staging, size_t *done, struct fault *fault)
{
	struct store *store = staging->store;
	struct store *other = staging->also_in;

	if (other)
		store_begin(other, STORE_READ);
	store_begin(store, STORE_WRITE);
	for (double start = clock_seconds();
	     *done < staging->waiting.count &&
	     (*done % 64 || clock_seconds() - start < TRANSACTION_S);
	     ++*done) {
		const struct entry *charge = &staging->waiting.items[*done];

		staging->count(charge,
			       !(other && journal_find_run(other, charge, 0)) &&
				       journal_charge(store, charge, staging->batch),
			       staging->context);
	}

	bool written = store_end(store, fault);

	return (!other || store_end(other, fault)) && written;
}

static bool write_waiting(struct staging *staging, struct fault *fault)
{
	bool written = true;

	for (size_t done = 0; written && done < staging->waiting.count; clock_pause(GAP_S))
		written = write_some(staging, &done, fault);
	entries_release(&staging->waiting);
	return written;
}

/* Charges wait in memory, so that no transaction is open while the input is slow. */
bool staging_add(struct staging *staging, const struct entry *charge, struct fault *fault)
{
	VEC_PUSH(staging->waiting, *charge);
	entry_keep(&staging->waiting.items[staging->waiting.count - 1]);
	return staging->waiting.count < WAITING_MAX || write_waiting(staging, fault);
}

bool staging_end(struct staging *staging, bool done, const char *author, const char *what,
		 struct fault *fault)
{
	struct store *store = staging->store;
	struct fault ignored;

	if (done && (done = write_waiting(staging, fault))) {
		store_begin(store, STORE_WRITE);
		if (sql_run(store, "SELECT 1 FROM journal WHERE id >= ? AND batch = ? LIMIT 1",
			    ARGS(NUM(meta_number(store, "staged_from")), NUM(staging->batch)))) {
			sql_run(store, "INSERT INTO published VALUES (?, ?, ?, ?)",
				ARGS(NUM(staging->batch), NUM(time(NULL)), TEXT(author),
				     TEXT(what)));
			meta_raise(store, "revision");
		}
		meta_set(store, "staged_from", META_NUM(0));
		done = store_end(store, fault);
	}
	if (!done)
		take_back(store, &ignored);
	entries_release(&staging->waiting);
	close(staging->lock);
	return done;
}
