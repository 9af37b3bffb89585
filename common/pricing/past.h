/*
 * What a controller knew when a run ended, and sacct does not keep: the job's pieces before a
 * resize, and the size that its nodes had then. The ledger remembers it, so that a run which is
 * priced later gets the price that it would have had.
 */
#ifndef SLEDGER_PRICING_PAST_H
#define SLEDGER_PRICING_PAST_H

#include "common/pricing/run_price.h"

/* It starts zeroed. */
struct past {
	/* Runs that a resize ended, each with the job's last one before it. */
	VEC(struct piece {
		time_t ended;
		struct earlier_pieces with_it;
		uint32_t previous;
	}) pieces;
	struct id_index last_piece;

	/* Nodes that have since changed or gone, each with its size before that one. */
	VEC(struct former_node {
		time_t until;
		const struct node_kind *kind;
		uint32_t previous;
	}) former_nodes;
	struct names former_names;
	id_vec last_former;
	struct hardware *former_kinds;

	/* The TRES that Slurm began to track while we watched. */
	struct names newly_tracked;
	VEC(time_t) tracked_since;

	VEC(time_t) controller_starts;
	time_t whole_until; /* a controller has charged every run that ended before this */
};

void past_free(struct past *past);

/* Takes charges in the order of their ends, and keeps those that a resize ended. */
void past_add_run(struct past *past, const struct entry *charge);
struct earlier_pieces past_earlier_pieces(const struct past *past, const struct entry *run);

/* In the order of `until`. */
void past_add_former_node(struct past *past, const char *name, time_t until,
			  const struct node_kind *kind);

/* NULL for a node that neither the past nor today's hardware knows. */
const struct node_kind *past_node(const struct past *past, const struct hardware *today,
				  const char *name, time_t when);

/* Did slurmdbd record that TRES of a run that started then? */
bool past_tracks(const struct past *past, const struct hardware *today, const char *tres,
		 time_t when);

/* Did a controller start between the two, and go on to charge all that ended by the second? */
bool past_has_restart_in(const struct past *past, time_t from, time_t to);

#endif
