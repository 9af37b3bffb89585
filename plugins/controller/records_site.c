/* Nodes, partitions, associations and slurm.conf. */
#include "plugins/controller/records.h"

#include "common/base/text.h"

static assoc_mgr_lock_t price_locks = {
	.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK, .user = READ_LOCK
};

void records_lock(void)
{
	assoc_mgr_lock(&price_locks);
}

void records_unlock(void)
{
	assoc_mgr_unlock(&price_locks);
}

static int64_t node_gpus(const node_record_t *node)
{
	struct resources all = { 0 };

	for (uint32_t i = 0;
	     node->tres_cnt && i < LESSER(g_tres_count, (uint32_t)slurmctld_tres_cnt); i++)
		resources_add(&all, assoc_mgr_tres_name_array[i], (int64_t)node->tres_cnt[i]);
	return all.gpus;
}

static int add_partition(void *item, void *context)
{
	const part_record_t *record = item;
	struct hardware *hardware = context;
	uint32_t minutes = record->default_time == NO_VAL ? record->max_time : record->default_time;
	uint64_t memory = record->def_mem_per_cpu & ~MEM_PER_CPU ? record->def_mem_per_cpu
								 : slurm_conf.def_mem_per_cpu;
	struct partition *partition = hardware_add_partition(
		hardware,
		(struct partition){
			.name = record->name,
			.weights_text = record->billing_weights_str,
			.is_default = record == default_part_loc,
			.exclusive = !record->max_share ||
				     !xstrcmp(slurm_conf.select_type, "select/linear"),
			.default_time_s = minutes >= NO_VAL ? 0 : minutes * MINUTE,
			.default_mib_per_cpu =
				memory & MEM_PER_CPU ? (int64_t)(memory & ~MEM_PER_CPU) : 0,
			.default_mib_per_node = memory & MEM_PER_CPU ? 0 : (int64_t)memory,
		});

	for (int i = 0;
	     record->node_bitmap && i < LESSER(node_record_count, bit_size(record->node_bitmap));
	     i++)
		if (node_record_table_ptr[i] && node_record_table_ptr[i]->name &&
		    bit_test(record->node_bitmap, i))
			hardware_add_member(hardware, partition, node_record_table_ptr[i]->name);
	return 0;
}

struct hardware *records_hardware(void)
{
	struct hardware *hardware = hardware_create();

	hardware->weights_take_max = slurm_conf.priority_flags & PRIORITY_FLAGS_MAX_TRES;
	hardware->weights_sum_gres = slurm_conf.priority_flags & PRIORITY_FLAGS_MAX_TRES_GRES;
	for (int i = 0; i < node_record_count; i++) {
		const node_record_t *node = node_record_table_ptr[i];

		if (!node || !node->name)
			continue;
		int64_t cpus = node->cpus_efctv ? node->cpus_efctv : node->cpus;
		int64_t threads = node->tot_cores ? GREATER(node->cpus / node->tot_cores, 1) : 1;

		hardware_add_node(
			hardware, node->name,
			(struct shape){ cpus / threads, cpus,
					(int64_t)(node->real_memory - node->mem_spec_limit),
					node_gpus(node) });
	}
	if (part_list)
		list_for_each_ro(part_list, add_partition, hardware);
	return hardware;
}

static assoc_mgr_lock_t tree_locks = { .assoc = READ_LOCK, .qos = READ_LOCK, .user = READ_LOCK };

/* With no tree to fill, a walk only hashes, which is cheap enough to do twice a second. */
struct walk {
	struct tree *tree;
	uint64_t hash;
	char *coordinates;
};

