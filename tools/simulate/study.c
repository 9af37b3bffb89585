#include "tools/simulate/study.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/text.h"
#include "tools/commands/support/reading.h"
#include "tools/output/result.h"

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

struct reading {
	struct study *study;
	const struct site *site;
	const struct request *request;
	json_object *result;
	struct fault *fault;

	int64_t cores; /* as given, or 0 */
	struct shares shares;
	struct sharing sharing;
	struct snapshot *snapshot; /* NULL without a ledger */
};

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static bool read_sharing(struct reading *reading)
{
	const char *choice = request_text(reading->request, "shares");
	struct sharing *sharing = &reading->sharing;

	sharing->flat = request_text(reading->request, "flat");
	sharing->by_use = choice && !strcasecmp(choice, "use");
	sharing->is_equal = choice && (sharing->by_use || !strcasecmp(choice, "equal"));
	if (!choice || sharing->is_equal)
		return true;
	sharing->listed = &reading->shares;
	if (strcmp(choice, "-") != 0 && access(choice, F_OK) && errno == ENOENT)
		return FAIL_IN(reading->fault, "shares",
			       "--shares takes equal, use or a file, and there is no file %s",
			       choice);
	return shares_read(choice, &reading->shares, reading->fault);
}

static bool has_jobs(const struct reading *reading)
{
	const struct trace *trace = &reading->study->trace;
	const char *path = request_text(reading->request, "trace");
	size_t most = 0;

	if (trace->jobs.count)
		return true;
	for (size_t i = 1; i < OMISSIONS; i++)
		if (trace->left_out[i] > trace->left_out[most])
			most = i;
	if (!trace->left_out[most])
		return FAIL(reading->fault, "%s has no jobs", path);
	return FAIL(reading->fault, "%s has no job that can be replayed; %ld left out: %s", path,
		    (long)trace->left_out[most], omissions[most].why);
}

static bool read_trace(struct reading *reading)
{
	const struct request *request = reading->request;

	if (!request_count(request, "cores", &reading->cores, reading->fault))
		return false;
	if (request_text(request, "cores") &&
	    (reading->cores < 1 || reading->cores > TRACE_CORES_MAX))
		return FAIL_IN(reading->fault, "cores", "--cores must be from 1 to %d",
			       TRACE_CORES_MAX);
	return trace_read(&reading->study->trace, request_text(request, "trace"),
			  request_text(request, "columns"), request_text(request, "delimiter"),
			  reading->fault) &&
	       has_jobs(reading);
}

/* Slurm's part of the prices is from --slurm-conf, or else as the site's other commands have it. */
static bool read_prices(struct reading *reading)
{
	struct policy_list *list = &reading->study->policy_list;
	const char *path = request_text(reading->request, "slurm-conf");
	struct ledger *ledger = reading->snapshot && !path ? reading->snapshot->ledger : NULL;
	struct site other = { 0 };
	bool is_read = !path || slurm_conf_read(path, &other.slurm, reading->fault);

	for (size_t i = 0; is_read && i < list->count; i++)
		list->contenders[i].prices = site_prices(path ? &other : reading->site, ledger,
							 list->contenders[i].settings);
	slurm_conf_free(&other.slurm);
	return is_read;
}

static bool make_machine(struct reading *reading)
{
	struct study *study = reading->study;
	struct trace *trace = &study->trace;
	struct hardware *no_hardware = hardware_create();

	if (reading->cores || trace->cores)
		study->machine =
			machine_of_cores(trace, reading->cores ? reading->cores : trace->cores);
	else if (trace->is_sacct)
		study->machine =
			machine_of_site(trace, study->policy_list.contenders[0].prices.hardware);
	else
		study->machine = machine_of_site(trace, no_hardware);
	hardware_destroy(no_hardware);
	if (!study->machine->cpus || study->machine->cpus > TRACE_CORES_MAX)
		return FAIL(reading->fault,
			    "%s does not show how many cores the cluster has; give --cores N",
			    request_text(reading->request, "trace"));
	trace_finish(trace, study->machine->need_of_shape);
	return has_jobs(reading);
}

