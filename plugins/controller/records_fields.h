/* Fields that jobs have whether they are asked for, queued, running or ended. */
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

static inline void add_tres(struct resources *resources, uint32_t position, uint64_t count)
{
	if (count && count <= (uint64_t)COUNT_MAX)
		resources_add(resources, assoc_mgr_tres_name_array[position], (int64_t)count);
}

static inline struct pricing pricing_in(struct price_list prices, const char *partition,
					const slurmdb_qos_rec_t *qos)
{
	return pricing_for(&prices.settings->tariffs, prices.hardware, name_or_empty(partition),
			   qos ? name_or_empty(qos->name) : "", records_usage_factor(qos));
}

static inline int64_t limit_seconds(struct price_list prices, const struct partition *partition,
				    uint32_t minutes)
{
	if (minutes == NO_VAL && partition && partition->default_time_s)
		return partition->default_time_s;
	return given32(minutes) ? LESSER(minutes * MINUTE, DURATION_MAX)
				: prices.settings->policy.unlimited_time_s;
}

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
