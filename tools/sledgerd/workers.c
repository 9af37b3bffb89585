#include "tools/sledgerd/workers.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <time.h>

/* Each holds one of its host's connections, which colleagues there need too. */
enum { WAITING_PER_USER = 64 };

struct worker {
	bool busy;
	uid_t uid;
};

struct caller {
	uid_t uid;
	struct worker *worker;
	pthread_cond_t served;
	TAILQ_ENTRY(caller) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct worker workers[WORKERS];
static TAILQ_HEAD(, caller) line = TAILQ_HEAD_INITIALIZER(line);

static struct worker *free_worker_for(uid_t uid)
{
	struct worker *idle = NULL;
	int own = 0;

	for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
		idle = worker->busy ? idle : worker;
		own += worker->busy && worker->uid == uid;
	}
	return own < WORKERS_PER_USER ? idle : NULL;
}

/* Workers are handed over. If callers raced for them, some would lose until their time was up. */
static void serve_line(void)
{
	for (struct caller *caller = TAILQ_FIRST(&line); caller; caller = TAILQ_NEXT(caller, link))
		if (!caller->worker && (caller->worker = free_worker_for(caller->uid))) {
			*caller->worker = (struct worker){ true, caller->uid };
			pthread_cond_signal(&caller->served);
		}
}

static int count_waiting(uid_t uid)
{
	int count = 0;

	for (const struct caller *caller = TAILQ_FIRST(&line); caller;
	     caller = TAILQ_NEXT(caller, link))
		count += caller->uid == uid;
	return count;
}

struct worker *workers_hire(uid_t uid, int patience_s)
{
	struct caller caller = { .uid = uid, .served = PTHREAD_COND_INITIALIZER };
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += patience_s;
	pthread_mutex_lock(&lock);
	if (count_waiting(uid) >= WAITING_PER_USER) {
		pthread_mutex_unlock(&lock);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&line, &caller, link);
	serve_line();
	while (!caller.worker && !pthread_cond_timedwait(&caller.served, &lock, &deadline))
		;
	TAILQ_REMOVE(&line, &caller, link);
	pthread_mutex_unlock(&lock);
	pthread_cond_destroy(&caller.served);
	return caller.worker;
}

void workers_release(struct worker *worker)
{
	pthread_mutex_lock(&lock);
	worker->busy = false;
	serve_line();
	pthread_mutex_unlock(&lock);
}
