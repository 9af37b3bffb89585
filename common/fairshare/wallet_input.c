#include "common/fairshare/wallet_input.h"

#include <math.h>

/* Each second. A lag is half forgotten in two days. */
#define LAG_FADING (M_LN2 / (2.0 * DAY))

static struct max_min_share *share_by_recovery(const struct tree *tree,
					       const struct wallet *wallets)
{
	double *weights = NEW(double, tree_size(tree));

	for (uint32_t i = 0; i < tree_size(tree); i++)
		weights[i] = money_in_su(wallets[tree_at(tree, i)->wallet].recovery);
	struct max_min_share *share = max_min_create(tree, weights);

	free(weights);
	return share;
}

struct lags lags_create(const struct tree *tree, const struct wallet *wallets, time_t now)
{
	return (struct lags){ .share = share_by_recovery(tree, wallets), .epoch = now, .at = now };
}

void lags_reweigh(struct lags *lags, const struct tree *tree, const struct wallet *wallets)
{
	struct max_min_share *share = share_by_recovery(tree, wallets);

	/* Each has been given what is below it by then, and lacks only its own. */
	for (uint32_t i = share->count; i--;) {
		const struct party *old = &lags->share->parties[i];
		struct party *party = &share->parties[i];

		max_min_change(share, i, old->demand - party->demand,
			       old->running - party->running);
		party->owed = old->owed;
	}
	max_min_destroy(lags->share);
	lags->share = share;
}

/* Later seconds weigh more, so that nothing need be done to let the earlier ones fade. */
void lags_advance(struct lags *lags, time_t now)
{
	if (LAG_FADING * (double)(now - lags->epoch) > 20) {
		double left = exp(LAG_FADING * (double)(lags->epoch - now));

		for (uint32_t i = 0; i < lags->share->count; i++)
			lags->share->parties[i].owed *= left;
		lags->epoch = now;
	}
	if (now > lags->at)
		max_min_pass_time(lags->share,
				  exp(LAG_FADING * (double)(now - lags->epoch)) *
					  -expm1(LAG_FADING * (double)(lags->at - now)) /
					  LAG_FADING);
	lags->epoch += LESSER(now - lags->at, 0);
	lags->at = now;
}

double lags_get(const struct lags *lags, uint32_t position)
{
	return -lags->share->parties[position].owed *
	       exp(LAG_FADING * (double)(lags->epoch - lags->at));
}

double lags_as_of(const struct lags *lags, uint32_t position, time_t later)
{
	return lags_get(lags, position) * exp(LAG_FADING * (double)LESSER(lags->at - later, 0));
}

void lags_set(struct lags *lags, uint32_t position, double lag)
{
	lags->share->parties[position].owed =
		-lag * exp(LAG_FADING * (double)(lags->at - lags->epoch));
	lags->has_past = true;
}

/* In steps of a fifth or so, so that one job seldom changes everybody's turn. */
static double coarse(double amount)
{
	int exponent;
	double fraction = frexp(amount, &exponent);

	return ldexp(round(fraction * 8) / 8, exponent);
}

/* What runs is split among the wallets that have jobs, and this one. */
static double part_of(const struct max_min_share *share, const struct wallet *wallet,
		      uint32_t position, const struct wallet_input *above)
{
	const struct party *party = &share->parties[position];

	if (!above) {
		/* On an idle cluster, a sixteenth of it stands in for what runs. */
		double least = fmax((double)wallet->recovery / 16, 1);

		return coarse(fmax((double)party->running, least));
	}
	double weights = share->parties[party->above].weights_below;

	if (!party->demand)
		weights += party->weight;
	return above->part * party->weight / coarse(weights);
}

struct wallet_input wallet_input_fill(const struct policy *policy, const struct wallet *wallet,
				      time_t when, struct unspent unspent, const struct lags *lags,
				      uint32_t position, const struct wallet_input *above)
{
	struct wallet_input input = { .value = wallet_settled(wallet, policy, when),
				      .recovery = wallet->recovery,
				      .cap = wallet->cap };

	if (policy->order == ORDER_WALLET) {
		input.value = money_add(input.value, -money_add(unspent.running, unspent.queued));
		return input;
	}
	input.running = (double)lags->share->parties[position].running;
	input.part = part_of(lags->share, wallet, position, above);
	input.lag_s = lags_get(lags, position) / input.part;
	if (input.running > input.part) {
		double beyond_part = 1 - input.part / input.running;

		input.excess_to_come_s = beyond_part * HOUR * (double)unspent.running / input.part;
	}
	return input;
}
