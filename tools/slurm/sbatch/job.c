/* What sbatch makes of its options before it sends them. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "tools/slurm/sbatch/sbatch.h"

static bool read_counts(const struct request *options, struct demand *demand, struct fault *fault)
{
	const struct {
		const char *name;
		int64_t *value;
	} counts[] = {
		{ "ntasks", &demand->tasks },
		{ "ntasks-per-node", &demand->tasks_per_node },
		{ "ntasks-per-socket", &demand->tasks_per_socket },
		{ "ntasks-per-core", &demand->tasks_per_core },
		{ "ntasks-per-gpu", &demand->tasks_per_gpu },
		{ "cpus-per-task", &demand->cpus_per_task },
		{ "cpus-per-gpu", &demand->cpus_per_gpu },
		{ "mincpus", &demand->cpus_per_node },
		{ "sockets-per-node", &demand->sockets },
		{ "cores-per-socket", &demand->cores_per_socket },
		{ "threads-per-core", &demand->threads_per_core },
	};

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		const char *text = request_text(options, counts[i].name);

		if (text && (!parse_scaled(text, counts[i].value) || *counts[i].value > DEMAND_MAX))
			return FAIL(fault, "%s cannot be \"%s\"; write a whole number",
				    counts[i].name, text);
	}
	return true;
}

/* "4", "2-8", or from Slurm 23.02 a list of sizes such as "2,4,8" or "2-8:2". */
static bool read_nodes(const char *text, struct demand *demand, struct fault *fault)
{
	char size[32];
	int64_t nodes;

	for (const char *rest = text; text_next_item(&rest, ",-", size, sizeof(size));) {
		*strchrnul(size, ':') = '\0';
		if (!parse_scaled(size, &nodes) || !nodes || nodes > DEMAND_MAX ||
		    nodes < demand->max_nodes) {
			demand->min_nodes = 0;
			break;
		}
		demand->min_nodes = demand->min_nodes ? demand->min_nodes : nodes;
		demand->max_nodes = nodes;
	}
	return !text || (demand->min_nodes && *text != '-') ||
	       FAIL(fault, "nodes cannot be \"%s\"; write a whole number from 1, or a range", text);
}

static bool read_node_shape(const char *text, struct demand *demand, struct fault *fault)
{
	int64_t *parts[] = { &demand->sockets, &demand->cores_per_socket,
			     &demand->threads_per_core };
	const char *rest = text;
	char part[32];

	for (size_t i = 0; text_next_item(&rest, ":", part, sizeof(part)); i++) {
		*strchrnul(part, '-') = '\0';
		if (i == COUNT_OF(parts) ||
		    (*part != '*' && (!parse_count(part, parts[i]) || *parts[i] > UINT16_MAX)))
			return FAIL(fault,
				    "extra-node-info cannot be \"%s\"; write SOCKETS:CORES:THREADS",
				    text);
	}
	return true;
}

static void read_hint(const char *hint, struct demand *demand)
{
	if (!hint || demand->tasks_per_core || demand->threads_per_core)
		return;
	if (strcasestr(hint, "nomultithread") || strcasestr(hint, "_bound"))
		demand->threads_per_core = 1;
	else if (strcasestr(hint, "multithread"))
		demand->tasks_per_core = UINT16_MAX;
}

static bool read_memory(const struct request *options, struct demand *demand, struct fault *fault)
{
	if (!!request_text(options, "mem") + !!request_text(options, "mem-per-cpu") +
		    !!request_text(options, "mem-per-gpu") >
	    1)
		return FAIL(fault, "give only one of --mem, --mem-per-cpu and --mem-per-gpu");
	if (!request_size(options, "mem", &demand->mib_per_node, fault) ||
	    !request_size(options, "mem-per-cpu", &demand->mib_per_cpu, fault) ||
	    !request_size(options, "mem-per-gpu", &demand->mib_per_gpu, fault))
		return false;
	demand->all_memory =
		(request_text(options, "mem") || request_text(options, "mem-per-cpu")) &&
		!demand->mib_per_node && !demand->mib_per_cpu;
	return true;
}

