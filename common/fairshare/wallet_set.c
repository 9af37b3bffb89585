#include "common/fairshare/wallet_set.h"

/* What the wallets have given to one run. */
struct draw {
	uint32_t job_id, association;
	time_t started;
	time_t since;
	micro_su rate;	/* since then; 0 while suspended */
	micro_su drawn; /* until then */
	bool seen, closed;
};

struct wallet_set *wallet_set_create(const struct tree *tree, const struct policy *policy,
				     time_t now)
{
	struct wallet_set *wallet_set = NEW(struct wallet_set, 1);

	wallet_set->tree = tree;
	wallet_set->policy = *policy;
	wallet_set->wallets = NEW(struct wallet, tree_size(tree));
	wallet_set->fixed_recovery = NEW(micro_su, tree_size(tree));
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		wallet_set->wallets[i].at = now;
		wallet_set->fixed_recovery[i] = UNSET;
	}
	return wallet_set;
}

void wallet_set_destroy(struct wallet_set *wallet_set)
{
	if (!wallet_set)
		return;
	max_min_destroy(wallet_set->lags.share);
	id_index_free(&wallet_set->draw_of_job);
	free(wallet_set->draws.items);
	free(wallet_set->movements.items);
	free(wallet_set->fixed_recovery);
	free(wallet_set->wallets);
	free(wallet_set);
}

void wallet_set_take_term(struct wallet_set *wallet_set, const struct entry *entry)
{
	uint32_t wallet = tree_find(wallet_set->tree, entry->names[ACCOUNT], entry->names[USER],
				    entry->names[PARTITION]);

	if (entry->kind == ENTRY_SET_RECOVERY && wallet != NOWHERE)
		wallet_set->fixed_recovery[wallet] = entry->su;
}

void wallet_set_share_out(struct wallet_set *wallet_set, micro_su cluster_rate,
			  const micro_su *granted, time_t now)
{
	const struct tree *tree = wallet_set->tree;
	int64_t *shares_below = NEW(int64_t, tree_size(tree));
	bool by_allocation = granted && wallet_set->policy.recovery == RECOVERY_BY_ALLOCATION;

	if (wallet_set->policy.cluster_rate)
		cluster_rate = wallet_set->policy.cluster_rate;
	for (uint32_t i = 1; i < tree_size(tree); i++)
		if (tree_at(tree, i)->wallet == i)
			shares_below[tree_at(tree, i)->above] += tree_at(tree, i)->shares;
	for (uint32_t i = 0; i < tree_size(tree); i++) {
		const struct association *association = tree_at(tree, i);
		micro_su recovery = 0;

		if (association->wallet != i)
			continue;
		if (wallet_set->fixed_recovery[i] != UNSET)
			recovery = wallet_set->fixed_recovery[i];
		else if (by_allocation && granted[i] != UNSET)
			recovery = granted[i];
		else if (i == ROOT)
			recovery = cluster_rate;
		else if (association->shares)
			recovery =
				money_scale(wallet_set->wallets[association->above].recovery,
					    association->shares, shares_below[association->above]);
		wallet_set_recovery(&wallet_set->wallets[i], &wallet_set->policy, now, recovery);
	}
	free(shares_below);
	if (wallet_set->lags.share)
		lags_reweigh(&wallet_set->lags, tree, wallet_set->wallets);
	else
		wallet_set->lags = lags_create(tree, wallet_set->wallets, now);
}

void wallet_set_move(struct wallet_set *wallet_set, struct movement movement)
{
	const struct tree *tree = wallet_set->tree;

	for (uint32_t at = tree_at(tree, movement.association)->wallet; at != NOWHERE;
	     at = tree_at(tree, at)->above) {
		if (movement.burn)
			wallet_change_burn(&wallet_set->wallets[at], &wallet_set->policy,
					   movement.when, movement.burn);
		if (movement.credit)
			wallet_credit(&wallet_set->wallets[at], &wallet_set->policy, movement.when,
				      movement.credit);
	}
}

