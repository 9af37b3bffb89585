#include "plugins/controller/pricing.h"

#include <string.h>

#include "common/base/text.h"

static struct job job_of(const struct job_facts *facts)
{
	return (struct job){ .id = facts->id,
			     .array_id = facts->array_id,
			     .array_task = facts->array_task,
			     .tasks = 1,
			     .tasks_allowed = 1 };
}

struct job price_queued_job(const struct prices *prices, const struct seen_job *seen, time_t now)
{
	const struct job_facts *facts = &seen->facts;
	struct job job = job_of(facts);
	struct job_request request;
	struct estimate estimate;

	ctld_job_request(seen->record, &request);
	prices_estimate(prices, &request, now, facts->begins, &estimate);
	job.phase = PHASE_PENDING;
	job.rate = estimate.price.rate;
	job.payment = price_over(estimate.price, estimate.limit_s);
	job.limit_s = (uint32_t)estimate.limit_s;
	job.partitions = estimate.partitions;
	job.unit = estimate.unit;
	job.other_units = estimate.units & (unit_set) ~(1U << estimate.unit);
	job.started = facts->submitted;
	/* Slurm clears the begin time at a hold, so that earns no age. */
	job.since = GREATER(facts->submitted, facts->begins ? facts->begins : now);
	job.nice = facts->nice;
	job.part = facts->part;
	job.tasks = facts->tasks;
	job.tasks_allowed = facts->tasks_allowed;
	job.is_sibling = facts->is_sibling;
	return job;
}

/* A resize keeps the prices at which the job started. */
static struct pricing pricing_of(const struct prices *prices, const struct seen_job *seen,
				 const struct run_state *run, struct resources *held)
{
	struct job_billing billing = ctld_job_billing(seen->record);

	ctld_job_resources(seen->record, held);
	/* select/linear gives a job whole nodes, but may record none of their GPUs. */
	if (!held->gpus && held->node_list && prices->hardware->selection.is_linear &&
	    !prices->hardware->selection.unknown_plugin)
		hardware_add_gpus(prices->hardware, held);
	return pricing_for(prices_of_run(prices, run->job_started, seen->facts.id),
			   billing.partition, billing.qos);
}

static int64_t limit_of(const struct prices *prices, const struct job_facts *facts,
			const struct run_state *run)
{
	int64_t limit_s = facts->limit_s ? facts->limit_s : prices_policy(prices)->unlimited_time_s;

	return GREATER(limit_s - run->ran_before_s, 0);
}

struct job price_started_job(const struct prices *prices, const struct seen_job *seen,
			     const struct run_state *run)
{
	const struct job_facts *facts = &seen->facts;
	struct resources held;
	struct pricing pricing = pricing_of(prices, seen, run, &held);
	struct price price = tariff_price(&pricing, &held);
	struct job job = job_of(facts);

	job.phase = facts->phase == PHASE_SUSPENDED || run->is_booting ? PHASE_SUSPENDED
								       : PHASE_RUNNING;
	job.rate = price.rate;
	job.unit = pricing.unit;
	job.limit_s = (uint32_t)limit_of(prices, facts, run);
	job.payment = price_over(price, job.limit_s);
	job.started = run->run_started;
	job.since = GREATER(run->run_started, facts->suspended);
	job.ran_s = (uint32_t)GREATER(seconds_run(facts, job.since) - run->ran_before_s, 0);
	return job;
}

/* Where associations are not enforced, an account's name is whatever the user typed. */
static const char *account_of(const struct job_facts *facts, char typed[256])
{
	if (facts->has_association || !facts->account)
		return facts->account ? facts->account : "";
	text_copy_part(typed, 256, facts->account, strlen(facts->account));
	return text_lower(text_make_printable(typed));
}

/* By the highest limit that it has had: an owner may lower it to below the time run. */
static void charge_time(const struct job_facts *facts, const struct run_state *run,
			struct entry *charge)
{
	int64_t longest_s =
		run->most_limit_s == INT64_MAX || facts->over_time_s < 0
			? INT64_MAX
			: GREATER(run->most_limit_s + facts->over_time_s - run->ran_before_s, 0);

	charge->charged_s = charge->elapsed_s;
	/* An entry for no time at all keeps an import from charging the run later. */
	if (run->is_booting) {
		charge->charged_s = 0;
		charge->names[REASON] = "ended while its nodes booted";
	} else if (charge->elapsed_s > longest_s) {
		charge->charged_s = longest_s;
		charge->names[REASON] = "time past its limit is not charged";
	}
}

bool price_ended_run(const struct prices *prices, const struct seen_job *seen,
		     const struct run_state *run, struct entry *charge)
{
	const struct job_facts *facts = &seen->facts;
	struct job_billing billing = ctld_job_billing(seen->record);
	time_t ended = facts->is_resizing ? facts->resized : facts->ended;
	struct entry_detail detail;
	struct resources held;
	char number[16];
	char typed[256];

	*charge = (struct entry){
		.kind = ENTRY_CHARGE,
		.source = FROM_CONTROLLER,
		.at = ended,
		.job_id = facts->id,
		.array_id = facts->array_id,
		.array_task = facts->array_id ? facts->array_task : 0,
		.started = run->run_started,
		.ended = ended,
		.elapsed_s = seconds_run(facts, ended) - run->ran_before_s,
		.refund_due = facts->has_lost_node && prices_policy(prices)->refund_node_failure,
		.names = NO_NAMES,
	};
	if (charge->elapsed_s <= 0 || ended <= charge->started)
		return false;
	charge->names[CLUSTER] = ctld_config().cluster;
	charge->names[ACCOUNT] = account_of(facts, typed);
	charge->names[USER] = ctld_job_user(seen->record, number);
	charge->names[QOS] = billing.qos;
	charge->names[PARTITION] = billing.partition;
	charge->names[AUTHOR] = "slurmctld";
	charge->names[REASON] = facts->is_resizing ? ENTRY_RESIZED : "";
	charge_time(facts, run, charge);
	struct pricing pricing = pricing_of(prices, seen, run, &held);

	entry_price(charge, &pricing, &held, limit_of(prices, facts, run), &detail);
	entry_keep(charge);
	return true;
}

void price_found_run(const struct prices *prices, struct found_run *run)
{
	struct entry *charge = &run->charge;
	struct pricing pricing = pricing_for(prices_of_run(prices, charge->started, charge->job_id),
					     charge->names[PARTITION], charge->names[QOS]);

	charge->kind = ENTRY_CHARGE;
	charge->at = charge->ended;
	charge->charged_s = charge->elapsed_s;
	charge->refund_due = run->has_lost_node && prices_policy(prices)->refund_node_failure;
	entry_price(charge, &pricing, &run->held, run->limit_s ? run->limit_s : UNSET,
		    &run->detail);
}
