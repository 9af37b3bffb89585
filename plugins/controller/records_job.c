/* Jobs: asked for, queued, running and ended. */
#include "plugins/controller/records.h"

#include "common/base/text.h"

static assoc_mgr_lock_t locks = {
	.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK, .user = READ_LOCK
};

void records_lock(void)
{
	assoc_mgr_lock(&locks);
}

void records_unlock(void)
{
	assoc_mgr_unlock(&locks);
}

static const char *name_or_empty(const char *name)
{
	return name ? name : "";
}

/* Slurm marks "not given" with the top two values of each type. */
static int64_t given16(uint16_t value)
{
	return value >= NO_VAL16 ? 0 : value;
}

static int64_t given32(uint32_t value)
{
	return value >= NO_VAL ? 0 : value;
}

static void add_tres(struct resources *resources, uint32_t position, uint64_t count)
{
	if (count && count <= (uint64_t)COUNT_MAX)
		resources_add(resources, assoc_mgr_tres_name_array[position], (int64_t)count);
}

/* From "1=128,2=235520,4=1": the very text that slurmdbd is given, so sacct agrees with us. */
static void read_held(const char *tres, const char *nodes, struct resources *held)
{
	*held = (struct resources){ .node_list = nodes };
	for (char *end; tres && *tres; tres = *end ? end + 1 : end) {
		unsigned long id = strtoul(tres, &end, 10);
		uint64_t count = *end == '=' ? strtoull(end + 1, &end, 10) : 0;

		for (uint32_t i = 0; i < g_tres_count; i++)
			if (assoc_mgr_tres_array[i]->id == id)
				add_tres(held, i, count);
	}
}

static struct pricing pricing_in(struct price_list prices, const char *partition,
				 const slurmdb_qos_rec_t *qos)
{
	return pricing_for(&prices.settings->tariffs, prices.hardware, name_or_empty(partition),
			   qos ? name_or_empty(qos->name) : "", records_usage_factor(qos));
}

static int64_t limit_seconds(struct price_list prices, const struct partition *partition,
			     uint32_t minutes)
{
	if (minutes == NO_VAL && partition && partition->default_time_s)
		return partition->default_time_s;
	return given32(minutes) ? LESSER(minutes * MINUTE, DURATION_MAX)
				: prices.settings->policy.unlimited_time_s;
}

static void ask_memory(struct demand *demand, uint64_t memory)
{
	if (memory >= NO_VAL64)
		return;
	*(memory & MEM_PER_CPU ? &demand->mib_per_cpu : &demand->mib_per_node) =
		(int64_t)LESSER(memory & ~MEM_PER_CPU, (uint64_t)COUNT_MAX);
	demand->all_memory = !memory;
}

/* The GPUs in a list such as "gres:gpu:a100:2,gres/nic=1"; the spelling varies with the release. */
static int64_t gpus_in(const char *list)
{
	int64_t total = 0;

	for (const char *at = list; at && (at = strstr(at, "gpu")); at += strcspn(at, ",;")) {
		const char *end = at + strcspn(at, ",;");
		const char *number = end;

		if ((at > list && !strchr(":/,", at[-1])) || !strchr(":=,", at[3]))
			continue;
		while (number[-1] >= '0' && number[-1] <= '9')
			number--;
		total += number < end && strchr(":=", number[-1])
				 ? LESSER(strtol(number, NULL, 10), INT32_MAX)
				 : 1;
	}
	return total;
}

/* A job that may run in several partitions pays for the dearest. */
struct bid {
	struct price_list prices;
	struct demand demand;
	struct resources resources;
	const slurmdb_qos_rec_t *qos;
	uint32_t minutes;
	int64_t wall_s; /* what Slurm's limits give a job that names none; 0 for no limit */

	struct price price;
	int64_t limit_s;
	uint64_t partitions;
};

static void bid_in(struct bid *bid, const char *partition)
{
	struct pricing pricing = pricing_in(bid->prices, partition, bid->qos);
	int64_t limit_s = limit_seconds(bid->prices, pricing.partition, bid->minutes);

	if (bid->wall_s && !given32(bid->minutes))
		limit_s = LESSER(limit_s, bid->wall_s);
	estimate_resources(&pricing, &bid->demand, &bid->resources);
	struct price price = tariff_price(&pricing, &bid->resources);

	if (!bid->partitions || price_over(price, limit_s) > price_over(bid->price, bid->limit_s)) {
		bid->price = price;
		bid->limit_s = limit_s;
	}
	bid->partitions |= pricing.partition
				   ? UINT64_C(1) << (pricing.partition -
						     bid->prices.hardware->partitions.items) %
							    64
				   : UINT64_MAX;
}

