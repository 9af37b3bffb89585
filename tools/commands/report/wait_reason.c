#include "tools/commands/report/wait_reason.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/output/result.h"

#define SHORTER "A shorter time limit or fewer nodes can fit an earlier gap."
#define UNTIL_OTHERS_END                                                                           \
	"It starts when enough of the jobs that count toward that limit have ended."
#define ASK_FOR_LESS "Ask for less, as with scontrol update JobId={job}, or submit it elsewhere."
#define BY_ITSELF "Nothing is needed; it goes on by itself."

/* The first whose pattern matches Slurm's reason counts. A word in braces stands for a fact. */
static const struct wording {
	const char *pattern, *kind, *reason, *advice;
} wordings[] = {
	{ "sledger: check*", "allocation", "sledger is checking that it fits its allocation",
	  BY_ITSELF },
	{ "sledger:*", "allocation", "it is held until its payment fits {allocation}",
	  "Shorten its time limit, cancel other jobs, or ask for more allocation." },
	/* These four are ours, for when squeue has no word on the job. */
	{ "Started", "other", "it was still queued a moment ago, but has since started or ended",
	  "Ask again." },
	{ "Held", "hold", "its owner or an administrator has held it", "squeue says which." },
	{ "Stuck", "other", "something other than its priority keeps it back",
	  "squeue gives the reason." },
	{ "Queued", "priority", "jobs are ahead of it, or the nodes are busy", SHORTER },
	{ "JobHeldUser", "hold", "its owner has held it",
	  "Release it with scontrol release {job}." },
	{ "JobHeldAdmin", "hold", "an administrator has held it",
	  "Only an administrator can release it." },
	{ "*[Hh]eld*", "hold", "Slurm has held it, saying \"{slurm}\"",
	  "Mend the cause, and release it with scontrol release {job}." },
	{ "JobHoldMaxRequeue", "hold", "Slurm has held it, since it was requeued too often",
	  "Mend the cause, and release it with scontrol release {job}." },
	{ "DependencyNever*", "dependency", "its dependency, {dependency}, can never be met",
	  "Cancel it, or clear that with scontrol update JobId={job} Dependency=." },
	{ "Dependency", "dependency", "it has a dependency that is not yet met, {dependency}",
	  "It joins the queue once that is met." },
	{ "BeginTime", "begin_time", "its begin time has not come",
	  "scontrol update JobId={job} StartTime=now lets it start sooner." },
	{ "JobArrayTaskLimit", "limit",
	  "its array already runs as many tasks as its own limit allows",
	  "Raise that with scontrol update JobId={job} ArrayTaskThrottle=COUNT." },
	{ "PartitionDown", "partition", "partition {partition} is down",
	  "Wait until it is up, or use another partition." },
	{ "PartitionInactive", "partition", "partition {partition} is inactive",
	  "Wait until it is up, or use another partition." },
	{ "PartitionConfig", "partition",
	  "it asks for more than the nodes or limits of partition {partition} allow",
	  ASK_FOR_LESS },
	{ "Partition*Limit", "limit", "it is outside partition {partition}'s limit on {resource}",
	  ASK_FOR_LESS },
	{ "MaxMemPerLimit", "limit", "it is over partition {partition}'s limit on memory",
	  ASK_FOR_LESS },
	{ "Assoc*Grp*Min*", "limit",
	  "it would pass the total of {resource} that Slurm's limit allows {user} in account "
	  "{account}, or that account or one above",
	  "Shorten its time limit, or ask an administrator; sacctmgr show assoc tree lists the "
	  "limits." },
	{ "Assoc*Grp*", "limit",
	  "{user} in account {account}, or that account or one above, has reached its limit on "
	  "{resource}",
	  UNTIL_OTHERS_END },
	{ "AssocMaxJobsLimit", "limit",
	  "{user} has reached the limit on running jobs in account {account}", UNTIL_OTHERS_END },
	{ "Assoc*", "limit",
	  "it is over the limit on {resource} that {user} has in account {account}", ASK_FOR_LESS },
	{ "*PerUser*", "limit", "{user} has reached QOS {qos}'s limit on {resource} for each user",
	  UNTIL_OTHERS_END },
	{ "*PerAccount*", "limit",
	  "account {account} has reached QOS {qos}'s limit on {resource} for each account",
	  UNTIL_OTHERS_END },
	{ "QOSGrp*", "limit", "all jobs of QOS {qos} together have reached its limit on {resource}",
	  UNTIL_OTHERS_END },
	{ "QOSMin*", "limit", "it is under QOS {qos}'s lower limit on {resource}",
	  "Ask for more, or use another QOS." },
	{ "QOSMax*", "limit", "it is over QOS {qos}'s limit on {resource} for one job",
	  ASK_FOR_LESS },
	{ "*QOS*", "limit", "it may not use QOS {qos} here or now",
	  "Choose another with scontrol update JobId={job} QOS=NAME." },
	{ "*Account*", "limit", "it may not use account {account} here",
	  "Choose another with scontrol update JobId={job} Account=NAME." },
	{ "Reservation*", "reservation",
	  "its reservation, {reservation}, is not open to it or has no room",
	  "scontrol show reservation gives its times." },
	{ "*[Rr]eserved for maint*", "reservation",
	  "it could not end before a reservation for maintenance",
	  "A time limit that ends before the maintenance lets it start sooner." },
	{ "ReqNodeNotAvail*", "nodes", "nodes that it needs are down, drained or in a reservation",
	  "sinfo -R and scontrol show reservation say which; a shorter time limit may help." },
	{ "Nodes required*", "nodes",
	  "the nodes that it needs are down, drained, or kept for a partition of higher priority",
	  "sinfo -R lists those that are out of service." },
	{ "NodeDown", "nodes", "a node that it needs is down", "sinfo -R says why." },
	{ "BadConstraints", "request", "no nodes have what it asks for", ASK_FOR_LESS },
	{ "Licenses", "licenses", "the licences that it needs are in use",
	  "scontrol show licenses lists them." },
	{ "BurstBuffer*", "burst_buffer", "its burst buffer is not ready",
	  "scontrol show burst has the state." },
	{ "Cleaning", "cleaning", "its last run is still being cleaned up", BY_ITSELF },
	{ "Resources", "resources", "the nodes that it needs are busy", SHORTER },
	{ "Priority", "priority", "jobs of higher priority are ahead of it", SHORTER },
	{ "None", "priority", "the scheduler has not got to it yet", SHORTER },
	{ "*", "other", "Slurm gives the reason \"{slurm}\"",
	  "See JOB REASON CODES in man squeue." },
};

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

