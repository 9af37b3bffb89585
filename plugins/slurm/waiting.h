/* Reads back what waiting.c has done to a job's record. */
#ifndef SLEDGER_SLURM_WAITING_H
#define SLEDGER_SLURM_WAITING_H

#include "plugins/slurm/fields.h"

enum restraint waiting_restraint(const job_record_t *record);

/* The reason that we gave it, or NULL. */
const char *waiting_label(const job_record_t *record);

/* By a person or by Slurm. */
bool waiting_is_held(const job_record_t *record);

/* For a reason that stays until the job or the site is changed, and which we must leave. */
bool waiting_is_stopped_by_slurm(const job_record_t *record);

/* A new record that has neither a script nor a command that waits for an answer. */
bool waiting_may_be_a_trial(const job_record_t *record);

/* As they would be without us. */
time_t waiting_own_begin_time(const job_record_t *record);
uint32_t waiting_own_throttle(const job_array_struct_t *array);

/* 0 if it has not been cut. */
int64_t waiting_limit_cut_from_s(const job_record_t *record);

#endif
