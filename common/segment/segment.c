#include "common/segment/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/base/text.h"

/*
 * A slot has an entry's numbers up to its names, then the names and its worth. More may follow,
 * where an older slot has zeros. Any other change needs a new LAYOUT, and loses an older backlog.
 */
enum { LAYOUT = 1, SLOT_SIZE = 512, NUMBERS_SIZE = offsetof(struct entry, names) };

/* Any change to what the blocks hold needs a new number, so that another release's fail their
 * checksums. */
enum { BLOCK_LAYOUT = 2 };

/* The first slot is the header, whose `id` is the ledger's. */
struct slot {
	uint64_t checksum;
	char bytes[SLOT_SIZE - sizeof(uint64_t)];
};

char *segment_path(const char *ledger_path, const char *host)
{
	char own_host[HOST_NAME_MAX + 1] = "";
	char *copy = text_copy(ledger_path);
	const char *slash = strrchr(ledger_path, '/');
	char *folder = realpath(dirname(copy), NULL);
	uint64_t hash = hash_text(hash_text(0, folder), slash ? slash + 1 : ledger_path);

	free(folder);
	free(copy);
	gethostname(own_host, sizeof(own_host) - 1);
	return text_format("/dev/shm/sledger.%016" PRIx64 ".%08x", hash,
			   (unsigned)hash_text(0, host ? host : own_host));
}

static int open_own(const char *path, uid_t owner)
{
	int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (file < 0)
		return -1;
	if (!fstat(file, &status) && S_ISREG(status.st_mode) && !(status.st_mode & 077) &&
	    (!status.st_uid || status.st_uid == owner || status.st_uid == geteuid()))
		return file;
	close(file);
	return -1;
}

/* Where another user has taken an object's name, ours has a random ending. */
int segment_open(const char *path, uid_t owner)
{
	int file = open_own(path, owner);
	char *pattern = text_format("%s~??????", path);
	glob_t others = { 0 };

	if (file < 0)
		glob(pattern, GLOB_NOSORT, NULL, &others);
	for (size_t i = 0; file < 0 && i < others.gl_pathc; i++)
		file = open_own(others.gl_pathv[i], owner);
	globfree(&others);
	free(pattern);
	return file;
}

/* Then removes our older objects of that name, and any draft that a killed controller left. */
static bool put_in_place(const char *draft, const char *path)
{
	char *pattern = text_format("%s~??????", path);
	bool is_placed = !rename(draft, path);
	const char *name = is_placed ? path : pattern;
	glob_t others = { 0 };

	if (!is_placed) {
		memcpy(strchr(pattern, '\0') - 6, strchr(draft, '\0') - 6, 6);
		is_placed = !rename(draft, pattern);
	}
	char *all = text_format("%s[~+]??????", path);

	if (is_placed)
		glob(all, GLOB_NOSORT, NULL, &others);
	for (size_t i = 0; i < others.gl_pathc; i++) {
		struct stat status;

		if (strcmp(others.gl_pathv[i], name) != 0 && !lstat(others.gl_pathv[i], &status) &&
		    status.st_uid == geteuid())
			unlink(others.gl_pathv[i]);
	}
	globfree(&others);
	free(all);
	free(pattern);
	return is_placed;
}

int segment_replace(const char *path, void (*fill)(int file, bool *failed, const void *context),
		    const void *context, struct fault *fault)
{
	char *draft = text_format("%s+XXXXXX", path);
	int file = mkostemp(draft, O_CLOEXEC);
	bool failed = file < 0;

	if (!failed)
		fill(file, &failed, context);
	if (failed || !put_in_place(draft, path)) {
		fault_set(fault, "cannot write the segment %s: %s", path, strerror(errno));
		if (file >= 0) {
			close(file);
			unlink(draft);
		}
		file = -1;
	}
	free(draft);
	return file;
}

static uint64_t checksum(const struct slot *slot)
{
	return hash_bytes(LAYOUT, slot->bytes, sizeof(slot->bytes));
}

static bool put(int backlog, size_t position, const struct entry *entry)
{
	struct slot slot = { 0 };
	char *end = mempcpy(slot.bytes, entry, NUMBERS_SIZE);

	for (size_t i = 0; i < ENTRY_NAMES; i++) {
		if (strlen(entry->names[i]) >= (size_t)(slot.bytes + sizeof(slot.bytes) - end))
			return false;
		end = stpcpy(end, entry->names[i]) + 1;
	}
	if (sizeof(entry->worth) > (size_t)(slot.bytes + sizeof(slot.bytes) - end))
		return false;
	memcpy(end, &entry->worth, sizeof(entry->worth));
	slot.checksum = checksum(&slot);
	return pwrite(backlog, &slot, sizeof(slot), (off_t)(position * sizeof(slot))) ==
	       sizeof(slot);
}

