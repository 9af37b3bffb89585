/* quote: what a job would cost, and what sets its price. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/model/estimate.h"
#include "tools/commands/command.h"
#include "tools/site/snapshot.h"

/* Adds up a list such as "a100:2,1" or, for --gres, the GPUs in "gpu:a100:2,tmp:10G". */
static bool read_gpus(const struct request *request, const char *name, int64_t *gpus,
		      struct fault *fault)
{
	char *list = text_lower(text_copy(request_text(request, name)));
	bool is_gres = !strcmp(name, "gres");
	bool sound = true;
	char *rest;

	for (char *term = strtok_r(list, ",", &rest); term && sound;
	     term = strtok_r(NULL, ",", &rest)) {
		int64_t count;
		bool counted =
			parse_count(strchr(term, ':') ? strrchr(term, ':') + 1 : term, &count);

		sound = counted || is_gres;
		if (!is_gres || !strcmp(term, "gpu") || text_starts(term, "gpu:"))
			*gpus += counted ? LESSER(count, INT32_MAX) : 1;
	}
	free(list);
	return sound || FAIL(fault, "%s cannot be \"%s\"; write 4 or a100:4", name,
			     request_text(request, name));
}

/* A range pays for its upper end, as at submit. */
static bool read_nodes(const struct request *request, int64_t *nodes, struct fault *fault)
{
	const char *text = request_text(request, "nodes");
	const char *dash = text && *text ? strchr(text + 1, '-') : NULL;

	return !text || (parse_count(dash ? dash + 1 : text, nodes) && *nodes) ||
	       FAIL(fault, "nodes cannot be \"%s\"; write a whole number from 1", text);
}

static bool read_demand(const struct request *request, struct demand *demand, struct fault *fault)
{
	int64_t threads = 0;
	int64_t per_task = 0;

	if (!!request_text(request, "mem") + !!request_text(request, "mem-per-cpu") +
		    !!request_text(request, "mem-per-gpu") >
	    1)
		return FAIL(fault, "give only one of --mem, --mem-per-cpu and --mem-per-gpu");
	if (!(read_nodes(request, &demand->nodes, fault) &&
	      request_count(request, "ntasks", &demand->tasks, fault) &&
	      request_count(request, "ntasks-per-node", &demand->tasks_per_node, fault) &&
	      request_count(request, "cpus-per-task", &demand->cpus_per_task, fault) &&
	      request_count(request, "threads-per-core", &threads, fault) &&
	      request_size(request, "mem", &demand->mib_per_node, fault) &&
	      request_size(request, "mem-per-cpu", &demand->mib_per_cpu, fault) &&
	      request_size(request, "mem-per-gpu", &demand->mib_per_gpu, fault) &&
	      read_gpus(request, "gpus", &demand->gpus, fault) &&
	      read_gpus(request, "gpus-per-node", &demand->gpus_per_node, fault) &&
	      read_gpus(request, "gpus-per-task", &per_task, fault) &&
	      read_gpus(request, "gres", &demand->gpus_per_node, fault)))
		return false;
	per_task = money_scale(per_task,
			       demand->tasks ? demand->tasks
					     : money_scale(GREATER(demand->nodes, 1),
							   GREATER(demand->tasks_per_node, 1), 1),
			       1);
	demand->gpus = LESSER(GREATER(demand->gpus, per_task), COUNT_MAX);
	demand->exclusive = request_text(request, "exclusive");
	demand->all_memory = request_text(request, "mem") && !demand->mib_per_node;
	demand->one_thread = threads == 1;
	return true;
}

static const char *choose_partition(const char *name, const struct tariffs *tariffs,
				    const struct hardware *hardware, struct fault *fault)
{
	const struct partition *known = hardware_partition(hardware, name);
	bool has_default = names_find(&tariffs->partition_names, "DEFAULT") != NOWHERE;
	size_t sections = tariffs->partitions.count;

	if (known)
		return known->name;
	if (name && (names_find(&tariffs->partition_names, name) != NOWHERE ||
		     (!hardware->partitions.count && (has_default || !sections))))
		return name;
	if (name) {
		fault_set(fault, "there is no partition \"%s\"", name);
		return NULL;
	}
	if (sections <= 1 || has_default)
		return sections && !has_default ? tariffs->partition_names.list.items[0] : "";
	fault_set(fault, "no default partition is known; name one with -p");
	return NULL;
}

