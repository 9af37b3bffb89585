/* Nodes, partitions and Slurm's billing. */
#include "common/base/text.h"
#include "plugins/slurm/fields.h"

static void add_gres(struct resources *resources, const char *name, const char *type,
		     uint64_t count)
{
	char tres[TRES_NAME_MAX];

	snprintf(tres, sizeof(tres), "gres/%s%s%s", name, type ? ":" : "", name_or_empty(type));
	if (count <= (uint64_t)COUNT_MAX)
		resources_add(resources, tres, (int64_t)count);
}

static int add_node_gres(void *item, void *resources)
{
	const gres_state_t *gres = item;
	const gres_node_state_t *state = gres->gres_data;

	if (!state || !gres->gres_name)
		return 0;
	for (uint16_t i = 0; i < state->type_cnt; i++)
		add_gres(resources, gres->gres_name, state->type_name[i], state->type_cnt_avail[i]);
	add_gres(resources, gres->gres_name, NULL, state->gres_cnt_avail);
	return 0;
}

struct job_gres {
	struct resources *held;
	uint64_t gpus;
};

static int add_job_gres(void *item, void *context)
{
	const gres_state_t *gres = item;
	const gres_job_state_t *state = gres->gres_data;
	struct job_gres *sum = context;

	if (!state || !gres->gres_name || state->total_gres > (uint64_t)COUNT_MAX)
		return 0;
	add_gres(sum->held, gres->gres_name, state->type_name, state->total_gres);
	sum->gpus += strcmp(gres->gres_name, "gpu") ? 0 : state->total_gres;
	return 0;
}

void add_gres_of_job(const job_record_t *record, struct resources *held)
{
	struct job_gres sum = { .held = held };

	if (record->gres_list_alloc)
		list_for_each_ro(record->gres_list_alloc, add_job_gres, &sum);
	add_gres(held, "gpu", NULL, sum.gpus);
}

static void describe_node(const node_record_t *node, struct node_kind *kind)
{
	int64_t cpus = GREATER(node->cpus, 1);

	kind->sockets = GREATER(LESSER(node->tot_sockets, cpus), 1);
	kind->cores_per_socket = GREATER(LESSER(node->cores, cpus / kind->sockets), 1);
	kind->cpus_per_core = cpus / (kind->sockets * kind->cores_per_socket);
	kind->whole.cpus = node->cpus_efctv ? node->cpus_efctv : cpus;
	kind->whole.memory_mib = (int64_t)(node->real_memory - node->mem_spec_limit);
	kind->whole.gpus = 0;
	kind->whole.others = 0;
	if (node->gres_list)
		list_for_each_ro(node->gres_list, add_node_gres, &kind->whole);
}

static int is_default_of_type(void *item, void *type)
{
	return ((const job_defaults_t *)item)->type == *(const uint16_t *)type;
}

static int64_t job_default(const part_record_t *record, uint16_t type)
{
	list_t *lists[] = { record->job_defaults_list, slurm_conf.job_defaults_list };

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const job_defaults_t *found =
			lists[i] ? list_find_first(lists[i], is_default_of_type, &type) : NULL;

		if (found && found->value <= (uint64_t)COUNT_MAX)
			return (int64_t)found->value;
	}
	return 0;
}

static void split_memory(uint64_t own, uint64_t general, int64_t *per_cpu, int64_t *per_node)
{
	uint64_t memory = own ? own : general;
	uint64_t mib = memory & ~MEM_PER_CPU;

	if (mib > (uint64_t)COUNT_MAX)
		return;
	if (memory & MEM_PER_CPU)
		*per_cpu = (int64_t)mib;
	else
		*per_node = (int64_t)mib;
}

static bool shares_nodes(void)
{
	return xstrstr(slurm_conf.select_type, "cons_");
}

/* A partition's own SelectTypeParameters count only where the cluster's are by core or socket. */
static void describe_selection(const part_record_t *record, struct partition *partition)
{
	uint16_t type = slurm_conf.select_type_param;

	if (record->cr_type && (type & (CR_CORE | CR_SOCKET)))
		type = record->cr_type;
	partition->counts_memory = (type & CR_MEMORY) != 0;
	if (!record->max_share || !shares_nodes() || (record->flags & PART_FLAG_EXCLUSIVE_TOPO))
		partition->unit = UNIT_NODE;
	else if (type & CR_SOCKET)
		partition->unit = UNIT_SOCKET;
	else if (type & CR_CORE)
		partition->unit = UNIT_CORE;
	else
		partition->unit = UNIT_CPU;
}

struct survey {
	struct hardware *hardware;
	uint32_t *numbers; /* ours, for each of Slurm's nodes */
};

