/* The line for sledgerd's slots. */
#include <pthread.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "test/unit/support.h"
#include "tools/sledgerd/request_slots.h"

static void take_all(struct request_slot *taken[SLOTS])
{
	for (uid_t uid = 0; uid < SLOTS; uid++)
		assert_non_null(taken[uid] = request_slots_take(uid, 0));
}

static void release_all(struct request_slot **taken, size_t count)
{
	for (size_t i = 0; i < count; i++)
		request_slots_release(taken[i]);
}

TEST(a_user_at_the_limit_leaves_room_for_others)
{
	struct request_slot *taken[SLOTS_PER_USER + 1];

	for (size_t i = 0; i < SLOTS_PER_USER; i++)
		assert_non_null(taken[i] = request_slots_take(1, 0));
	assert_null(request_slots_take(1, 0));
	assert_non_null(taken[SLOTS_PER_USER] = request_slots_take(2, 0));
	release_all(taken, COUNT_OF(taken));
}

TEST(a_caller_who_gives_up_takes_no_slot)
{
	struct request_slot *taken[SLOTS];

	take_all(taken);
	assert_null(request_slots_take(SLOTS, 0));
	release_all(taken, SLOTS);
	take_all(taken);
	release_all(taken, SLOTS);
}

static atomic_bool asking;

static void *wait_in_line(void *unused)
{
	(void)unused;
	asking = true;
	return request_slots_take(SLOTS, 60);
}

TEST(a_newcomer_does_not_pass_a_caller_who_waits)
{
	struct request_slot *taken[SLOTS];
	pthread_t waiter;
	void *handed;

	take_all(taken);
	pthread_create(&waiter, NULL, wait_in_line, NULL);
	while (!asking)
		clock_pause(0.01);
	clock_pause(0.5);
	request_slots_release(taken[0]);
	assert_null(request_slots_take(SLOTS + 1, 0));
	pthread_join(waiter, &handed);
	assert_ptr_equal(handed, taken[0]);
	release_all(taken, SLOTS);
}

RUN_TESTS(IT(a_user_at_the_limit_leaves_room_for_others), IT(a_caller_who_gives_up_takes_no_slot),
	  IT(a_newcomer_does_not_pass_a_caller_who_waits))
