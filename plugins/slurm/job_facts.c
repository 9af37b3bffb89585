/* Reads a job's record: its state, its place in the queue and its latest run. */
#include "common/base/text.h"
#include "plugins/slurm/waiting.h"

bool ctld_job_is_pending(const job_record_t *record)
{
	return IS_JOB_PENDING(record);
}

uint32_t ctld_job_priority(const job_record_t *record)
{
	return record->priority;
}

uint32_t ctld_job_id(const job_record_t *record)
{
	return record->job_id;
}

static enum job_phase phase_of(const job_record_t *record)
{
	if (IS_JOB_FINISHED(record) || IS_JOB_REVOKED(record) || !record->details)
		return PHASE_GONE;
	if (IS_JOB_PENDING(record))
		return PHASE_PENDING;
	return IS_JOB_SUSPENDED(record) ? PHASE_SUSPENDED : PHASE_RUNNING;
}

static bool waits_its_turn(uint32_t reason)
{
	return reason == WAIT_PRIORITY || reason == WAIT_RESOURCES || reason == FAIL_DEFER;
}

uint64_t ctld_job_fingerprint(const job_record_t *record)
{
	enum job_phase phase = phase_of(record);
	uint32_t reason =
		waits_its_turn(record->state_reason) ? WAIT_PRIORITY : record->state_reason;
	uint64_t print = hash_number((uint64_t)record->job_state << 32 | record->time_limit,
				     (uint64_t)record->assoc_id << 32 | record->qos_id);

	if (phase == PHASE_GONE)
		return 0;
	if (phase != PHASE_PENDING)
		return hash_number(hash_number(hash_number(print, (uint64_t)record->start_time),
					       (uint64_t)record->suspend_time),
				   (uint64_t)record->resize_time) |
		       1;
	print = hash_number(print, (uint64_t)reason << 32 | (uint64_t)record->direct_set_prio << 1 |
					   !record->priority);
	if (record->array_recs)
		print = hash_number(print, (uint64_t)record->array_recs->task_cnt << 32 |
						   record->array_recs->tot_run_tasks) +
			record->array_recs->max_run_tasks * 2UL;
	/* A held job can be changed with no hook. */
	if (!record->priority)
		print = hash_text(hash_text(hash_number(print, record->details->max_nodes),
					    record->tres_req_str),
				  record->partition);
	if (!record->priority || waiting_restraint(record) != UNRESTRAINED)
		print = hash_number(print, (uint64_t)record->details->begin_time);
	return print | 1;
}

/* Slurm gives one reason, which may be for only one of the ways in which a job could run. */
static bool is_past_a_limit(const job_record_t *record)
{
	if (HAS_SEVERAL_PRIORITIES(record) || record->time_min)
		return false;
	switch (record->state_reason) {
	case FAIL_BAD_CONSTRAINTS:
	case WAIT_ACCOUNT:
	case WAIT_QOS:
	case WAIT_PART_CONFIG:
	case WAIT_PART_NODE_LIMIT:
	case WAIT_PART_TIME_LIMIT:
	case WAIT_PN_MEM_LIMIT:
	case WAIT_ASSOC_MAX_BILLING_PER_JOB:
	case WAIT_ASSOC_MAX_CPU_MINS_PER_JOB:
	case WAIT_ASSOC_MAX_CPU_PER_JOB:
	case WAIT_ASSOC_MAX_GRES_PER_JOB:
	case WAIT_ASSOC_MAX_MEM_PER_JOB:
	case WAIT_ASSOC_MAX_NODE_PER_JOB:
	case WAIT_ASSOC_MAX_WALL_PER_JOB:
	case WAIT_QOS_MAX_BILLING_PER_JOB:
	case WAIT_QOS_MAX_CPU_MINS_PER_JOB:
	case WAIT_QOS_MAX_CPU_PER_JOB:
	case WAIT_QOS_MAX_GRES_PER_JOB:
	case WAIT_QOS_MAX_MEM_PER_JOB:
	case WAIT_QOS_MAX_NODE_PER_JOB:
	case WAIT_QOS_MAX_WALL_PER_JOB:
	case WAIT_QOS_MIN_BILLING:
	case WAIT_QOS_MIN_CPU:
	case WAIT_QOS_MIN_GRES:
	case WAIT_QOS_MIN_MEM:
	case WAIT_QOS_MIN_NODE:
		return true;
	default:
		return false;
	}
}

static uint32_t tasks_under(const job_array_struct_t *array, uint32_t throttle)
{
	if (!throttle)
		return array->task_cnt;
	return LESSER(array->task_cnt, throttle - LESSER(array->tot_run_tasks, throttle));
}

