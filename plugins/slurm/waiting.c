/*
 * Keeps a job from starting, with as little else changed as Slurm allows. doc/dev/controller.md has
 * the reasons for each choice, and the differences that remain.
 *
 * A waiting job is not held: it keeps its priority, so holds, releases, updates and reservations
 * work on it as on any other. It has one of the few reasons for which Slurm's schedulers pass a job
 * over and leave its description alone. Slurm itself gives that reason only with a priority of 0,
 * so the record alone shows that the job is ours.
 *
 * Slurm overwrites a new job's reason after our hook. Until the refresher has seen it, a new job
 * therefore gets a begin time that never comes. Slurm still checks the request, and refuses one
 * that no node can meet.
 *
 * An array that is admitted in part gets a lower throttle. With two tasks running and three more
 * paid for, that is 5. Each task that ends takes its place with it, so no sixth can start.
 */
#include "plugins/slurm/waiting.h"

#include "common/base/text.h"

#define CUT_PREFIX "sledger:TimeLimitCutFrom="

enum {
	OUR_REASON = WAIT_MAX_REQUEUE,
	REASON_IN_ACCOUNTING = WAIT_ASSOC_GRP_BILLING_MIN,
};

/* It is added to a begin time, so that the job's own can be had back. */
static const time_t NEVER = (time_t)1 << 40;

/* Both throttles are kept in spare bits of the array's flags, which Slurm saves with it. */
enum { THROTTLE_MAX = 0x3fff, OWNERS_SHIFT = 4, OURS_SHIFT = 18, SLURMS_FLAGS = 0xf };

const char *waiting_label(const job_record_t *record)
{
	if (!record->state_desc || !text_starts(record->state_desc, LABEL_PREFIX))
		return NULL;
	return record->state_desc + strlen(LABEL_PREFIX);
}

static bool is_postponed(const job_record_t *record)
{
	return record->details && record->details->begin_time >= NEVER &&
	       record->details->begin_time < 2 * NEVER;
}

static bool has_our_reason(const job_record_t *record)
{
	return record->priority && record->state_reason == OUR_REASON;
}

/* Release 1.1 held every waiting job so. */
static bool has_our_hold(const job_record_t *record)
{
	return !record->priority && !record->direct_set_prio && record->state_reason == WAIT_HELD &&
	       waiting_label(record);
}

/* It is not, once the owner has set another. */
static bool has_our_throttle(const job_array_struct_t *array)
{
	return array && array->max_run_tasks &&
	       array->max_run_tasks == array->array_flags >> OURS_SHIFT;
}

enum restraint waiting_restraint(const job_record_t *record)
{
	if (is_postponed(record) || has_our_hold(record))
		return STOPPED_FOR_NOW;
	if (has_our_reason(record))
		return KEPT_WAITING;
	return has_our_throttle(record->array_recs) ? THROTTLED : UNRESTRAINED;
}

bool waiting_is_stopped_by_slurm(const job_record_t *record)
{
	uint32_t reason = record->state_reason;

	return reason == WAIT_DEP_INVALID || reason == FAIL_ACCOUNT || reason == FAIL_QOS ||
	       IS_RESERVATION_INVALID(reason);
}

bool waiting_is_held(const job_record_t *record)
{
	return !record->priority && !has_our_hold(record);
}

time_t waiting_own_begin_time(const job_record_t *record)
{
	return record->details->begin_time - (is_postponed(record) ? NEVER : 0);
}

uint32_t waiting_own_throttle(const job_array_struct_t *array)
{
	if (has_our_throttle(array))
		return array->array_flags >> OWNERS_SHIFT & THROTTLE_MAX;
	return array->max_run_tasks;
}

static void restore_throttle(job_array_struct_t *array)
{
	if (!array)
		return;
	array->max_run_tasks = waiting_own_throttle(array);
	array->array_flags &= SLURMS_FLAGS;
}

static void set_throttle(job_array_struct_t *array, uint32_t places)
{
	uint32_t own = LESSER(waiting_own_throttle(array), THROTTLE_MAX);

	array->max_run_tasks = LESSER(places, own ? own : THROTTLE_MAX);
	array->array_flags = (array->array_flags & SLURMS_FLAGS) | own << OWNERS_SHIFT |
			     array->max_run_tasks << OURS_SHIFT;
}

