#include "common/fairshare/wallet.h"

#include <math.h>

#include "common/base/invariant.h"
#include "common/base/memory.h"

/* In debt, d(settled)/dt = net - fading x settled, which tends to net / fading. */
static micro_su with_fading_debt(micro_su settled, micro_su net_per_hour, double fading,
				 double seconds)
{
	double net = (double)net_per_hour / (double)HOUR;
	double limit = net / fading;
	double debt = (double)settled;

	if (settled > 0) {
		seconds -= debt / -net;
		debt = 0;
	}
	double later = debt + (debt - limit) * expm1(-fading * seconds);

	if (later <= 0)
		return money_round(later);
	double paid_off = log1p(-debt / limit) / fading;

	return money_round(net * (seconds - paid_off));
}

micro_su wallet_settled(const struct wallet *wallet, const struct policy *policy, time_t now)
{
	if (now <= wallet->at)
		return wallet->settled;
	micro_su net = wallet->recovery - wallet->burn;
	micro_su settled = money_add(wallet->settled, money_over(net, now - wallet->at));

	if (policy->debt_half_life_s && (wallet->settled < 0 || settled < 0))
		settled = with_fading_debt(wallet->settled, net,
					   M_LN2 / (double)policy->debt_half_life_s,
					   (double)(now - wallet->at));
	return LESSER(settled, wallet->cap);
}

void wallet_credit(struct wallet *wallet, const struct policy *policy, time_t when, micro_su amount)
{
	micro_su settled = money_add(wallet_settled(wallet, policy, when), amount);

	wallet->settled = LESSER(settled, wallet->cap);
	wallet->at = GREATER(wallet->at, when);
}

void wallet_change_burn(struct wallet *wallet, const struct policy *policy, time_t when,
			micro_su change)
{
	micro_su burnt_since = 0;

	if (when < wallet->at)
		burnt_since = money_over(change, wallet->at - when);
	wallet_credit(wallet, policy, when, -burnt_since);
	wallet->burn = money_add(wallet->burn, change);
}

void wallet_set_recovery(struct wallet *wallet, const struct policy *policy, time_t when,
			 micro_su recovery)
{
	micro_su cap = money_over(recovery, policy->cap_s);

	if (recovery == wallet->recovery && cap == wallet->cap)
		return;
	wallet_credit(wallet, policy, when, 0);
	wallet->settled = money_add(wallet->settled, cap - wallet->cap);
	wallet->recovery = recovery;
	wallet->cap = cap;
	INVARIANT(wallet->settled <= wallet->cap);
}

time_t wallet_reaches(const struct wallet *wallet, const struct policy *policy, time_t now,
		      micro_su target)
{
	struct wallet idle = *wallet;
	time_t low = now - 1;
	time_t high = now + DURATION_MAX;

	wallet_change_burn(&idle, policy, now, -idle.burn);
	if (wallet_settled(&idle, policy, high) < target)
		return 0;
	while (high - low > 1) {
		time_t middle = low + (high - low) / 2;

		if (wallet_settled(&idle, policy, middle) < target)
			low = middle;
		else
			high = middle;
	}
	return high;
}
