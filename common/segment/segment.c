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
#include "common/ledger/entry_fields.h"

/*
 * A record has "name=value" and a zero byte for each field of the entry that is not empty. It
 * begins in a slot. What does not fit there, such as a long node list, goes to that slot's place
 * further on in the object, which takes no memory until it is written.
 */
enum { LAYOUT = 3, SLOT_SIZE = 1024, RECORD_MAX = 65536 };

/* Any change to what the blocks hold needs a new number, so that another release's fail their
 * checksums. */
enum { BLOCK_LAYOUT = 4 };

/* The first slot is the header, whose `id` is the ledger's. */
struct record {
	uint64_t checksum; /* of all that follows */
	uint64_t size;
	char bytes[RECORD_MAX];
};

enum { RECORD_HEAD = offsetof(struct record, bytes) };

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

static uint64_t checksum(const struct record *record)
{
	return hash_bytes(hash_number(LAYOUT, record->size), record->bytes, record->size);
}

static off_t slot_offset(size_t position)
{
	return (off_t)position * SLOT_SIZE;
}

static off_t overflow_offset(size_t position)
{
	return slot_offset(BACKLOG_SLOTS + 1) + (off_t)position * RECORD_MAX;
}

static bool add_field(struct record *record, const char *name, const char *value)
{
	size_t size = strlen(name) + strlen(value) + 2;

	if (record->size + size > RECORD_MAX)
		return false;
	stpcpy(stpcpy(stpcpy(record->bytes + record->size, name), "="), value);
	record->size += size;
	return true;
}

static bool fill_record(struct record *record, const struct entry *entry)
{
	memset(record, 0, SLOT_SIZE);
	if (entry->refund_due)
		add_field(record, "refund_due", "1");
	for (size_t i = 0; i < ENTRY_FIELDS; i++) {
		const struct entry_field *field = &entry_fields[i];
		char number[24] = "";
		const char *value = number;

		if (entry_field_is_text(field))
			value = entry_text(entry, field);
		else if (entry_number(entry, field))
			snprintf(number, sizeof(number), "%" PRId64, entry_number(entry, field));
		if (*value && !add_field(record, field->name, value))
			return false;
	}
	record->checksum = checksum(record);
	return true;
}

static bool put(int backlog, size_t position, const struct entry *entry)
{
	struct record *record = memory_checked(malloc(sizeof(*record)));
	bool done = fill_record(record, entry);
	ssize_t overflow = (ssize_t)(RECORD_HEAD + record->size) - SLOT_SIZE;

	if (done && overflow > 0)
		done = pwrite(backlog, (char *)record + SLOT_SIZE, (size_t)overflow,
			      overflow_offset(position)) == overflow;
	done = done && pwrite(backlog, record, SLOT_SIZE, slot_offset(position)) == SLOT_SIZE;
	free(record);
	return done;
}

/* The entry's names point into the record. */
static bool parse_record(struct record *record, struct entry *entry)
{
	char *next = record->bytes;

	*entry = (struct entry){ .names = NO_NAMES };
	while (next < record->bytes + record->size) {
		char *value = next;

		next += strlen(next) + 1;
		const char *name = strsep(&value, "=");
		const struct entry_field *field = entry_field_named(name);

		if (!strcmp(name, "refund_due"))
			entry->refund_due = true;
		else if (!field || !value || !entry_parse_field(entry, field, value))
			return false;
	}
	return true;
}

enum slot_state { SLOT_ABSENT, SLOT_EMPTY, SLOT_DAMAGED, SLOT_SOUND };

static enum slot_state get(int backlog, size_t position, struct record *record, struct entry *entry)
{
	if (pread(backlog, record, SLOT_SIZE, slot_offset(position)) != SLOT_SIZE)
		return SLOT_ABSENT;
	if (!record->checksum)
		return SLOT_EMPTY;
	if (record->size > RECORD_MAX)
		return SLOT_DAMAGED;
	ssize_t overflow = (ssize_t)(RECORD_HEAD + record->size) - SLOT_SIZE;

	if (overflow > 0 && pread(backlog, (char *)record + SLOT_SIZE, (size_t)overflow,
				  overflow_offset(position)) != overflow)
		return SLOT_DAMAGED;
	if (record->checksum != checksum(record) || !parse_record(record, entry))
		return SLOT_DAMAGED;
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
	struct record *record = NEW(struct record, 1);
	struct entry header;
	bool is_sound = !fstat(backlog, &status) && status.st_nlink &&
			get(backlog, 0, record, &header) == SLOT_SOUND;

	free(record);
	return is_sound;
}

static void read_slots(int file, struct backlog *backlog)
{
	struct record *record = NEW(struct record, 1);

	for (size_t i = 0; i <= BACKLOG_SLOTS; i++) {
		struct entry entry;
		enum slot_state state = get(file, i, record, &entry);

		if (state == SLOT_ABSENT)
			break;
		backlog->damaged += state == SLOT_DAMAGED;
		if (state == SLOT_SOUND && !i) {
			backlog->ledger_id = entry.id;
		} else if (state == SLOT_SOUND) {
			entry_keep(&entry);
			VEC_PUSH(backlog->charges, entry);
		}
	}
	free(record);
}

struct backlog backlog_read(const char *path, uid_t owner)
{
	struct backlog backlog = { 0 };
	struct flock lock = { .l_type = F_RDLCK };
	int file = segment_open(path, owner);

	if (file < 0)
		return backlog;
	if (!fcntl(file, F_GETLK, &lock) && lock.l_type != F_UNLCK)
		backlog.controller = lock.l_pid ? lock.l_pid : -1;
	if (!old_backlog_read(file, &backlog))
		read_slots(file, &backlog);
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

bool segment_skip_block(int file, size_t size)
{
	return lseek(file, (off_t)(size + sizeof(uint64_t)), SEEK_CUR) >= 0;
}