static int add_partition(void *item, void *context)
{
	const part_record_t *record = item;
	const struct survey *survey = context;
	struct partition described = {
		.name = record->name,
		.is_default = record == default_part_loc,
		.default_time_s = given32(record->default_time) * MINUTE,
		.max_time_s = given32(record->max_time) * MINUTE,
		.wall_s = record->qos_ptr ? wall_s_of(record->qos_ptr->max_wall_pj) : 0,
		.default_mib_per_gpu = job_default(record, JOB_DEF_MEM_PER_GPU),
		.default_cpus_per_gpu = job_default(record, JOB_DEF_CPU_PER_GPU),
		.min_nodes = given32(record->min_nodes),
		.max_nodes = given32(record->max_nodes),
		.max_cpus_per_node = given32(record->max_cpus_per_node),
		.knows_grace = true,
		.grace_s = grace_s_of(record),
		.takes_no_jobs = !(record->state_up & PARTITION_SUBMIT),
		.admits = { .allow_accounts = record->allow_accounts,
			    .deny_accounts = record->deny_accounts,
			    .allow_qos = record->allow_qos,
			    .deny_qos = record->deny_qos },
	};

	describe_selection(record, &described);
	split_memory(record->def_mem_per_cpu, slurm_conf.def_mem_per_cpu,
		     &described.default_mib_per_cpu, &described.default_mib_per_node);
	split_memory(record->max_mem_per_cpu, slurm_conf.max_mem_per_cpu,
		     &described.max_mib_per_cpu, &described.max_mib_per_node);
	struct partition *partition = hardware_add_partition(survey->hardware, described);
	bitstr_t *members = partition ? record->node_bitmap : NULL;
	int64_t last = members ? LESSER(bit_fls(members), node_record_count - 1) : -1;

	for (int64_t i = last < 0 ? 0 : bit_ffs(members); i <= last; i++)
		if (bit_test(members, i))
			hardware_add_member(survey->hardware, partition, survey->numbers[i]);
	return 0;
}

static int64_t limits_enforced(void)
{
	if (slurm_conf.enforce_part_limits == PARTITION_ENFORCE_ALL)
		return LIMITS_OF_ALL_PARTITIONS;
	if (slurm_conf.enforce_part_limits == PARTITION_ENFORCE_ANY)
		return LIMITS_OF_ANY_PARTITION;
	return LIMITS_NOT_ENFORCED;
}

struct hardware *ctld_hardware(void)
{
	uint16_t type = slurm_conf.select_type_param;
	struct survey survey = { .hardware = hardware_create(),
				 .numbers = NEW(uint32_t, (size_t)node_record_count) };
	struct node_kind kind = { 0 };

	survey.hardware->selection = (struct selection){
		.release = SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) * 100 +
			   SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
		.one_task_per_core = (type & CR_ONE_TASK_PER_CORE) != 0,
		.packs_cores = (type & CR_CORE_DEFAULT_DIST_BLOCK) != 0,
		.binds_gpus = (type & ENFORCE_BINDING_GRES) != 0,
		.lends_special_cores = (slurm_conf.conf_flags & CONF_FLAG_ASRU) != 0,
		.is_linear = !shares_nodes(),
		.unknown_plugin = !shares_nodes() && !xstrstr(slurm_conf.select_type, "linear"),
		.limits_enforced = limits_enforced(),
		.array_size_max = slurm_conf.max_array_sz ? (int64_t)slurm_conf.max_array_sz : -1,
	};
	hardware_add_tracked(survey.hardware, NULL);
	for (uint32_t i = 0; i < g_tres_count; i++)
		hardware_add_tracked(survey.hardware, assoc_mgr_tres_name_array[i]);
	for (int i = 0; i < node_record_count; i++) {
		const node_record_t *node = node_record_table_ptr[i];

		survey.numbers[i] = NOWHERE;
		if (!node || !node->name || !*node->name)
			continue;
		describe_node(node, &kind);
		survey.numbers[i] =
			hardware_add_node(survey.hardware, node->name, &kind, node->features);
	}
	if (part_list)
		list_for_each_ro(part_list, add_partition, &survey);
	free(survey.numbers);
	return survey.hardware;
}

static int add_weights(void *item, void *billing)
{
	const part_record_t *record = item;

	billing_add_weights(billing, record->name, record->billing_weights_str);
	return 0;
}

static int add_usage_factor(void *item, void *billing)
{
	const slurmdb_qos_rec_t *record = item;

	if (record->name)
		billing_add_qos(billing, record->name, usage_factor_of(record));
	return 0;
}

struct billing *ctld_billing(void)
{
	struct billing *billing = billing_create();

	if (slurm_conf.priority_flags & PRIORITY_FLAGS_MAX_TRES)
		billing->weighing = WEIGH_MAX;
	if (slurm_conf.priority_flags & PRIORITY_FLAGS_MAX_TRES_GRES)
		billing->weighing = WEIGH_MAX_PLUS_GRES;
	if (part_list)
		list_for_each_ro(part_list, add_weights, billing);
	if (assoc_mgr_qos_list)
		list_for_each_ro(assoc_mgr_qos_list, add_usage_factor, billing);
	return billing;
}