static void bid_in_each(struct bid *bid, const char *partitions)
{
	char name[256];

	do {
		size_t length = strcspn(partitions, ",");

		*(char *)mempcpy(name, partitions, LESSER(length, sizeof(name) - 1)) = '\0';
		bid_in(bid, name);
		partitions += length;
	} while (*partitions++);
}

static void describe_pending(struct price_list prices, const job_record_t *record, struct job *job)
{
	const details_record *details = record->details;
	const job_array_struct_t *array = record->array_recs;
	struct bid bid = { .prices = prices,
			   .qos = record->qos_ptr,
			   .minutes = record->time_limit };

	for (uint32_t i = TRES_ARRAY_TOTAL_CNT;
	     record->tres_req_cnt && i < LESSER(g_tres_count, (uint32_t)slurmctld_tres_cnt); i++)
		add_tres(&bid.resources, i, record->tres_req_cnt[i]);
	bid.demand = (struct demand){
		.nodes = GREATER(given32(details->min_nodes), given32(details->max_nodes)),
		.tasks = given32(details->num_tasks),
		.tasks_per_node = given16(details->ntasks_per_node),
		.cpus_per_task = given16(details->orig_cpus_per_task),
		.cpus = given32(details->orig_min_cpus),
		.gpus = GREATER(bid.resources.gpus, gpus_in(record->tres_per_job)),
		.gpus_per_node = gpus_in(record->tres_per_node),
		.mib_per_gpu = gpus_in(record->mem_per_tres),
		.exclusive = WANTS_WHOLE_NODES(details),
		.one_thread = details->mc_ptr && details->mc_ptr->threads_per_core == 1,
	};
	if (!bid.demand.mib_per_gpu &&
	    (details->pn_min_memory || (record->bit_flags & JOB_MEM_SET)))
		ask_memory(&bid.demand, details->pn_min_memory);
	bid_in_each(&bid, name_or_empty(record->partition));

	job->phase = PHASE_PENDING;
	job->rate = bid.price.rate;
	job->payment = price_over(bid.price, bid.limit_s);
	job->limit_s = (uint32_t)bid.limit_s;
	job->partitions = bid.partitions;
	job->started = job->since = details->submit_time;
	job->nice = (int32_t)((int64_t)details->nice - NICE_OFFSET);
	if (array && array->task_cnt) {
		job->tasks = job->tasks_allowed = array->task_cnt;
		if (array->max_run_tasks)
			job->tasks_allowed = LESSER(
				job->tasks, array->max_run_tasks - LESSER(array->tot_run_tasks,
									  array->max_run_tasks));
	}
}

int64_t records_seconds_run(const job_record_t *record, time_t when)
{
	if (IS_JOB_SUSPENDED(record))
		return record->pre_sus_time;
	return record->suspend_time ? record->pre_sus_time + when - record->suspend_time
				    : when - record->start_time;
}

static const char *partition_of(const job_record_t *record)
{
	return record->part_ptr ? record->part_ptr->name : name_or_empty(record->partition);
}

static void describe_started(struct price_list prices, const job_record_t *record,
			     const struct mark *mark, struct job *job)
{
	struct pricing pricing = pricing_in(prices, partition_of(record), record->qos_ptr);
	int64_t limit_s =
		limit_seconds(prices, pricing.partition, record->time_limit) - mark->ran_before;
	struct resources held;

	read_held(record->tres_alloc_str, record->nodes, &held);
	struct price price = tariff_price(&pricing, &held);

	job->phase = IS_JOB_SUSPENDED(record) || mark->booting ? PHASE_SUSPENDED : PHASE_RUNNING;
	job->rate = price.rate;
	job->limit_s = (uint32_t)GREATER(limit_s, 0);
	job->payment = price_over(price, limit_s);
	job->started = mark->run_started;
	job->since = GREATER(mark->run_started, record->suspend_time);
	job->ran_s =
		(uint32_t)GREATER(records_seconds_run(record, job->since) - mark->ran_before, 0);
}

