/* What the records_*.c files share: fields that several of Slurm's records have. */
#ifndef SLEDGER_CONTROLLER_RECORDS_FIELDS_H
#define SLEDGER_CONTROLLER_RECORDS_FIELDS_H

#include "plugins/controller/records.h"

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

static inline int64_t records_usage_factor(const slurmdb_qos_rec_t *qos)
{
	return qos->usage_factor >= 0 ? money_round(qos->usage_factor * (double)MICRO) : MICRO;
}

/* A MaxWall, if Slurm enforces it; otherwise 0. */
static inline int64_t records_wall_s(uint32_t minutes)
{
	return accounting_enforce & ACCOUNTING_ENFORCE_LIMITS
		       ? LESSER(given32(minutes) * MINUTE, DURATION_MAX)
		       : 0;
}

static inline bool records_qos_overrides_partition(const slurmdb_qos_rec_t *qos)
{
	return qos && (qos->flags & (QOS_FLAG_PART_TIME_LIMIT | QOS_FLAG_PART_MAX_NODE |
				     QOS_FLAG_OVER_PART_QOS));
}

/* Adds the generic resources that the job was given, whether or not Slurm tracks them as TRES. */
void records_add_gres(const job_record_t *record, struct resources *held);

static inline struct job job_of(const job_record_t *record)
{
	return (struct job){
		.id = record->job_id,
		.array_id = record->array_job_id,
		.array_task = record->array_task_id == NO_VAL ? NOWHERE : record->array_task_id,
		.tasks = 1,
		.tasks_allowed = 1,
	};
}

#endif
