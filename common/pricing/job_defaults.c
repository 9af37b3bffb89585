#include "common/pricing/job_defaults.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

void job_defaults_write(FILE *out, const char *owner, const struct defaults *defaults)
{
	fprintf(out, "\n%s\t%ld\t%d\t%s", owner, (long)defaults->wall_s,
		defaults->overrides_partition, defaults->qos);
}

bool job_defaults_find(const char *text, const char *owner, struct defaults *defaults)
{
	char *start = text_format("\n%s\t", owner);
	char *at = strstr(text, start);

	*defaults = (struct defaults){ 0 };
	if (at) {
		defaults->wall_s = strtoll(at + strlen(start), &at, 10);
		defaults->overrides_partition = strtol(at, &at, 10);
		at += *at == '\t';
		text_copy_part(defaults->qos, sizeof(defaults->qos), at, strcspn(at, "\t\n"));
	}
	free(start);
	return at;
}

struct job_defaults *job_defaults_create(void)
{
	return NEW(struct job_defaults, 1);
}

void job_defaults_destroy(struct job_defaults *defaults)
{
	if (!defaults)
		return;
	names_free(&defaults->qos_names);
	names_free(&defaults->texts);
	free(defaults->qos.items);
	free(defaults->associations.items);
	free(defaults);
}

void job_defaults_add_qos(struct job_defaults *defaults, const char *name, struct qos_defaults qos)
{
	if (names_add(&defaults->qos_names, name) == defaults->qos.count)
		VEC_PUSH(defaults->qos, qos);
}

static const char *kept(struct job_defaults *defaults, const char *text)
{
	uint32_t index = names_add(&defaults->texts, text);

	return defaults->texts.list.items[index];
}

void job_defaults_add_association(struct job_defaults *defaults,
				  struct association_defaults association)
{
	association.qos = kept(defaults, association.qos);
	association.allowed_qos = kept(defaults, association.allowed_qos);
	VEC_PUSH(defaults->associations, association);
}

const struct qos_defaults *job_defaults_qos(const struct job_defaults *defaults, const char *name)
{
	uint32_t index = names_find(&defaults->qos_names, name);

	return index == NOWHERE ? NULL : &defaults->qos.items[index];
}