void records_job(struct price_list prices, const job_record_t *record, const struct mark *mark,
		 struct job *job)
{
	*job = (struct job){
		.id = record->job_id,
		.array_id = record->array_job_id,
		.array_task = record->array_task_id == NO_VAL ? NOWHERE : record->array_task_id,
		.tasks = 1,
		.tasks_allowed = 1,
	};
	if (mark)
		describe_started(prices, record, mark, job);
	else
		describe_pending(prices, record, job);
}

/* The run as Slurm has it, whether in slurmctld or in the database. */
struct ended_run {
	const char *tres, *nodes;
	const slurmdb_qos_rec_t *qos;
	uint32_t minutes, state;
	int64_t longest_s; /* that it can have run; beyond that, slurmctld was down */
	int64_t ran_before;
	bool booting;
};

static void price_run(struct price_list prices, const struct ended_run *run, struct entry *charge)
{
	struct pricing pricing = pricing_in(prices, charge->names[PARTITION], run->qos);
	int64_t limit_s = limit_seconds(prices, pricing.partition, run->minutes) - run->ran_before;

	struct resources held;

	charge->kind = ENTRY_CHARGE;
	charge->at = charge->ended;
	charge->names[CLUSTER] = name_or_empty(slurm_conf.cluster_name);
	charge->names[QOS] = run->qos ? name_or_empty(run->qos->name) : "";
	charge->refund_due = (run->state & JOB_STATE_BASE) == JOB_NODE_FAIL &&
			     prices.settings->policy.refund_node_failure;
	charge->charged_s = charge->elapsed_s;
	/* An entry for no time at all keeps an import from charging the run later. */
	if (run->booting) {
		charge->charged_s = 0;
		charge->names[REASON] = "ended while its nodes booted";
	} else if (charge->elapsed_s > run->longest_s) {
		charge->charged_s = run->longest_s;
		charge->names[REASON] = "time past its limit is not charged";
	}
	read_held(run->tres, run->nodes, &held);
	entry_price(charge, &held, tariff_price(&pricing, &held), GREATER(limit_s, 0));
}

/* By the highest limit that it has had: an owner may lower it to below the time run. */
static int64_t longest_run(const job_record_t *record, const struct mark *mark)
{
	uint16_t over = record->part_ptr && record->part_ptr->over_time_limit != NO_VAL16
				? record->part_ptr->over_time_limit
				: slurm_conf.over_time_limit;

	if (!given32(mark->most_minutes) || over == INFINITE16)
		return INT64_MAX;
	return GREATER((given32(mark->most_minutes) + over) * MINUTE + slurm_conf.kill_wait -
			       mark->ran_before,
		       0);
}

static const char *user_of(const job_record_t *record)
{
	if (record->assoc_ptr && record->assoc_ptr->user)
		return record->assoc_ptr->user;
	/* The association has been deleted. Asking the name service could block. */
	slurmdb_user_rec_t user = { .uid = record->user_id };

	if (!assoc_mgr_fill_in_user(acct_db_conn, &user, 0, NULL, true) && user.name)
		return user.name;
	return name_or_empty(record->user_name);
}

bool records_charge(struct price_list prices, const job_record_t *record, const struct mark *mark,
		    struct entry *charge)
{
	time_t ended = IS_JOB_RESIZING(record) ? record->resize_time : record->end_time;

	*charge = (struct entry){
		.source = FROM_CONTROLLER,
		.job_id = record->job_id,
		.array_id = record->array_job_id,
		.array_task = record->array_job_id ? record->array_task_id : 0,
		.started = mark->run_started,
		.ended = ended,
		.elapsed_s = records_seconds_run(record, ended) - mark->ran_before,
		.names = NO_NAMES,
	};
	if (charge->elapsed_s <= 0 || ended <= charge->started)
		return false;
	charge->names[ACCOUNT] = name_or_empty(record->account);
	charge->names[USER] = user_of(record);
	charge->names[PARTITION] = partition_of(record);
	charge->names[AUTHOR] = "slurmctld";
	charge->names[REASON] = IS_JOB_RESIZING(record) ? ENTRY_RESIZED : "";
	price_run(prices,
		  &(struct ended_run){ record->tres_alloc_str, record->nodes, record->qos_ptr,
				       record->time_limit, record->job_state,
				       longest_run(record, mark), mark->ran_before, mark->booting },
		  charge);
	return true;
}

static int has_qos_id(void *qos, void *id)
{
	return ((slurmdb_qos_rec_t *)qos)->id == *(uint32_t *)id;
}

bool records_charge_from_database(struct price_list prices, const slurmdb_job_rec_t *record,
				  struct entry *charge)
{
	uint32_t qos_id = record->qosid;

