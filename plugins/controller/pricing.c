#include "plugins/controller/pricing.h"

#include <string.h>

#include "common/base/text.h"
#include "common/pricing/run_price.h"
#include "common/pricing/sacct_values.h"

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
	job.minimum_s = (uint32_t)estimate.price.minimum_s;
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

micro_su price_paid_before_start(const struct prices *prices, const struct seen_job *seen,
				 const struct run_state *run)
{
	struct prices then = prices_until_run(prices, run->job_started, seen->facts.id);
	struct job queued = price_queued_job(&then, seen, run->job_started);

	return job_in_su(&queued, prices_policy(prices), queued.payment);
}

/* It borrows `resources`, which it fills. */
static struct run run_of(const struct prices *prices, const struct seen_job *seen,
			 const struct run_state *state, struct resources *resources)
{
	const struct selection *selection = &prices->hardware->selection;
	struct job_billing billing = ctld_job_billing(seen->record);

	ctld_job_resources(seen->record, resources);
	/* select/linear gives a job whole nodes, but may record none of their GPUs. */
	if (!resources->gpus && resources->node_list && selection->is_linear &&
	    !selection->unknown_plugin)
		hardware_add_gpus(prices->hardware, resources);
	return (struct run){ .job_id = seen->facts.id,
			     .started = state->run_started,
			     .partition = billing.partition,
			     .qos = billing.qos,
			     .reservation = seen->facts.reservation ? seen->facts.reservation : "",
			     .resources = resources,
			     .earlier = { .job_started = state->job_started,
					  .seconds = state->ran_before_s,
					  .rate = state->rate_before,
					  .nodes = state->nodes_before } };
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
	struct resources resources;
	struct run priced = run_of(prices, seen, run, &resources);
	struct price price = run_price(prices, &priced);
	struct job job = job_of(facts);

	job.phase = facts->phase == PHASE_SUSPENDED || run->is_booting ? PHASE_SUSPENDED
								       : PHASE_RUNNING;
	job.rate = price.rate;
	job.unit = run_pricing(prices, &priced).unit;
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
	int64_t longest_s = run_longest_s(run->most_limit_s, facts->over_time_s, run->ran_before_s);

	charge->charged_s = charge->elapsed_s;
	/* An entry for no time at all keeps an import from charging the run later. */
	if (run->is_booting) {
		charge->charged_s = 0;
		charge->names[REASON] = "ended while its nodes booted";
	} else if (charge->elapsed_s > longest_s) {
		charge->charged_s = longest_s;
		charge->names[REASON] = RUN_PAST_LIMIT;
	}
}

static const char *end_state_of(const struct job_facts *facts)
{
	if (facts->is_resizing)
		return STATE_NAME_RESIZED;
	return facts->state ? facts->state : "";
}

bool price_ended_run(const struct prices *prices, const struct seen_job *seen,
		     const struct run_state *run, struct entry *charge)
{
	const struct job_facts *facts = &seen->facts;
	struct job_billing billing = ctld_job_billing(seen->record);
	time_t ended = facts->is_resizing ? facts->resized : facts->ended;
	struct spans_text spans_text;
	struct tres_text others;
	struct resources resources;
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
		.limit_s = limit_of(prices, facts, run),
		.limit_cut_from_s = facts->limit_cut_from_s,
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
	charge->names[END_STATE] = end_state_of(facts);
	charge_time(facts, run, charge);
	if (run->past) {
		struct run_spans spans = run_spans_until(run, facts, ended);

		entry_set_spans(charge, &spans, &spans_text);
	}
	struct run priced = run_of(prices, seen, run, &resources);

	charge->names[RESERVATION_NAME] = priced.reservation;
	charge->refund_due = facts->has_lost_node &&
			     run_price_list(prices, &priced)->settings->policy.refund_node_failure;
	run_charge(prices, &priced, charge, &others);
	entry_keep(charge);
	return true;
}