static void read_queued(const job_record_t *record, time_t now, struct job_facts *facts)
{
	const details_record *details = record->details;
	const job_array_struct_t *array = record->array_recs;

	facts->submitted = details->submit_time;
	facts->begins = begin_time_of(waiting_own_begin_time(record), now);
	facts->nice = (int32_t)((int64_t)details->nice - NICE_OFFSET);
	facts->part = record->het_job_id ? (uint8_t)(record->het_job_offset + 1) : 0;
	facts->restraint = waiting_restraint(record);
	facts->is_blocked = waiting_is_stopped_by_slurm(record);
	facts->cannot_run = facts->is_blocked || is_past_a_limit(record);
	facts->has_conditions = !facts->begins || details->dependency || record->deadline;
	if (record->state_reason == WAIT_NO_REASON)
		facts->is_stuck = facts->begins > now || details->dependency;
	else
		facts->is_stuck = !waits_its_turn(record->state_reason);
	if (record->prio_factors && slurm_conf.priority_weight_fs)
		facts->factor = record->prio_factors->priority_fs / slurm_conf.priority_weight_fs;
	if (array && array->task_cnt) {
		facts->tasks = array->task_cnt;
		facts->tasks_allowed = tasks_under(array, waiting_own_throttle(array));
	}
	if (facts->restraint == UNRESTRAINED)
		facts->tasks_free = facts->tasks;
	else if (array && facts->restraint == THROTTLED)
		facts->tasks_free = tasks_under(array, array->max_run_tasks);
}

/* A federated job is queued on each cluster that could run it, and pays on the first of those. */
static void read_federated(const job_record_t *record, struct job_facts *facts)
{
	enum { CLUSTER_SHIFT = 26 };
	uint32_t own = fed_mgr_cluster_rec ? fed_mgr_cluster_rec->fed.id : 0;
	uint64_t viable = record->fed_details->siblings_viable;

	facts->has_foreign_id = record->job_id >> CLUSTER_SHIFT != own;
	facts->is_sibling = own && viable && (uint32_t)__builtin_ctzll(viable) + 1 != own;
}

/* As slurmdbd will have it. A job that is requeued ends with no state of its own. */
static const char *end_state_of(const job_record_t *record)
{
	uint32_t base = record->job_state & JOB_STATE_BASE;

	return job_state_string(base == JOB_PENDING ? JOB_REQUEUE : base);
}

void ctld_job_facts(const job_record_t *record, time_t now, struct job_facts *facts)
{
	*facts = (struct job_facts){
		.id = record->job_id,
		.array_id = record->array_job_id,
		.array_task = record->array_task_id == NO_VAL ? NOWHERE : record->array_task_id,
		.association_id = record->assoc_id,
		.account = record->account,
		.phase = phase_of(record),
		.has_request = record->details,
		.has_association = record->assoc_ptr,
		.is_new = record->priority == NO_VAL,
		.is_batch = record->batch_flag,
		.tasks = 1,
		.tasks_allowed = 1,
		.priority = record->priority,
		.label = waiting_label(record),
		.has_fixed_priority = record->direct_set_prio && record->priority,
		.is_held = waiting_is_held(record),
		.may_be_a_trial = waiting_may_be_a_trial(record),
		.limit_cut_from_s = waiting_limit_cut_from_s(record),
		.started = record->start_time,
		.resized = record->resize_time,
		.suspended = record->suspend_time,
		.ended = record->end_time,
		.ran_until_suspended_s = record->pre_sus_time,
		.limit_s = LESSER(given32(record->time_limit) * MINUTE, DURATION_MAX),
		.over_time_s = grace_s_of(record->part_ptr),
		.state = end_state_of(record),
		.reservation = name_or_empty(record->resv_name),
		.has_run = record->start_time && record->nodes && *record->nodes &&
			   record->tres_alloc_str && !IS_JOB_REVOKED(record),
		.is_booting = IS_JOB_POWER_UP_NODE(record),
		.is_resizing = IS_JOB_RESIZING(record),
		.has_lost_node = (record->job_state & JOB_STATE_BASE) == JOB_NODE_FAIL,
	};
	if (record->details)
		read_queued(record, now, facts);
	if (record->fed_details)
		read_federated(record, facts);
}

struct job_billing ctld_job_billing(const job_record_t *record)
{
	struct job_billing billing = billing_of(record->part_ptr, record->qos_ptr);

	if (!record->part_ptr)
		billing.partition = name_or_empty(record->partition);
	return billing;
}

/*
 * From "1=128,2=235520,4=1": the very text that slurmdbd is given, so sacct agrees with us. GPUs
 * that it leaves out are added.
 */
void ctld_job_resources(const job_record_t *record, struct resources *given)
{
	*given = (struct resources){ .node_list = record->nodes };
	for (char *tres = record->tres_alloc_str, *end; tres && *tres;
	     tres = *end ? end + 1 : end) {
		unsigned long id = strtoul(tres, &end, 10);
		uint64_t count = *end == '=' ? strtoull(end + 1, &end, 10) : 0;

		for (uint32_t i = 0; i < g_tres_count && count <= (uint64_t)COUNT_MAX; i++)
			if (assoc_mgr_tres_array[i]->id == id)
				resources_add(given, assoc_mgr_tres_name_array[i], (int64_t)count);
	}
	add_gres_of_job(record, given);
}

/* Asking the name service could block. */
const char *ctld_job_user(const job_record_t *record, char number[16])
{
	if (record->assoc_ptr && record->assoc_ptr->user)
		return record->assoc_ptr->user;
	slurmdb_user_rec_t user = { .uid = record->user_id };

	if (!assoc_mgr_fill_in_user(acct_db_conn, &user, 0, NULL, true) && user.name)
		return user.name;
	snprintf(number, 16, "#%u", record->user_id);
	return record->user_name ? record->user_name : number;
}
