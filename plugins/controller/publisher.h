/* Shows a refresh's result to others: the view and the report on leases in the segment, and the
 * values that sshare prints.
 */
#ifndef SLEDGER_CONTROLLER_PUBLISHER_H
#define SLEDGER_CONTROLLER_PUBLISHER_H

#include "plugins/controller/books.h"
#include "plugins/controller/job_table.h"

/* The refresher's own. Starts zeroed, with a session. */
struct publisher {
	struct session *session;
	struct site_facts facts;
	struct health health;
	int64_t cached_revision; /* that the submit cache had when this refresh read the jobs */
	time_t published_at;
	bool shares_are_due;
	double next_shares;
};

/* Readers call a view live only while it is recent, so one is due every few seconds, and when
 * health changes. sledgerd waits for the report that follows a change to a lease. */
bool publisher_is_due(struct publisher *publisher, const struct books *books, time_t now);
void publisher_write_view(struct publisher *publisher, const struct books *books,
			  const struct ranking *ranking, const struct job_table *table, time_t now);

/* If a view has been written since the last time, and that time's share of Slurm's lock has passed.
 */
void publisher_show_shares(struct publisher *publisher, const struct books *books,
			   const struct ranking *ranking, time_t now);

#endif
