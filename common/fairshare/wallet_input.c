#include "common/fairshare/wallet_input.h"

#include <math.h>

#include "common/fairshare/turn.h"

#define LAG_FADING (M_LN2 / TURN_LAG_HALF_LIFE_S)

struct lags lags_create(const struct tree *tree, const struct wallet *wallets, time_t now)
{
	double *weights = NEW(double, tree_size(tree));

	for (uint32_t i = 0; i < tree_size(tree); i++)
		weights[i] = money_in_su(wallets[tree_at(tree, i)->wallet].recovery);
	struct lags lags = { dues_create(tree, weights), now, now };

	free(weights);
	return lags;
}

/* Later seconds weigh more, so that nothing need be done to let the earlier ones fade. */
void lags_advance(struct lags *lags, time_t now)
{
	if (LAG_FADING * (double)(now - lags->epoch) > 20) {
		double left = exp(LAG_FADING * (double)(lags->epoch - now));

		for (uint32_t i = 0; i < lags->dues->count; i++)
			lags->dues->parties[i].owed *= left;
		lags->epoch = now;
	}
	if (now > lags->at)
		dues_pass_time(lags->dues, exp(LAG_FADING * (double)(now - lags->epoch)) *
						   -expm1(LAG_FADING * (double)(lags->at - now)) /
						   LAG_FADING);
	lags->epoch += LESSER(now - lags->at, 0);
	lags->at = now;
}

double lags_get(const struct lags *lags, uint32_t position)
{
	return -lags->dues->parties[position].owed *
	       exp(LAG_FADING * (double)(lags->epoch - lags->at));
}

void lags_set(struct lags *lags, uint32_t position, double lag)
{
	lags->dues->parties[position].owed =
		-lag * exp(LAG_FADING * (double)(lags->at - lags->epoch));
}

/* In steps of a fifth or so, so that one job seldom changes everybody's turn. */
static double coarse(double amount)
{
	int exponent;
	double fraction = frexp(amount, &exponent);

	return ldexp(round(fraction * 8) / 8, exponent);
}

/* What runs is split among the wallets that have jobs. On an idle cluster a little stands in for
 * it. */
static double part_of(const struct dues *dues, const struct wallet *wallet, uint32_t position,
		      const struct wallet_input *above)
{
	const struct party *party = &dues->parties[position];

	if (!above)
		return coarse(fmax((double)party->running, fmax((double)wallet->recovery / 16, 1)));
	return above->part * party->weight /
	       coarse(dues->parties[party->above].weights_below +
		      (party->demand ? 0 : party->weight));
}

struct wallet_input wallet_input_fill(const struct policy *policy, const struct wallet *wallet,
				      time_t when, struct unspent unspent, const struct lags *lags,
				      uint32_t position, const struct wallet_input *above)
{
	struct wallet_input input = { wallet_settled(wallet, policy, when), wallet->recovery,
				      .cap = wallet->cap };
	int64_t running_weight =
		policy->order == ORDER_TURN ? TURN_RUNNING_WEIGHT : policy->running_weight;

	if (policy->order == ORDER_WALLET)
		input.value = money_add(input.value, -money_add(unspent.running, unspent.queued));
	else if (unspent.running)
		input.value = money_add(input.value,
					-money_scale(unspent.running, running_weight, MICRO));
	if (policy->order == ORDER_TURN) {
		input.running = (double)lags->dues->parties[position].running;
		input.part = part_of(lags->dues, wallet, position, above);
		input.lag_s = lags_get(lags, position) / input.part;
		if (input.running > input.part)
			input.excess_to_come_s = (1 - input.part / input.running) * HOUR *
						 (double)unspent.running / input.part;
	}
	return input;
}