static void plan(struct wallet_set *wallet_set, time_t when, uint32_t association, micro_su burn,
		 micro_su credit)
{
	if (burn || credit)
		VEC_PUSH(wallet_set->movements, (struct movement){ .when = when,
								   .association = association,
								   .burn = burn,
								   .credit = credit });
}

static micro_su drawn_by(const struct draw *draw, time_t when)
{
	return draw->drawn + money_over(draw->rate, when - draw->since);
}

/* From `when` on the run burns `rate`, and until then it has cost `cost`. */
static void redraw(struct wallet_set *wallet_set, struct draw *draw, time_t when, micro_su rate,
		   micro_su cost)
{
	plan(wallet_set, when, draw->association, rate - draw->rate,
	     money_add(drawn_by(draw, when), -cost));
	draw->since = when;
	draw->rate = rate;
	draw->drawn = cost;
}

static struct draw *find_draw(const struct wallet_set *wallet_set, int64_t job_id, time_t started)
{
	uint32_t position = id_index_find(&wallet_set->draw_of_job, (uint32_t)job_id);

	if (position == NOWHERE || wallet_set->draws.items[position].started != started)
		return NULL;
	return &wallet_set->draws.items[position];
}

static struct draw *open_draw(struct wallet_set *wallet_set, const struct job *job)
{
	id_index_set(&wallet_set->draw_of_job, job->id, (uint32_t)wallet_set->draws.count);
	VEC_PUSH(wallet_set->draws, (struct draw){ .job_id = job->id,
						   .association = job->association,
						   .started = job->started,
						   .since = job->started });
	return &wallet_set->draws.items[wallet_set->draws.count - 1];
}

void wallet_set_adopt(struct wallet_set *wallet_set, const job_vec *jobs, time_t counted_until)
{
	VEC_EACH (job, *jobs) {
		if (!job_is_under_way(job) || job->started >= counted_until)
			continue;
		struct draw *draw = open_draw(wallet_set, job);
		int64_t ran = job_ran(job, counted_until);

		if (job->phase == PHASE_SUSPENDED && job->since > counted_until)
			ran -= LESSER(ran, job->since - counted_until);
		draw->since = counted_until;
		draw->drawn = job_in_su(job, &wallet_set->policy, money_over(job->rate, ran));
	}
}

/* A run that began or ended while the clock was ahead must not take the wallets there. */
static time_t not_ahead(time_t when, time_t now)
{
	return when > now + MINUTE ? now : when;
}

void wallet_set_settle(struct wallet_set *wallet_set, const struct entry *charge, time_t now)
{
	struct draw *draw = find_draw(wallet_set, charge->job_id, charge->started);
	struct draw unseen = { .since = charge->started };

	if (!draw) {
		draw = &unseen;
		draw->association = tree_payer(wallet_set->tree, charge->names[ACCOUNT],
					       charge->names[USER], charge->names[PARTITION]);
		if (draw->association == NOWHERE)
			return;
		redraw(wallet_set, draw, not_ahead(charge->started, now),
		       entry_in_su(charge, charge->rate), 0);
	}
	redraw(wallet_set, draw, not_ahead(charge->ended, now), 0,
	       charge->refund_due ? 0 : entry_in_su(charge, charge->su));
	draw->closed = true;
}

void wallet_set_follow(struct wallet_set *wallet_set, const job_vec *jobs, time_t now)
{
	size_t kept = 0;

	VEC_EACH (job, *jobs) {
		if (!job_is_under_way(job))
			continue;
		struct draw *draw = find_draw(wallet_set, job->id, job->started);
		micro_su rate = 0;

		if (job->phase == PHASE_RUNNING)
			rate = job_in_su(job, &wallet_set->policy, job->rate);
		if (!draw)
			draw = open_draw(wallet_set, job);
		time_t when = not_ahead(GREATER(job->since, draw->since), now);

		draw->seen = true;
		if (!draw->closed && (rate != draw->rate || when != draw->since))
			redraw(wallet_set, draw, when, rate,
			       job_in_su(job, &wallet_set->policy, job_spent(job, when)));
	}
	id_index_clear(&wallet_set->draw_of_job);
	VEC_EACH (draw, wallet_set->draws) {
		if (draw->seen) {
			draw->seen = false;
			id_index_set(&wallet_set->draw_of_job, draw->job_id, (uint32_t)kept);
			wallet_set->draws.items[kept++] = *draw;
		} else if (!draw->closed) {
			/* Slurm dropped it without an end, so nothing is charged. */
			redraw(wallet_set, draw, now, 0, 0);
		}
	}
	wallet_set->draws.count = kept;
}

