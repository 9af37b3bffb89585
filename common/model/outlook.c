#include "common/model/outlook.h"

#include <string.h>

static void free_arrays(struct outlook *outlook)
{
	free(outlook->balances);
	free(outlook->room);
	free(outlook->purses);
	free(outlook->next_standing);
	free(outlook->demoted);
}

void outlook_free(struct outlook *outlook)
{
	free_arrays(outlook);
	queue_free(&outlook->queue);
	*outlook = (struct outlook){ 0 };
}

static void fill_purses(struct outlook *outlook, const struct bank *bank, const job_vec *jobs,
			time_t tick)
{
	const struct tree *tree = bank->tree;
	micro_su *running = NEW(micro_su, tree_size(tree));

	VEC_EACH (job, *jobs) {
		if (!job_is_under_way(job))
			continue;
		for (uint32_t at = tree_at(tree, job->association)->wallet; at != NOWHERE;
		     at = tree_at(tree, at)->above)
			running[at] = money_add(running[at],
						job_unspent(job, &bank->policy,
							    GREATER(tick, bank->wallets[at].at)));
	}
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct wallet *wallet = &bank->wallets[i];
		const struct balance *balance = &outlook->balances[i];

		outlook->purses[i] = (struct purse){
			purse_value(&bank->policy, wallet_settled(wallet, &bank->policy, tick),
				    running[i], balance->held - balance->held_running),
			wallet->recovery,
		};
	}
	free(running);
}

struct admission {
	struct outlook *outlook;
	const struct tree *tree;
	job_vec *jobs;
};

static void admit(uint32_t position, void *context)
{
	const struct admission *admission = context;
	struct outlook *outlook = admission->outlook;

	if (position >= admission->jobs->count)
		return;
	struct job *job = &admission->jobs->items[position];

	if (!(job->flags & HELD_BY_OTHERS) &&
	    !allocation_admit(outlook->room, outlook->balances, admission->tree, job->association,
			      money_scale(job->payment, job->tasks, 1)) &&
	    !(job->flags & PRIORITY_FIXED))
		job->flags |= NOT_ADMITTED;
}

void outlook_draw_up(struct outlook *outlook, const struct bank *bank, const struct balance *booked,
		     struct period period, job_vec *jobs, time_t now, time_t tick)
{
	const struct tree *tree = bank->tree;
	const struct policy *policy = &bank->policy;
	uint32_t size = tree_size(tree);
	size_t real_jobs = jobs->count;

	free_arrays(outlook);
	outlook->balances = memory_copy(booked, size, sizeof(*booked));
	outlook->room = NEW(micro_su, size);
	outlook->purses = NEW(struct purse, size);
	outlook->next_standing = NEW(double, size);
	outlook->demoted = NEW(bool, size);

	allocation_add_jobs(outlook->balances, policy, period, jobs, now);
	allocation_roll_up(outlook->balances, tree);
	allocation_room(outlook->room, outlook->balances, tree);
	fill_purses(outlook, bank, jobs, tick);
	for (uint32_t i = 0; i < size; i++) {
		outlook->demoted[i] = policy->exhausted == EXHAUSTED_DEMOTE &&
				      allocation_exhausted(outlook->balances, tree, i) != NOWHERE;
		if (*tree_at(tree, i)->user)
			VEC_PUSH(*jobs, (struct job){ .association = i,
						      .phase = PHASE_PENDING,
						      .flags = PROBE | STUCK,
						      .nice = INT32_MAX,
						      .partitions = UINT64_MAX });
	}
	VEC_EACH (job, *jobs) {
		job->flags &= (uint8_t) ~(DEMOTED | NOT_ADMITTED);
		if (outlook->demoted[job->association])
			job->flags |= DEMOTED;
	}
	queue_order(&outlook->queue, tree, policy, outlook->purses, jobs->items, jobs->count);
	for (size_t i = real_jobs; i < jobs->count; i++)
		outlook->next_standing[jobs->items[i].association] = jobs->items[i].standing;
	jobs->count = real_jobs;
	if (policy_holds_jobs(policy))
		queue_each(&outlook->queue, admit, &(struct admission){ outlook, tree, jobs });
}
