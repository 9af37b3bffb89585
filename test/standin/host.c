/*
 * The host: its clock, its name, its memory and its disk. The linker sends our own code's calls to
 * the __wrap_ functions. SQLite's writes come here because the program defines those functions.
 */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "plugins/controller/guard.h"
#include "test/standin/world.h"

/* In February 2027, in the middle of a quarter. A reading takes long enough to cut slices short. */
enum { BOOTED_AT = 1802000000, READING_US = 360, REAL_WAITS_SHORTER = 50 };

_Thread_local bool is_bystander;
static sqlite3_mem_methods real_memory;

int __real_poll(struct pollfd *events, nfds_t count, int milliseconds);
void *__real_calloc(size_t count, size_t size);

void host_pass(double seconds)
{
	world->uptime_us += (int64_t)(seconds * 1e6);
}

time_t __wrap_time(time_t *unused) /* NOLINT(readability-non-const-parameter): as time() has it */
{
	(void)unused;
	return world->frozen_at ? world->frozen_at
				: BOOTED_AT + world->wall_offset_s + world->uptime_us / 1000000;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	int64_t us = 0;

	if (clock != CLOCK_THREAD_CPUTIME_ID)
		us = atomic_fetch_add(&world->uptime_us, READING_US) + READING_US;
	*now = (struct timespec){
		us / 1000000 + (clock == CLOCK_REALTIME ? BOOTED_AT + world->wall_offset_s : 0),
		us % 1000000 * 1000
	};
	return 0;
}

int __wrap_nanosleep(const struct timespec *pause, struct timespec *left)
{
	(void)left;
	host_pass((double)pause->tv_sec + (double)pause->tv_nsec / 1e9);
	return world->has_threads ? sched_yield() : 0;
}

/* The wait for the threads to end keeps its full length. */
int __wrap_poll(struct pollfd *events, nfds_t count, int milliseconds)
{
	return __real_poll(events, count,
			   syscall(SYS_gettid) == getpid() ? -1
							   : milliseconds / REAL_WAITS_SHORTER);
}

int __wrap_gethostname(char *name, size_t room)
{
	return snprintf(name, room, "host%d", world->host) < 0;
}

void *__wrap_calloc(size_t count, size_t size)
{
	return world && !is_bystander && world->allocations_left && !--world->allocations_left
		       ? NULL
		       : __real_calloc(count, size);
}

static void *allocate_for_sqlite(int size)
{
	static _Thread_local unsigned calls;

	return !is_bystander && world->disk == DISK_SHORT_OF_MEMORY && ++calls % 37 == 0
		       ? NULL
		       : real_memory.xMalloc(size);
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset)
{
	guard_check_may_use_disk();
	if (is_bystander || world->disk != DISK_FULL)
		return syscall(SYS_pwrite64, file, bytes, size, offset);
	errno = ENOSPC;
	return -1;
}

int fdatasync(int file)
{
	(void)file;
	guard_check_may_use_disk();
	if (is_bystander)
		return 0;
	host_pass(world->disk == DISK_SLOW ? 8 : 0.002);
	let_others_in(true);
	return 0;
}

int fsync(int file)
{
	return fdatasync(file);
}

void host_start(void)
{
	sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
	sqlite3_mem_methods ours = real_memory;

	ours.xMalloc = allocate_for_sqlite;
	sqlite3_config(SQLITE_CONFIG_MALLOC, &ours);
}
