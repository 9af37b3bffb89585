#include "common/model/bank.h"

/* What the wallets have given to one run. */
struct draw {
	uint32_t job_id, association;
	time_t started;
	time_t since;
	micro_su rate;	/* since then; 0 while suspended */
	micro_su drawn; /* until then */
	bool seen, closed;
};

struct bank *bank_create(const struct tree *tree, const struct policy *policy, time_t now)
{
	struct bank *bank = NEW(struct bank, 1);

	bank->tree = tree;
	bank->policy = *policy;
	bank->wallets = NEW(struct wallet, tree_size(tree));
	bank->fixed_recovery = NEW(micro_su, tree_size(tree));
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		bank->wallets[i].at = now;
		bank->fixed_recovery[i] = UNSET;
	}
	return bank;
}

void bank_destroy(struct bank *bank)
{
	if (!bank)
		return;
	dues_destroy(bank->lags.dues);
	id_index_free(&bank->draw_of_job);
	free(bank->draws.items);
	free(bank->movements.items);
	free(bank->fixed_recovery);
	free(bank->wallets);
	free(bank);
}

void bank_share_out(struct bank *bank, micro_su cluster_rate, const micro_su *granted, time_t now)
{
	const struct tree *tree = bank->tree;
	int64_t *shares_below = NEW(int64_t, tree_size(tree));
	bool by_allocation = granted && bank->policy.recovery == RECOVERY_BY_ALLOCATION;

	for (uint32_t i = 1; i < tree_size(tree); i++)
		if (tree_at(tree, i)->wallet == i)
			shares_below[tree_at(tree, i)->above] += tree_at(tree, i)->shares;
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct association *association = tree_at(tree, i);
		micro_su recovery = 0;

		if (association->wallet != i)
			continue;
		if (bank->fixed_recovery[i] != UNSET)
			recovery = bank->fixed_recovery[i];
		else if (by_allocation && granted[i] != UNSET)
			recovery = granted[i];
		else if (i == ROOT)
			recovery = bank->policy.cluster_rate ? bank->policy.cluster_rate
							     : cluster_rate;
		else if (association->shares)
			recovery =
				money_scale(bank->wallets[association->above].recovery,
					    association->shares, shares_below[association->above]);
		wallet_set_recovery(&bank->wallets[i], &bank->policy, now, recovery);
	}
	free(shares_below);
	dues_destroy(bank->lags.dues);
	bank->lags = lags_create(tree, bank->wallets, now);
}

void bank_move(struct bank *bank, struct movement movement)
{
	const struct tree *tree = bank->tree;

	for (uint32_t at = tree_at(tree, movement.association)->wallet; at != NOWHERE;
	     at = tree_at(tree, at)->above) {
		if (movement.burn)
			wallet_change_burn(&bank->wallets[at], &bank->policy, movement.when,
					   movement.burn);
		if (movement.credit)
			wallet_credit(&bank->wallets[at], &bank->policy, movement.when,
				      movement.credit);
	}
}

static void plan(struct bank *bank, time_t when, uint32_t association, micro_su burn,
		 micro_su credit)
{
	if (burn || credit)
		VEC_PUSH(bank->movements, (struct movement){ when, association, burn, credit });
}

static micro_su drawn_by(const struct draw *draw, time_t when)
{
	return draw->drawn + money_over(draw->rate, when - draw->since);
}

/* From `when` on the run burns `rate`, and until then it has cost `cost`. */
static void redraw(struct bank *bank, struct draw *draw, time_t when, micro_su rate, micro_su cost)
{
	plan(bank, when, draw->association, rate - draw->rate,
	     money_add(drawn_by(draw, when), -cost));
	draw->since = when;
	draw->rate = rate;
	draw->drawn = cost;
}

static struct draw *find_draw(const struct bank *bank, int64_t job_id, time_t started)
{
	uint32_t position = id_index_find(&bank->draw_of_job, (uint32_t)job_id);
	struct draw *draw = position == NOWHERE ? NULL : &bank->draws.items[position];

	return draw && draw->started == started ? draw : NULL;
}

static struct draw *open_draw(struct bank *bank, const struct job *job)
{
	id_index_set(&bank->draw_of_job, job->id, (uint32_t)bank->draws.count);
	VEC_PUSH(bank->draws, (struct draw){ .job_id = job->id,
					     .association = job->association,
					     .started = job->started,
					     .since = job->started });
	return &bank->draws.items[bank->draws.count - 1];
}

void bank_adopt(struct bank *bank, const job_vec *jobs, time_t counted_until)
{
	VEC_EACH (job, *jobs) {
		if (!job_is_under_way(job) || job->started >= counted_until)
			continue;
		struct draw *draw = open_draw(bank, job);
		int64_t ran = job_ran(job, counted_until);

		if (job->phase == PHASE_SUSPENDED && job->since > counted_until)
			ran -= LESSER(ran, job->since - counted_until);
		draw->since = counted_until;
		draw->drawn = job_in_su(job, &bank->policy, money_over(job->rate, ran));
	}
}

