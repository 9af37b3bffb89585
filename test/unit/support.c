#include "test/unit/support.h"

#include <ftw.h>
#include <libgen.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"

void check_near(double got, double wanted, double within, int line)
{
	if (!(fabs(got - wanted) <= within))
		fail_msg("line %d: %.6f is not within %g of %.6f", line, got, within, wanted);
}

int64_t random_below(uint64_t *seed, int64_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (int64_t)(*seed >> 24) % bound;
}

struct tree *tree_of(const char *words)
{
	struct tree *tree = tree_create();
	char *copy = text_copy(words);
	char *rest = copy;

	for (char *shares; (shares = strsep(&rest, " "));) {
		char *user = strsep(&shares, "=");
		char *parent = strsep(&user, "/");
		char *account = strsep(&parent, "<");
		int64_t count = 1;

		if (shares && !parse_count(shares, &count))
			count = SHARES_OF_PARENT;
		tree_add(tree, (struct association){ .account = account,
						     .user = user,
						     .parent_account = parent,
						     .shares = (uint32_t)count });
	}
	tree_finish(tree);
	free(copy);
	return tree;
}

uint32_t at(const struct tree *tree, const char *account, const char *user)
{
	uint32_t position = tree_find(tree, account, user, "");

	assert_int_not_equal(position, NOWHERE);
	return position;
}

struct policy policy_of(const char *settings)
{
	struct fault fault;
	struct settings *parsed = settings_parse(settings, "test", &fault);

	assert_non_null(parsed);

	struct policy policy = parsed->policy;

	settings_destroy(parsed);
	return policy;
}

struct allocations *no_allocations(const struct tree *tree, const struct policy *policy, time_t now)
{
	static const struct calendar utc = { .count = 1 };
	struct allocations *all =
		allocations_create(tree, policy, &utc, allocations_days(policy, &utc, now));

	allocations_finish(all);
	return all;
}

struct entry charge_of(int64_t job_id, time_t started, time_t ended, micro_su rate)
{
	return (struct entry){ .kind = ENTRY_CHARGE,
			       .source = FROM_CONTROLLER,
			       .at = ended,
			       .su = money_over(rate, ended - started),
			       .job_id = job_id,
			       .started = started,
			       .ended = ended,
			       .elapsed_s = ended - started,
			       .charged_s = ended - started,
			       .rate = rate,
			       .names = RUN_NAMES("demo", "a", "alice", "work", "") };
}

char *scratch_path(void)
{
	char folder[] = "/tmp/sledger-unit.XXXXXX";

	assert_non_null(mkdtemp(folder));
	return text_format("%s/ledger", folder);
}

static int remove_file(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	return remove(path);
}

void scratch_remove(char *path)
{
	nftw(dirname(path), remove_file, 4, FTW_DEPTH | FTW_PHYS);
	free(path);
}

struct path source_path(const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", SOURCE_FOLDER, name);
	return path;
}
