/* Runs that are under way or have ended, and their charges. */
#include "plugins/controller/records_fields.h"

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

void records_started(struct price_list prices, const job_record_t *record, const struct mark *mark,
		     struct job *job)
{
	struct pricing pricing = pricing_in(prices, partition_of(record), record->qos_ptr);
	int64_t limit_s =
		limit_seconds(prices, pricing.partition, record->time_limit) - mark->ran_before;
	struct resources held;

	read_held(record->tres_alloc_str, record->nodes, &held);
	struct price price = tariff_price(&pricing, &held);

	*job = job_of(record);
	job->phase = IS_JOB_SUSPENDED(record) || mark->booting ? PHASE_SUSPENDED : PHASE_RUNNING;
	job->rate = price.rate;
	job->limit_s = (uint32_t)GREATER(limit_s, 0);
	job->payment = price_over(price, limit_s);
	job->started = mark->run_started;
	job->since = GREATER(mark->run_started, record->suspend_time);
	job->ran_s =
		(uint32_t)GREATER(records_seconds_run(record, job->since) - mark->ran_before, 0);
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

static int has_name(void *qos, void *name)
{
	return !xstrcmp(((slurmdb_qos_rec_t *)qos)->name, name);
}

void records_price_recovered(struct price_list prices, struct recovered_run *run)
{
	struct entry *charge = &run->charge;
	const slurmdb_qos_rec_t *qos =
		assoc_mgr_qos_list
			? list_find_first(assoc_mgr_qos_list, has_name, (char *)charge->names[QOS])
			: NULL;
	struct pricing pricing = pricing_in(prices, charge->names[PARTITION], qos);

	charge->kind = ENTRY_CHARGE;
	charge->at = charge->ended;
	charge->charged_s = charge->elapsed_s;
	charge->refund_due = run->node_failed && prices.settings->policy.refund_node_failure;
	entry_price(charge, &run->held, tariff_price(&pricing, &run->held),
		    run->limit_s ? run->limit_s : UNSET);
}
