/* What the unit tests share. */
#ifndef SLEDGER_UNIT_SUPPORT_H
#define SLEDGER_UNIT_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/allocation/allocation.h"
#include "common/settings/settings.h"

#define SU(amount) money_round((amount) * (double)MICRO)
#define TEST(name) static void name(__attribute__((unused)) void **state)
#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
		setenv("TZ", "UTC", 1);                                                            \
		return cmocka_run_group_tests(tests, NULL, NULL);                                  \
	}
#define IT cmocka_unit_test

#define assert_near(got, wanted, within)                                                           \
	check_near((double)(got), (double)(wanted), (double)(within), __LINE__)
void check_near(double got, double wanted, double within, int line);

/* From 0 to `bound` - 1, by a sequence that depends on the seed alone. */
int64_t random_below(uint64_t *seed, int64_t bound);

/* From words such as "a=3 a/alice b<a b/bob=parent": account[<parent][/user][=shares]. */
struct tree *tree_of(const char *words);
uint32_t at(const struct tree *tree, const char *account, const char *user);

/* The defaults, changed by these settings. */
struct policy policy_of(const char *settings);

/* With no grants and no use, on that day in UTC. */
struct allocations *no_allocations(const struct tree *tree, const struct policy *policy,
				   time_t now);

/* Of alice in account a. */
struct entry charge_of(int64_t job_id, time_t started, time_t ended, micro_su rate);

/* A path in a new folder; scratch_remove() takes the folder away and frees the path. */
char *scratch_path(void);
void scratch_remove(char *path);

struct path {
	char text[4096];
};

/* Where a file of the source tree is, wherever the tests were built. */
struct path source_path(const char *name);

#endif
