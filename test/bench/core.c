/* Times the order of a large queue, and the writer's commits. Usage: core NEW-LEDGER */
#include <stdio.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/fairshare/order.h"
#include "common/ledger/journal.h"
#include "common/settings/settings.h"

/* Four levels of accounts with ten under each, then users. */
static struct tree *five_levels(int users)
{
	struct tree *tree = tree_create();

	for (int leaf = 0; leaf < users; leaf++) {
		char digits[16];

		snprintf(digits, sizeof(digits), "%05d", leaf);
		for (int depth = 1; depth <= 5; depth++) {
			char *account = text_format("%.*s", LESSER(depth, 4), digits);
			char *parent = text_format("%.*s", depth - 1, digits);

			tree_add(tree, (struct association){ .account = account,
							     .parent_account = parent,
							     .user = depth == 5 ? digits : "",
							     .shares = 1 });
			free(parent);
			free(account);
		}
	}
	tree_finish(tree);
	return tree;
}

static double time_order(const struct policy *policy, uint32_t count)
{
	struct tree *tree = five_levels((int)count / 10);
	struct wallet_input *inputs = NEW(struct wallet_input, tree_size(tree));
	struct job *jobs = NEW(struct job, count);
	struct queue queue = { 0 };

	for (uint32_t i = 0; i < tree_size(tree); i++)
		inputs[i] = (struct wallet_input){ (micro_su)(hash_number(1, i) % 100000) * MICRO,
						   100 * MICRO,
						   100000 * MICRO,
						   (double)(i % 7) * MICRO,
						   10 * MICRO,
						   i % 100,
						   0 };
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = (uint32_t)(hash_number(3, i) % (count / 10));

		while (!*tree_at(tree, at)->user)
			at++;
		jobs[i] = (struct job){ .id = i + 1,
					.association = at,
					.tasks = 1,
					.phase = PHASE_PENDING,
					.partitions = 1,
					.rate = MICRO,
					.since = DAY * i / count,
					.payment = (micro_su)(hash_number(2, i) % 1000) * MICRO };
	}

	double start = clock_seconds();

	queue_order(&queue, tree, policy, inputs, jobs, count, DAY);

	double took = clock_seconds() - start;

	queue_free(&queue);
	free(jobs);
	free(inputs);
	tree_destroy(tree);
	return took;
}

/* In the writer's groups, each synced to disk, over 10,000 users. */
static double charges_per_s(const char *path)
{
	enum { GROUP = 2000, CHARGES = 100 * GROUP };
	struct fault fault;
	struct ledger *ledger = ledger_open(path, LEDGER_CREATE, &fault);
	double start = clock_seconds();

	for (int job = 1; ledger && job <= CHARGES; job++) {
		char user[16];

		snprintf(user, sizeof(user), "u%d", job % 10000);
		if (job % GROUP == 1)
			ledger_begin(ledger, LEDGER_WRITE);
		journal_charge(ledger,
			       &(struct entry){ .kind = ENTRY_CHARGE,
						.job_id = job,
						.su = MICRO,
						.started = 1800000000,
						.at = 1800000000 + job,
						.ended = 1800000000 + job,
						.names = RUN_NAMES("c", "a", user, "p", "") },
			       0);
		if (job % GROUP == 0 && !ledger_end(ledger, &fault))
			abort();
	}
	ledger_close(ledger);
	return ledger ? CHARGES / (clock_seconds() - start) : 0;
}

int main(int count, char **arguments)
{
	struct fault fault;
	struct settings *settings = settings_parse("", "", &fault);

	printf("order_100000_jobs_s %.3f\n", time_order(&settings->policy, 100000));
	printf("order_1000000_jobs_s %.3f\n", time_order(&settings->policy, 1000000));
	settings->policy.order = ORDER_TURN;
	printf("turn_100000_jobs_s %.3f\n", time_order(&settings->policy, 100000));
	printf("turn_1000000_jobs_s %.3f\n", time_order(&settings->policy, 1000000));
	if (count > 1)
		printf("durable_charges_per_s %.0f\n", charges_per_s(arguments[1]));
	settings_destroy(settings);
	return 0;
}
