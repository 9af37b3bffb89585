/* Jobs that are asked for or queued: Slurm's two records of a request, as our one. */
#include "common/base/text.h"
#include "plugins/slurm/fields.h"

static void ask_memory(struct demand *demand, uint64_t memory)
{
	if (memory >= NO_VAL64)
		return;
	int64_t mib = (int64_t)LESSER(memory & ~MEM_PER_CPU, (uint64_t)COUNT_MAX);

	if (memory & MEM_PER_CPU)
		demand->mib_per_cpu = mib;
	else
		demand->mib_per_node = mib;
	demand->all_memory = !mib;
}

static void ask_layout(struct demand *demand, uint32_t distribution, uint64_t flags)
{
	uint32_t base = distribution == NO_VAL ? 0 : distribution & SLURM_DIST_STATE_BASE;
	uint32_t over_sockets = base == SLURM_DIST_UNKNOWN ? 0 : base & SLURM_DIST_SOCKMASK;

	demand->packs_cores = over_sockets == (SLURM_DIST_BLOCK_BLOCK & SLURM_DIST_SOCKMASK);
	demand->cycles_cores = over_sockets && !demand->packs_cores;
	demand->is_uneven = base == SLURM_DIST_PLANE || base == SLURM_DIST_ARBITRARY;
	demand->spreads = flags & SPREAD_JOB;
	demand->uses_min_nodes = flags & USE_MIN_NODES;
	demand->binds_gpus = flags & GRES_ENFORCE_BIND;
}

static void ask_qos(struct job_request *request, const slurmdb_qos_rec_t *qos,
		    const slurmdb_assoc_rec_t *association)
{
	if (!request->qos && qos)
		request->qos = qos->name;
	request->overrides_partition = qos_overrides_partition(qos);
	request->wall_s = qos ? wall_s_of(qos->max_wall_pj) : 0;
	if (!request->wall_s && association)
		request->wall_s = wall_s_of(association->max_wall_pj);
}

static int64_t limit_asked(uint32_t minutes)
{
	if (minutes == NO_VAL)
		return 0;
	return given32(minutes) ? LESSER(minutes * MINUTE, DURATION_MAX) : NO_TIME_LIMIT;
}

static void ask_count(struct want *want, enum scope scope, uint64_t count)
{
	if (count < NO_VAL64)
		want->per[scope] = (int64_t)LESSER(count, (uint64_t)DEMAND_MAX);
}

/*
 * Slurm allocates by these parsed counts. The record's texts are only what was last typed, and
 * some of them are overwritten with a partition's defaults.
 */
static int ask_gres(void *item, void *context)
{
	const gres_state_t *gres = item;
	const gres_job_state_t *state = gres->gres_data;
	struct demand *demand = context;
	char name[TRES_NAME_MAX];

	if (!state || !gres->gres_name)
		return 0;
	demand->cpus_per_gpu = GREATER(demand->cpus_per_gpu, given16(state->cpus_per_gres));
	demand->mib_per_gpu = GREATER(demand->mib_per_gpu,
				      (int64_t)LESSER(state->mem_per_gres, (uint64_t)COUNT_MAX));
	if (!state->gres_per_job && !state->gres_per_node && !state->gres_per_socket &&
	    !state->gres_per_task)
		return 0;
	snprintf(name, sizeof(name), "gres/%s%s%s", gres->gres_name, state->type_name ? ":" : "",
		 name_or_empty(state->type_name));
	struct want *want = demand_want(demand, text_lower(name));

	if (!want)
		return 0;
	ask_count(want, PER_JOB, state->gres_per_job);
	ask_count(want, PER_NODE, state->gres_per_node);
	ask_count(want, PER_SOCKET, state->gres_per_socket);
	ask_count(want, PER_TASK, state->gres_per_task);
	return 0;
}

/* From the members that keep what was asked: Slurm changes the others for each partition it tries.
 */
