#include "tools/slurm/slurm_hardware.h"

#include <string.h>
#include <strings.h>

#include "common/base/hostlist.h"
#include "common/base/text.h"
#include "common/base/units.h"

/* Visits each record of one sort, with the settings of the DEFAULT records above it in front. */
static void each_record(const struct slurm_lines *lines, const char *sort,
			void (*visit)(const slurm_line *record, const char *name, void *context),
			void *context)
{
	slurm_line whole = { 0 };

	VEC_EACH (record, lines->records) {
		size_t defaults = whole.count;

		if (strcasecmp(record->items[0].key, sort) != 0)
			continue;
		VEC_EACH (setting, *record)
			VEC_PUSH(whole, *setting);
		if (strcasecmp(record->items[0].value, "DEFAULT") != 0) {
			visit(&whole, record->items[0].value, context);
			whole.count = defaults;
		}
	}
	free(whole.items);
}

/* The later of two names for one setting. */
static const char *either(const slurm_line *line, const char *key, const char *other)
{
	for (size_t i = line->count; i-- > 0;)
		if (!strcasecmp(line->items[i].key, key) || !strcasecmp(line->items[i].key, other))
			return line->items[i].value;
	return NULL;
}

/* From "gpu:a100:4(S:0),shard:8,bandwidth:no_consume:4G". */
static void read_gres(const char *list, struct resources *whole)
{
	char term[2 * TRES_NAME_MAX];
	int64_t untyped_gpus = 0;

	while (text_next_item(&list, ",", term, sizeof(term))) {
		*strchrnul(term, '(') = '\0';
		char *mark = strrchr(term, ':');
		int64_t count = 1;

		if (mark && !strchr(mark, '.') && parse_scaled(mark + 1, &count))
			*mark = '\0';
		if ((mark = strstr(term, ":no_consume")))
			*mark = '\0';
		char *name = text_lower(text_format("gres/%s", term));

		if (strcmp(name, TRES_GPU) != 0)
			resources_add(whole, name,
				      resources_count(whole, name) + LESSER(count, INT32_MAX));
		else
			untyped_gpus += LESSER(count, INT32_MAX);
		free(name);
	}
	whole->gpus += untyped_gpus;
}

/* Slurm sets aside each core of which the list names a CPU. */
static int64_t listed_cores(const char *list, int64_t threads)
{
	char range[64];
	int64_t cores = 0;
	int64_t next = 0;

	while (text_next_item(&list, ",", range, sizeof(range))) {
		char *end;
		int64_t first = LESSER(strtol(range, &end, 10), UINT16_MAX) / threads;
		int64_t last = *end == '-' ? LESSER(strtol(end + 1, NULL, 10), UINT16_MAX) / threads
					   : first;

		cores += GREATER(last + 1 - GREATER(first, first == next - 1 ? next : 0), 0);
		next = last + 1;
	}
	return cores;
}

static int64_t part_count(const slurm_line *line, const char *key, int64_t otherwise)
{
	int64_t count = slurm_number(line, key, otherwise);

	return GREATER(LESSER(count, UINT16_MAX), otherwise);
}

static void read_node(const slurm_line *line, struct node_kind *kind)
{
	int64_t boards = part_count(line, "Boards", 1);
	int64_t cores = part_count(line, "CoresPerSocket", 1);
	int64_t threads = part_count(line, "ThreadsPerCore", 1);
	int64_t cpus = part_count(line, slurm_value(line, "CPUs") ? "CPUs" : "Procs", 0);
	int64_t sockets = boards * part_count(line, "SocketsPerBoard", 0);
	int64_t memory = slurm_number(line, "RealMemory", 1);
	int64_t reserved = slurm_number(line, "MemSpecLimit", 0);

	if (!sockets)
		sockets = part_count(line, "Sockets", 0);
	if (!sockets)
		sockets = cpus && cpus % (cores * threads) == 0 ? cpus / (cores * threads) : boards;
	kind->sockets = sockets = LESSER(sockets, UINT16_MAX);
	/* CPUs may count sockets, cores or threads; any other number is taken for a slip. */
	kind->cores_per_socket = cpus == sockets ? 1 : cores;
	kind->cpus_per_core = cpus == sockets || cpus == sockets * cores ? 1 : threads;
	int64_t special = slurm_value(line, "CpuSpecList")
				  ? listed_cores(slurm_value(line, "CpuSpecList"), threads)
				  : slurm_number(line, "CoreSpecCount", 0);
	int64_t usable = sockets * kind->cores_per_socket - special;

	kind->whole.cpus = LESSER(GREATER(usable, 1) * kind->cpus_per_core, UINT16_MAX);
	kind->whole.memory_mib = memory - (reserved < memory ? reserved : 0);
	read_gres(slurm_value(line, "Gres"), &kind->whole);
}

