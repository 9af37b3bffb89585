#include "tools/watch/queue.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/slurm/squeue.h"
#include "tools/watch/answer.h"

/* Those from QUEUED_PARTITIONS on set the price, so jobs that agree in them share an estimate. */
enum queued_field {
	QUEUED_ID,
	QUEUED_ARRAY_ID,
	QUEUED_TASKS,
	QUEUED_PART,
	QUEUED_PRIORITY,
	QUEUED_NICE,
	QUEUED_SUBMITTED,
	QUEUED_ELIGIBLE,
	QUEUED_RESERVATION,
	QUEUED_ACCOUNT,
	QUEUED_USER,
	QUEUED_REASON,
	QUEUED_PARTITIONS,
	QUEUED_QOS,
	QUEUED_LIMIT,
	QUEUED_NODES,
	QUEUED_MOST_NODES,
	QUEUED_CPUS,
	QUEUED_CPUS_PER_TASK,
	QUEUED_TRES,
	QUEUED_SHARING,
	QUEUED_PER_JOB,
	QUEUED_PER_NODE,
	QUEUED_PER_SOCKET,
	QUEUED_PER_TASK,
	QUEUED_LICENCES,
	QUEUED_FEATURES,
	QUEUED_FIELDS
};

/* Features and names may have a bar in them, so the separator is one that nobody types. */
#define SEPARATOR "\x1f"
#define NEXT ":" SEPARATOR ","

/* clang-format off */
static const char FORMAT[] = "--Format="
	"JobID" NEXT "ArrayJobID" NEXT "ArrayTaskID" NEXT "HetJobOffset" NEXT "PriorityLong" NEXT
	"Nice" NEXT "SubmitTime" NEXT "EligibleTime" NEXT "Reservation" NEXT "Account" NEXT
	"UserName" NEXT "Reason" NEXT "Partition" NEXT "QOS" NEXT "TimeLimit" NEXT "NumNodes" NEXT
	"MaxNodes" NEXT "NumCPUs" NEXT "cpus-per-task" NEXT "tres-alloc" NEXT "OverSubscribe" NEXT
	"tres-per-job" NEXT "tres-per-node" NEXT "tres-per-socket" NEXT "tres-per-task" NEXT
	"Licenses" NEXT "Feature:";
/* clang-format on */

struct reader {
	struct queue_reading reading;
	struct names shapes;
	VEC(struct job) priced; /* for each shape */
};

static int64_t number_in(const char *text)
{
	return LESSER(answer_number(text), DEMAND_MAX);
}

static void read_demand(char **fields, struct demand *demand)
{
	struct resources asked = { 0 };
	int64_t nodes = GREATER(number_in(fields[QUEUED_NODES]), 1);
	int64_t per_task = GREATER(number_in(fields[QUEUED_CPUS_PER_TASK]), 1);
	int64_t cpus = GREATER(number_in(fields[QUEUED_CPUS]), 1);

	*demand =
		(struct demand){ .min_nodes = nodes,
				 .max_nodes = GREATER(number_in(fields[QUEUED_MOST_NODES]), nodes),
				 .tasks = GREATER(cpus / per_task, 1),
				 .cpus = cpus,
				 .cpus_per_task = per_task,
				 .exclusive = !strcmp(fields[QUEUED_SHARING], "NO") };
	/* While a job waits, this has what it asks for. */
	if (resources_parse(fields[QUEUED_TRES], &asked))
		demand->mib_per_node = (asked.memory_mib + nodes - 1) / nodes;
	if (*fields[QUEUED_FEATURES])
		demand->constraint = fields[QUEUED_FEATURES];
	demand_add_wants(demand, PER_JOB, "gres/", fields[QUEUED_PER_JOB]);
	demand_add_wants(demand, PER_NODE, "gres/", fields[QUEUED_PER_NODE]);
	demand_add_wants(demand, PER_SOCKET, "gres/", fields[QUEUED_PER_SOCKET]);
	demand_add_wants(demand, PER_TASK, "gres/", fields[QUEUED_PER_TASK]);
	demand_add_wants(demand, PER_JOB, "license/", fields[QUEUED_LICENCES]);
}

static struct job price(const struct queue_reading *reading, char **fields)
{
	const struct slurm_qos *qos = slurm_accounts_qos(reading->accounts, fields[QUEUED_QOS]);
	struct job_request request = { .partitions = fields[QUEUED_PARTITIONS],
				       .qos = fields[QUEUED_QOS],
				       .wall_s = qos ? qos->rules.wall_s : 0,
				       .overrides_partition =
					       qos && qos->rules.overrides_partition };
	struct estimate estimate;