static bool has_gpu_jobs(const struct trace *trace)
{
	VEC_EACH (shape, trace->shapes)
		if (shape->amounts.of[GPUS])
			return true;
	return false;
}

static void describe_partition(const struct reading *reading,
			       const struct machine_partition *partition)
{
	if (!partition->nodes && *partition->name)
		add_note(reading->result,
			 "Slurm's configuration has no partition %s here, so it has the most that "
			 "the trace shows in use there, and no nodes; --slurm-conf gives it its "
			 "own.",
			 partition->name);
	if (partition->peak_cpus > partition->size.of[CPUS])
		add_note(reading->result,
			 "The trace has %ld CPUs in use at once in %s, which has only %ld, so its "
			 "waits here are longer than they were.",
			 (long)partition->peak_cpus, partition->name,
			 (long)partition->size.of[CPUS]);
	if (partition->size.of[GPUS] && !has_gpu_jobs(&reading->study->trace))
		add_note(reading->result,
			 "%s has GPUs, but no job of the trace has any. They count only if sacct "
			 "prints AllocTRES, and AccountingStorageTRES has gres/gpu.",
			 partition->name);
}

static const char *origin_of_cores(const struct reading *reading)
{
	if (reading->cores)
		return "";
	if (reading->study->trace.cores)
		return ", as its header says";
	VEC_EACH (partition, reading->study->machine->partitions)
		if (partition->nodes)
			return " of the site's partitions";
	return ", the most that it shows in use; set that with --cores";
}

static void describe_input(const struct reading *reading)
{
	const struct workload *workload = reading->study->workload;
	const struct trace *trace = workload->trace;
	json_object *result = reading->result;
	int64_t cores = workload->machine->cpus;

	put_text(result, "trace", basename(request_text(reading->request, "trace")));
	put_count(result, "jobs", workload->count);
	put_count(result, "cores", cores);
	add_note(result, "Replayed %u job%s on %ld core%s%s.", workload->count,
		 plural(workload->count), (long)cores, plural(cores), origin_of_cores(reading));
	VEC_EACH (partition, workload->machine->partitions)
		describe_partition(reading, partition);
	json_object *left_out = put_object(result, "left_out");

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
	if (reading->sharing.sites && !reading->sharing.is_equal && !reading->sharing.flat)
		add_note(result, "The accounts and shares are the site's.");
	if (workload->unlisted)
		add_note(result,
			 "Gave 1 share to each account or user that the file of shares lacks: %ld "
			 "in all.",
			 (long)workload->unlisted);
}

/* NULL for the ledger's. */
static const char *grants_of(const struct reading *reading, const struct contender *contender)
{
	if (contender->grants_path)
		return contender->grants_path;
	return request_text(reading->request, "grants");
}

static void note_unknown_accounts(const struct reading *reading, const struct terms *terms,
				  const char *path)
{
	struct names unknown = { 0 };

	VEC_EACH (entry, terms->entries)
		if (*entry->names[ACCOUNT] && tree_find(reading->study->workload->tree,
							entry->names[ACCOUNT], "", "") == NOWHERE)
			names_add(&unknown, entry->names[ACCOUNT]);
	if (unknown.list.count)
		add_note(
			reading->result,
			"%s has grants for %zu account%s with no jobs, such as %s. If one is above "
			"others, --shares can give the tree.",
			path, unknown.list.count, plural((int64_t)unknown.list.count),
			unknown.list.items[0]);
	names_free(&unknown);
}

