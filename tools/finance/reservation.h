/*
 * Reservations, as slurmdbd records them.
 *
 * A change of nodes, accounts or flags ends one record and starts another with the same id. Each
 * recurrence has a new id. One that is deleted is cut short, or vanishes if it had not begun. A
 * floating one is never recorded.
 */
#ifndef SLEDGER_FINANCE_RESERVATION_H
#define SLEDGER_FINANCE_RESERVATION_H

#include <time.h>

#include "common/base/tree.h"
#include "common/settings/item_sections.h"

struct reservation {
	char *id, *name, *node_list;
	char *associations; /* Slurm's ids, between commas; one that is shut out has a minus */
	time_t start, end;
	int64_t cpus;
	bool is_maintenance, is_flexible;
};

typedef VEC(struct reservation) reservation_vec;

/* Those that last beyond `since`, also in the future. They are to be freed whatever the outcome. */
bool reservations_read(const char *cluster, time_t since, reservation_vec *list,
		       struct fault *fault);
void reservations_free(reservation_vec *list);

/* How many accounts it is for, apart from the root: 0, 1, or 2 for several. */
int reservation_accounts(const struct reservation *reservation, const struct tree *tree,
			 uint32_t *first);

/* The rule's payer, or else its only account; NOWHERE if there is no such account. */
uint32_t reservation_payer(const struct reservation *reservation,
			   const struct reservation_rule *rule, const struct tree *tree);

#endif
