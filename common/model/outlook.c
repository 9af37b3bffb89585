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

/*
 * Admission goes by these classes, and in queue order within each. So a job that has been admitted
 * is never put back for one that came later, which Slurm might start both of.
 */
enum claim { CLAIM_FIXED, CLAIM_ADMITTED, CLAIM_WAITING, CLAIM_HELD_BY_OTHERS, CLAIMS };

static enum claim claim_of(const struct job *job)
{
	if (job->flags & PRIORITY_FIXED)
		return CLAIM_FIXED;
	if (job->flags & HELD_BY_OTHERS)
		return CLAIM_HELD_BY_OTHERS;
	return job->flags & HELD_BY_US ? CLAIM_WAITING : CLAIM_ADMITTED;
}

struct admission {
	struct outlook *outlook;
	const struct tree *tree;
	job_vec *jobs;
	VEC(uint32_t) claims[CLAIMS];
	struct id_index parts; /* of heterogeneous jobs that are still to be judged */
};

static void take_claim(uint32_t position, void *context)
{
	struct admission *admission = context;

	if (position >= admission->jobs->count)
		return;
	const struct job *job = &admission->jobs->items[position];

	if (job->part)
		id_index_set(&admission->parts, job->id, position);
	VEC_PUSH(admission->claims[claim_of(job)], position);
}

/* A heterogeneous job starts whole or not at all. Returns how many parts it has, once for each job.
 */
static size_t take_parts(struct admission *admission, struct job *job, struct job *parts[UINT8_MAX])
{
	uint32_t first_id = job->id + 1 - job->part;
	size_t count = 0;

	parts[0] = job;
	if (!job->part)
		return 1;
	for (uint32_t part = 1; part <= UINT8_MAX; part++) {
		uint32_t position = id_index_find(&admission->parts, first_id + part - 1);

		if (position < admission->jobs->count &&
		    admission->jobs->items[position].part == part) {
			parts[count++] = &admission->jobs->items[position];
			id_index_set(&admission->parts, first_id + part - 1, NOWHERE - 1);
		}
	}
	return count;
}

static void admit(struct admission *admission, struct job *job)
{
	struct outlook *outlook = admission->outlook;
	struct job *parts[UINT8_MAX];
	size_t count = take_parts(admission, job, parts);
	bool fits = true;

	for (size_t i = 0; i < count; i++) {
		micro_su payment = job_whole_payment(parts[i]);

		fits &= !payment || claim_of(parts[i]) == CLAIM_FIXED ||
			(outlook->admits_none ? claim_of(parts[i]) == CLAIM_ADMITTED
					      : allocation_fits(outlook->room, outlook->balances,
								admission->tree,
								parts[i]->association, payment));
		allocation_take(outlook->room, admission->tree, parts[i]->association, payment);
	}
	for (size_t i = 0; i < count; i++) {
		parts[i]->flags = (uint8_t)(fits ? parts[i]->flags & ~NOT_ADMITTED
						 : parts[i]->flags | NOT_ADMITTED);
		if (!fits)
			allocation_take(outlook->room, admission->tree, parts[i]->association,
					-job_whole_payment(parts[i]));
	}
}

static void admit_all_that_fit(struct outlook *outlook, const struct tree *tree, job_vec *jobs)
{
	struct admission admission = { .outlook = outlook, .tree = tree, .jobs = jobs };

	queue_each(&outlook->queue, take_claim, &admission);
	for (enum claim claim = 0; claim < CLAIMS; claim++) {
		VEC_EACH (position, admission.claims[claim])
			admit(&admission, &jobs->items[*position]);
		free(admission.claims[claim].items);
	}
	id_index_free(&admission.parts);
}

static void add_up(struct outlook *outlook, const struct bank *bank, const struct balance *booked,
		   struct period period, const job_vec *jobs, time_t now)
{
	memcpy(outlook->balances, booked, tree_size(bank->tree) * sizeof(*booked));
	allocation_add_jobs(outlook->balances, &bank->policy, period, jobs, now);
	allocation_roll_up(outlook->balances, bank->tree);
}

void outlook_draw_up(struct outlook *outlook, const struct bank *bank, const struct balance *booked,
		     struct period period, job_vec *jobs, time_t now, time_t tick)
{
	const struct tree *tree = bank->tree;
	const struct policy *policy = &bank->policy;
	uint32_t size = tree_size(tree);
	size_t real_jobs = jobs->count;
	bool judges = policy_holds_jobs(policy) && !outlook->admits_all;

	free_arrays(outlook);
	outlook->balances = NEW(struct balance, size);
	outlook->room = NEW(micro_su, size);
	outlook->purses = NEW(struct purse, size);
	outlook->next_standing = NEW(double, size);
	outlook->demoted = NEW(bool, size);

	/* Until they are judged again below, the jobs that we hold take nothing from their wallets.
	 */
	VEC_EACH (job, *jobs) {
		job->flags &= (uint8_t)~DEMOTED;
		if (judges && (job->flags & HELD_BY_US))
			job->flags |= NOT_ADMITTED;
		else if (!judges || !(job->flags & HELD_BY_OTHERS))
			job->flags &= (uint8_t)~NOT_ADMITTED;
	}
	add_up(outlook, bank, booked, period, jobs, now);
	outlook->any_demoted = false;
	allocation_room(outlook->room, outlook->balances, tree);
	fill_purses(outlook, bank, jobs, tick);
	for (uint32_t i = 0; i < size; i++) {
		outlook->demoted[i] = policy->exhausted == EXHAUSTED_DEMOTE &&
				      allocation_exhausted(outlook->balances, tree, i) != NOWHERE;
		outlook->any_demoted |= outlook->demoted[i];
		if (*tree_at(tree, i)->user)
			VEC_PUSH(*jobs, (struct job){ .association = i,
						      .phase = PHASE_PENDING,
						      .flags = PROBE | STUCK,
						      .nice = INT32_MAX,
						      .partitions = UINT64_MAX });
	}
	VEC_EACH (job, *jobs)
		if (outlook->demoted[job->association])
			job->flags |= DEMOTED;
	queue_order(&outlook->queue, tree, policy, outlook->purses, jobs->items, jobs->count);
	for (size_t i = real_jobs; i < jobs->count; i++)
		outlook->next_standing[jobs->items[i].association] = jobs->items[i].standing;
	jobs->count = real_jobs;
	if (judges) {
		admit_all_that_fit(outlook, tree, jobs);
		add_up(outlook, bank, booked, period, jobs, now);
	}
}
