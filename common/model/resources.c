#include "common/model/resources.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"

void resources_add(struct resources *resources, const char *tres, int64_t count)
{
	if (count <= 0 || !strcasecmp(tres, "billing") || !strcasecmp(tres, "energy"))
		return;
	if (!strcasecmp(tres, "cpu")) {
		resources->cpus = count;
	} else if (!strcasecmp(tres, "mem")) {
		resources->memory_mib = count;
	} else if (!strcasecmp(tres, "node")) {
		resources->nodes = count;
	} else if (!strcasecmp(tres, "gres/gpu")) {
		resources->gpus = GREATER(count, resources->typed_gpus);
	} else if (resources->others < OTHER_TRES_MAX) {
		if (!strncasecmp(tres, "gres/gpu:", strlen("gres/gpu:"))) {
			resources->typed_gpus += count;
			resources->gpus = GREATER(resources->gpus, resources->typed_gpus);
		}
		snprintf(resources->other[resources->others].name, TRES_NAME_MAX, "%s", tres);
		resources->other[resources->others++].count = count;
	}
}

int64_t resources_count(const struct resources *resources, const char *tres)
{
	if (!strcmp(tres, "cpu"))
		return resources->cpus;
	if (!strcmp(tres, "mem"))
		return resources->memory_mib;
	if (!strcmp(tres, "node"))
		return resources->nodes;
	if (!strcmp(tres, "gres/gpu"))
		return resources->gpus;
	for (size_t i = 0; i < resources->others; i++)
		if (!strncasecmp(resources->other[i].name, tres, TRES_NAME_MAX - 1))
			return resources->other[i].count;
	return 0;
}

bool resources_parse(const char *text, struct resources *resources)
{
	while (*text) {
		size_t name_length = strcspn(text, "=,");
		size_t length = strcspn(text, ",");
		char name[TRES_NAME_MAX];
		char value[64];
		int64_t count;

		if (name_length == length ||
		    !text_copy_part(value, sizeof(value), text + name_length + 1,
				    length - name_length - 1))
			return false;
		text_copy_part(name, sizeof(name), text, name_length);
		text += length + (text[length] == ',');
		if (!strcasecmp(name, "energy") || !strcasecmp(name, "billing"))
			continue;
		if (!(!strcasecmp(name, "mem") || !strncasecmp(name, "bb/", 3)
			      ? parse_size
			      : parse_scaled)(value, &count))
			return false;
		resources_add(resources, name, count);
	}
	return true;
}