	/* After a resize, the record may keep the job's first start, and have the resize as its
	 * submission. */
	time_t started = GREATER(record->start, record->submit);
	int64_t elapsed_s = (int64_t)record->elapsed - (started - record->start);

	if (!record->start || record->end <= started || elapsed_s <= 0 || !record->tres_alloc_str ||
	    !*record->tres_alloc_str)
		return false;
	*charge = (struct entry){
		.source = FROM_RECOVERY,
		.job_id = record->jobid,
		.array_id = record->array_job_id,
		.array_task = record->array_job_id ? record->array_task_id : 0,
		.started = started,
		.ended = record->end,
		.elapsed_s = LESSER(elapsed_s, record->end - started),
		.names = NO_NAMES,
	};
	charge->names[ACCOUNT] = name_or_empty(record->account);
	charge->names[USER] = name_or_empty(record->user);
	charge->names[PARTITION] = name_or_empty(record->partition);
	charge->names[AUTHOR] = "slurmdbd";

	price_run(prices,
		  &(struct ended_run){
			  .tres = record->tres_alloc_str,
			  .nodes = record->nodes,
			  .qos = assoc_mgr_qos_list
					 ? list_find_first(assoc_mgr_qos_list, has_qos_id, &qos_id)
					 : NULL,
			  .minutes = record->timelimit,
			  .state = record->state,
			  .longest_s = INT64_MAX },
		  charge);
	return true;
}

static const slurmdb_qos_rec_t *qos_asked(const job_desc_msg_t *request,
					  slurmdb_assoc_rec_t *association)
{
	slurmdb_qos_rec_t wanted = { .name = request->qos };
	slurmdb_qos_rec_t *found = NULL;

	if (!wanted.name)
		assoc_mgr_get_default_qos_info(association, &wanted);
	assoc_mgr_fill_in_qos(acct_db_conn, &wanted, 0, &found, true);
	return found;
}

static int64_t most_wall_s(const char *partition, const slurmdb_qos_rec_t *qos,
			   const slurmdb_assoc_rec_t *association)
{
	const part_record_t *record = find_part_record((char *)partition);
	int64_t minutes = record && record->qos_ptr ? given32(record->qos_ptr->max_wall_pj) : 0;

	if (!minutes && qos)
		minutes = given32(qos->max_wall_pj);
	if (!minutes)
		minutes = given32(association->max_wall_pj);
	return accounting_enforce & ACCOUNTING_ENFORCE_LIMITS ? minutes * MINUTE : 0;
}

bool records_submission(struct price_list prices, const job_desc_msg_t *request,
			struct submission *submission)
{
	const char *partitions = request->partition || !default_part_loc ? request->partition
									 : default_part_loc->name;
	slurmdb_assoc_rec_t wanted = { .uid = request->user_id,
				       .acct = request->account,
				       .partition = (char *)partitions };
	slurmdb_assoc_rec_t *association = NULL;

	if (!partitions || assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, 0, &association, true) ||
	    !association)
		return false;
	int64_t tasks = given32(request->num_tasks);
	struct bid bid = {
		.prices = prices,
		.qos = qos_asked(request, association),
		.minutes = request->time_limit,
		.demand = {
			.nodes = GREATER(given32(request->min_nodes), given32(request->max_nodes)),
			.tasks = tasks,
			.tasks_per_node = given16(request->ntasks_per_node),
			.cpus_per_task = given16(request->cpus_per_task),
			.cpus = given32(request->min_cpus),
			.gpus = GREATER(gpus_in(request->tres_per_job), gpus_in(request->tres_per_task) * GREATER(tasks, 1)),
			.gpus_per_node = gpus_in(request->tres_per_node),
			.mib_per_gpu = gpus_in(request->mem_per_tres),
			.exclusive = request->shared == JOB_SHARED_NONE,
			.one_thread = request->threads_per_core == 1,
		},
	};

	bid.wall_s = most_wall_s(partitions, bid.qos, association);
	ask_memory(&bid.demand, request->pn_min_memory);
	bid_in_each(&bid, partitions);
	*submission = (struct submission){ association->id, bid.price, bid.limit_s, 1 };
	/* A partition that we do not know gives every bit; Slurm will have its own word on that. */
	return bid.partitions != UINT64_MAX &&
	       (!request->array_inx || parse_task_count(request->array_inx, &submission->tasks));
}
