/* Finds, in slurmdbd, runs that may not have reached the ledger. */
#ifndef SLEDGER_CONTROLLER_RECOVERY_H
#define SLEDGER_CONTROLLER_RECOVERY_H

#include "plugins/controller/session.h"

/* False while Slurm has records queued for slurmdbd, since a question would overtake them. */
bool recovery_may_search(struct session *session);

/*
 * Offers the charge of each run that ended from `from` to `to`, with no lock held, until `take`
 * returns false. The names are borrowed. False then, or if slurmdbd does not answer.
 */
bool recovery_search(struct session *session, time_t from, time_t to,
		     bool (*take)(const struct entry *charge, void *context), void *context);

#endif
