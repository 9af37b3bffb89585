#include "tools/commands/report/wait_reason.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/output/result.h"
#include "tools/watch/slurm_limit.h"

#define SHORTER "A shorter time limit or fewer nodes can fit an earlier gap."
#define UNTIL_OTHERS_END                                                                           \
	"It starts when enough of the jobs that count toward that limit have ended."
#define ASK_FOR_LESS "Submit it again, asking for less or for another partition or QOS."
#define BY_ITSELF "Nothing is needed; it goes on by itself."

/* The first whose pattern matches Slurm's reason counts. A word in braces stands for a fact. */
/* clang-format off */
static const struct wording {
	const char *pattern, *kind, *reason, *remedy, *command;
} wordings[] = {
	{ .pattern = "sledger: check*", .kind = "allocation",
	  .reason = "sledger is checking that it fits its allocation",
	  .remedy = BY_ITSELF },
	{ .pattern = "sledger: past*", .kind = "limit",
	  .reason = "it is past a limit of its partition, QOS or association",
	  .remedy = ASK_FOR_LESS },
	{ .pattern = "sledger:*", .kind = "allocation",
	  .reason = "it {shortfall}",
	  .remedy = "{relief}" },
	{ .pattern = "Unpaid", .kind = "allocation",
	  .reason = "its array runs as many tasks as its allocation or its own limit allows",
	  .remedy = "The others follow as tasks end and return what they did not use, or once more is granted." },
	/* These four are ours, for when squeue has no word on the job. */
	{ .pattern = "Started", .kind = "other",
	  .reason = "it was still queued a moment ago, but has since started or ended",
	  .remedy = "Ask again." },
	{ .pattern = "Held", .kind = "hold",
	  .reason = "its owner or an administrator has held it",
	  .remedy = "squeue says which." },
	{ .pattern = "Stuck", .kind = "other",
	  .reason = "something other than its priority keeps it back",
	  .remedy = "squeue gives the reason." },
	{ .pattern = "Queued", .kind = "priority",
	  .reason = "jobs are ahead of it, or the nodes are busy",
	  .remedy = SHORTER },
	{ .pattern = "JobHeldUser", .kind = "hold",
	  .reason = "its owner has held it",
	  .remedy = "This releases it:",
	  .command = "scontrol release {job}" },
	{ .pattern = "JobHeldAdmin", .kind = "hold",
	  .reason = "an administrator has held it",
	  .remedy = "Only an administrator can release it." },
	{ .pattern = "JobHoldMaxRequeue", .kind = "hold",
	  .reason = "Slurm has held it, since it was requeued too often",
	  .remedy = "Mend the cause, and submit it again. Only an administrator can release it." },
	{ .pattern = "*[Hh]eld*", .kind = "hold",
	  .reason = "Slurm has held it, saying \"{slurm}\"",
	  .remedy = "Mend the cause, and then release it:",
	  .command = "scontrol release {job}" },
	{ .pattern = "Reservation*[Dd]eleted", .kind = "hold",
	  .reason = "Slurm has held it, since its reservation has gone",
	  .remedy = "This lets it run outside the reservation:",
	  .command = "scontrol release {job}" },
	{ .pattern = "DependencyNever*", .kind = "dependency",
	  .reason = "its dependency, {dependency}, can never be met",
	  .remedy = "Cancel it, or let it run without that:",
	  .command = "scontrol update JobId={job} Dependency=" },
	{ .pattern = "Dependency", .kind = "dependency",
	  .reason = "it has a dependency that is not yet met, {dependency}",
	  .remedy = "It joins the queue once that is met." },
	{ .pattern = "BeginTime", .kind = "begin_time",
	  .reason = "its begin time has not come",
	  .remedy = "This lets it start sooner:",
	  .command = "scontrol update JobId={job} StartTime=now" },
	{ .pattern = "JobArrayTaskLimit", .kind = "limit",
	  .reason = "its array already runs as many tasks as its own limit allows",
	  .remedy = "This lifts that limit:",
	  .command = "scontrol update JobId={array} ArrayTaskThrottle=0" },
	{ .pattern = "PartitionDown", .kind = "partition",
	  .reason = "partition {partition} is down",
	  .remedy = "Wait until it is up, or use another partition." },
	{ .pattern = "PartitionInactive", .kind = "partition",
	  .reason = "partition {partition} is inactive",
	  .remedy = "Wait until it is up, or use another partition." },
	{ .pattern = "PartitionConfig", .kind = "partition",
	  .reason = "it asks for more than the nodes or limits of partition {partition} allow",
	  .remedy = ASK_FOR_LESS },
	{ .pattern = "Partition*Limit", .kind = "limit",
	  .reason = "it is outside partition {partition}'s limit on {resource}",
	  .remedy = ASK_FOR_LESS },
	{ .pattern = "MaxMemPerLimit", .kind = "limit",
	  .reason = "it is over partition {partition}'s limit on memory",
	  .remedy = ASK_FOR_LESS },
	/* This one is ours too, for any of Slurm's own budgets. Jobs that end give nothing back there. */
	{ .pattern = "Budget", .kind = "limit",
	  .reason = "it would pass a budget of Slurm's own for {resource}{budget}",
	  .remedy = "Shorten its time limit, or ask an administrator to raise that budget." },
	{ .pattern = "Assoc*Grp*", .kind = "limit",
	  .reason = "{user} in account {account}, or that account or one above, has reached its limit on {resource}",
	  .remedy = UNTIL_OTHERS_END },
	{ .pattern = "AssocMaxJobsLimit", .kind = "limit",
	  .reason = "{user} has reached the limit on running jobs in account {account}",
	  .remedy = UNTIL_OTHERS_END },
	{ .pattern = "Assoc*", .kind = "limit",
	  .reason = "it is over the limit on {resource} that {user} has in account {account}",
	  .remedy = ASK_FOR_LESS },
	{ .pattern = "*PerUser*", .kind = "limit",
	  .reason = "{user} has reached QOS {qos}'s limit on {resource} for each user",
	  .remedy = UNTIL_OTHERS_END },
	{ .pattern = "*PerAccount*", .kind = "limit",
	  .reason = "account {account} has reached QOS {qos}'s limit on {resource} for each account",
	  .remedy = UNTIL_OTHERS_END },
	{ .pattern = "QOSGrp*", .kind = "limit",
	  .reason = "all jobs of QOS {qos} together have reached its limit on {resource}",
	  .remedy = UNTIL_OTHERS_END },
	{ .pattern = "QOSMin*", .kind = "limit",
	  .reason = "it is under QOS {qos}'s lower limit on {resource}",
	  .remedy = "Ask for more, or use another QOS." },
	{ .pattern = "QOSMax*", .kind = "limit",
	  .reason = "it is over QOS {qos}'s limit on {resource} for one job",
	  .remedy = ASK_FOR_LESS },
	{ .pattern = "*QOS*", .kind = "limit",
	  .reason = "it may not use QOS {qos} here or now",
	  .remedy = "Submit it again with another QOS." },
	{ .pattern = "*Account*", .kind = "limit",
	  .reason = "it may not use account {account} here",
	  .remedy = "Submit it again with another account or partition." },
	{ .pattern = "Reservation*", .kind = "reservation",
	  .reason = "its reservation, {reservation}, is not open to it or has no room",
	  .remedy = "This shows when it is open:",
	  .command = "scontrol show reservation" },
	{ .pattern = "*[Rr]eserved for maint*", .kind = "reservation",
	  .reason = "it could not end before a reservation for maintenance",
	  .remedy = "A time limit that ends before the maintenance lets it start sooner. This shows when that begins:",
	  .command = "scontrol show reservation" },
	{ .pattern = "ReqNodeNotAvail*", .kind = "nodes",
	  .reason = "nodes that it needs are down, drained or in a reservation",
	  .remedy = "A shorter time limit may end before a reservation. This lists the nodes that are out of service:",
	  .command = "sinfo -R" },
	{ .pattern = "Nodes required*", .kind = "nodes",
	  .reason = "the nodes that it needs are down, drained, or kept for a partition of higher priority",
	  .remedy = "This lists those that are out of service:",
	  .command = "sinfo -R" },
	{ .pattern = "NodeDown", .kind = "nodes",
	  .reason = "a node that it needs is down",
	  .remedy = "This says why:",
	  .command = "sinfo -R" },
	{ .pattern = "BadConstraints", .kind = "request",
	  .reason = "no nodes have what it asks for",
	  .remedy = ASK_FOR_LESS },
	{ .pattern = "Licenses", .kind = "licenses",
	  .reason = "the licences that it needs are in use",
	  .remedy = "This lists them:",
	  .command = "scontrol show licenses" },
	{ .pattern = "BurstBuffer*", .kind = "burst_buffer",
	  .reason = "its burst buffer is not ready",
	  .remedy = "This shows its state:",
	  .command = "scontrol show burst" },
	{ .pattern = "Cleaning", .kind = "cleaning",
	  .reason = "its last run is still being cleaned up",
	  .remedy = BY_ITSELF },
	{ .pattern = "Resources", .kind = "resources",
	  .reason = "the nodes that it needs are busy",
	  .remedy = SHORTER },
	{ .pattern = "Priority", .kind = "priority",
	  .reason = "jobs of higher priority are ahead of it",
	  .remedy = SHORTER },
	{ .pattern = "None", .kind = "priority",
	  .reason = "the scheduler has not got to it yet",
	  .remedy = SHORTER },
	{ .pattern = "*", .kind = "other",
	  .reason = "Slurm gives the reason \"{slurm}\"",
	  .remedy = "See JOB REASON CODES in man squeue." },
};
/* clang-format on */