static void restore_times(job_record_t *record)
{
	if (record->deadline == 2 * NEVER)
		record->deadline = 0;
	if (!is_postponed(record))
		return;
	record->details->begin_time -= NEVER;
	if (record->details->begin_time > time(NULL))
		return;
	if (record->state_reason == WAIT_TIME)
		record->state_reason = WAIT_NO_REASON;
	if (record->state_reason_prev_db == WAIT_TIME)
		record->state_reason_prev_db = WAIT_NO_REASON;
}

static void set_reason(job_record_t *record, uint32_t reason, const char *label)
{
	char *description = label ? xstrdup_printf(LABEL_PREFIX "%s", label) : NULL;

	record->state_reason = reason;
	xfree(record->state_desc);
	record->state_desc = description;
}

bool waiting_may_be_a_trial(const job_record_t *record)
{
	return !record->batch_flag && !record->other_port && !record->alloc_resp_port;
}

bool ctld_stop_new_job(job_record_t *record)
{
	/* --test-only would print the begin time. */
	if (waiting_may_be_a_trial(record) || !record->details) {
		set_reason(record, WAIT_HELD, LABEL_UNDECIDED);
		return false;
	}
	if (record->details->begin_time < NEVER)
		record->details->begin_time = GREATER(record->details->begin_time, 0) + NEVER;
	/* Slurm has read the begin time already, and would give srun its nodes at once. */
	if (!record->batch_flag && !record->deadline)
		record->deadline = 2 * NEVER;
	return true;
}

void ctld_keep_waiting(job_record_t *record, const char *why)
{
	if (has_our_hold(record))
		record->priority = 1;
	restore_times(record);
	restore_throttle(record->array_recs);
	set_reason(record, OUR_REASON, why);
}

/* The reason that sacct gives for the job's wait. */
static uint32_t accounted_reason(const job_record_t *record)
{
	const char *label = waiting_label(record);

	if (label && strcmp(label, LABEL_UNDECIDED) != 0)
		return REASON_IN_ACCOUNTING;
	if (record->state_reason_prev_db == OUR_REASON)
		return label ? WAIT_NO_REASON : REASON_IN_ACCOUNTING;
	return record->state_reason_prev_db;
}

void ctld_let_start(job_record_t *record, uint32_t tasks)
{
	job_array_struct_t *array = record->array_recs;
	bool was_held = has_our_hold(record);

	restore_times(record);
	if (array && tasks < array->task_cnt)
		set_throttle(array, array->tot_run_tasks + tasks);
	else
		restore_throttle(array);
	if (was_held || has_our_reason(record)) {
		record->state_reason_prev_db = accounted_reason(record);
		set_reason(record, WAIT_NO_REASON, NULL);
	}
	if (was_held)
		record->priority = 1;
}

void ctld_restore_priority(job_record_t *record)
{
	set_job_prio(record);
}

void ctld_review_waiting_job(job_record_t *record)
{
	if (!IS_JOB_PENDING(record) || !has_our_reason(record))
		return;
	char *description = record->state_desc;

	/* When a job that has this reason becomes independent, Slurm tells the federation. */
	record->state_reason = record->bit_flags & JOB_DEPENDENT ? WAIT_DEPENDENCY : WAIT_NO_REASON;
	record->state_desc = NULL;
	if (job_independent(record) && given32((uint32_t)record->deadline))
		deadline_ok(record, (char *)"sledger");
	if (IS_JOB_PENDING(record) && record->priority && !waiting_is_stopped_by_slurm(record)) {
		record->state_reason = OUR_REASON;
		xfree(record->state_desc);
		record->state_desc = description;
	} else {
		xfree(description);
	}
}

bool ctld_report_job(job_record_t *record)
{
	uint32_t reason = record->state_reason_prev_db;

	/* Before 24.11, the first report would wait for slurmdbd's answer. */
	if (!IS_JOB_IN_DB(record))
		return false;
	/* Its row would lose the reservation that it was submitted to. */
	if (record->state_reason == WAIT_RESV_DELETED)
		return true;
	record->state_reason_prev_db = accounted_reason(record);
	jobacct_storage_g_job_start(acct_db_conn, record);
	/* Slurm would put it back at its next pass, and take that for a change to the queue. */
	record->state_reason_prev_db = reason;
	return true;
}

