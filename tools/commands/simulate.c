/* simulate: replays a history of jobs under several policies, and compares them. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/commands/list.h"
#include "tools/simulate/report.h"
#include "tools/simulate/schedule.h"

static const struct {
	const char *key, *why;
} omissions[OMISSIONS] = {
	[NO_RUN_TIME] = { "no_run_time", "no run time" },
	[NO_CORES] = { "no_cores", "no processors" },
	[NO_SUBMIT_TIME] = { "no_submit_time", "no submit time" },
	[UNFINISHED] = { "unfinished", "not finished" },
	[PART_OF_A_JOB] = { "part_of_a_job", "only a part of a job" },
	[DUPLICATE] = { "duplicate", "listed twice" },
	[TOO_WIDE] = { "too_wide", "wider than the cluster" },
};

static bool is_same_file(const char *one, const char *other)
{
	struct stat a;
	struct stat b;

	return one && other && !stat(one, &a) && !stat(other, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool spares_inputs(const char *output, const struct request *request, struct fault *fault)
{
	static const char *const inputs[] = { "trace", "shares", "config" };

	for (size_t i = 0; i < COUNT_OF(inputs); i++)
		if (is_same_file(output, request_text(request, inputs[i])))
			return FAIL(fault,
				    "%s is an input, and would be overwritten; give another name",
				    output);
	return true;
}

static bool check_outputs(const struct policy_list *policy_list, const struct request *request,
			  struct fault *fault)
{
	const char *folder = request_text(request, "schedule");
	bool sound = spares_inputs(request_text(request, "report"), request, fault);

	for (size_t i = 0; sound && folder && i < policy_list->count; i++) {
		char *path = text_format("%s/%s.csv", folder, policy_list->contenders[i].name);

		sound = spares_inputs(path, request, fault);
		free(path);
	}
	return sound;
}

static bool read_sharing(const struct request *request, struct shares *shares,
			 struct sharing *sharing, struct fault *fault)
{
	const char *choice = request_text(request, "shares");

	sharing->flat = request_text(request, "flat");
	sharing->by_use = choice && !strcasecmp(choice, "use");
	if (!choice || sharing->by_use || !strcasecmp(choice, "equal"))
		return true;
	sharing->listed = shares;
	if (strcmp(choice, "-") != 0 && access(choice, F_OK) && errno == ENOENT)
		return FAIL(fault, "--shares takes equal, use or a file, and there is no file %s",
			    choice);
	return shares_read(choice, shares, fault);
}

static bool has_jobs(const struct trace *trace, const char *path, struct fault *fault)
{
	size_t most = 0;

	if (trace->jobs.count)
		return true;
	for (size_t i = 1; i < OMISSIONS; i++)
		if (trace->left_out[i] > trace->left_out[most])
			most = i;
	if (!trace->left_out[most])
		return FAIL(fault, "%s has no jobs", path);
	return FAIL(fault, "%s has no job that can be replayed; %ld left out: %s", path,
		    (long)trace->left_out[most], omissions[most].why);
}

static bool read_trace(const struct request *request, struct trace *trace, const char **origin,
		       struct fault *fault)
{
	const char *path = request_text(request, "trace");
	int64_t cores = 0;

	if (!request_count(request, "cores", &cores, fault))
		return false;
	if (request_text(request, "cores") && (cores < 1 || cores > TRACE_CORES_MAX))
		return FAIL(fault, "--cores must be from 1 to %d", TRACE_CORES_MAX);
	if (!trace_read(trace, path, request_text(request, "columns"),
			request_text(request, "delimiter"), fault) ||
	    !has_jobs(trace, path, fault))
		return false;
	*origin = cores		 ? ""
		  : trace->cores ? ", as its header says"
				 : ", the most that it shows in use; set that with --cores";
	if (!cores)
		cores = trace->cores ? trace->cores : trace_peak_cores(trace);
	if (!cores || cores > TRACE_CORES_MAX)
		return FAIL(fault,
			    "%s does not show how many cores the cluster has; give --cores N",
			    path);
	trace_finish(trace, cores);
	return has_jobs(trace, path, fault);
}

static void describe_input(json_object *result, const struct workload *workload, const char *origin)
{
	const struct trace *trace = workload->trace;
	json_object *left_out = json_object_new_object();

	put_count(result, "jobs", workload->count);
	put_count(result, "cores", workload->cores);
	add_note(result, "Replayed %u job%s on %ld core%s%s.", workload->count,
		 workload->count == 1 ? "" : "s", (long)workload->cores,
		 workload->cores == 1 ? "" : "s", origin);
	json_object_object_add(result, "left_out", left_out);
	for (size_t i = 0; i < OMISSIONS; i++) {
		put_count(left_out, omissions[i].key, trace->left_out[i]);
		if (trace->left_out[i])
			add_note(result, "Left out %ld: %s.", (long)trace->left_out[i],
				 omissions[i].why);
	}
	put_count(result, "limits_raised", trace->limits_raised);
	if (trace->limits_raised)
		add_note(result,
			 "Took the run time as the limit of %ld that had none or outran it.",
			 (long)trace->limits_raised);
	if (workload->unlisted)
		add_note(result,
			 "Gave 1 share to each account or user that the file of shares lacks: %ld "
			 "in all.",
			 (long)workload->unlisted);
}

static void put_wallets(json_object *list, const struct workload *workload,
			const struct outcome *outcome)
{
	for (uint32_t i = 1; i < tree_size(workload->tree); i++) {
		const struct association *association = tree_at(workload->tree, i);
		json_object *row = add_row(list);

		put_text(row, "account", association->account);
		put_name(row, "user", association->user);
		put_text(row, "parent", tree_at(workload->tree, association->parent)->account);
		if (association->shares == SHARES_OF_PARENT)
			put_null(row, "shares");
		else
			put_count(row, "shares", association->shares);
		put_count(row, "jobs", outcome->waits[i].jobs);
		put_number(row, "su", workload->use[i] / HOUR, 4);
		put_number(row, "due_su", fmax(outcome->fairness[i].due, 0) / HOUR, 4);
		put_number(row, "deficit_su", outcome->fairness[i].deficit / HOUR, 4);
		put_number(row, "mean_wait_s",
			   outcome->waits[i].jobs ? mean_wait(outcome->waits[i]) : NAN, 1);
		if (outcome->factors && *association->user)
			put_number(row, "factor", outcome->factors[i], 6);
	}
}

static void put_outcome(json_object *row, const struct outcome *outcome)
{
	put_text(row, "name", outcome->name);
	put_number(row, "utilization", outcome->utilization, 4);
	put_number(row, "mean_wait_s", outcome->mean_wait_s, 1);
	put_count(row, "p99_wait_s", outcome->p99_wait_s);
	put_count(row, "longest_wait_s", outcome->longest_wait_s);
	put_number(row, "bounded_slowdown", outcome->bounded_slowdown, 2);
	put_number(row, "daily_deficit", outcome->daily_deficit, 6);
	put_number(row, "weekly_deficit", outcome->weekly_deficit, 6);
	put_number(row, "first_job_wait_s", outcome->first_job_wait_s, 1);
	put_number(row, "light_user_wait_s", outcome->light_user_wait_s, 1);
	put_number(row, "top_level_deficit", outcome->top_level_deficit, 6);
}

static bool compare(const struct workload *workload, const struct policy_list *policy_list,
		    const struct request *request, json_object *result, struct fault *fault)
{
	const char *folder = request_text(request, "schedule");
	const char *report = request_text(request, "report");
	struct outcome *outcomes = NEW(struct outcome, policy_list->count);
	json_object *policies = put_list(result, "policies");
	bool done = true;

	for (size_t i = 0; done && i < policy_list->count; i++) {
		json_object *row = add_row(policies);

		outcomes[i] = outcome_of(
			workload, policy_list->scheduling, policy_list->contenders[i].name,
			contender_ranker(policy_list, &policy_list->contenders[i], workload));
		put_outcome(row, &outcomes[i]);
		if (request_text(request, "json"))
			put_wallets(put_list(row, "wallets"), workload, &outcomes[i]);
		done = !folder || schedule_write(folder, workload, &outcomes[i], fault);
	}
	done = done && (!report || report_write(report, workload, outcomes, policy_list->count,
						result, fault));
	for (size_t i = 0; i < policy_list->count; i++)
		outcome_free(&outcomes[i]);
	free(outcomes);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct policy_list policy_list = { 0 };
	struct shares shares = { 0 };
	struct sharing sharing = { 0 };
	struct trace trace = { 0 };
	const char *origin = "";
	bool done = policy_list_parse(&policy_list, site, request, fault) &&
		    check_outputs(&policy_list, request, fault) &&
		    read_sharing(request, &shares, &sharing, fault) &&
		    read_trace(request, &trace, &origin, fault);

	if (done) {
		struct workload *workload = workload_create(&trace, sharing);

		put_text(result, "trace", basename(request_text(request, "trace")));
		describe_input(result, workload, origin);
		if (policy_list.has_tariffs)
			add_note(result, "Tariffs were not applied: each core-hour cost 1 SU.");
		done = compare(workload, &policy_list, request, result, fault);
		workload_destroy(workload);
	}
	trace_free(&trace);
	shares_free(&shares);
	policy_list_free(&policy_list);
	return done;
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "policies"),
		    COLUMNS({ "name", CELL_TEXT }, { "utilization", CELL_NUMBER },
			    { "mean_wait_s", CELL_DURATION }, { "p99_wait_s", CELL_DURATION },
			    { "longest_wait_s", CELL_DURATION },
			    { "bounded_slowdown", CELL_NUMBER }, { "daily_deficit", CELL_NUMBER },
			    { "weekly_deficit", CELL_NUMBER },
			    { "first_job_wait_s", CELL_DURATION },
			    { "light_user_wait_s", CELL_DURATION }),
		    request);
}

const struct command simulate_command = {
	.name = "simulate",
	.operands = "TRACE",
	.summary = "Replay a history of jobs under several policies, and compare them",
	.details = "TRACE is in the Standard Workload Format or is sacct's output, plain or gzip;\n"
		   "- is standard input. The policies are sledger, sledger:FILE (with those\n"
		   "settings), fairtree and fifo.",
	.flags = FLAGS(
		{ "policy", 0, "LIST", "default: sledger,fairtree,fifo" },
		{ "cores", 0, "N", "the cluster's size; default: from the trace" },
		{ "shares", 0, "HOW", "equal (default), use, or a file such as sshare -aP prints" },
		{ "flat", 0, NULL, "a wallet for each user, and no accounts" },
		{ "age-weight", 0, "X",
		  "PriorityWeightAge over PriorityWeightFairshare; default: 0" },
		{ "size-weight", 0, "X", "likewise for PriorityWeightJobSize" },
		{ "reservations", 0, "N", "how many waiting jobs backfill plans for; default: 1" },
		{ "half-life", 0, "TIME", "fairtree's PriorityDecayHalfLife; default: 7-0" },
		{ "calc-period", 0, "TIME", "fairtree's PriorityCalcPeriod; default: 5" },
		{ "schedule", 0, "DIR", "write each policy's schedule there, as NAME.csv" },
		{ "report", 0, "FILE", "write an HTML page of plots" },
		{ "columns", 0, "LIST", "sacct's columns, if the file has no header" },
		{ "delimiter", 0, "TEXT", "what stands between sacct's columns" }),
	.run = run,
	.print = print,
};