static bool fits(const struct pricing *pricing, const struct demand *demand,
		 const struct resources *held, struct fault *fault)
{
	const struct partition *partition = pricing->partition;
	struct shape node = partition ? partition->node : pricing_node(pricing);

	if (demand->exclusive && !node.cores && tariff_rule(pricing->tariff, false) != RULE_NODES)
		return FAIL(fault, "the size of a node is unknown, so --exclusive has no price; "
				   "set cores in the partition's section of sledger.conf");
	if (partition && partition->mixed)
		return true;
	if (demand->nodes && held->nodes > demand->nodes)
		return FAIL(fault, "that needs %ld nodes, not %ld", (long)held->nodes,
			    (long)demand->nodes);
	if (partition && node.memory_mib && demand->mib_per_node > node.memory_mib)
		return FAIL(fault, "a node of partition %s has only %ld MiB", partition->name,
			    (long)node.memory_mib);
	return true;
}

static bool price(const char *wanted, const struct request *request,
		  const struct settings *settings, const struct hardware *hardware,
		  const struct tree *tree, json_object *result, struct fault *fault)
{
	const char *partition = choose_partition(wanted, &settings->tariffs, hardware, fault);
	const char *array = request_text(request, "array");
	struct demand demand = { 0 };
	struct resources held = { 0 };
	const char *time_text = request_text(request, "time");
	bool unlimited = time_text && (!strcasecmp(time_text, "unlimited") ||
				       !strcasecmp(time_text, "infinite"));
	int64_t limit_s = 0;
	int64_t tasks = 1;

	if (!partition || !read_demand(request, &demand, fault) ||
	    (!unlimited && !request_duration(request, "time", &limit_s, fault)))
		return false;
	if (array && !parse_task_count(array, &tasks))
		return FAIL(fault, "array cannot be \"%s\"; write 1-100, as for sbatch", array);

	char *qos = text_lower(text_copy(request_text(request, "qos")));
	struct pricing pricing = pricing_for(&settings->tariffs, hardware, partition, qos,
					     tree ? tree_usage_factor(tree, qos) : MICRO);
	bool unknown_qos = *qos && names_find(&settings->tariffs.qos_names, qos) == NOWHERE &&
			   (!tree || names_find(&tree->qos_names, qos) == NOWHERE);

	put_name(result, "partition", partition);
	put_name(result, "qos", qos);
	free(qos);
	if (unknown_qos && tree && tree->usage_factors.count)
		return FAIL(fault, "there is no QOS \"%s\"", request_text(request, "qos"));
	if (unknown_qos)
		add_note(result, "No factor is known for this QOS, so 1 is used.");
	if (!limit_s) {
		limit_s = !time_text && pricing.partition && pricing.partition->default_time_s
				  ? pricing.partition->default_time_s
				  : settings->policy.unlimited_time_s;
		add_note(result, "With no time limit, a job pays for %s.",
			 duration_text(limit_s).text);
	}
	estimate_resources(&pricing, &demand, &held);
	if (!fits(&pricing, &demand, &held, fault))
		return false;

	struct price price = tariff_price(&pricing, &held);
	micro_su su = price_over(price, limit_s);

	if (!money_valid(su) || !money_valid(su = money_scale(su, tasks, 1)))
		return FAIL(fault, "that comes to over 10^12 SU, the most that sledger counts");
	if (price.basis == BY_CPUS_ALONE)
		add_note(result, "The size of a node is unknown, so this is CPUs x hours.");
	if (limit_s < price.minimum_s)
		add_note(result, "A run here is charged for at least %s.",
			 duration_text(price.minimum_s).text);
	put_money(result, "su", su);
	put_money(result, "su_per_hour", price.rate);
	put_text(result, "set_by", basis_name(price.basis));
	put_count(result, "time_s", limit_s);
	put_count(result, "tasks", tasks);
	put_count(result, "nodes", held.nodes);
	put_count(result, "cpus", held.cpus);
	put_count(result, "memory_mib", held.memory_mib);
	put_count(result, "gpus", held.gpus);
	return true;
}

