/*
 * Which jobs of a replay their allocations admit, by the controller's own admission.
 *
 * Every admitted job has a claim on the admission, and an ended one leaves its charge there. So
 * admission says what it would say in slurmctld, without being made afresh at each event. A job
 * that does not fit is refused or held. Held jobs are tried again, oldest first, when a job under
 * the same limit gives something back, and at midnight.
 *
 * For example, an account has 100 SU. A job pays 80 and is admitted, and one of 50 is held. The
 * first ends with a charge of 30, which leaves 70, and the second is admitted.
 */
#ifndef SLEDGER_SIMULATE_GATE_H
#define SLEDGER_SIMULATE_GATE_H

#include "tools/simulate/books.h"
#include "tools/simulate/costs.h"

struct gate *gate_create(const struct costs *costs, const struct policy *policy,
			 const struct terms *terms);
void gate_destroy(struct gate *gate);

const struct books *gate_books(const struct gate *gate);

/* When the gate must next be advanced, though nothing else happens; INT64_MAX for never. */
int64_t gate_next_time(const struct gate *gate);

/* Comes first at each moment. */
void gate_advance(struct gate *gate, int64_t now);

void gate_submit(struct gate *gate, uint32_t job);

/* The jobs that have been admitted since the caller last emptied this. */
id_vec *gate_admitted(struct gate *gate);

/* Does the admitted job still fit, if it starts now? If not, it is held. */
bool gate_confirm(struct gate *gate, uint32_t job);

/* Once its cost is that of its start. */
void gate_start(struct gate *gate, uint32_t job);
void gate_end(struct gate *gate, uint32_t job);

bool gate_demotes(const struct gate *gate, uint32_t job);

#endif