/* Slurm names a limit's resource inside the reason, as in AssocGrpCpuLimit. */
static const char *resource_in(const char *reason)
{
	static const char *const words[][2] = {
		{ "Cpu", "CPUs" },
		{ "Mem", "memory" },
		{ "GRES", "GPUs or other generic resources" },
		{ "Billing", "billing" },
		{ "License", "licences" },
		{ "Energy", "energy" },
		{ "BB", "burst buffers" },
		{ "Wall", "run time" },
		{ "Time", "run time" },
		{ "Node", "nodes" },
		{ "Submit", "submitted jobs" },
		{ "Jobs", "running jobs" },
	};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strcasestr(reason, words[i][0]))
			return words[i][1];
	return "a resource";
}

/* Slurm's reason is all that is known of a job that the ledger cannot place. */
static const char *shortfall_of(json_object *result, const struct waiting_job *job)
{
	if (get_item(result, "shortfall"))
		return get_text(result, "shortfall");
	if (text_starts(job->reason, "sledger: needs "))
		return job->reason + strlen("sledger: ");
	return "does not fit its allocation yet";
}

static const char *relief_of(json_object *result)
{
	const char *kind = get_text(get_item(result, "limited_by"), "kind");

	if (!strcmp(kind, "lease") || !strcmp(kind, "unknown"))
		return BY_ITSELF;
	if (!strcmp(kind, "no_grant"))
		return "It goes on by itself once there is a grant for all of its time.";
	if (!strcmp(kind, "cap"))
		return "It goes on by itself once a coordinator raises the cap, or other jobs "
		       "return enough.";
	if (get_flag(result, "is_stopped"))
		return "It goes on by itself once an administrator lifts the stop.";
	return "It goes on by itself once more is granted, or other jobs return enough.";
}