static void put_filled(json_object *result, const char *key, const char *text,
		       const struct waiting_job *job)
{
	const char *const facts[][2] = {
		{ "{job}", get_text(result, "job") },
		{ "{user}", get_text(result, "user") },
		{ "{account}", get_text(result, "account") },
		{ "{allocation}",
		  get_item(result, "short_of") ? get_text(result, "short_of") : "its allocation" },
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
}

/* Slurm shows our hold as any other, and gives a job no reason until it has looked at it. */
static const char *reason_of(json_object *result, const struct waiting_job *job)
{
	if (get_count(result, "held_for_allocation") && !text_starts(job->reason, "sledger:"))
		return "sledger:";
	if (strcmp(job->reason, "None") != 0)
		return job->reason;
	return *job->dependency ? "Dependency" : job->place > 1 ? "Priority" : "None";
}

static void put_first_note(json_object *result, const struct waiting_job *job)
{
	json_object *later = json_object_get(get_item(result, "notes"));
	char *place = !job->place ? text_copy("")
				  : text_format(squeue_reason_is_turn(job->reason)
							? " It is number %ld in the queue of %s."
							: " After that it would be number %ld in "
							  "the queue of %s.",
						(long)job->place, job->partitions);

	put_list(result, "notes");
	add_note(result, "Job %s waits because %s.%s%s Slurm %s%s. %s", get_text(result, "job"),
		 get_text(result, "reason"), place,
		 get_count(result, "demoted")
			 ? " Its account has used its allocation, which puts it behind all others."
			 : "",
		 job->start ? "expects it to start at " : "has no expected start for it",
		 job->start ? moment_text(job->start).text : "", get_text(result, "advice"));
	JSON_EACH (note, later)
		json_object_array_add(get_item(result, "notes"), json_object_get(note));
	json_object_put(later);
	free(place);
}

void wait_reason_put(json_object *result, const struct waiting_job *job)
{
	const struct wording *wording = wordings;

	while (fnmatch(wording->pattern, reason_of(result, job), 0))
		wording++;
	put_filled(result, "reason", wording->reason, job);
	put_filled(result, "advice", wording->advice, job);
	put_text(result, "reason_kind", wording->kind);
	put_name(result, "slurm_reason", job->reason);
	json_object_object_add(result, "place",
			       job->place ? json_object_new_int64(job->place) : NULL);
	put_time(result, "expected_start", job->start);
	put_first_note(result, job);
}
