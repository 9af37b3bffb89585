/* The one place that turns Slurm's records into ours. */
#ifndef SLEDGER_CONTROLLER_RECORDS_H
#define SLEDGER_CONTROLLER_RECORDS_H

#include "common/ledger/view.h"
#include "common/prices.h"
#include "plugins/controller/recovery.h"
#include "plugins/controller/slurm.h"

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
struct billing *records_billing(void);

/* Does it have what Slurm now says for this partition and QOS? Either may be NULL. */
bool records_billing_is_known(const struct billing *billing, const part_record_t *partition,
			      const slurmdb_qos_rec_t *qos);

/* These take the association locks. The tree keeps the accounts of `previous` that are gone. */
uint64_t records_tree_hash(void);
struct tree *records_tree(const struct tree *previous);

/* Needs the configuration's and the partitions' read locks. */
struct site_facts records_site_facts(void);

/* The rest need these read locks on Slurm's associations, QOS, TRES and users. */
void records_lock(void);
void records_unlock(void);

/* These set everything but the association and the flags. */
void records_pending(const struct prices *prices, const job_record_t *record, time_t now,
		     struct job *job);
void records_started(const struct prices *prices, const job_record_t *record,
		     const struct mark *mark, struct job *job);

/* The charge for the run that has just ended; false if there was none. It is to be released. */
bool records_charge(const struct prices *prices, const job_record_t *record,
		    const struct mark *mark, struct entry *charge);
void records_price_recovered(const struct prices *prices, struct recovered_run *run);

/* A job as sbatch asks for it, before Slurm has filled in any default. */
struct submission {
	uint32_t association_id;	/* 0 if it has none */
	const part_record_t *partition; /* the first */
	const slurmdb_qos_rec_t *qos;	/* the first; may be NULL */
	struct job_request request;
	int64_t tasks;
};

/* False for one that Slurm will refuse. Texts are borrowed. */
bool records_submission(const job_desc_msg_t *message, struct submission *submission);

static inline bool records_usage_is_private(void)
{
	return slurm_conf.private_data & (PRIVATE_DATA_USAGE | PRIVATE_DATA_USERS);
}

static inline int32_t records_nice(const job_record_t *record)
{
	return (int32_t)((int64_t)record->details->nice - NICE_OFFSET);
}

/* Seconds that the job has run until `when`, over all its sizes. */
int64_t records_seconds_run(const job_record_t *record, time_t when);

/* Slurm takes any begin time that a user gives, and sums with it must not overflow. */
static inline time_t records_begin(time_t begin_time, time_t now)
{
	return LESSER(begin_time, now + DURATION_MAX);
}

#endif
