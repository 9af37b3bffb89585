#include "tools/simulate/costs.h"

/* No job's rate counts for more in a wallet, so that sums of them fit. */
#define RATE_MAX (TRACE_CORES_MAX * MICRO)

static struct cost cost_in_core_hours(const struct trace_job *job)
{
	micro_su rate = job->cores * MICRO;
	struct job_amounts amounts = { .rate = rate,
				       .payment = money_over(rate, job->limit_s),
				       .charge = money_over(rate, job->run_s) };

	return (struct cost){ .own = amounts, .in_su = amounts };
}

static struct cost cost_by_tariff(const struct costs *costs, const struct trace_job *job,
				  int64_t when)
{
	const struct trace *trace = costs->workload->trace;
	const struct shape *shape = &trace->shapes.items[job->shape];
	const struct policy *policy = &prices_latest(costs->prices)->settings->policy;
	struct pricing pricing =
		pricing_for(prices_at(costs->prices, when),
			    trace->partitions.list.items[shape->partition], shape->qos);
	struct resources resources;

	trace_resources(trace, job, &resources);
	struct price price = tariff_price(&pricing, &resources);
	struct cost cost = { .own = { .rate = price.rate,
				      .payment = price_over(price, job->limit_s),
				      .charge = price_over(price, job->run_s) },
			     .unit = pricing.unit };

	if (job->node_failed && policy->refund_node_failure)
		cost.own.charge = 0;
	cost.in_su.rate = unit_in_su(&policy->units, cost.unit, cost.own.rate);
	cost.in_su.rate = LESSER(cost.in_su.rate, RATE_MAX);
	cost.in_su.payment = unit_in_su(&policy->units, cost.unit, cost.own.payment);
	cost.in_su.charge = unit_in_su(&policy->units, cost.unit, cost.own.charge);
	return cost;
}

struct costs *costs_create(const struct workload *workload, const struct prices *prices)
{
	struct costs *costs = NEW(struct costs, 1);
	double rate_seconds = 0;

	costs->workload = workload;
	costs->prices = prices;
	costs->of = NEW(struct cost, workload->count);
	for (uint32_t i = 0; i < workload->count; i++) {
		const struct trace_job *job = &workload->jobs[i];

		costs->of[i] =
			prices ? cost_by_tariff(costs, job, job->submit) : cost_in_core_hours(job);
		rate_seconds += (double)costs->of[i].in_su.rate * job->run_s;
	}
	costs->mean_cluster_rate = money_scale(money_round(rate_seconds / workload->use[ROOT]),
					       workload->machine->cpus, 1);
	return costs;
}

void costs_destroy(struct costs *costs)
{
	if (costs)
		free(costs->of);
	free(costs);
}

void costs_start(struct costs *costs, uint32_t job, int64_t now)
{
	const struct trace_job *run = &costs->workload->jobs[job];

	if (costs->prices &&
	    prices_at(costs->prices, now).tariffs != prices_at(costs->prices, run->submit).tariffs)
		costs->of[job] = cost_by_tariff(costs, run, now);
}

micro_su costs_cluster_rate(const struct costs *costs, int64_t now)
{
	VEC_EACH (partition, costs->workload->machine->partitions)
		if (partition->nodes && costs->prices)
			return tariff_cluster_rate(prices_at(costs->prices, now));
	return costs->mean_cluster_rate;
}
