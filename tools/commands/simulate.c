/* simulate: replays a history of jobs under several policies, and compares them. */
#include <sys/stat.h>

#include "common/base/text.h"
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/simulate/findings.h"
#include "tools/simulate/report.h"
#include "tools/simulate/schedule.h"
#include "tools/simulate/study.h"

/* For each policy, in the tables that list accounts. */
enum { ROWS_PRINTED = 6 };

static bool is_same_file(const char *one, const char *other)
{
	struct stat a;
	struct stat b;

	return one && other && !stat(one, &a) && !stat(other, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool is_an_input(const char *path, const struct policy_list *list,
			const struct request *request)
{
	static const char *const inputs[] = { "trace", "shares", "config", "grants", "slurm-conf" };

	for (size_t i = 0; i < COUNT_OF(inputs); i++)
		if (is_same_file(path, request_text(request, inputs[i])))
			return true;
	for (size_t i = 0; i < list->count; i++)
		if (is_same_file(path, list->contenders[i].settings_path) ||
		    is_same_file(path, list->contenders[i].grants_path))
			return true;
	return false;
}

static bool spares_inputs(const char *output, const struct policy_list *list,
			  const struct request *request, struct fault *fault)
{
	if (is_an_input(output, list, request))
		return FAIL(fault, "%s is an input, and would be overwritten; give another name",
			    output);
	return true;
}

static bool check_outputs(const struct policy_list *list, const struct request *request,
			  struct fault *fault)
{
	const char *folder = request_text(request, "schedule");
	bool sound = spares_inputs(request_text(request, "report"), list, request, fault);

	for (size_t i = 0; sound && folder && i < list->count; i++) {
		char *path = text_format("%s/%s.csv", folder, list->contenders[i].name);

		sound = spares_inputs(path, list, request, fault);
		free(path);
	}
	return sound;
}

static bool compare(const struct study *study, const struct request *request, json_object *result,
		    struct fault *fault)
{
	const struct policy_list *list = &study->policy_list;
	const char *folder = request_text(request, "schedule");
	const char *report = request_text(request, "report");
	struct outcome *outcomes = NEW(struct outcome, list->count);
	bool done = true;

	for (size_t i = 0; done && i < list->count; i++) {
		const struct contender *contender = &list->contenders[i];

		outcomes[i] = outcome_of(contender->name,
					 contender_trial(list, contender, study->workload));
		if (folder)
			done = schedule_write(folder, study->workload, &outcomes[i], fault);
	}
	if (done)
		findings_put(result, study->workload, outcomes, list->count,
			     request_text(request, "json"));
	if (done && report)
		done = report_write(report, study->workload, outcomes, list->count, result, fault);
	for (size_t i = 0; i < list->count; i++)
		outcome_free(&outcomes[i]);
	free(outcomes);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct study study = { 0 };
	bool done = policy_list_parse(&study.policy_list, site, request, fault) &&
		    check_outputs(&study.policy_list, request, fault) &&
		    study_read(&study, site, request, result, fault) &&
		    compare(&study, request, result, fault);

	study_free(&study);
	return done;
}

/* A program gets only the first table, since each has other columns. */
static void print(json_object *result, const struct request *request)
{
	findings_table_vec tables = findings_tables(result, ROWS_PRINTED);
	size_t count = table_is_parsable(request) ? 1 : tables.count;

	for (size_t i = 0; i < count; i++) {
		if (i)
			printf("\n%s:\n", tables.items[i].title);
		table_print(tables.items[i].rows, tables.items[i].columns, request);
	}
	if (count > 1)
		putchar('\n');
	findings_tables_free(&tables);
}

const struct command simulate_command = {
	.name = "simulate",
	.operands = "TRACE",
	.summary = "Replay a history of jobs under several policies, and compare them",
	.details =
		"TRACE is sacct's output or is in the Standard Workload Format, plain or gzip; - "
		"is\n"
		"standard input. sacct's is replayed on the site's partitions, tariffs, shares and "
		"grants.\n"
		"The policies are sledger, fairtree, fifo and sledger:FILE, with those settings;\n"
		"sledger:FILE+GRANTS and sledger:+GRANTS take a file of grants too.",
	.flags = FLAGS(
		{ "policy", 0, "LIST", "default: sledger,fairtree,fifo" },
		{ "cores", 0, "N", "one pool of so many cores, in place of partitions" },
		{ "slurm-conf", 0, "FILE", "its nodes and partitions, in place of the site's" },
		{ "grants", 0, "FILE", "as for grant --file, or none; default: the ledger's" },
		FILE_FLAGS,
		{ "shares", 0, "HOW",
		  "equal, use, or what sshare -aP prints; default: the site's" },
		{ "flat", 0, NULL, "a wallet for each user, and no accounts" },
		{ "age-weight", 0, "X",
		  "PriorityWeightAge over PriorityWeightFairshare; default: 0" },
		{ "size-weight", 0, "X", "likewise for PriorityWeightJobSize" },
		{ "reservations", 0, "N",
		  "jobs that backfill plans for in each partition; default: 1" },
		{ "half-life", 0, "TIME", "fairtree's PriorityDecayHalfLife; default: 7-0" },
		{ "calc-period", 0, "TIME", "fairtree's PriorityCalcPeriod; default: 5" },
		{ "schedule", 0, "DIR", "write each policy's schedule there, as NAME.csv" },
		{ "report", 0, "FILE", "write an HTML page of plots" },
		{ "columns", 0, "LIST", "sacct's columns, if the file has no header" },
		{ "delimiter", 0, "TEXT", "what stands between sacct's columns" }),
	.run = run,
	.print = print,
};