static bool read_grants_file(const struct reading *reading, struct contender *contender,
			     const char *path)
{
	const struct request *request = reading->request;

	if (!reading->study->trace.is_sacct || reading->sharing.flat)
		return FAIL_IN(reading->fault, "grants",
			       "grants need accounts and dates, so give a trace from sacct, and "
			       "not --flat");
	char *text = sheet_file_text(path, request_text(request, "encoding"), reading->fault);
	struct sheet_source source = { .name = path,
				       .text = text,
				       .ignored = request_text(request, "ignore-columns") };

	if (text)
		contender->terms = terms_of_file(source, contender->settings,
						 reading->study->workload, reading->fault);
	free(text);
	if (contender->terms &&
	    (contender->grants_path || contender == reading->study->policy_list.contenders))
		note_unknown_accounts(reading, contender->terms, path);
	return contender->terms;
}

static bool read_grants(const struct reading *reading)
{
	struct policy_list *list = &reading->study->policy_list;
	bool uses_ledger = false;

	for (struct contender *each = list->contenders; each < list->contenders + list->count;
	     each++) {
		const char *path = grants_of(reading, each);

		if (path && strcasecmp(path, "none") != 0 && !read_grants_file(reading, each, path))
			return false;
		if (path || !reading->snapshot || reading->sharing.flat)
			continue;
		each->terms = terms_of_ledger(reading->snapshot->ledger, reading->study->workload);
		uses_ledger |= each->terms->entries.count > 0;
	}
	if (uses_ledger)
		add_note(reading->result, "The grants, caps and ladders are the ledger's, with its "
					  "use before the trace's first day.");
	return true;
}

static bool read_site(struct reading *reading)
{
	struct study *study = reading->study;

	if (reading->snapshot && reading->snapshot->tree_is_slurms && !reading->sharing.listed)
		reading->sharing.sites = reading->snapshot->tree;
	if ((study->trace.is_sacct && !read_prices(reading)) || !make_machine(reading))
		return false;
	study->workload = workload_create(&study->trace, study->machine, reading->sharing);
	describe_input(reading);
	return read_grants(reading);
}

static bool read_site_and_ledger(struct reading *reading)
{
	struct snapshot snapshot;

	if (!snapshot_open(&snapshot, reading->site, WHOLE_SITE, reading->fault))
		return false;
	reading->snapshot = &snapshot;
	bool done = read_site(reading);

	reading->snapshot = NULL;
	return snapshot_close(&snapshot, done, reading->fault);
}

static void note_what_is_lacking(const struct reading *reading)
{
	const struct policy_list *list = &reading->study->policy_list;
	bool has_tariffs = false;

	for (size_t i = 0; i < list->count; i++) {
		const struct tariffs *tariffs =
			settings_tariffs(list->contenders[i].settings, time(NULL));

		has_tariffs |= tariffs->partitions.count || tariffs->qos_factors.count;
	}
	if (has_tariffs && !reading->study->trace.is_sacct)
		add_note(reading->result,
			 "Tariffs need a trace from sacct, so each core-hour cost 1 SU.");
	if (reading->study->trace.is_sacct && site_ledger_is_closed(reading->site) &&
	    !site_has_ledger(reading->site))
		add_note(reading->result, "The ledger is closed to you, so only --shares and "
					  "--grants give shares and grants.");
}

bool study_read(struct study *study, const struct site *site, const struct request *request,
		json_object *result, struct fault *fault)
{
	struct reading reading = {
		.study = study, .site = site, .request = request, .result = result, .fault = fault
	};
	bool done = read_sharing(&reading) && read_trace(&reading);

	if (done && study->trace.is_sacct && site_has_ledger(site))
		done = read_site_and_ledger(&reading);
	else if (done)
		done = read_site(&reading);
	if (done)
		note_what_is_lacking(&reading);
	shares_free(&reading.shares);
	return done;
}

void study_free(struct study *study)
{
	workload_destroy(study->workload);
	machine_destroy(study->machine);
	trace_free(&study->trace);
	policy_list_free(&study->policy_list);
}
