/*
 * The allocations of a replay: what has been used, who is demoted, and who has run out.
 *
 * No rule of allocations is here. Each midnight they are made afresh from the terms and the use of
 * every earlier day, as the controller makes them from its ledger. In between, use is added to a
 * copy of their balances.
 */
#ifndef SLEDGER_SIMULATE_BOOKS_H
#define SLEDGER_SIMULATE_BOOKS_H

#include "common/allocation/admission.h"
#include "tools/simulate/terms.h"

/* An account or a member ran out in one unit, under the grants that end on `last_day`. */
struct run_out {
	uint32_t position;
	size_t unit;
	micro_su allocation; /* UNSET if it had none */
	int last_day;
	time_t used_up_at, demoted_at, stopped_at; /* 0 for never */
	int64_t jobs_stopped;
};

typedef VEC(struct run_out) run_out_vec;

struct books {
	const struct tree *tree;
	const struct policy *policy;
	const struct terms *terms;

	struct allocations *allocations; /* of today */
	struct balance *balances;	 /* theirs, with today's use as of the last review */
	unit_set *demoted;		 /* parallel to the tree */
	run_out_vec run_outs;

	struct payer *payers; /* parallel to the balances */
	VEC(struct payer_name) unreviewed;
};

struct books *books_create(const struct tree *tree, const struct policy *policy,
			   const struct terms *terms);
void books_destroy(struct books *books);

/* Comes first, and again once all of a day's use has been added. */
void books_open_day(struct books *books, time_t now);

/* To today. It is negative for a refund. */
void books_add_use(struct books *books, uint32_t association, size_t unit, micro_su amount);

/* Brings the balances, `demoted` and `run_outs` up to date. */
void books_review(struct books *books, time_t now);

/* A limit has stopped a job that none had stopped before. */
void books_note_stop(struct books *books, struct binding_limit limit, time_t now);

#endif
