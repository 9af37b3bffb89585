/* The line for sledgerd's workers. */
#include <pthread.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "test/unit/support.h"
#include "tools/sledgerd/workers.h"

static void hire_all(struct worker *hired[WORKERS])
{
	for (uid_t uid = 0; uid < WORKERS; uid++)
		assert_non_null(hired[uid] = workers_hire(uid, 0));
}

static void release_all(struct worker **hired, size_t count)
{
	for (size_t i = 0; i < count; i++)
		workers_release(hired[i]);
}

TEST(a_user_at_the_limit_leaves_room_for_others)
{
	struct worker *hired[WORKERS_PER_USER + 1];

	for (size_t i = 0; i < WORKERS_PER_USER; i++)
		assert_non_null(hired[i] = workers_hire(1, 0));
	assert_null(workers_hire(1, 0));
	assert_non_null(hired[WORKERS_PER_USER] = workers_hire(2, 0));
	release_all(hired, COUNT_OF(hired));
}

TEST(a_caller_who_gives_up_takes_no_worker)
{
	struct worker *hired[WORKERS];

	hire_all(hired);
	assert_null(workers_hire(WORKERS, 0));
	release_all(hired, WORKERS);
	hire_all(hired);
	release_all(hired, WORKERS);
}

static atomic_bool asking;

static void *wait_in_line(void *unused)
{
	(void)unused;
	asking = true;
	return workers_hire(WORKERS, 60);
}

TEST(a_newcomer_does_not_pass_a_caller_who_waits)
{
	struct worker *hired[WORKERS];
	pthread_t waiter;
	void *handed;

	hire_all(hired);
	pthread_create(&waiter, NULL, wait_in_line, NULL);
	while (!asking)
		clock_pause(0.01);
	clock_pause(0.5);
	workers_release(hired[0]);
	assert_null(workers_hire(WORKERS + 1, 0));
	pthread_join(waiter, &handed);
	assert_ptr_equal(handed, hired[0]);
	release_all(hired, WORKERS);
}

RUN_TESTS(IT(a_user_at_the_limit_leaves_room_for_others), IT(a_caller_who_gives_up_takes_no_worker),
	  IT(a_newcomer_does_not_pass_a_caller_who_waits))