struct survey {
	const struct slurm_lines *lines;
	struct hardware *hardware;
	VEC(const char *) features; /* of each node */

	struct node_kind kind;
	const char *its_features;
	struct partition *partition;
};

static void add_node(const char *name, void *context)
{
	struct survey *survey = context;

	if (hardware_add_node(survey->hardware, name, &survey->kind, survey->its_features) ==
	    survey->features.count)
		VEC_PUSH(survey->features, survey->its_features);
}

static void add_nodes(const slurm_line *line, const char *names, void *context)
{
	struct survey *survey = context;

	survey->kind = (struct node_kind){ 0 };
	survey->its_features = either(line, "Feature", "Features");
	read_node(line, &survey->kind);
	hostlist_each(names, add_node, survey);
}

static bool has_item(const char *list, const char *wanted)
{
	char item[256];

	while (text_next_item(&list, ",", item, sizeof(item)))
		if (!strcasecmp(item, wanted))
			return true;
	return false;
}

/* With no feature, every node. */
static void add_members_with(const struct survey *survey, const char *feature)
{
	for (uint32_t node = 0; node < survey->features.count; node++)
		if (!feature || has_item(survey->features.items[node], feature))
			hardware_add_member(survey->hardware, survey->partition, node);
}

static void add_member(const char *name, void *context)
{
	const struct survey *survey = context;
	uint32_t node = names_find(&survey->hardware->node_names, name);

	hardware_add_member(survey->hardware, survey->partition, node);
	if (node != NOWHERE)
		return;
	if (!strcasecmp(name, "ALL"))
		add_members_with(survey, NULL);
	VEC_EACH (set, survey->lines->records) {
		const char *nodes = slurm_value(set, "Nodes");

		if (strcasecmp(set->items[0].key, "NodeSet") != 0 ||
		    strcmp(set->items[0].value, name) != 0)
			continue;
		if (slurm_value(set, "Feature") || (nodes && !strcasecmp(nodes, "ALL")))
			add_members_with(survey, nodes && !strcasecmp(nodes, "ALL")
							 ? NULL
							 : slurm_value(set, "Feature"));
		if (nodes)
			hardware_add_members(survey->hardware, survey->partition, nodes);
	}
}

/* In whole minutes; 0 for none. */
static int64_t time_limit(const slurm_line *line, const char *key)
{
	const char *value = slurm_value(line, key);
	int64_t seconds;

	return value && parse_duration(value, &seconds) ? (seconds + MINUTE - 1) / MINUTE * MINUTE
							: 0;
}

/* Of the two, a partition's size for a node comes first, and the cluster's for a CPU. */
static void read_memory(const slurm_line *line, const slurm_line *general, const char *cpu_key,
			const char *node_key, int64_t *per_cpu, int64_t *per_node)
{
	if (slurm_value(line, node_key))
		*per_node = slurm_number(line, node_key, 0);
	else if (slurm_value(line, cpu_key))
		*per_cpu = slurm_number(line, cpu_key, 0);
	if (*per_node || (slurm_value(line, cpu_key) && !slurm_value(line, node_key)))
		return;
	*per_cpu = slurm_number(general, cpu_key, 0);
	*per_node = slurm_value(general, cpu_key) ? 0 : slurm_number(general, node_key, 0);
}

static bool shares_nodes(const slurm_line *general)
{
	/* The default was select/linear until 23.11. */
	return slurm_value(general, "SelectType") ? slurm_mentions(general, "SelectType", "cons_")
						  : !SLURM_RELEASE || SLURM_RELEASE >= 2311;
}

static void read_selection(const slurm_line *line, const slurm_line *general,
			   struct partition *partition)
{
	const char *type = slurm_value(general, "SelectTypeParameters");
	const char *own = slurm_value(line, "SelectTypeParameters");
	const char *sharing = either(line, "OverSubscribe", "Shared");