void ctld_job_request(const job_record_t *record, struct job_request *request)
{
	const details_record *details = record->details;
	const multi_core_data_t *cores = details->mc_ptr;
	struct demand *demand = &request->demand;

	*request = (struct job_request){
		.partitions = record->partition,
		.qos = QOS_ASKED(details),
		.reservation = record->resv_name,
		.limit_s = limit_asked(record->time_limit),
		.least_limit_s = given32(record->time_min) * MINUTE,
		.demand = {
			.min_nodes = given32(details->min_nodes),
			.max_nodes = MAX_NODES_ARE_GIVEN(record) ? given32(details->max_nodes) : 0,
			.tasks = TASKS_ARE_GIVEN(record) ? given32(details->num_tasks) : 0,
			.tasks_per_node = given16(details->ntasks_per_node),
			.tasks_per_socket = cores ? given16(cores->ntasks_per_socket) : 0,
			.tasks_per_core = cores ? cores->ntasks_per_core : 0,
			.tasks_per_gpu = given16(details->ntasks_per_tres),
			.cpus = given32(details->orig_min_cpus),
			.cpus_per_task = given16(details->orig_cpus_per_task),
			.cpus_per_node = given32(details->orig_pn_min_cpus),
			.sockets = cores ? given16(cores->sockets_per_node) : 0,
			.cores_per_socket = cores ? given16(cores->cores_per_socket) : 0,
			.threads_per_core = cores ? given16(cores->threads_per_core) : 0,
			.exclusive = WANTS_WHOLE_NODES(details),
			.overcommit = details->overcommit,
			.special_cores = details->core_spec != NO_VAL16,
			.constraint = details->features,
			.preference = details->prefer,
			.named_nodes = details->req_nodes,
			.excluded_nodes = details->exc_nodes,
		},
	};
	if (record->bit_flags & JOB_MEM_SET)
		ask_memory(demand, details->orig_pn_min_memory);
	ask_layout(demand, details->task_dist, record->bit_flags);
	demand_add_wants(demand, PER_JOB, "license/", record->licenses);
	if (record->gres_list_req)
		list_for_each_ro(record->gres_list_req, ask_gres, demand);
	ask_qos(request, record->qos_ptr, record->assoc_ptr);
}

static int64_t for_each_gpu(const char *list)
{
	struct demand parsed;

	parsed.wants = 0;
	demand_add_wants(&parsed, PER_JOB, "gres/", list);
	return parsed.wants ? parsed.want[0].per[PER_JOB] : 0;
}

static void request_of_message(const job_desc_msg_t *message, struct job_request *request)
{
	struct demand *demand = &request->demand;

	*request = (struct job_request){
		.qos = message->qos,
		.reservation = message->reservation,
		.limit_s = limit_asked(message->time_limit),
		.least_limit_s = given32(message->time_min) * MINUTE,
		.demand = {
			.min_nodes = given32(message->min_nodes),
			.max_nodes = given32(message->max_nodes),
			.tasks = given32(message->num_tasks),
			.tasks_per_node = given16(message->ntasks_per_node),
			.tasks_per_socket = given16(message->ntasks_per_socket),
			.tasks_per_core = message->ntasks_per_core == NO_VAL16 ? 0 : message->ntasks_per_core,
			.tasks_per_gpu = given16(message->ntasks_per_tres),
			.cpus = given32(message->min_cpus),
			.cpus_per_task = given16(message->cpus_per_task),
			.cpus_per_node = given16(message->pn_min_cpus),
			.cpus_per_gpu = for_each_gpu(message->cpus_per_tres),
			.mib_per_gpu = for_each_gpu(message->mem_per_tres),
			.sockets = given16(message->sockets_per_node),
			.cores_per_socket = given16(message->cores_per_socket),
			.threads_per_core = given16(message->threads_per_core),
			.exclusive = message->shared == JOB_SHARED_NONE || message->shared == JOB_SHARED_TOPO,
			.overcommit = message->overcommit && message->overcommit != NO_VAL8,
			.special_cores = message->core_spec != NO_VAL16,
			.constraint = message->features,
			.preference = message->prefer,
			.named_nodes = message->req_nodes,
			.excluded_nodes = message->exc_nodes,
		},
	};
	ask_memory(demand, message->pn_min_memory);
	ask_layout(demand, message->task_dist, message->bitflags);
	demand_add_wants(demand, PER_JOB, "gres/", message->tres_per_job);
	demand_add_wants(demand, PER_NODE, "gres/", message->tres_per_node);
	demand_add_wants(demand, PER_SOCKET, "gres/", message->tres_per_socket);
	demand_add_wants(demand, PER_TASK, "gres/", message->tres_per_task);
	demand_add_wants(demand, PER_JOB, "license/", message->licenses);
}

