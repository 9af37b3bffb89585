/* Jobs that are asked for or queued, and what they may cost. */
#include "common/base/text.h"
#include "plugins/controller/records_fields.h"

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

void records_pending(struct price_list prices, const job_record_t *record, struct job *job)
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

	*job = job_of(record);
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
