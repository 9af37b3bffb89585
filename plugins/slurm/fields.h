/* What the files of this folder share: fields that several of Slurm's records have. */
#ifndef SLEDGER_SLURM_FIELDS_H
#define SLEDGER_SLURM_FIELDS_H

#include "plugins/controller/ctld.h"
#include "plugins/slurm/slurm.h"

/* Starts the reason of each job that we hold. */
#define LABEL_PREFIX "sledger: "

/* A copy from the first session's start, which needs no lock: a reconfigure frees Slurm's own. */
const char *slurm_conf_path(void);

static inline const char *name_or_empty(const char *name)
{
	return name ? name : "";
}

/* Slurm marks "not given" with the top two values of each type. */
static inline int64_t given16(uint16_t value)
{
	return value >= NO_VAL16 ? 0 : value;
}

static inline int64_t given32(uint32_t value)
{
	return value >= NO_VAL ? 0 : value;
}

static inline int64_t usage_factor_of(const slurmdb_qos_rec_t *qos)
{
	return qos->usage_factor >= 0 ? money_round(qos->usage_factor * (double)MICRO) : MICRO;
}

/* A MaxWall, if Slurm enforces it; otherwise 0. */
static inline int64_t wall_s_of(uint32_t minutes)
{
	return accounting_enforce & ACCOUNTING_ENFORCE_LIMITS
		       ? LESSER(given32(minutes) * MINUTE, DURATION_MAX)
		       : 0;
}

static inline bool qos_overrides_partition(const slurmdb_qos_rec_t *qos)
{
	return qos && (qos->flags & (QOS_FLAG_PART_TIME_LIMIT | QOS_FLAG_PART_MAX_NODE |
				     QOS_FLAG_OVER_PART_QOS));
}

static inline bool qos_is_in(const slurmdb_qos_rec_t *qos, bitstr_t *set)
{
	return set && qos->id < bit_size(set) && bit_test(set, qos->id);
}

/* Adds the generic resources that the job was given, whether or not Slurm tracks them as TRES. */
void add_gres_of_job(const job_record_t *record, struct resources *held);

/* Slurm takes any begin time that a user gives, and sums with it must not overflow. */
static inline time_t begin_time_of(time_t begin_time, time_t now)
{
	return LESSER(begin_time, now + DURATION_MAX);
}

/* Either may be NULL. */
static inline struct job_billing billing_of(const part_record_t *partition,
					    const slurmdb_qos_rec_t *qos)
{
	struct job_billing billing = { .partition = "", .qos = "", .usage_factor = MICRO };

	if (partition) {
		billing.partition = partition->name;
		billing.weights = name_or_empty(partition->billing_weights_str);
		billing.has_nodes = partition->node_bitmap;
	}
	if (qos) {
		billing.qos = name_or_empty(qos->name);
		billing.usage_factor = usage_factor_of(qos);
	}
	return billing;
}

/* The minutes that a job may run past its limit there, or -1 for any. The partition may be NULL. */
static inline int64_t over_time_of(const part_record_t *partition)
{
	uint16_t over = partition && partition->over_time_limit != NO_VAL16
				? partition->over_time_limit
				: slurm_conf.over_time_limit;

	return over == INFINITE16 ? -1 : over;
}

/* How long a job may go on past its limit there, or -1 for ever. */
static inline int64_t grace_s_of(const part_record_t *partition)
{
	int64_t minutes = over_time_of(partition);

	return minutes < 0 ? -1 : minutes * MINUTE + slurm_conf.kill_wait;
}

#endif
