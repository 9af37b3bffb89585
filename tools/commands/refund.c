/* refund: gives back what a job was charged. */
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct change change;
	struct job_name job;
	time_t start = 0;

	return job_name_parse(request_text(request, "job"), &job, fault) &&
	       request_time(request, "start", &start, fault) &&
	       change_begin(&change, site, request, fault) &&
	       change_end(
		       &change,
		       ledger_refund(&change, job, start, request_text(request, "cluster"), fault),
		       result);
}

const struct command refund_command = {
	.name = "refund",
	.operands = "JOB",
	.summary = "Give back a job's charges, to its allocation and its wallets",
	.details = "An array's id refunds all its tasks; a heterogeneous job's parts are 123+0, "
		   "123+1 and so on.\nFor part of a charge, use adjust.",
	.flags = FLAGS({ "start", 'S', "TIME", "only the run that started then" },
		       { "cluster", 'M', "NAME", "the job ran on that cluster of a shared budget" },
		       CHANGE_FLAGS),
	.posted = true,
	.run = run,
	.print = change_print,
};