void bank_settle(struct bank *bank, const struct entry *charge)
{
	struct draw *draw = find_draw(bank, charge->job_id, charge->started);
	struct draw unseen = { .since = charge->started };

	if (!draw) {
		draw = &unseen;
		draw->association = tree_payer(bank->tree, charge->names[ACCOUNT],
					       charge->names[USER], charge->names[PARTITION]);
		if (draw->association == NOWHERE)
			return;
		redraw(bank, draw, charge->started, entry_in_su(charge, charge->rate), 0);
	}
	redraw(bank, draw, charge->ended, 0,
	       charge->refund_due ? 0 : entry_in_su(charge, charge->su));
	draw->closed = true;
}

void bank_follow(struct bank *bank, const job_vec *jobs, time_t now)
{
	size_t kept = 0;

	VEC_EACH (job, *jobs) {
		if (!job_is_under_way(job))
			continue;
		struct draw *draw = find_draw(bank, job->id, job->started);
		micro_su rate =
			job->phase == PHASE_RUNNING ? job_in_su(job, &bank->policy, job->rate) : 0;

		if (!draw)
			draw = open_draw(bank, job);
		time_t when = GREATER(job->since, draw->since);

		draw->seen = true;
		if (!draw->closed && (rate != draw->rate || when != draw->since))
			redraw(bank, draw, when, rate,
			       job_in_su(job, &bank->policy, job_spent(job, when)));
	}
	id_index_clear(&bank->draw_of_job);
	VEC_EACH (draw, bank->draws) {
		if (draw->seen) {
			draw->seen = false;
			id_index_set(&bank->draw_of_job, draw->job_id, (uint32_t)kept);
			bank->draws.items[kept++] = *draw;
		} else if (!draw->closed) {
			/* Slurm dropped it without an end, so nothing is charged. */
			redraw(bank, draw, now, 0, 0);
		}
	}
	bank->draws.count = kept;
}

/* Within one second debits go first, so that the cap does not swallow a credit. */
static int by_date(const void *left, const void *right)
{
	const struct movement *a = left;
	const struct movement *b = right;

	return a->when != b->when ? COMPARE(a->when, b->when) : COMPARE(a->credit, b->credit);
}

void bank_apply(struct bank *bank)
{
	VEC_SORT(bank->movements, by_date);
	VEC_EACH (movement, bank->movements)
		bank_move(bank, *movement);
	bank->movements.count = 0;
}

void wallets_add(const struct tree *tree, micro_su *sums, uint32_t association, micro_su amount)
{
	for (uint32_t at = tree_at(tree, association)->wallet; amount && at != NOWHERE;
	     at = tree_at(tree, at)->above)
		sums[at] = money_add(sums[at], amount);
}

/* No job can want more than this of a rate, so that sums of them fit. */
#define DEMAND_OF_JOB_MAX (MONEY_LIMIT / 10000000)

void bank_follow_demand(struct bank *bank, const job_vec *jobs, time_t now)
{
	struct lags *lags = &bank->lags;
	uint32_t size = tree_size(bank->tree);
	struct load {
		int64_t demand, running;
	} *loads = NEW(struct load, size);

	lags_advance(lags, now);
	VEC_EACH (job, *jobs) {
		struct load *load = &loads[job->association];
		micro_su rate = LESSER(job_in_su(job, &bank->policy, job->rate), DEMAND_OF_JOB_MAX);

		if (job->phase == PHASE_RUNNING)
			*load = (struct load){ load->demand + rate, load->running + rate };
		else if (job->phase == PHASE_PENDING && !(job->flags & (STUCK | NOT_ADMITTED)))
			load->demand += LESSER(rate * job->tasks_allowed, DEMAND_OF_JOB_MAX);
	}
	for (uint32_t i = size; i--;) {
		const struct party *party = &lags->dues->parties[i];

		if (loads[i].demand != party->demand || loads[i].running != party->running)
			dues_change(lags->dues, i, loads[i].demand - party->demand,
				    loads[i].running - party->running);
		if (i != ROOT)
			loads[party->above] =
				(struct load){ loads[party->above].demand + loads[i].demand,
					       loads[party->above].running + loads[i].running };
	}
	free(loads);
}

void bank_take_lags(struct bank *bank, const struct bank *old)
{
	for (uint32_t i = 0; i < tree_size(old->tree); i++) {
		const struct association *each = tree_at(old->tree, i);
		uint32_t same = old->tree == bank->tree ? i
							: tree_find(bank->tree, each->account,
								    each->user, each->partition);

		if (same != NOWHERE)
			lags_set(&bank->lags, same, lags_get(&old->lags, i));
	}
}

void bank_shift(struct bank *bank, time_t step)
{
	for (uint32_t i = 0; i < tree_size(bank->tree); i++)
		bank->wallets[i].at += step;
	VEC_EACH (draw, bank->draws)
		draw->since += step;
	bank->lags.epoch += step;
	bank->lags.at += step;
}
