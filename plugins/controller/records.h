/* The one place that turns Slurm's records into ours. */
#ifndef SLEDGER_CONTROLLER_RECORDS_H
#define SLEDGER_CONTROLLER_RECORDS_H

#include "common/ledger/view.h"
#include "common/model/estimate.h"
#include "common/settings.h"
#include "plugins/controller/recovery.h"
#include "plugins/controller/slurm.h"

/* All that prices a job. */
struct price_list {
	const struct settings *settings;
	const struct hardware *hardware;
};

/* What Slurm forgets about a job that has started. */
struct mark {
	uint32_t job_id;
	time_t job_started;
	time_t run_started;    /* later than that after a resize */
	int64_t ran_before;    /* seconds in the runs before a resize */
	uint32_t most_minutes; /* the highest time limit that it has had */
	bool charged, booting, seen;
};

/* Needs records_lock(), and the node and partition read locks or the job write lock. */
struct hardware *records_hardware(void);

/* These take the association locks. The tree keeps the accounts of `previous` that are gone. */
uint64_t records_tree_hash(void);
struct tree *records_tree(const struct tree *previous);

int64_t records_usage_factor(const slurmdb_qos_rec_t *qos);

/* Needs the configuration's read lock. */
struct site_facts records_site_facts(void);

/* The rest need these read locks on Slurm's associations, QOS, TRES and users. */
void records_lock(void);
void records_unlock(void);

/* These set everything but the association and the flags. */
void records_pending(struct price_list prices, const job_record_t *record, struct job *job);
void records_started(struct price_list prices, const job_record_t *record, const struct mark *mark,
		     struct job *job);

/* The charge for the run that has just ended; false if there was none. Names are borrowed. */
bool records_charge(struct price_list prices, const job_record_t *record, const struct mark *mark,
		    struct entry *charge);
void records_price_recovered(struct price_list prices, struct recovered_run *run);

/* A job as sbatch asks for it, before Slurm has filled in any default. */
struct submission {
	uint32_t association_id;
	struct price price;
	int64_t limit_s, tasks;
};

bool records_submission(struct price_list prices, const job_desc_msg_t *request,
			struct submission *submission);

/* Seconds that the job has run until `when`, over all its sizes. */
int64_t records_seconds_run(const job_record_t *record, time_t when);

#endif
