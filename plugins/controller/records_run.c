/* Runs that are under way or have ended, and their charges. */
#include "common/base/text.h"
#include "plugins/controller/records_fields.h"

/*
 * From "1=128,2=235520,4=1": the very text that slurmdbd is given, so sacct agrees with us. GPUs
 * that it leaves out are added.
 */
static void read_held(const job_record_t *record, struct resources *held)
{
	*held = (struct resources){ .node_list = record->nodes };
	for (char *tres = record->tres_alloc_str, *end; tres && *tres;
	     tres = *end ? end + 1 : end) {
		unsigned long id = strtoul(tres, &end, 10);
		uint64_t count = *end == '=' ? strtoull(end + 1, &end, 10) : 0;

		for (uint32_t i = 0; i < g_tres_count && count <= (uint64_t)COUNT_MAX; i++)
			if (assoc_mgr_tres_array[i]->id == id)
				resources_add(held, assoc_mgr_tres_name_array[i], (int64_t)count);
	}
	records_add_gres(record, held);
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

static const char *qos_of(const job_record_t *record)
{
	return record->qos_ptr ? name_or_empty(record->qos_ptr->name) : "";
}

/* A resize keeps the prices at which the job started. */
static struct pricing pricing_of(const struct prices *prices, const job_record_t *record,
				 const struct mark *mark, struct resources *held)
{
	read_held(record, held);
	/* select/linear gives a job whole nodes, but may record none of their GPUs. */
	if (!held->gpus && held->node_list && xstrstr(slurm_conf.select_type, "linear"))
		hardware_add_gpus(prices->hardware, held);
	return pricing_for(prices_of_run(prices, mark->job_started, record->job_id),
			   partition_of(record), qos_of(record));
}

static int64_t limit_of(const struct prices *prices, const job_record_t *record,
			const struct mark *mark)
{
	int64_t limit_s = given32(record->time_limit)
				  ? LESSER(record->time_limit * MINUTE, DURATION_MAX)
				  : prices_latest(prices)->settings->policy.unlimited_time_s;

	return GREATER(limit_s - mark->ran_before, 0);
}

void records_started(const struct prices *prices, const job_record_t *record,
		     const struct mark *mark, struct job *job)
{
	struct resources held;
	struct pricing pricing = pricing_of(prices, record, mark, &held);
	struct price price = tariff_price(&pricing, &held);
	int64_t limit_s = limit_of(prices, record, mark);

	*job = job_of(record);
	job->phase = IS_JOB_SUSPENDED(record) || mark->booting ? PHASE_SUSPENDED : PHASE_RUNNING;
	job->rate = price.rate;
	job->unit = pricing.unit;
	job->limit_s = (uint32_t)limit_s;
	job->payment = price_over(price, limit_s);
	job->started = mark->run_started;
	job->since = GREATER(mark->run_started, record->suspend_time);
	job->ran_s =
		(uint32_t)GREATER(records_seconds_run(record, job->since) - mark->ran_before, 0);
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

/* Asking the name service could block, so a user whom Slurm does not know goes by number. */
static const char *user_of(const job_record_t *record, char number[16])
{
	if (record->assoc_ptr && record->assoc_ptr->user)
		return record->assoc_ptr->user;
	slurmdb_user_rec_t user = { .uid = record->user_id };

	if (!assoc_mgr_fill_in_user(acct_db_conn, &user, 0, NULL, true) && user.name)
		return user.name;
	snprintf(number, 16, "#%u", record->user_id);
	return record->user_name ? record->user_name : number;
}

/* Where associations are not enforced, an account's name is whatever the user typed. */
static const char *account_of(const job_record_t *record, char typed[256])
{
	if (record->assoc_ptr || !record->account)
		return name_or_empty(record->account);
	text_copy_part(typed, 256, record->account, strlen(record->account));
	return text_lower(text_make_printable(typed));
}

static void charge_time(const job_record_t *record, const struct mark *mark, struct entry *charge)
{
	int64_t longest_s = longest_run(record, mark);

	charge->charged_s = charge->elapsed_s;
	/* An entry for no time at all keeps an import from charging the run later. */
	if (mark->booting) {
		charge->charged_s = 0;
		charge->names[REASON] = "ended while its nodes booted";
	} else if (charge->elapsed_s > longest_s) {
		charge->charged_s = longest_s;
		charge->names[REASON] = "time past its limit is not charged";
	}
}

bool records_charge(const struct prices *prices, const job_record_t *record,
		    const struct mark *mark, struct entry *charge)
{
	struct resources held;
	char number[16];
	char typed[256];
	time_t ended = IS_JOB_RESIZING(record) ? record->resize_time : record->end_time;

	*charge = (struct entry){
		.kind = ENTRY_CHARGE,
		.source = FROM_CONTROLLER,
		.at = ended,
		.job_id = record->job_id,
		.array_id = record->array_job_id,
		.array_task = record->array_job_id ? record->array_task_id : 0,
		.started = mark->run_started,
		.ended = ended,
		.elapsed_s = records_seconds_run(record, ended) - mark->ran_before,
		.refund_due = (record->job_state & JOB_STATE_BASE) == JOB_NODE_FAIL &&
			      prices_latest(prices)->settings->policy.refund_node_failure,
		.names = NO_NAMES,
	};
	if (charge->elapsed_s <= 0 || ended <= charge->started)
		return false;
	charge->names[CLUSTER] = name_or_empty(slurm_conf.cluster_name);
	charge->names[ACCOUNT] = account_of(record, typed);
	charge->names[USER] = user_of(record, number);
	charge->names[QOS] = qos_of(record);
	charge->names[PARTITION] = partition_of(record);
	charge->names[AUTHOR] = "slurmctld";
	charge->names[REASON] = IS_JOB_RESIZING(record) ? ENTRY_RESIZED : "";
	charge_time(record, mark, charge);
	struct pricing pricing = pricing_of(prices, record, mark, &held);
	struct entry_detail detail;

	entry_price(charge, &pricing, &held, limit_of(prices, record, mark), &detail);
	entry_keep(charge);
	return true;
}

void records_price_recovered(const struct prices *prices, struct recovered_run *run)
{
	struct entry *charge = &run->charge;
	struct pricing pricing = pricing_for(prices_of_run(prices, charge->started, charge->job_id),
					     charge->names[PARTITION], charge->names[QOS]);

	charge->kind = ENTRY_CHARGE;
	charge->at = charge->ended;
	charge->charged_s = charge->elapsed_s;
	charge->refund_due =
		run->node_failed && prices_latest(prices)->settings->policy.refund_node_failure;
	entry_price(charge, &pricing, &run->held, run->limit_s ? run->limit_s : UNSET,
		    &run->detail);
}
