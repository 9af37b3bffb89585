#include "common/model/outlook.h"

#include <string.h>

static void free_arrays(struct outlook *outlook)
{
	free(outlook->balances);
	free(outlook->paid);
	room_destroy(outlook->room);
	room_destroy(outlook->unpaid_room);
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
	const struct policy *policy = &bank->policy;
	micro_su *running = NEW(micro_su, tree_size(tree));
	micro_su *queued = NEW(micro_su, tree_size(tree));

	VEC_EACH (job, *jobs) {
		if (job->phase == PHASE_PENDING && policy->order == ORDER_WALLET)
			wallets_add(tree, queued, job->association,
				    job_in_su(job, policy, job_unspent(job, policy, tick)));
		if (!job_is_under_way(job))
			continue;
		for (uint32_t at = tree_at(tree, job->association)->wallet; at != NOWHERE;
		     at = tree_at(tree, at)->above)
			running[at] = money_add(
				running[at],
				job_in_su(job, policy,
					  job_unspent(job, policy,
						      GREATER(tick, bank->wallets[at].at))));
	}
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct wallet *wallet = &bank->wallets[i];

		outlook->purses[i] =
			(struct purse){ purse_value(policy, wallet_settled(wallet, policy, tick),
						    running[i], queued[i]),
					wallet->recovery };
	}
	free(queued);
	free(running);
}

/*
 * Admission goes by these classes, and in queue order within each. So a job that has been admitted
 * is never put back for one that came later, which Slurm might start both of.
 */
enum precedence { CLASS_FIXED, CLASS_ADMITTED, CLASS_WAITING, CLASS_HELD_BY_OTHERS, CLASSES };

static enum precedence precedence_of(const struct job *job)
{
	if (job->flags & PRIORITY_FIXED)
		return CLASS_FIXED;
	if (job->flags & HELD_BY_OTHERS)
		return CLASS_HELD_BY_OTHERS;
	return job->flags & HELD_BY_US ? CLASS_WAITING : CLASS_ADMITTED;
}

struct admission {
	struct outlook *outlook;
	time_t now;
	job_vec *jobs;
	VEC(uint32_t) classes[CLASSES];
	struct id_index parts; /* of heterogeneous jobs that are still to be judged */
};

static void classify(uint32_t position, void *context)
{
	struct admission *admission = context;

	if (position >= admission->jobs->count)
		return;
	const struct job *job = &admission->jobs->items[position];

	if (job->part)
		id_index_set(&admission->parts, job->id, position);
	VEC_PUSH(admission->classes[precedence_of(job)], position);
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
	size_t taken = 0;

	for (size_t i = 0; i < count; i++) {
		struct claim claim = claim_of_job(parts[i], admission->now);

		fits &= !claim.amount || precedence_of(parts[i]) == CLASS_FIXED ||
			(outlook->admits_none
				 ? precedence_of(parts[i]) == CLASS_ADMITTED
				 : room_lack(outlook->room, claim).position == NOWHERE);
		if (!fits)
			break;
		room_take(outlook->room, claim);
		taken++;
	}
	for (size_t i = 0; i < count; i++) {
		parts[i]->flags = (uint8_t)(fits ? parts[i]->flags & ~NOT_ADMITTED
						 : parts[i]->flags | NOT_ADMITTED);
		if (!fits && i < taken)
			room_give_back(outlook->room, claim_of_job(parts[i], admission->now));
	}
}

static void admit_all_that_fit(struct outlook *outlook, job_vec *jobs, time_t now)
{
	struct admission admission = { .outlook = outlook, .now = now, .jobs = jobs };

	queue_each(&outlook->queue, classify, &admission);
	for (enum precedence rank = 0; rank < CLASSES; rank++) {
		VEC_EACH (position, admission.classes[rank])
			admit(&admission, &jobs->items[*position]);
		free(admission.classes[rank].items);
	}
	id_index_free(&admission.parts);
}