/* Within one second debits go first, so that the cap does not swallow a credit. */
static int by_date(const void *left, const void *right)
{
	const struct movement *a = left;
	const struct movement *b = right;

	return a->when != b->when ? COMPARE(a->when, b->when) : COMPARE(a->credit, b->credit);
}

void wallet_set_apply(struct wallet_set *wallet_set)
{
	VEC_SORT(wallet_set->movements, by_date);
	VEC_EACH (movement, wallet_set->movements)
		wallet_set_move(wallet_set, *movement);
	wallet_set->movements.count = 0;
}

void wallets_add(const struct tree *tree, micro_su *sums, uint32_t association, micro_su amount)
{
	for (uint32_t at = tree_at(tree, association)->wallet; amount && at != NOWHERE;
	     at = tree_at(tree, at)->above)
		sums[at] = money_add(sums[at], amount);
}

/* No job can want more than this of a rate, so that sums of them fit. */
#define DEMAND_OF_JOB_MAX (MONEY_LIMIT / 10000000)

void wallet_set_follow_demand(struct wallet_set *wallet_set, const job_vec *jobs, time_t now)
{
	struct lags *lags = &wallet_set->lags;
	uint32_t size = tree_size(wallet_set->tree);
	struct load {
		int64_t demand, running;
	} *loads = NEW(struct load, size);

	lags_advance(lags, now);
	VEC_EACH (job, *jobs) {
		struct load *load = &loads[job->association];
		micro_su rate =
			LESSER(job_in_su(job, &wallet_set->policy, job->rate), DEMAND_OF_JOB_MAX);

		if (job->phase == PHASE_RUNNING) {
			load->demand += rate;
			load->running += rate;
		} else if (job->phase == PHASE_PENDING && !(job->flags & (STUCK | NOT_ADMITTED))) {
			load->demand += LESSER(rate * job->tasks_allowed, DEMAND_OF_JOB_MAX);
		}
	}
	for (uint32_t i = size; i--;) {
		const struct party *party = &lags->share->parties[i];

		if (loads[i].demand != party->demand || loads[i].running != party->running)
			max_min_change(lags->share, i, loads[i].demand - party->demand,
				       loads[i].running - party->running);
		if (i != ROOT) {
			loads[party->above].demand += loads[i].demand;
			loads[party->above].running += loads[i].running;
		}
	}
	free(loads);
}

void wallet_set_take_lags(struct wallet_set *wallet_set, const struct wallet_set *old)
{
	struct lags *lags = &wallet_set->lags;
	bool has_past = lags->has_past || old->lags.has_past;

	for (uint32_t i = 0; i < tree_size(old->tree); i++) {
		const struct association *each = tree_at(old->tree, i);
		double lag = lags_get(&old->lags, i);
		uint32_t same = i;

		if (old->tree != wallet_set->tree)
			same = tree_find(wallet_set->tree, each->account, each->user,
					 each->partition);
		if (same == NOWHERE)
			continue;
		if (!old->lags.has_past)
			lag += lags_get(lags, same);
		lags_set(lags, same, lag);
	}
	lags->has_past = has_past;
}

void wallet_set_shift(struct wallet_set *wallet_set, time_t step)
{
	for (uint32_t i = 0; i < tree_size(wallet_set->tree); i++)
		wallet_set->wallets[i].at += step;
	VEC_EACH (draw, wallet_set->draws)
		draw->since += step;
	wallet_set->lags.epoch += step;
	wallet_set->lags.at += step;
}