	if (!type)
		type = shares_nodes(general) ? "CR_Core_Memory" : "";
	if (own && (strcasestr(type, "CR_Core") || strcasestr(type, "CR_Socket")))
		type = own;
	partition->counts_memory = strcasestr(type, "Memory") != NULL;
	if (!shares_nodes(general) || (sharing && !strcasecmp(sharing, "EXCLUSIVE")) ||
	    slurm_mentions(line, "Exclusive", "NODE") ||
	    slurm_mentions(line, "Exclusive", "TOPO") || slurm_mentions(line, "ExclusiveTopo", "Y"))
		partition->unit = UNIT_NODE;
	else if (strcasestr(type, "CR_Socket"))
		partition->unit = UNIT_SOCKET;
	else
		partition->unit = has_item(type, "CR_Core") || strcasestr(type, "CR_Core_Memory")
					  ? UNIT_CORE
					  : UNIT_CPU;
}

/* In minutes; negative for UNLIMITED. */
static int64_t over_time(const slurm_line *line, int64_t otherwise)
{
	if (!slurm_value(line, "OverTimeLimit"))
		return otherwise;
	return slurm_number(line, "OverTimeLimit", -1);
}

static int64_t grace_s(const slurm_line *line, const slurm_line *general)
{
	int64_t minutes = over_time(line, over_time(general, 0));
	int64_t kill_wait_s = slurm_number(general, "KillWait", 30);

	return minutes < 0 ? -1 : LESSER(minutes, UINT16_MAX) * MINUTE + kill_wait_s;
}

static const char *unless_all(const char *list)
{
	return list && !strcasecmp(list, "ALL") ? NULL : list;
}

static int64_t limits_enforced(const slurm_line *general)
{
	const char *value = slurm_value(general, "EnforcePartLimits");

	if (!value || has_item("no,down,false,0", value))
		return LIMITS_NOT_ENFORCED;
	return strcasecmp(value, "ALL") ? LIMITS_OF_ANY_PARTITION : LIMITS_OF_ALL_PARTITIONS;
}

static void add_partition(const slurm_line *line, const char *name, void *context)
{
	struct survey *survey = context;
	const slurm_line *general = &survey->lines->general;
	const char *is_default = slurm_value(line, "Default");
	struct partition described = {
		.name = name,
		.is_default = is_default && has_item("yes,up,true,1", is_default),
		.default_time_s = time_limit(line, "DefaultTime"),
		.max_time_s = time_limit(line, "MaxTime"),
		.default_mib_per_gpu = slurm_number(line, "DefMemPerGPU",
						    slurm_number(general, "DefMemPerGPU", 0)),
		.default_cpus_per_gpu = slurm_number(line, "DefCpuPerGPU",
						     slurm_number(general, "DefCpuPerGPU", 0)),
		.min_nodes = slurm_number(line, "MinNodes", 0),
		.max_nodes = slurm_number(line, "MaxNodes", 0),
		.max_cpus_per_node = slurm_number(line, "MaxCPUsPerNode", 0),
		.knows_grace = true,
		.grace_s = grace_s(line, general),
		.takes_no_jobs = slurm_mentions(line, "State", "DRAIN") ||
				 slurm_mentions(line, "State", "INACTIVE"),
		.admits = { .allow_accounts = unless_all(slurm_value(line, "AllowAccounts")),
			    .deny_accounts = slurm_value(line, "DenyAccounts"),
			    .allow_qos = unless_all(slurm_value(line, "AllowQos")),
			    .deny_qos = slurm_value(line, "DenyQos") },
	};

	read_selection(line, general, &described);
	read_memory(line, general, "DefMemPerCPU", "DefMemPerNode", &described.default_mib_per_cpu,
		    &described.default_mib_per_node);
	read_memory(line, general, "MaxMemPerCPU", "MaxMemPerNode", &described.max_mib_per_cpu,
		    &described.max_mib_per_node);
	survey->partition = hardware_add_partition(survey->hardware, described);
	if (survey->partition && slurm_value(line, "Nodes"))
		hostlist_each(slurm_value(line, "Nodes"), add_member, survey);
}

struct hardware *slurm_hardware(const struct slurm_lines *lines)
{
	const slurm_line *general = &lines->general;
	struct survey survey = { .lines = lines, .hardware = hardware_create() };

