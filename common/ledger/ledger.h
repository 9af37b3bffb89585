/*
 * The ledger's SQLite file: opening it, and its transactions. All SQL is in this folder.
 *
 * Errors stick, as with stdio: after one, reads find nothing, writes do nothing, and ledger_end()
 * fails with the cause. So code between ledger_begin() and ledger_end() need not check each step.
 */
#ifndef SLEDGER_LEDGER_LEDGER_H
#define SLEDGER_LEDGER_LEDGER_H

#include <stdatomic.h>

#include "common/base/calendar.h"
#include "common/base/fault.h"

enum { LEDGER_FORMAT = 3 };

enum ledger_mode {
	LEDGER_READ,
	LEDGER_WRITE,
	LEDGER_CREATE, /* if the file is absent or empty */
	LEDGER_SCRATCH /* likewise, and a crash may ruin it */
};

/* Fails for a ledger of an earlier format. One that was restored gets its lost changes back. */
struct ledger *ledger_open(const char *path, enum ledger_mode mode, struct fault *fault);
void ledger_close(struct ledger *ledger);

/* Does the file have an earlier format, so that it must be upgraded before it is opened? */
bool ledger_file_is_old(const char *path);

/*
 * All or nothing, and leaves a copy of the old file beside it. Gives up once `stop`, if any, is
 * set. A file that has been upgraded meanwhile is left as it is.
 */
bool ledger_file_upgrade(const char *path, const atomic_bool *stop, struct fault *fault);

/* Is a slurmctld, of any release, running on this host with that file? Not for slurmctld to ask. */
bool ledger_file_has_controller(const char *path);

/* A consistent copy in a file that is there and empty. Gives up once `stop`, if any, is set. */
bool ledger_copy(const struct ledger *ledger, const char *path, const atomic_bool *stop,
		 struct fault *fault);

const char *ledger_path(const struct ledger *ledger);

/* As of the last transaction's start. */
const struct calendar *ledger_calendar(const struct ledger *ledger);

/* How long to wait for another process's lock. It is 10 s at first. */
void ledger_set_patience(struct ledger *ledger, double seconds);

/* The most of the file that SQLite keeps in memory. */
void ledger_set_cache(struct ledger *ledger, int kib);

/*
 * SQLite counts its memory under one lock, for which all threads then wait. This ends that for the
 * whole process, so it is for our own programs, before they open a ledger.
 */
void ledger_stop_counting_memory(void);

/* Uses a write-ahead log only where every user of the file is on this host. */
bool ledger_choose_journal(struct ledger *ledger, bool shared_between_hosts, struct fault *fault);

void ledger_begin(struct ledger *ledger, enum ledger_mode mode);
bool ledger_end(struct ledger *ledger, struct fault *fault);

/* Ends a read transaction and begins another, keeping any error. */
void ledger_let_others_in(struct ledger *ledger);

/* Makes the transaction fail. */
__attribute__((format(printf, 2, 3))) void ledger_refuse(struct ledger *ledger, const char *format,
							 ...);

/* Of this transaction, or else the last. A file that has been deleted or replaced is broken. */
enum ledger_condition { LEDGER_SOUND, LEDGER_LOCKED, LEDGER_BROKEN };
enum ledger_condition ledger_condition(const struct ledger *ledger);

/* SQLite's own check of the file, inside a transaction. */
void ledger_verify(struct ledger *ledger);

/* Facts about the whole ledger. */
struct ledger_state {
	int64_t id;	  /* random; ties a segment and each entry's key to this ledger */
	int64_t epoch;	  /* raised by each controller that claims the ledger */
	int64_t revision; /* raised by each change that a controller must read */
	time_t first_served, whole_until; /* no run in between is known to be missing */
	int first_open_month;
	bool is_shared; /* with other clusters */
	int64_t peer_revision,
		accounts_revision; /* raised by their use and leases, and by their accounts */
	char host[256];		   /* of the last claim */
};

/* Inside a transaction. */
struct ledger_state ledger_state(struct ledger *ledger);

#endif