static void add_use(struct outlook *outlook, const struct allocations *booked, const job_vec *jobs,
		    time_t now)
{
	outlook->balances =
		memory_copy(booked->balances, allocations_size(booked), sizeof(struct balance));
	VEC_EACH (job, *jobs)
		if (job_is_under_way(job))
			balances_add_use(booked, outlook->balances, job->association, job->unit,
					 &(struct entry){ .su = job_spent(job, now),
							  .started = job->started,
							  .ended = now });
}

static void find_demoted(struct outlook *outlook, const struct allocations *booked, job_vec *jobs)
{
	outlook->any_demoted =
		allocations_find_demoted(booked, outlook->balances, outlook->demoted);
	VEC_EACH (job, *jobs)
		if (job_is_demoted(job, outlook->demoted[job->association]))
			job->flags |= DEMOTED;
}

/* With a probe for each user, to find where their next job would stand. */
static void put_in_order(struct outlook *outlook, const struct bank *bank, job_vec *jobs)
{
	size_t real_jobs = jobs->count;

	for (uint32_t i = 0; i < tree_size(bank->tree); i++)
		if (*tree_at(bank->tree, i)->user)
			VEC_PUSH(*jobs,
				 (struct job){ .association = i,
					       .phase = PHASE_PENDING,
					       .flags = PROBE | STUCK |
							(outlook->demoted[i] & 1 ? DEMOTED : 0),
					       .nice = INT32_MAX,
					       .partitions = UINT64_MAX });
	queue_order(&outlook->queue, bank->tree, &bank->policy, outlook->purses, jobs->items,
		    jobs->count);
	for (size_t i = real_jobs; i < jobs->count; i++)
		outlook->next_standing[jobs->items[i].association] = jobs->items[i].standing;
	jobs->count = real_jobs;
}

static void judge(struct outlook *outlook, const struct allocations *booked, job_vec *jobs,
		  time_t now)
{
	outlook->room = room_create(booked, outlook->balances);
	VEC_EACH (job, *jobs)
		if (job_is_under_way(job))
			room_take(outlook->room, claim_of_job(job, now));
	if (booked->policy.payment == PAYMENT_AT_START)
		outlook->unpaid_room = room_copy(outlook->room);
	if (!outlook->admits_all) {
		admit_all_that_fit(outlook, jobs, now);
	} else {
		VEC_EACH (job, *jobs)
			if (job->phase == PHASE_PENDING)
				room_take(outlook->room, claim_of_job(job, now));
	}
	if (!outlook->unpaid_room)
		outlook->unpaid_room = room_copy(outlook->room);
}

void outlook_draw_up(struct outlook *outlook, const struct bank *bank,
		     const struct allocations *booked, job_vec *jobs, time_t now, time_t tick)
{
	const struct policy *policy = &bank->policy;
	uint32_t size = tree_size(bank->tree);
	bool stops = booked->stops_jobs;

	free_arrays(outlook);
	outlook->room = outlook->unpaid_room = NULL;
	outlook->paid = NEW(micro_su, size);
	outlook->purses = NEW(struct purse, size);
	outlook->next_standing = NEW(double, size);
	outlook->demoted = NEW(unit_set, size);

	/* Until they are judged again, the jobs that we hold take nothing from their wallets. */
	VEC_EACH (job, *jobs) {
		job->flags &= (uint8_t)~DEMOTED;
		if (stops && !outlook->admits_all && (job->flags & HELD_BY_US))
			job->flags |= NOT_ADMITTED;
		else if (!stops || outlook->admits_all || !(job->flags & HELD_BY_OTHERS))
			job->flags &= (uint8_t)~NOT_ADMITTED;
	}
	add_use(outlook, booked, jobs, now);
	fill_purses(outlook, bank, jobs, tick);
	find_demoted(outlook, booked, jobs);
	put_in_order(outlook, bank, jobs);
	if (stops)
		judge(outlook, booked, jobs, now);
	VEC_EACH (job, *jobs) {
		balances_add_payment(booked, outlook->balances, job, now);
		wallets_add(bank->tree, outlook->paid, job->association,
			    job_in_su(job, policy, job_unspent(job, policy, now)));
	}
}