static void put_filled(json_object *result, const char *key, const char *text,
		       const struct waiting_job *job)
{
	char *array = strndup(get_text(result, "job"), strcspn(get_text(result, "job"), "_"));
	char *budget = text_format("%s%s", get_item(result, "slurm_budget") ? ": " : "",
				   get_text(result, "slurm_budget"));
	const char *const facts[][2] = {
		{ "{job}", get_text(result, "job") },
		{ "{array}", array },
		{ "{user}", get_text(result, "user") },
		{ "{account}", get_text(result, "account") },
		{ "{shortfall}", shortfall_of(result, job) },
		{ "{relief}", relief_of(result) },
		{ "{budget}", budget },
		{ "{partition}", job->partitions },
		{ "{qos}", job->qos },
		{ "{reservation}", job->reservation },
		{ "{dependency}", job->dependency },
		{ "{slurm}", job->reason },
		{ "{resource}", resource_in(job->reason) },
	};
	struct text_stream stream;
	FILE *file = text_stream_open(&stream);

	while (*text) {
		size_t i = 0;

		while (i < COUNT_OF(facts) && !text_starts(text, facts[i][0]))
			i++;
		if (i == COUNT_OF(facts)) {
			fputc(*text++, file);
			continue;
		}
		fputs(facts[i][1], file);
		text += strlen(facts[i][0]);
	}
	char *filled = text_stream_close(&stream);

	put_text(result, key, filled);
	free(filled);
	free(budget);
	free(array);
}

