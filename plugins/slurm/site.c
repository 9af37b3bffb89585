/* Associations, people, QOS and slurm.conf. */
#include "common/base/text.h"
#include "common/pricing/job_defaults.h"
#include "plugins/slurm/fields.h"

static assoc_mgr_lock_t tree_locks = { .assoc = READ_LOCK, .qos = READ_LOCK, .user = READ_LOCK };

/* With no tree to fill, a walk only hashes, which is cheap enough to do often. */
struct walk {
	struct tree *tree;
	uint64_t hash;
	char *coordinates;
	FILE *defaults;
};

static int has_id(void *qos, void *id)
{
	return ((const slurmdb_qos_rec_t *)qos)->id == *(const uint32_t *)id;
}

static void write_defaults(FILE *out, slurmdb_assoc_rec_t *record)
{
	struct defaults defaults = { .wall_s = wall_s_of(record->max_wall_pj) };
	slurmdb_qos_rec_t wanted = { 0 };
	char owner[16];

	assoc_mgr_get_default_qos_info(record, &wanted);
	const slurmdb_qos_rec_t *qos =
		assoc_mgr_qos_list ? list_find_first(assoc_mgr_qos_list, has_id, &wanted.id) : NULL;

	snprintf(owner, sizeof(owner), "#%u", record->id);
	snprintf(defaults.qos, sizeof(defaults.qos), "%s",
		 name_or_empty(qos ? qos->name : wanted.name));
	job_defaults_write(out, owner, &defaults);
}

static int walk_association(void *item, void *context)
{
	slurmdb_assoc_rec_t *record = item;
	struct walk *walk = context;

	walk->hash =
		hash_number(hash_number(walk->hash, (uint64_t)record->id << 32 | record->parent_id),
			    record->shares_raw);
	walk->hash =
		hash_number(walk->hash, (uint64_t)record->def_qos_id << 32 | record->max_wall_pj);
	if (!walk->tree)
		return 0;
	if (record->user && record->usage && record->usage->valid_qos)
		write_defaults(walk->defaults, record);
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
		tree_add_person(
			walk->tree, record->name,
			(struct person){ record->uid,
					 (record->admin_level >= SLURMDB_ADMIN_OPERATOR) +
						 (record->admin_level >= SLURMDB_ADMIN_SUPER_USER),
					 record->default_acct, walk->coordinates });
	xfree(walk->coordinates);
	return 0;
}

static int walk_qos(void *item, void *context)
{
	const slurmdb_qos_rec_t *record = item;
	struct walk *walk = context;

	walk->hash =
		hash_number(hash_text(walk->hash, record->name), (uint64_t)usage_factor_of(record));
	walk->hash = hash_number(walk->hash, (uint64_t)record->flags << 32 | record->max_wall_pj);
	if (walk->tree && record->name)
		job_defaults_write(walk->defaults, record->name,
				   &(struct defaults){ wall_s_of(record->max_wall_pj),
						       qos_overrides_partition(record), "" });
	return 0;
}

static uint64_t walk_all(struct tree *tree, FILE *defaults)
{
	struct walk walk = { .tree = tree, .defaults = defaults };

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

uint64_t ctld_tree_hash(void)
{
	return walk_all(NULL, NULL);
}

struct tree *ctld_tree(void)
{
	struct tree *tree = tree_create();
	struct text_stream defaults;

	walk_all(tree, text_stream_open(&defaults));
	tree->job_defaults = text_stream_close(&defaults);
	return tree;
}

struct showing {
	bool (*tell)(uint32_t id, struct shown_share *share, void *context);
	void *context;
};

static int show_share(void *item, void *context)
{
	slurmdb_assoc_rec_t *record = item;
	const struct showing *showing = context;
	struct shown_share share;

	if (!record->usage || !showing->tell(record->id, &share, showing->context))
		return 0;
	record->usage->level_fs = share.value;
	if (record->user)
		record->usage->fs_factor = share.factor;
	return 0;
}

void ctld_show_shares(bool (*tell)(uint32_t id, struct shown_share *share, void *context),
		      void *context)
{
	assoc_mgr_lock_t locks = { .assoc = WRITE_LOCK };

	assoc_mgr_lock(&locks);
	if (assoc_mgr_assoc_list)
		list_for_each(assoc_mgr_assoc_list, show_share, &(struct showing){ tell, context });
	assoc_mgr_unlock(&locks);
}

struct partition_survey {
	struct site_facts *facts;
	const part_record_t *first;
};

static int survey_partition(void *item, void *context)
{
	const part_record_t *record = item;
	struct partition_survey *survey = context;
	struct site_facts *facts = survey->facts;

	survey->first = survey->first ? survey->first : record;
	facts->has_tiers |= record->priority_tier != survey->first->priority_tier;
	site_facts_allow_over_time(facts, over_time_of(record));
	return 0;
}

struct site_facts ctld_site_facts(void)
{
	struct site_facts facts = {
		.backfill_continues = xstrcmp(slurm_conf.schedtype, "sched/backfill") ||
				      xstrcasestr(slurm_conf.sched_params, "bf_continue"),
		.private_usage = ctld_config().usage_is_private,
		.enforces_associations = accounting_enforce & ACCOUNTING_ENFORCE_ASSOCS,
		.omits_jobs = accounting_enforce & ACCOUNTING_ENFORCE_NO_JOBS,
		.fairshare_weight = slurm_conf.priority_weight_fs,
		.other_weights = OTHER_PRIORITY_WEIGHTS(),
		.age_weight = slurm_conf.priority_weight_age,
		.size_weight = slurm_conf.priority_weight_js,
		.partition_weight = slurm_conf.priority_weight_part,
		.qos_weight = slurm_conf.priority_weight_qos,
		.association_weight = slurm_conf.priority_weight_assoc,
	};

	site_facts_read_lists(&facts, slurm_conf.job_submit_plugins,
			      slurm_conf.accounting_storage_tres);
	if (part_list)
		list_for_each_ro(part_list, survey_partition,
				 &(struct partition_survey){ &facts, NULL });
	return facts;
}
