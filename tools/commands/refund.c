/* refund: gives back what jobs were charged, by their ids or for an outage. */
#include <string.h>

#include "common/base/text.h"
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

typedef VEC(struct job_name) job_name_vec;

static bool read_jobs(const struct request *request, job_name_vec *jobs, struct fault *fault)
{
	const char *list = request_text(request, "job");
	char text[64];

	while (text_next_item(&list, ", \t\r\n", text, sizeof(text))) {
		struct job_name job;

		if (!job_name_parse(text, &job, fault)) {
			fault->field = "job";
			return false;
		}
		VEC_PUSH(*jobs, job);
	}
	return jobs->count || !request_text(request, "job") ||
	       FAIL_IN(fault, "job", "the list of jobs is empty");
}

static bool read_percent(const struct request *request, int64_t *part, struct fault *fault)
{
	const char *text = request_text(request, "percent");

	if (!text)
		return true;
	char *with_sign = text_format("%s%s", text, strchr(text, '%') ? "" : "%");
	bool is_sound = percent_parse(with_sign, part) && *part > 0 && *part <= MICRO;

	free(with_sign);
	return is_sound ||
	       FAIL_IN(fault, "percent",
		       "percent cannot be \"%s\"; write one above 0 and up to 100", text);
}

static bool check_choice(const struct request *request, const struct refund_order *order,
			 struct fault *fault)
{
	bool has_end = request_text(request, "end");

	if (order->job_count)
		return (!has_end && !order->nodes && !order->states) ||
		       FAIL(fault,
			    "name jobs, or choose them with --end, --nodes and --state; not both");
	if (!request_text(request, "start") || !has_end)
		return FAIL(fault,
			    "write: sledger refund JOB..., or: sledger refund -S TIME -E TIME");
	return order->start < order->end ||
	       FAIL_IN(fault, "end", "the start is not before the end");
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	job_name_vec jobs = { 0 };
	struct refund_order order = { .cluster = request_text(request, "cluster"),
				      .nodes = request_text(request, "nodes"),
				      .states = request_text(request, "state") };
	bool done = read_jobs(request, &jobs, fault) && read_percent(request, &order.part, fault) &&
		    request_time(request, "start", &order.start, fault) &&
		    request_time(request, "end", &order.end, fault);

	order.jobs = jobs.items;
	order.job_count = jobs.count;
	done = done && check_choice(request, &order, fault) &&
	       change_begin(&change, site, request, fault) &&
	       change_end(&change, ledger_refund_runs(&change, order, fault), result);
	free(jobs.items);
	return done;
}

const struct command refund_command = {
	.name = "refund",
	.operands = "[JOB]...",
	.summary = "Give back jobs' charges, to their allocations and wallets",
	.details = "An array's id refunds all its tasks; a heterogeneous job's parts are 123+0, "
		   "123+1 and so on.\nWithout jobs, it refunds the runs that went on at any time "
		   "between "
		   "--start and --end.\nAll of them are refunded, or none.",
	.flags =
		FLAGS({ "percent", 0, "N", "so much of each run in all; 100 otherwise" },
		      { "start", 'S', "TIME",
			"when the outage began; with jobs, only the run that started then" },
		      { "end", 'E', "TIME", "when the outage ended" },
		      { "nodes", 'N', "LIST", "only runs on any of these nodes, such as nid[1-8]" },
		      { "state", 's', "LIST", "only runs that ended so, such as NODE_FAIL,FAILED" },
		      { "cluster", 'M', "NAME", "the jobs ran on that cluster of a shared budget" },
		      CHANGE_FLAGS),
	.posted = true,
	.run = run,
	.print = change_print,
};