/* Slurm gives a job no reason until it has looked at it. */
static const char *reason_of(json_object *result, const struct waiting_job *job)
{
	if (get_flag(result, "held_for_allocation") && !text_starts(job->reason, "sledger:") &&
	    !text_starts(job->reason, "JobHeld"))
		return "sledger:";
	/* To Slurm, an array that the money does not reach the end of has a limit on its tasks. */
	if (get_count(result, "tasks_waiting") && !strcmp(job->reason, "JobArrayTaskLimit"))
		return "Unpaid";
	if (slurm_reason_is_budget(job->reason))
		return "Budget";
	if (strcmp(job->reason, "None") != 0)
		return job->reason;
	if (*job->dependency)
		return "Dependency";
	return job->place > 1 ? "Priority" : "None";
}

static void put_advice(json_object *result, const struct wording *wording,
		       const struct waiting_job *job)
{
	int64_t fitting_s = get_count(result, "fitting_limit_s");

	put_filled(result, "remedy", wording->remedy, job);
	put_null(result, "command");
	if (wording->command)
		put_filled(result, "command", wording->command, job);
	if (fitting_s && !strcmp(wording->kind, "allocation")) {
		put_format(result, "remedy",
			   "%s This gives it the time limit that fits:", relief_of(result));
		put_format(result, "command", "scontrol update JobId=%s TimeLimit=%s",
			   get_text(result, "job"), duration_text(fitting_s).text);
	}
	put_format(result, "advice", "%s%s%s", get_text(result, "remedy"),
		   get_item(result, "command") ? " " : "", get_text(result, "command"));
}

void wait_reason_put(json_object *result, const struct waiting_job *job)
{
	const struct wording *wording = wordings;

	while (fnmatch(wording->pattern, reason_of(result, job), 0))
		wording++;
	put_filled(result, "reason", wording->reason, job);
	put_advice(result, wording, job);
	put_text(result, "reason_kind", wording->kind);
	put_name(result, "slurm_reason", job->reason);
	put_null(result, "place");
	put_null(result, "expected_start");
	/* Whatever Slurm has worked out for a job that may not start is no forecast. */
	if (!strcmp(wording->kind, "allocation"))
		return;
	if (job->place)
		put_count(result, "place", job->place);
	put_time(result, "expected_start", job->start);
}

bool wait_reason_is_priority(json_object *result)
{
	const char *kind = get_text(result, "reason_kind");

	return !strcmp(kind, "priority") ||
	       (get_count(result, "place") > 1 &&
		(!strcmp(kind, "resources") || !strcmp(kind, "nodes")));
}

void wait_reason_tell(json_object *result, const struct waiting_job *job)
{
	json_object *later = json_object_get(get_item(result, "notes"));
	struct text_stream stream;
	FILE *line = text_stream_open(&stream);

	fprintf(line, "Job %s waits because %s.", get_text(result, "job"),
		get_text(result, "reason"));
	if (get_item(result, "place") && squeue_reason_is_turn(job->reason))
		fprintf(line, " It is number %ld in the queue of %s.", (long)job->place,
			job->partitions);
	if (get_item(result, "expected_start"))
		fprintf(line, " Slurm expects it to start at %s.", moment_text(job->start).text);
	fprintf(line, " %s", get_text(result, "advice"));
	char *text = text_stream_close(&stream);

	put_list(result, "notes");
	add_note(result, "%s", text);
	JSON_EACH (note, later)
		json_object_array_add(get_item(result, "notes"), json_object_get(note));
	json_object_put(later);
	free(text);
}
