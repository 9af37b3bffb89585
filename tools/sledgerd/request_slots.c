#include "tools/sledgerd/request_slots.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <time.h>

/* Each holds one of its host's connections, which colleagues there need too. */
enum { WAITING_PER_USER = 64 };

struct request_slot {
	bool busy;
	uid_t uid;
};

struct caller {
	uid_t uid;
	struct request_slot *slot;
	pthread_cond_t served;
	TAILQ_ENTRY(caller) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct request_slot slots[SLOTS];
static TAILQ_HEAD(, caller) line = TAILQ_HEAD_INITIALIZER(line);

static struct request_slot *free_slot_for(uid_t uid)
{
	struct request_slot *idle = NULL;
	int own = 0;

	for (struct request_slot *slot = slots; slot < slots + SLOTS; slot++) {
		idle = slot->busy ? idle : slot;
		own += slot->busy && slot->uid == uid;
	}
	return own < SLOTS_PER_USER ? idle : NULL;
}

/* Slots are handed over. If callers raced for them, some would lose until their time was up. */
static void serve_line(void)
{
	for (struct caller *caller = TAILQ_FIRST(&line); caller; caller = TAILQ_NEXT(caller, link))
		if (!caller->slot && (caller->slot = free_slot_for(caller->uid))) {
			*caller->slot = (struct request_slot){ true, caller->uid };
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

struct request_slot *request_slots_take(uid_t uid, int patience_s)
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
	while (!caller.slot && !pthread_cond_timedwait(&caller.served, &lock, &deadline))
		;
	TAILQ_REMOVE(&line, &caller, link);
	pthread_mutex_unlock(&lock);
	pthread_cond_destroy(&caller.served);
	return caller.slot;
}

void request_slots_release(struct request_slot *slot)
{
	pthread_mutex_lock(&lock);
	slot->busy = false;
	serve_line();
	pthread_mutex_unlock(&lock);
}