static int walk_association(void *item, void *context)
{
	const slurmdb_assoc_rec_t *record = item;
	struct walk *walk = context;

	walk->hash =
		hash_number(hash_number(walk->hash, (uint64_t)record->id << 32 | record->parent_id),
			    record->shares_raw);
	if (!walk->tree)
		return 0;
	const slurmdb_assoc_rec_t *parent = record->usage ? record->usage->parent_assoc_ptr : NULL;

	if (record == assoc_mgr_root_assoc)
		tree_at(walk->tree, ROOT)->id = record->id;
	tree_add(walk->tree,
		 (struct association){
			 .account = record->acct,
			 .user = record->user,
			 .partition = record->partition,
			 .parent_account = parent && !record->user ? parent->acct : NULL,
			 .id = record->id,
			 .shares = record->shares_raw == SLURMDB_FS_USE_PARENT ? SHARES_OF_PARENT
									       : record->shares_raw,
		 });
	return 0;
}

static int walk_coordinated(void *item, void *context)
{
	const slurmdb_coord_rec_t *record = item;
	struct walk *walk = context;

	walk->hash = hash_text(walk->hash, record->name);
	if (walk->tree)
		xstrfmtcat(walk->coordinates, "\n%s\n", record->name);
	return 0;
}

static int walk_person(void *item, void *context)
{
	const slurmdb_user_rec_t *record = item;
	struct walk *walk = context;

	walk->hash =
		hash_number(hash_text(hash_text(walk->hash, record->name), record->default_acct),
			    (uint64_t)record->uid << 16 | record->admin_level);
	if (record->coord_accts)
		list_for_each_ro(record->coord_accts, walk_coordinated, walk);
	if (walk->tree && record->name)
		tree_add_person(walk->tree, record->name,
				(struct person){ record->uid,
						 record->admin_level >= SLURMDB_ADMIN_OPERATOR,
						 record->default_acct, walk->coordinates });
	xfree(walk->coordinates);
	return 0;
}

int64_t records_usage_factor(const slurmdb_qos_rec_t *qos)
{
	return qos && qos->usage_factor >= 0 ? money_round(qos->usage_factor * (double)MICRO)
					     : MICRO;
}

static int walk_qos(void *item, void *context)
{
	const slurmdb_qos_rec_t *record = item;
	struct walk *walk = context;

	walk->hash = hash_number(hash_text(walk->hash, record->name),
				 (uint64_t)records_usage_factor(record));
	if (walk->tree && record->name)
		tree_add_qos(walk->tree, record->name, records_usage_factor(record));
	return 0;
}

static uint64_t walk_all(struct tree *tree)
{
	struct walk walk = { .tree = tree };

	assoc_mgr_lock(&tree_locks);
	if (assoc_mgr_assoc_list)
		list_for_each_ro(assoc_mgr_assoc_list, walk_association, &walk);
	if (assoc_mgr_user_list)
		list_for_each_ro(assoc_mgr_user_list, walk_person, &walk);
	if (assoc_mgr_qos_list)
		list_for_each_ro(assoc_mgr_qos_list, walk_qos, &walk);
	assoc_mgr_unlock(&tree_locks);
	return walk.hash;
}

uint64_t records_tree_hash(void)
{
	return walk_all(NULL);
}

struct tree *records_tree(const struct tree *previous)
{
	struct tree *tree = tree_create();

	walk_all(tree);
	VEC_EACH (old, previous->associations)
		if (!*old->user)
			tree_add(tree, (struct association){ .account = old->account,
							     .parent_account = old->parent_account,
							     .retired = true });
	tree_finish(tree);
	return tree;
}

struct site_facts records_site_facts(void)
{
	return (struct site_facts){
		.has_submit_plugin = xstrstr(slurm_conf.job_submit_plugins, "sledger"),
		.backfill_continues = xstrcmp(slurm_conf.schedtype, "sched/backfill") ||
				      xstrcasestr(slurm_conf.sched_params, "bf_continue"),
		.private_usage =
			slurm_conf.private_data & (PRIVATE_DATA_USAGE | PRIVATE_DATA_USERS),
		.fairshare_weight = slurm_conf.priority_weight_fs,
		.other_weights = (int64_t)slurm_conf.priority_weight_age +
				 slurm_conf.priority_weight_js + slurm_conf.priority_weight_assoc +
				 slurm_conf.priority_weight_part + slurm_conf.priority_weight_qos,
	};
}