static void take_back_place(job_record_t *array_record)
{
	job_array_struct_t *array = array_record->array_recs;

	if (!IS_JOB_PENDING(array_record) || !array->task_cnt || waiting_is_held(array_record) ||
	    waiting_is_stopped_by_slurm(array_record))
		restore_throttle(array);
	else if (array->max_run_tasks > 1)
		set_throttle(array, array->max_run_tasks - 1);
	else
		ctld_keep_waiting(array_record, LABEL_UNDECIDED);
}

void ctld_note_job_ended(job_record_t *record)
{
	job_record_t *array_record =
		record->array_job_id ? find_job_record(record->array_job_id) : NULL;

	if (IS_JOB_RESIZING(record))
		return;
	if (array_record && has_our_throttle(array_record->array_recs))
		take_back_place(array_record);
	if (!IS_JOB_FINISHED(record) || !(is_postponed(record) || has_our_reason(record)))
		return;
	restore_times(record);
	record->state_reason_prev_db = accounted_reason(record);
	if (has_our_reason(record))
		record->state_reason = record->state_reason_prev_db;
	ctld_report_job(record);
}

void ctld_cut_time_limit(job_record_t *record, int64_t limit_s)
{
	uint32_t minutes = (uint32_t)GREATER(limit_s / MINUTE, 1);
	/* Slurm gives a job that has no limit an end in a year. */
	uint32_t before = given32(record->time_limit) ? record->time_limit : YEAR_MINUTES;

	if (minutes >= before || record->preempt_time)
		return;
	acct_policy_alter_job(record, minutes);
	record->time_limit = minutes;
	record->time_min = LESSER(record->time_min, minutes);
	record->end_time =
		GREATER(record->end_time - (before - minutes) * (time_t)MINUTE, time(NULL));
	record->end_time_exp = record->end_time;
	if (!waiting_limit_cut_from_s(record))
		xstrfmtcat(record->system_comment, "%s" CUT_PREFIX "%u",
			   record->system_comment ? " " : "", before);
	ctld_report_job(record);
	schedule_job_save();
}

int64_t waiting_limit_cut_from_s(const job_record_t *record)
{
	const char *note =
		record->system_comment ? strstr(record->system_comment, CUT_PREFIX) : NULL;
	long minutes = note ? strtol(note + strlen(CUT_PREFIX), NULL, 10) : 0;

	return LESSER(GREATER(minutes, 0), DURATION_MAX / MINUTE) * MINUTE;
}

static void each_queued_job(void (*visit)(job_record_t *record))
{
	list_cursor *cursor = list_iterator_create(job_list);

	for (job_record_t *record; (record = list_next(cursor));)
		if (IS_JOB_PENDING(record))
			visit(record);
	list_iterator_destroy(cursor);
}

static void leave_only_label(job_record_t *record)
{
	enum restraint restraint = waiting_restraint(record);
	bool is_ours = !waiting_is_held(record) && !waiting_is_stopped_by_slurm(record);

	if (restraint == UNRESTRAINED)
		return;
	if (!is_ours) {
		ctld_let_start(record, UINT32_MAX);
		return;
	}
	if (restraint != KEPT_WAITING)
		ctld_keep_waiting(record, LABEL_UNDECIDED);
	record->state_reason_prev_db = accounted_reason(record);
	record->state_reason = WAIT_NO_REASON;
}

/* A backup that hands back must not write the state that the primary is about to read. */
void sledger_save_waiting_jobs_as_free(void)
{
	if (!running_in_slurmctld() || !job_list || slurmctld_config.resume_backup)
		return;
	lock_slurmctld(PRIORITY_LOCKS);
	each_queued_job(leave_only_label);
	last_job_update = time(NULL);
	unlock_slurmctld(PRIORITY_LOCKS);
	schedule_job_save();
}

static void wait_by_label(job_record_t *record)
{
	if (record->priority && waiting_label(record) && !waiting_is_stopped_by_slurm(record))
		record->state_reason = OUR_REASON;
}

void sledger_resume_waiting_jobs(void)
{
	if (running_in_slurmctld() && job_list)
		each_queued_job(wait_by_label);
}
