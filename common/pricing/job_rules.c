#include "common/pricing/job_rules.h"

struct job_rules *job_rules_create(void)
{
	return NEW(struct job_rules, 1);
}

void job_rules_destroy(struct job_rules *rules)
{
	if (!rules)
		return;
	names_free(&rules->qos_names);
	names_free(&rules->texts);
	free(rules->qos.items);
	free(rules->associations.items);
	free(rules);
}

void job_rules_add_qos(struct job_rules *rules, const char *name, struct qos_rules qos)
{
	if (names_add(&rules->qos_names, name) == rules->qos.count)
		VEC_PUSH(rules->qos, qos);
}

static const char *kept(struct job_rules *rules, const char *text)
{
	uint32_t index = names_add(&rules->texts, text);

	return rules->texts.list.items[index];
}

void job_rules_add_association(struct job_rules *rules, struct association_rules association)
{
	association.qos = kept(rules, association.qos);
	association.allowed_qos = kept(rules, association.allowed_qos);
	VEC_PUSH(rules->associations, association);
}

const struct qos_rules *job_rules_qos(const struct job_rules *rules, const char *name)
{
	uint32_t index = names_find(&rules->qos_names, name);

	return index == NOWHERE ? NULL : &rules->qos.items[index];
}