static const char *partitions_asked(const job_desc_msg_t *message)
{
	if (message->partition)
		return message->partition;
	const slurmctld_resv_t *reservation =
		message->reservation ? find_resv_name(message->reservation) : NULL;

	if (reservation && reservation->part_ptr)
		return reservation->part_ptr->name;
	return default_part_loc ? default_part_loc->name : NULL;
}

/* Where associations are not enforced, Slurm takes a job that has none, in any account. */
static slurmdb_assoc_rec_t *association_asked(const job_desc_msg_t *message, const char *partition)
{
	slurmdb_assoc_rec_t wanted = { .uid = message->user_id,
				       .acct = message->account,
				       .partition = (char *)partition };
	slurmdb_assoc_rec_t *found = NULL;

	assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, 0, &found, true);
	if (!found && message->account && !(accounting_enforce & ACCOUNTING_ENFORCE_ASSOCS)) {
		wanted = (slurmdb_assoc_rec_t){ .uid = message->user_id,
						.partition = (char *)partition };
		assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, 0, &found, true);
	}
	return found;
}

/* Of a list, the first. */
static const slurmdb_qos_rec_t *qos_asked(const char *names, slurmdb_assoc_rec_t *association)
{
	slurmdb_qos_rec_t wanted = { 0 };
	slurmdb_qos_rec_t *found = NULL;
	char name[256];

	if (text_next_item(&names, ",", name, sizeof(name)))
		wanted.name = name;
	else
		assoc_mgr_get_default_qos_info(association, &wanted);
	assoc_mgr_fill_in_qos(acct_db_conn, &wanted, 0, &found, true);
	return found;
}

static bool may_use_qos(const slurmdb_qos_rec_t *qos, const slurmdb_assoc_rec_t *association)
{
	if (!(accounting_enforce & ACCOUNTING_ENFORCE_QOS))
		return true;
	return qos && (!association || !association->usage ||
		       qos_is_in(qos, association->usage->valid_qos));
}

static bool has_reservations(const char *names)
{
	char name[256];

	while (text_next_item(&names, ",", name, sizeof(name)))
		if (!find_resv_name(name))
			return false;
	return true;
}

/* The 5 of "1-100%5", or 0. */
static int64_t throttle_of(const char *tasks)
{
	const char *mark = tasks ? strchr(tasks, '%') : NULL;
	int64_t throttle;

	return mark && parse_count(mark + 1, &throttle) ? throttle : 0;
}

bool ctld_submission(const job_desc_msg_t *message, time_t now, struct submission *submission)
{
	const char *partitions = partitions_asked(message);
	const char *rest = partitions;
	char first[256];

	if (!text_next_item(&rest, ",", first, sizeof(first)))
		return false;
	slurmdb_assoc_rec_t *association = association_asked(message, first);

	const part_record_t *partition = find_part_record(first);

	if (!partition || (!association && (accounting_enforce & ACCOUNTING_ENFORCE_ASSOCS)))
		return false;
	const slurmdb_qos_rec_t *qos = qos_asked(message->qos, association);

	if (!may_use_qos(qos, association) || !has_reservations(message->reservation))
		return false;
	submission->association_id = association ? association->id : 0;
	submission->account = message->account;
	submission->billing = billing_of(partition, qos);
	submission->begins = begin_time_of(message->begin_time, now);
	submission->is_later_part = message->het_job_offset && message->het_job_offset != NO_VAL;
	submission->tasks = 1;
	submission->tasks_at_once = throttle_of(message->array_inx);
	request_of_message(message, &submission->request);
	submission->request.partitions = partitions;
	ask_qos(&submission->request, qos, association);
	return !message->array_inx || !*message->array_inx ||
	       parse_task_count(message->array_inx, &submission->tasks);
}
