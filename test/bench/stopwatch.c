/* Preloaded into slurmctld: times the job lock under either plugin, and our hooks. */
#include "test/bench/stopwatch.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "plugins/controller/sledger.h"

static struct stopwatch *watch;
static pthread_rwlock_t *job_lock;
static _Thread_local double taken_at, cpu_when_taken;

#define REAL(name)                                                                                 \
	static int (*real)(pthread_rwlock_t *);                                                    \
	if (!real)                                                                                 \
	real = (__typeof__(real))dlsym(RTLD_NEXT, name)

__attribute__((constructor)) static void start(void)
{
	watch = stopwatch_map();
}

/* Stock's thread is "decay" under both plugins. */
static bool in_thread(const char *wanted)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	return !strcmp(name, wanted);
}

static void note_taken(const pthread_rwlock_t *lock)
{
	if (lock == job_lock && (in_thread("decay") || in_thread("sledger"))) {
		taken_at = clock_seconds();
		cpu_when_taken = clock_read(CLOCK_THREAD_CPUTIME_ID);
	}
}

/* The job lock is the first of slurmctld's own that stock's thread takes for writing. */
int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
	Dl_info owner;

	REAL("pthread_rwlock_wrlock");
	if (!job_lock && in_thread("decay") && dladdr(lock, &owner) &&
	    strstr(owner.dli_fname, "slurmctld")) {
		job_lock = lock;
		watch->first_pass_at = clock_seconds();
	}

	int result = real(lock);

	note_taken(lock);
	return result;
}

int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
	REAL("pthread_rwlock_rdlock");

	int result = real(lock);

	note_taken(lock);
	return result;
}

int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	REAL("pthread_rwlock_unlock");
	if (lock == job_lock && taken_at > 0) {
		double cpu = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_when_taken;
		double held = clock_seconds() - taken_at;

		watch->held_s += held;
		watch->longest_s = GREATER(watch->longest_s, held);
		watch->longest_cpu_s = GREATER(watch->longest_cpu_s, cpu);
		taken_at = 0;
	}
	return real(lock);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
			   const struct timespec *until)
{
	static __typeof__(pthread_cond_timedwait) *real;
	static bool hurried;

	if (!real)
		real = (__typeof__(real))dlsym(RTLD_NEXT, "pthread_cond_timedwait");
	if (hurried || !job_lock || !in_thread("decay"))
		return real(condition, mutex, until);
	hurried = true;
	return real(condition, mutex,
		    &(struct timespec){ time(NULL) + PERIOD_S -
						(time_t)(clock_seconds() - watch->first_pass_at),
					0 });
}

static void *in_libsledger(const char *name)
{
	return dlsym(dlopen("libsledger.so", RTLD_LAZY | RTLD_NOLOAD), name);
}

static void note_hook(enum hook hook, double since)
{
	watch->hook_s[hook][watch->calls[hook]++ % SAMPLES_MAX] = clock_seconds() - since;
}

#define REAL_HOOK(name)                                                                            \
	static __typeof__(name) *real;                                                             \
	if (!real)                                                                                 \
		real = (__typeof__(real))in_libsledger(#name);                                     \
	double since = clock_seconds()

struct rank sledger_job_submitted(struct job_record *job, bool *hold)
{
	REAL_HOOK(sledger_job_submitted);

	struct rank rank = real(job, hold);

	note_hook(HOOK_SUBMIT, since);
	return rank;
}

bool sledger_quote(const struct job_descriptor *request, char **message)
{
	REAL_HOOK(sledger_quote);

	bool result = real(request, message);

	note_hook(HOOK_QUOTE, since);
	return result;
}

void sledger_job_ended(struct job_record *job)
{
	REAL_HOOK(sledger_job_ended);
	real(job);
	note_hook(HOOK_END, since);
}