	survey.hardware->selection = (struct selection){
		.release = SLURM_RELEASE,
		.one_task_per_core =
			slurm_mentions(general, "SelectTypeParameters", "CR_ONE_TASK_PER_CORE"),
		.packs_cores = slurm_mentions(general, "SelectTypeParameters",
					      "CR_CORE_DEFAULT_DIST_BLOCK"),
		.binds_gpus =
			slurm_mentions(general, "SelectTypeParameters", "ENFORCE_BINDING_GRES"),
		.lends_special_cores = slurm_mentions(general, "AllowSpecResourcesUsage", "Y") ||
				       slurm_number(general, "AllowSpecResourcesUsage", 0),
		.is_linear = !shares_nodes(general),
		.unknown_plugin = slurm_value(general, "SelectType") && !shares_nodes(general) &&
				  !slurm_mentions(general, "SelectType", "linear"),
		.limits_enforced = limits_enforced(general),
	};
	if (general->count) {
		int64_t array_size = slurm_number(general, "MaxArraySize", 1001);

		survey.hardware->selection.array_size_max = array_size ? array_size : -1;
		hardware_add_tracked(survey.hardware,
				     slurm_value(general, "AccountingStorageTRES"));
	}
	each_record(lines, "NodeName", add_nodes, &survey);
	each_record(lines, "PartitionName", add_partition, &survey);
	free(survey.features.items);
	return survey.hardware;
}

static void add_weights(const slurm_line *line, const char *name, void *billing)
{
	billing_add_weights(billing, name, slurm_value(line, "TRESBillingWeights"));
}

struct billing *slurm_billing(const struct slurm_lines *lines)
{
	struct billing *billing = billing_create();
	const char *flags = slurm_value(&lines->general, "PriorityFlags");

	if (has_item(flags, "MAX_TRES_GRES"))
		billing->weighing = WEIGH_MAX_PLUS_GRES;
	else if (has_item(flags, "MAX_TRES"))
		billing->weighing = WEIGH_MAX;
	each_record(lines, "PartitionName", add_weights, billing);
	return billing;
}

struct fact_finding {
	struct site_facts facts;
	int64_t general_over_time, first_tier;
};

static void find_partition_facts(const slurm_line *line, const char *name, void *context)
{
	struct fact_finding *finding = context;
	int64_t tier = slurm_number(line, "PriorityTier", slurm_number(line, "Priority", 1));

	(void)name;
	finding->first_tier = finding->first_tier < 0 ? tier : finding->first_tier;
	finding->facts.has_tiers |= tier != finding->first_tier;
	site_facts_allow_over_time(&finding->facts, over_time(line, finding->general_over_time));
}

struct site_facts slurm_facts(const struct slurm_lines *lines)
{
	static const char *const weights[] = { "PriorityWeightAge", "PriorityWeightJobSize",
					       "PriorityWeightAssoc", "PriorityWeightPartition",
					       "PriorityWeightQOS" };
	const slurm_line *general = &lines->general;
	const char *enforced = slurm_value(general, "AccountingStorageEnforce");
	struct fact_finding finding = {
		.facts = {
			.sets_priorities = slurm_mentions(general, "PriorityType", "sledger"),
			.backfill_continues = slurm_mentions(general, "SchedulerType", "builtin") ||
					      slurm_mentions(general, "SchedulerParameters", "bf_continue"),
			.private_usage = slurm_mentions(general, "PrivateData", "usage") ||
					 slurm_mentions(general, "PrivateData", "user"),
			.omits_jobs = has_item(enforced, "nojobs"),
			.fairshare_weight = slurm_number(general, "PriorityWeightFairshare", 0),
		},
		.general_over_time = over_time(general, 0),
		.first_tier = -1,
	};
	char word[32];

	/* Each of the others implies associations. */
	while (text_next_item(&enforced, ",", word, sizeof(word)))
		finding.facts.enforces_associations |=
			has_item("1,2,associations,limits,safe,qos,wckeys,all", word);
	for (size_t i = 0; i < COUNT_OF(weights); i++)
		finding.facts.other_weights += slurm_number(general, weights[i], 0);
	site_facts_read_lists(&finding.facts, slurm_value(general, "JobSubmitPlugins"),
			      slurm_value(general, "AccountingStorageTRES"));
	each_record(lines, "PartitionName", find_partition_facts, &finding);
	return finding.facts;
}
