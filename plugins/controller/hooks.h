/* What the rest of the library needs of the hooks. sledger.h has the hooks themselves. */
#ifndef SLEDGER_CONTROLLER_HOOKS_H
#define SLEDGER_CONTROLLER_HOOKS_H

#include "plugins/controller/session.h"

/*
 * Queues the charge for the job's latest run, unless that has been done. Needs records_lock() and
 * the session's lock. Returns what the job gets back.
 */
micro_su hooks_charge(struct session *session, const job_record_t *job, bool just_ended);

bool hooks_are_running(void);

#endif