/* A job that names several partitions pays for the dearest. */
static bool price_dearest(const struct request *request, const struct snapshot *snapshot,
			  const struct hardware *hardware, json_object *result, struct fault *fault)
{
	char *list = text_copy(request_text(request, "partition"));
	const char *dearest = NULL;
	micro_su most = -1;
	bool done = true;
	char *rest;

	for (char *name = strtok_r(list, ",", &rest); name && done;
	     name = strtok_r(NULL, ",", &rest)) {
		json_object *trial = json_object_new_object();

		done = price(name, request, snapshot->settings, hardware, snapshot->tree, trial,
			     fault);
		dearest = get_money(trial, "su") > most ? name : dearest;
		most = GREATER(most, get_money(trial, "su"));
		json_object_put(trial);
	}
	done = done &&
	       price(dearest, request, snapshot->settings, hardware, snapshot->tree, result, fault);
	free(list);
	return done;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	bool has_ledger = site_has_ledger(site);
	struct snapshot snapshot = { .settings = site->settings };

	if (has_ledger && !snapshot_open(&snapshot, site, NULL, false, fault))
		return false;
	if (!snapshot.settings)
		return FAIL(fault, "%s", site->settings_fault.text);

	struct hardware *hardware = site_hardware(site, snapshot.store);
	bool done = price_dearest(request, &snapshot, hardware, result, fault);

	put_flag(result, "live", snapshot.live);
	hardware_destroy(hardware);
	return has_ledger ? snapshot_close(&snapshot, done, fault) : done;
}

static void print(json_object *result, const struct request *request)
{
	table_print(result,
		    COLUMNS({ "partition", CELL_TEXT }, { "nodes", CELL_NUMBER },
			    { "cpus", CELL_NUMBER }, { "memory_mib", CELL_NUMBER },
			    { "gpus", CELL_NUMBER }, { "time_s", CELL_DURATION },
			    { "set_by", CELL_TEXT }, { "su_per_hour", CELL_MONEY },
			    { "su", CELL_MONEY }),
		    request);
}

const struct command quote_command = {
	.name = "quote",
	.summary = "Show the most that a job can cost, and what sets its price",
	.details = "The options are sbatch's. A job pays this at submit, and gets back what it "
		   "does not use.",
	.flags = FLAGS({ "partition", 'p', "NAME", "the partition" },
		       { "nodes", 'N', "COUNT", "nodes" }, { "ntasks", 'n', "COUNT", "tasks" },
		       { "ntasks-per-node", 0, "COUNT", "tasks on each node" },
		       { "cpus-per-task", 'c', "COUNT", "CPUs for each task" },
		       { "threads-per-core", 0, "COUNT", "with 1, each CPU takes a whole core" },
		       { "mem", 0, "SIZE", "memory on each node" },
		       { "mem-per-cpu", 0, "SIZE", "memory for each CPU" },
		       { "mem-per-gpu", 0, "SIZE", "memory for each GPU" },
		       { "gpus", 'G', "COUNT", "GPUs in all" },
		       { "gpus-per-node", 0, "COUNT", "GPUs on each node" },
		       { "gpus-per-task", 0, "COUNT", "GPUs for each task" },
		       { "account", 'A', "ACCOUNT", "accepted; the price is the same for all" },
		       { "gres", 0, "gpu:COUNT", "GPUs on each node" },
		       { "exclusive", 0, NULL, "whole nodes" }, { "qos", 'q', "NAME", "the QOS" },
		       { "array", 'a', "LIST", "an array's tasks" },
		       { "time", 't', "TIME", "the time limit" }),
	.served = true,
	.works_without_ledger = true,
	.run = run,
	.print = print,
};
