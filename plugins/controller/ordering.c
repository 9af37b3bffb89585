#include "plugins/controller/ordering.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sledger_rewrite *_Atomic current;

void ordering_set(sledger_rewrite *rewrite)
{
	pthread_mutex_lock(&lock);
	current = rewrite;
	pthread_mutex_unlock(&lock);
}

bool ordering_is_on(void)
{
	return current;
}

sledger_rewrite *ordering_enter(void)
{
	pthread_mutex_lock(&lock);
	return current;
}

void ordering_leave(void)
{
	pthread_mutex_unlock(&lock);
}
