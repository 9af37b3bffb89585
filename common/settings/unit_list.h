/* Units: the separate budgets, such as GPU-hours, that a site keeps beside SU. */
#ifndef SLEDGER_SETTINGS_UNIT_LIST_H
#define SLEDGER_SETTINGS_UNIT_LIST_H

#include "common/base/money.h"

enum { UNITS_MAX = 16, UNIT_NAME_MAX = 32 };

/* A bit for each position in a list. */
typedef uint16_t unit_set;

struct unit {
	char name[UNIT_NAME_MAX]; /* "" for SU, as in the journal */
	int64_t key;		  /* stands for the name in a tariff */
	int64_t is_free; /* an account that has grants only in other units is not limited in it */
	micro_su worth;	 /* of one, in wallets */
};

/* SU is always the first. */
struct unit_list {
	size_t count;
	struct unit at[UNITS_MAX];
};

#define ONLY_SU                                                                                    \
	{                                                                                          \
		1,                                                                                 \
		{                                                                                  \
			{                                                                          \
				.worth = MICRO                                                     \
			}                                                                          \
		}                                                                                  \
	}

/* In any letter case; "su" and "" are the same. UNITS_MAX if there is none. */
size_t unit_find(const struct unit_list *units, const char *name);

/* Finds it, or adds it at a worth of 1. UNITS_MAX if the name is bad or the list is full. */
size_t unit_add(struct unit_list *units, const char *name);

/* Gives the units the positions that they have in `earlier`, and keeps any that only it has. */
void units_follow(struct unit_list *units, const struct unit_list *earlier);

/* As it is typed, "su" or "gpu", and as it follows an amount, "SU" or "gpu". */
const char *unit_name(const char *stored);
const char *unit_label(const char *stored);

static inline micro_su unit_in_su(const struct unit_list *units, size_t unit, micro_su amount)
{
	return unit ? money_scale(amount, units->at[unit].worth, MICRO) : amount;
}

#endif
