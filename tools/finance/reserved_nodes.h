/*
 * What a reservation's nodes cost an hour. slurmdbd keeps no partition for a reservation, so each
 * node has the price of the default partition if it is in that, and otherwise of its dearest.
 */
#ifndef SLEDGER_FINANCE_RESERVED_NODES_H
#define SLEDGER_FINANCE_RESERVED_NODES_H

#include "common/allocation/entry.h"
#include "tools/finance/reservation.h"

/* Those that have the price of one partition. */
struct reserved_nodes {
	struct pricing pricing;
	int64_t nodes;
	micro_su rate; /* for them all, or for the cores that are reserved of them */
};

typedef VEC(struct reserved_nodes) reserved_vec;

/* To be freed. Nodes that are unknown, or in no partition, are left out. */
reserved_vec reserved_nodes_price(const struct reservation *reservation, struct price_book book);

/* Which of them a run was on; there must be some. */
size_t reserved_nodes_of_run(const reserved_vec *groups, const struct entry *run);

/* What the run takes of them an hour: its price there, whatever its QOS, account or discount. */
micro_su reserved_nodes_taken(const struct reserved_nodes *group, const struct entry *run);

#endif