/* From a list such as "a100:2,1". */
static bool read_gpus(const struct request *options, const char *name, enum scope scope,
		      struct demand *demand, struct fault *fault)
{
	const char *list = request_text(options, name);
	char term[TRES_NAME_MAX];
	int64_t count;

	while (text_next_item(&list, ",", term, sizeof(term))) {
		if (!parse_count(strchr(term, ':') ? strrchr(term, ':') + 1 : term, &count))
			return FAIL(fault, "%s cannot be \"%s\"; write 4 or a100:4", name,
				    request_text(options, name));
		char *gres = text_format("gpu:%s", term);

		demand_add_wants(demand, scope, "gres/", gres);
		free(gres);
	}
	return true;
}

static bool read_wants(const struct request *options, struct demand *demand, struct fault *fault)
{
	const char *for_tasks = request_text(options, "tres-per-task");
	const char *cpus = for_tasks ? strcasestr(for_tasks, "cpu") : NULL;

	if (!read_gpus(options, "gpus", PER_JOB, demand, fault) ||
	    !read_gpus(options, "gpus-per-node", PER_NODE, demand, fault) ||
	    !read_gpus(options, "gpus-per-socket", PER_SOCKET, demand, fault) ||
	    !read_gpus(options, "gpus-per-task", PER_TASK, demand, fault))
		return false;
	demand_add_wants(demand, PER_NODE, "gres/", request_text(options, "gres"));
	demand_add_wants(demand, PER_TASK, "gres/", for_tasks);
	demand_add_wants(demand, PER_JOB, "license/", request_text(options, "licenses"));
	if (cpus && cpus[3] && strchr("=:", cpus[3]) && !demand->cpus_per_task)
		demand->cpus_per_task = GREATER(LESSER(strtol(cpus + 4, NULL, 10), UINT16_MAX), 0);
	return true;
}

static bool has_word(const struct request *options, const char *name, const char *word)
{
	const char *text = request_text(options, name);

	return text && strcasestr(text, word);
}

static void read_layout(const struct request *options, struct demand *demand)
{
	const char *distribution = request_text(options, "distribution");
	const char *over_sockets = distribution ? strchr(distribution, ':') : NULL;

	demand->packs_cores =
		over_sockets && !strncasecmp(over_sockets, ":block", strlen(":block"));
	demand->cycles_cores = over_sockets && !demand->packs_cores;
	demand->is_uneven = has_word(options, "distribution", "plane") ||
			    has_word(options, "distribution", "arbitrary");
	demand->exclusive = request_text(options, "exclusive") &&
			    !has_word(options, "exclusive", "user") &&
			    !has_word(options, "exclusive", "mcs") &&
			    !has_word(options, "exclusive", "oversubscribe");
	demand->overcommit = request_text(options, "overcommit");
	demand->special_cores =
		request_text(options, "core-spec") || request_text(options, "thread-spec");
	demand->spreads = request_text(options, "spread-job");
	demand->uses_min_nodes = request_text(options, "use-min-nodes");
	demand->binds_gpus = has_word(options, "gres-flags", "enforce-binding");
	demand->constraint = request_text(options, "constraint");
	demand->preference = request_text(options, "prefer");
	demand->named_nodes = request_text(options, "nodelist");
	demand->excluded_nodes = request_text(options, "exclude");
	demand->unpriced = request_text(options, "unpriced");
}

struct node_tally {
	struct names distinct;
	int64_t listed;
};

static void tally_node(const char *name, void *context)
{
	struct node_tally *tally = context;

	names_add(&tally->distinct, name);
	tally->listed++;
}

static int64_t times(int64_t a, int64_t b)
{
	return LESSER(money_scale(GREATER(a, 1), GREATER(b, 1), 1), DEMAND_MAX);
}

