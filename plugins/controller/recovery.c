#include "plugins/controller/recovery.h"

#include <unistd.h>

bool recovery_may_search(struct session *session)
{
	int queued = 1;

	session->asking = true;
	if (CONTROLLER_IS_UP() && acct_db_conn)
		acct_storage_g_get_data(acct_db_conn, ACCT_STORAGE_INFO_AGENT_COUNT, &queued);
	session->asking = false;
	return !queued;
}

/* Jobs that only waited are left out: Slurm's own accounting stands still until the reply is in. */
static list_t *ask_for_runs(struct session *session, time_t from, time_t to)
{
	char ran[] = { '0' + JOB_RUNNING, '\0' };
	slurmdb_job_cond_t condition = {
		.flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC |
			 JOBCOND_FLAG_NO_DEFAULT_USAGE,
		.db_flags = SLURMDB_JOB_FLAG_NOTSET,
		.usage_start = from - 1,
		.usage_end = to + 1,
		.cluster_list = list_create(NULL),
		.state_list = list_create(NULL),
	};
	list_t *jobs = NULL;

	list_append(condition.cluster_list, session->cluster);
	list_append(condition.state_list, ran);
	session->asking = true;
	if (CONTROLLER_IS_UP() && acct_db_conn)
		jobs = jobacct_storage_g_get_jobs_cond(acct_db_conn, getuid(), &condition);
	session->asking = false;
	list_destroy(condition.state_list);
	list_destroy(condition.cluster_list);
	return jobs;
}

static bool price(struct session *session, const slurmdb_job_rec_t *record, struct entry *charge)
{
	records_lock();
	pthread_mutex_lock(&session->lock);
	bool due = records_charge_from_database(session_prices(session), record, charge) &&
		   money_valid(charge->su);

	if (due)
		entry_keep(charge);
	pthread_mutex_unlock(&session->lock);
	records_unlock();
	return due;
}

bool recovery_search(struct session *session, time_t from, time_t to,
		     bool (*take)(const struct entry *charge, void *context), void *context)
{
	list_t *jobs = ask_for_runs(session, from, to);
	bool taken = true;

	if (!jobs)
		return false;
	list_cursor *cursor = list_iterator_create(jobs);

	for (const slurmdb_job_rec_t *record; taken && (record = list_next(cursor));) {
		struct entry charge;

		if (record->end < from || record->end > to || !price(session, record, &charge))
			continue;
		taken = take(&charge, context);
		entry_release(&charge);
	}
	list_iterator_destroy(cursor);
	list_destroy(jobs);
	return taken;
}
