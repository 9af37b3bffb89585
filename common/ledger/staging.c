#include "common/ledger/staging.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/journal.h"
#include "common/ledger/sql.h"

/* The controller's writer polls for the lock, and gets it in a gap. */
static const double TRANSACTION_S = 0.04;
static const double GAP_S = 0.002;

enum { WAITING_MAX = 16384, DELETED_AT_ONCE = 5000, TOTALS_WAITING_MAX = 120000 };

static bool take_back(struct ledger *ledger, struct fault *fault)
{
	for (bool more = true; more; clock_pause(GAP_S)) {
		ledger_begin(ledger, LEDGER_WRITE);

		int64_t from = meta_number(ledger, "staged_from");

		more = from && sql_run(ledger, "SELECT max(id) FROM journal", NO_ARGS) >=
				       from + DELETED_AT_ONCE;
		if (from)
			sql_run(ledger,
				"DELETE FROM journal WHERE id >= ?1 AND id < ?1 + ?2 AND batch NOT "
				"IN published_batches",
				ARGS(NUM(from), NUM(DELETED_AT_ONCE)));
		if (from && !more)
			totals_drop_unpublished(ledger);
		meta_set(ledger, "staged_from", META_NUM(more ? from + DELETED_AT_ONCE : 0));
		if (!ledger_end(ledger, fault))
			return false;
	}
	return true;
}

static bool take_lock(struct staging *staging, struct fault *fault)
{
	char *path = text_format("%s.lock", staging->ledger->path);
	struct stat ledger;

	staging->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

	bool opened = (staging->lock >= 0 && !stat(staging->ledger->path, &ledger) &&
		       (geteuid() || !fchown(staging->lock, ledger.st_uid, ledger.st_gid))) ||
		      FAIL(fault, "cannot open %s: %m", path);

	free(path);
	return opened &&
	       (!flock(staging->lock, LOCK_EX | LOCK_NB) ||
		FAIL(fault, "another import is writing to this ledger; wait for it to end"));
}

void staging_clear_abandoned(struct ledger *ledger)
{
	struct staging staging = { .ledger = ledger };
	struct fault ignored;

	if (take_lock(&staging, &ignored))
		take_back(ledger, &ignored);
	if (staging.lock >= 0)
		close(staging.lock);
}

bool staging_begin(struct staging *staging, struct ledger *ledger, struct fault *fault)
{
	staging->ledger = ledger;
	if (take_lock(staging, fault) && take_back(ledger, fault)) {
		ledger_set_cache(ledger, 65536);
		ledger_begin(ledger, LEDGER_WRITE);
		staging->batch = sql_run(ledger, "SELECT max(batch) + 1 FROM published", NO_ARGS);
		meta_set(ledger, "staged_from",
			 META_NUM(sql_run(ledger, "SELECT max(id) FROM journal", NO_ARGS) + 1));
		ledger->totals_wait = ledger_end(ledger, fault);
		if (ledger->totals_wait)
			return true;
	}
	if (staging->lock >= 0)
		close(staging->lock);
	return false;
}

static bool write_some(struct staging *staging, size_t *done, struct fault *fault)
{
	struct ledger *ledger = staging->ledger;
	struct ledger *other = staging->also_in;

	if (other)
		ledger_begin(other, LEDGER_READ);
	ledger_begin(ledger, LEDGER_WRITE);
	for (double start = clock_seconds();
	     *done < staging->waiting.count &&
	     (*done % 64 || clock_seconds() - start < TRANSACTION_S);
	     ++*done) {
		const struct entry *charge = &staging->waiting.items[*done];

		staging->count(charge,
			       !(other && journal_find_run(other, charge, 0)) &&
				       journal_charge(ledger, charge, staging->batch),
			       staging->context);
	}

	bool written = ledger_end(ledger, fault);

	return (!other || ledger_end(other, fault)) && written;
}

/* Nobody sees them until the end, so they are written only when they take too much memory. */
static bool write_totals(struct ledger *ledger, struct fault *fault)
{
	for (bool more = true; more; clock_pause(GAP_S)) {
		ledger_begin(ledger, LEDGER_WRITE);
		more = totals_write(ledger, TRANSACTION_S);
		if (!ledger_end(ledger, fault))
			return false;
	}
	return true;
}

static bool write_waiting(struct staging *staging, struct fault *fault)
{
	bool written = true;

	for (size_t done = 0; written && done < staging->waiting.count; clock_pause(GAP_S))
		written = write_some(staging, &done, fault);
	entries_release(&staging->waiting);
	return written && (staging->ledger->totals.count < TOTALS_WAITING_MAX ||
			   write_totals(staging->ledger, fault));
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
	struct ledger *ledger = staging->ledger;
	struct fault ignored;

	done = done && write_waiting(staging, fault) && write_totals(ledger, fault);
	totals_forget(ledger);
	ledger->totals_wait = false;
	if (done) {
		ledger_begin(ledger, LEDGER_WRITE);
		if (sql_run(ledger, "SELECT 1 FROM journal WHERE id >= ? AND batch = ? LIMIT 1",
			    ARGS(NUM(meta_number(ledger, "staged_from")), NUM(staging->batch)))) {
			sql_run(ledger, "INSERT INTO published VALUES (?, ?, ?, ?)",
				ARGS(NUM(staging->batch), NUM(time(NULL)), TEXT(author),
				     TEXT(what)));
			ledger_announce(ledger);
		}
		meta_set(ledger, "staged_from", META_NUM(0));
		done = ledger_end(ledger, fault);
	}
	if (!done)
		take_back(ledger, &ignored);
	entries_release(&staging->waiting);
	close(staging->lock);
	return done;
}