	if (!parse_duration(fields[QUEUED_LIMIT], &request.limit_s))
		request.limit_s = 0;
	read_demand(fields, &request.demand);
	prices_estimate(reading->prices, &request, reading->now, 0, &estimate);
	return (struct job){ .phase = PHASE_PENDING,
			     .rate = estimate.price.rate,
			     .payment = price_over(estimate.price, estimate.limit_s),
			     .limit_s = (uint32_t)estimate.limit_s,
			     .partitions = estimate.partitions,
			     .unit = estimate.unit,
			     .other_units = estimate.units & (unit_set) ~(1U << estimate.unit) };
}

static struct job priced_job(struct reader *reader, char **fields)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	for (size_t i = QUEUED_PARTITIONS; i < QUEUED_FIELDS; i++)
		fprintf(out, "%s" SEPARATOR, fields[i]);
	char *shape = text_stream_close(&stream);
	uint32_t index = names_add(&reader->shapes, shape);

	free(shape);
	if (index == reader->priced.count)
		VEC_PUSH(reader->priced, price(&reader->reading, fields));
	return reader->priced.items[index];
}

/* Returns the job's name, to be freed. `tasks` is "", "7" or a list such as "1-20%3". */
static char *read_array(char **fields, struct job *job)
{
	const char *tasks = fields[QUEUED_TASKS];
	const char *throttle = strchr(tasks, '%');
	int64_t count;

	job->tasks = job->tasks_allowed = 1;
	job->array_task = NOWHERE;
	if (*fields[QUEUED_PART]) {
		uint32_t offset = (uint32_t)number_in(fields[QUEUED_PART]);

		job->part = (uint8_t)(offset + 1);
		return text_format("%u+%u", job->id - offset, offset);
	}
	if (!*tasks)
		return text_format("%u", job->id);
	job->array_id = (uint32_t)number_in(fields[QUEUED_ARRAY_ID]);
	if (parse_count(tasks, &count)) {
		job->array_task = (uint32_t)count;
		return text_format("%u_%s", job->array_id, tasks);
	}
	if (parse_task_count(tasks, &count))
		job->tasks = job->tasks_allowed = (uint32_t)count;
	if (throttle && number_in(throttle + 1) > 0)
		job->tasks_allowed = (uint32_t)LESSER(job->tasks, number_in(throttle + 1));
	return text_format("%u_[%s]", job->array_id, tasks);
}

uint32_t slurm_job_payer(const struct tree *tree, const char *account, const char *user,
			 const char *partitions)
{
	char first[256] = "";

	text_next_item(&partitions, ",", first, sizeof(first));
	uint32_t payer = tree_payer(tree, account, user, first);

	return payer == NOWHERE ? ROOT : payer;
}

static void take_row(char **fields, void *context)
{
	struct reader *reader = context;
	const struct queue_reading *reading = &reader->reading;
	int64_t id;

	for (size_t i = 0; i < QUEUED_FIELDS; i++)
		if (!strcmp(fields[i], "N/A") || !strcmp(fields[i], "(null)"))
			*fields[i] = '\0';
	if (!parse_count(fields[QUEUED_ID], &id))
		return;
	struct queued_job queued = { .job = priced_job(reader, fields),
				     .account = fields[QUEUED_ACCOUNT],
				     .user = fields[QUEUED_USER],
				     .partitions = fields[QUEUED_PARTITIONS],
				     .reason = fields[QUEUED_REASON],
				     .priority = number_in(fields[QUEUED_PRIORITY]),
				     .has_reservation = *fields[QUEUED_RESERVATION] };
	struct job *job = &queued.job;
	time_t eligible = number_in(fields[QUEUED_ELIGIBLE]);

	job->id = (uint32_t)id;
	job->association =
		slurm_job_payer(reading->tree, queued.account, queued.user, queued.partitions);
	job->nice = (int32_t)number_in(fields[QUEUED_NICE]);
	job->started = number_in(fields[QUEUED_SUBMITTED]);
	job->since = GREATER(job->started, eligible ? eligible : reading->now);
	if (!queued.priority)
		job->flags |= HELD_BY_OTHERS | STUCK;
	else if (!squeue_reason_is_turn(queued.reason))
		job->flags |= STUCK;
	char *name = read_array(fields, job);

	queued.name = name;
	reading->visit(&queued, reading->context);
	free(name);
}

bool slurm_queue_read(struct queue_reading reading, struct fault *fault)
{
	const char *command[] = { "squeue",	      "--noheader", "--all", "--local",
				  "--states=PENDING", "--sort=i",   FORMAT,  NULL };
	struct reader reader = { .reading = reading };
	bool done = slurm_ask((struct question){ .command = command,
						 .advice = "can it reach slurmctld?",
						 .fields = QUEUED_FIELDS,
						 .separator = SEPARATOR,
						 .take_row = take_row,
						 .context = &reader },
			      fault);

	names_free(&reader.shapes);
	free(reader.priced.items);
	return done;
}
