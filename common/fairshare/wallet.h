/*
 * One wallet's `settled` value: a function of time between the moments when its burn changes.
 *
 * It is worked out in closed form and never by steps, so it does not depend on how often it is
 * read. It never passes the cap. For example, a wallet has 500 and recovers 10 an hour. A job burns
 * 4 an hour, so three hours later the wallet has 518.
 */
#ifndef SLEDGER_FAIRSHARE_WALLET_H
#define SLEDGER_FAIRSHARE_WALLET_H

#include <time.h>

#include "common/settings/policy.h"

struct wallet {
	micro_su settled; /* as of `at` */
	time_t at;
	micro_su burn;	   /* per hour, by running jobs */
	micro_su recovery; /* per hour */
	micro_su cap;
};

/* A time before `at` reads as `at`: a clock that steps back makes and loses nothing. */
micro_su wallet_settled(const struct wallet *wallet, const struct policy *policy, time_t now);

/* From `when` on, running jobs burn `change` more an hour. News of the past is caught up with. */
void wallet_change_burn(struct wallet *wallet, const struct policy *policy, time_t when,
			micro_su change);

/* Adds `amount`, which may be negative, up to the cap. */
void wallet_credit(struct wallet *wallet, const struct policy *policy, time_t when,
		   micro_su amount);

/* The cap follows the rate, and the wallet stays as far below it as it was. */
void wallet_set_recovery(struct wallet *wallet, const struct policy *policy, time_t when,
			 micro_su recovery);

/* The first moment at which `settled` would reach `target` if nothing ran; 0 for never. */
time_t wallet_reaches(const struct wallet *wallet, const struct policy *policy, time_t now,
		      micro_su target);

#endif
