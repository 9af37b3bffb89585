/*
 * Admission's answer in words. sbatch, squeue, explain, balance, the notices and the pages all take
 * theirs from here. Each result is a clause with no full stop, is printable, and is to be freed.
 */
#ifndef SLEDGER_ALLOCATION_LIMIT_WORDS_H
#define SLEDGER_ALLOCATION_LIMIT_WORDS_H

#include "common/allocation/admission.h"

/* What a reader is told about one claim. Only the tree and the units of `all` are read. */
struct limit_answer {
	const struct allocations *all;
	struct claim claim;
	struct spendable spendable;
	bool is_hidden;	   /* PrivateData keeps the limit that binds from the reader */
	int64_t fitting_s; /* a shorter time limit with which it would fit, or 0 */
};

/* Is it the cap or the account of that very association, which its user may always see? */
bool limit_is_own(const struct tree *tree, uint32_t association, struct binding_limit limit);

/* "astro has 1,280 SU available until 2026-12-31", or "a limit above astro applies". */
char *limit_text(const struct limit_answer *answer);

/*
 * For a claim that does not fit: "needs 168 SU, but astro's grant ends on 2026-12-31, and this job
 * could run until 2027-01-05; a time limit of 2-08:00:00 would fit".
 */
char *shortfall_text(const struct limit_answer *answer);

/* For programs: grant, ladder, cap, no_grant, lease or unknown. */
const char *limit_kind_name(struct binding_limit limit);

#endif