enum slot_state { SLOT_ABSENT, SLOT_EMPTY, SLOT_DAMAGED, SLOT_SOUND };

/* The entry's names point into `slot`. */
static enum slot_state get(int backlog, size_t position, struct slot *slot, struct entry *entry)
{
	if (pread(backlog, slot, sizeof(*slot), (off_t)(position * sizeof(*slot))) != sizeof(*slot))
		return SLOT_ABSENT;
	if (slot->checksum != checksum(slot))
		return slot->checksum ? SLOT_DAMAGED : SLOT_EMPTY;
	const char *name = slot->bytes + NUMBERS_SIZE;
	const char *end = slot->bytes + sizeof(slot->bytes);

	*entry = (struct entry){ .names = NO_NAMES };
	memcpy(entry, slot->bytes, NUMBERS_SIZE);
	for (size_t i = 0; i < ENTRY_NAMES && name < end; i++, name += strlen(name) + 1)
		entry->names[i] = name;
	if (name + sizeof(entry->worth) <= end)
		memcpy(&entry->worth, name, sizeof(entry->worth));
	return SLOT_SOUND;
}

bool backlog_put(int backlog, size_t slot, const struct entry *charge)
{
	return put(backlog, 1 + slot % BACKLOG_SLOTS, charge);
}

void backlog_empty(int backlog)
{
	/* Should this fail, committed charges linger, and the store ignores them. */
	(void)!ftruncate(backlog, SLOT_SIZE);
}

static void fill_backlog(int file, bool *failed, const void *context)
{
	const struct backlog *contents = context;

	*failed = !put(file, 0, &(struct entry){ .id = contents->ledger_id, .names = NO_NAMES }) ||
		  fcntl(file, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
	for (size_t i = 0; i < contents->charges.count; i++)
		backlog_put(file, i, &contents->charges.items[i]);
}

int backlog_create(const char *path, int64_t ledger_id, const entry_vec *charges,
		   struct fault *fault)
{
	return segment_replace(path, fill_backlog,
			       &(struct backlog){ .charges = *charges, .ledger_id = ledger_id },
			       fault);
}

bool backlog_is_sound(int backlog)
{
	struct stat status;
	struct slot slot;
	struct entry header;

	return !fstat(backlog, &status) && status.st_nlink &&
	       get(backlog, 0, &slot, &header) == SLOT_SOUND;
}

struct backlog backlog_read(const char *path, uid_t owner)
{
	struct backlog backlog = { 0 };
	struct flock lock = { .l_type = F_RDLCK };
	int file = segment_open(path, owner);
	enum slot_state state;
	struct slot slot;
	struct entry entry;

	if (file < 0)
		return backlog;
	if (!fcntl(file, F_GETLK, &lock) && lock.l_type != F_UNLCK)
		backlog.controller = lock.l_pid ? lock.l_pid : -1;
	for (size_t i = 0; i <= BACKLOG_SLOTS && (state = get(file, i, &slot, &entry)); i++) {
		backlog.damaged += state == SLOT_DAMAGED;
		if (state == SLOT_SOUND && !i) {
			backlog.ledger_id = entry.id;
		} else if (state == SLOT_SOUND) {
			entry_keep(&entry);
			VEC_PUSH(backlog.charges, entry);
		}
	}
	close(file);
	return backlog;
}

void segment_write_block(int file, bool *failed, const void *bytes, size_t size)
{
	uint64_t checksum = hash_bytes(BLOCK_LAYOUT, bytes, size);
	struct iovec parts[] = { { (void *)bytes, size }, { &checksum, sizeof(checksum) } };

	*failed |= writev(file, parts, 2) != (ssize_t)(size + sizeof(checksum));
}

bool segment_read_block(int file, void *bytes, size_t size)
{
	uint64_t checksum;
	struct iovec parts[] = { { bytes, size }, { &checksum, sizeof(checksum) } };

	return readv(file, parts, 2) == (ssize_t)(size + sizeof(checksum)) &&
	       checksum == hash_bytes(BLOCK_LAYOUT, bytes, size);
}