/* sbatch fills in the count of tasks from the nodes, and lowers the nodes to the tasks. */
static bool settle_counts(const struct request *options, struct demand *demand, struct fault *fault)
{
	struct node_tally named = { 0 };
	bool sound = !demand->named_nodes || hostlist_each(demand->named_nodes, tally_node, &named);

	if (!demand->min_nodes)
		demand->min_nodes = (int64_t)named.distinct.list.count;
	names_free(&named.distinct);
	if (!sound)
		return FAIL(fault, "nodelist cannot be \"%s\"; write one such as nid[1-4]",
			    demand->named_nodes);
	bool is_fixed = !demand->max_nodes || demand->min_nodes == demand->max_nodes;

	if (!demand->tasks && has_word(options, "distribution", "arbitrary"))
		demand->tasks = named.listed;
	if (!demand->tasks && demand->tasks_per_node && is_fixed)
		demand->tasks = times(demand->min_nodes, demand->tasks_per_node);
	if (!demand->tasks && is_fixed &&
	    (demand->min_nodes || request_text(options, "extra-node-info")) &&
	    (demand->sockets || demand->cores_per_socket || demand->threads_per_core))
		demand->tasks = times(times(demand->min_nodes, demand->sockets),
				      times(demand->cores_per_socket, demand->threads_per_core));
	if (demand->tasks) {
		demand->min_nodes = LESSER(demand->min_nodes, demand->tasks);
		demand->max_nodes = LESSER(demand->max_nodes, demand->tasks);
	}
	return true;
}

/* Slurm counts whole minutes, and takes 0 for no limit. */
static bool read_time(const struct request *options, const char *name, int64_t *limit_s,
		      struct fault *fault)
{
	const char *text = request_text(options, name);

	if (!text)
		return true;
	if (strcasecmp(text, "unlimited") != 0 && strcasecmp(text, "infinite") != 0 &&
	    strcmp(text, "-1") != 0 && !request_duration(options, name, limit_s, fault))
		return false;
	*limit_s = *limit_s ? (*limit_s + MINUTE - 1) / MINUTE * MINUTE : NO_TIME_LIMIT;
	return true;
}

/* Of a list such as "1-9:2,20%4" that has been checked. */
static int64_t last_task_of(const char *list)
{
	int64_t last = -1;
	char range[64];

	while (text_next_item(&list, ",", range, sizeof(range))) {
		range[strcspn(range, ":%")] = '\0';
		const char *dash = strchr(range, '-');
		int64_t end = strtoll(dash ? dash + 1 : range, NULL, 10);

		last = GREATER(last, end);
	}
	return last;
}

static time_t read_begin(const struct request *options)
{
	struct fault ignored;
	time_t when = 0;

	return request_coming_time(options, "begin", &when, &ignored) ? when : -1;
}

bool sbatch_job(const struct request *options, struct sbatch_job *job, struct fault *fault)
{
	struct demand *demand = &job->request.demand;
	const char *array = request_text(options, "array");

	*job = (struct sbatch_job){ .request.partitions = request_text(options, "partition"),
				    .request.qos = request_text(options, "qos"),
				    .request.reservation = request_text(options, "reservation"),
				    .tasks = 1,
				    .earliest = read_begin(options) };
	if (array && !parse_task_count(array, &job->tasks))
		return FAIL(fault, "array cannot be \"%s\"; write 1-100, as for sbatch", array);
	if (!read_nodes(request_text(options, "nodes"), demand, fault) ||
	    !read_counts(options, demand, fault) ||
	    !read_node_shape(request_text(options, "extra-node-info"), demand, fault) ||
	    !read_memory(options, demand, fault) || !read_wants(options, demand, fault) ||
	    !read_time(options, "time", &job->request.limit_s, fault) ||
	    !read_time(options, "time-min", &job->request.least_limit_s, fault))
		return false;
	if (job->request.least_limit_s == NO_TIME_LIMIT)
		job->request.least_limit_s = 0;
	if (!sbatch_takes(options, &job->request, fault))
		return false;
	job->last_task = last_task_of(array);
	read_hint(request_text(options, "hint"), demand);
	read_layout(options, demand);
	return settle_counts(options, demand, fault);
}
