/* Associations, people, QOS and slurm.conf. */
#include "common/base/text.h"
#include "plugins/slurm/fields.h"

static assoc_mgr_lock_t tree_locks = { .assoc = READ_LOCK, .qos = READ_LOCK, .user = READ_LOCK };

/* With no tree to fill, a walk only hashes, which is cheap enough to do often. */
struct walk {
	struct tree *tree;
	uint64_t hash;
	char *coordinates;
};

static int has_id(void *qos, void *id)
{
	return ((const slurmdb_qos_rec_t *)qos)->id == *(const uint32_t *)id;
}

struct qos_listing {
	bitstr_t *allowed;
	char *names;
};

static int list_if_allowed(void *item, void *context)
{
	const slurmdb_qos_rec_t *qos = item;
	struct qos_listing *listing = context;

	if (qos->name && qos_is_in(qos, listing->allowed))
		xstrfmtcat(listing->names, "%s%s", listing->names ? "," : "", qos->name);
	return 0;
}

static void add_user_rules(struct tree *tree, slurmdb_assoc_rec_t *record)
{
	struct qos_listing listing = { .allowed = record->usage->valid_qos };
	slurmdb_qos_rec_t wanted = { 0 };
	const slurmdb_qos_rec_t *qos = NULL;

	assoc_mgr_get_default_qos_info(record, &wanted);
	if (assoc_mgr_qos_list)
		qos = list_find_first(assoc_mgr_qos_list, has_id, &wanted.id);
	if (assoc_mgr_qos_list && (accounting_enforce & ACCOUNTING_ENFORCE_QOS))
		list_for_each_ro(assoc_mgr_qos_list, list_if_allowed, &listing);
	tree_add_user_rules(tree, (struct user_rules){ .association = record->id,
						       .wall_s = wall_s_of(record->max_wall_pj),
						       .qos = qos ? qos->name : wanted.name,
						       .allowed_qos = listing.names });
	xfree(listing.names);
}

static uint64_t hash_allowed_qos(uint64_t hash, const slurmdb_assoc_rec_t *record)
{
	bitstr_t *allowed = record->usage ? record->usage->valid_qos : NULL;

	if (!allowed || !(accounting_enforce & ACCOUNTING_ENFORCE_QOS))
		return hash;
	for (bitoff_t id = bit_ffs(allowed), last = bit_fls(allowed); id >= 0 && id <= last; id++)
		if (bit_test(allowed, id))
			hash = hash_number(hash, (uint64_t)id);
	return hash;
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
	walk->hash = hash_allowed_qos(walk->hash, record);
	if (!walk->tree)
		return 0;
	if (record->user && record->usage && record->usage->valid_qos)
		add_user_rules(walk->tree, record);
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

static enum role role_of(const slurmdb_user_rec_t *record)
{
	if (record->admin_level >= SLURMDB_ADMIN_SUPER_USER)
		return ROLE_ADMINISTRATOR;
	return record->admin_level >= SLURMDB_ADMIN_OPERATOR ? ROLE_OPERATOR : ROLE_USER;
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
				(struct person){ .uid = record->uid,
						 .role = role_of(record),
						 .default_account = record->default_acct,
						 .coordinates = walk->coordinates });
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
		tree_add_qos(walk->tree, record->name,
			     (struct qos_rules){
				     .wall_s = wall_s_of(record->max_wall_pj),
				     .overrides_partition = qos_overrides_partition(record),
				     .denies_on_limit = record->flags & QOS_FLAG_DENY_LIMIT });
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

uint64_t ctld_tree_hash(void)
{
	return walk_all(NULL);
}

struct tree *ctld_tree(void)
{
	struct tree *tree = tree_create();

	walk_all(tree);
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
		list_for_each(assoc_mgr_assoc_list, show_share,
			      &(struct showing){ .tell = tell, .context = context });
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
				 &(struct partition_survey){ .facts = &facts });
	return facts;
}
