/*
 * The segment: shared-memory objects beside the store. The backlog holds charges that are not
 * yet committed, so that they outlive slurmctld. The view (view.h) holds live values for readers.
 *
 * They are read and written by system call, not mapped. A mapping would turn a truncated object
 * or a full /dev/shm into SIGBUS inside the controller.
 */
#ifndef SLEDGER_SEGMENT_SEGMENT_H
#define SLEDGER_SEGMENT_SEGMENT_H

#include <sys/types.h>

#include "common/allocation/entry.h"
#include "common/base/fault.h"

enum { BACKLOG_SLOTS = 1 << 17 };

/* The backlog's path for this ledger on `host`, or on this host for NULL. To be freed. */
char *segment_path(const char *ledger_path, const char *host);

/* Opens an object that belongs to us, root or `owner`, and that nobody else can reach; or -1. */
int segment_open(const char *path, uid_t owner);

/* Writes a whole object and puts it in place at once. Returns its descriptor, or -1. */
int segment_replace(const char *path, void (*fill)(int file, bool *failed, const void *context),
		    const void *context, struct fault *fault);

/* Each block is followed by its checksum. */
void segment_write_block(int file, bool *failed, const void *bytes, size_t size);
bool segment_read_block(int file, void *bytes, size_t size);
bool segment_skip_block(int file, size_t size);

/* A new backlog that holds `charges` in its first slots, locked to show that we are alive. */
int backlog_create(const char *path, int64_t ledger_id, const entry_vec *charges,
		   struct fault *fault);
bool backlog_put(int backlog, size_t slot, const struct entry *charge);
void backlog_empty(int backlog);

/* Is the object still in place, with its header whole? */
bool backlog_is_sound(int backlog);

struct backlog {
	entry_vec charges; /* some may be in the store already */
	int64_t ledger_id; /* 0 if its writer never opened the store */
	size_t damaged;	   /* slots that fail their checksum */
	pid_t controller;  /* 0 if it has ended */
};

/* Empty if there is none. A controller must not read its own: that would drop its lock. */
struct backlog backlog_read(const char *path, uid_t owner);

/* Reads a backlog that a release of format 1 or 2 left. False if it is not one. */
bool old_backlog_read(int file, struct backlog *backlog);

#endif
