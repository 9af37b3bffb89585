#include "common/pricing/resources.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"

const char *tres_type(const char *tres, const char *family)
{
	size_t length = strlen(family);

	return !strncasecmp(tres, family, length) && tres[length] == ':' ? tres + length + 1 : NULL;
}

static int64_t typed_count(const struct resources *resources, const char *family)
{
	int64_t count = 0;

	for (size_t i = 0; i < resources->others; i++)
		if (tres_type(resources->other[i].name, family))
			count += resources->other[i].count;
	return count;
}

static void add_other(struct resources *resources, const char *tres, int64_t count)
{
	size_t i = 0;

	while (i < resources->others &&
	       strncasecmp(resources->other[i].name, tres, TRES_NAME_MAX - 1) != 0)
		i++;
	if (i < resources->others) {
		resources->other[i].count = GREATER(resources->other[i].count, count);
	} else if (i < OTHER_TRES_MAX) {
		text_copy_part(resources->other[i].name, TRES_NAME_MAX, tres, strlen(tres));
		text_lower(resources->other[i].name);
		resources->other[resources->others++].count = count;
	}
}

void resources_add(struct resources *resources, const char *tres, int64_t count)
{
	if (count <= 0 || !strcasecmp(tres, "energy"))
		return;
	if (!strcasecmp(tres, "cpu")) {
		resources->cpus = count;
	} else if (!strcasecmp(tres, "mem")) {
		resources->memory_mib = count;
	} else if (!strcasecmp(tres, "billing")) {
		resources->billing = count;
	} else if (!strcasecmp(tres, "node")) {
		resources->nodes = count;
	} else if (!strcasecmp(tres, TRES_GPU)) {
		resources->gpus = GREATER(count, resources->gpus);
	} else {
		add_other(resources, tres, count);
		int64_t typed = typed_count(resources, TRES_GPU);

		resources->gpus = GREATER(resources->gpus, typed);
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
	if (!strcmp(tres, TRES_GPU))
		return resources->gpus;
	int64_t count = 0;

	for (size_t i = 0; i < resources->others; i++)
		if (!strncmp(resources->other[i].name, tres, TRES_NAME_MAX - 1))
			count += resources->other[i].count;
	int64_t typed = typed_count(resources, tres);

	return GREATER(count, typed);
}

void resources_add_family(struct resources *resources, const struct resources *more,
			  const char *family)
{
	for (size_t i = 0; i < more->others; i++)
		if (tres_type(more->other[i].name, family))
			resources_add(resources, more->other[i].name, more->other[i].count);
	resources_add(resources, family, resources_count(more, family));
}

int64_t resources_untyped(const struct resources *resources, const char *family)
{
	return resources_count(resources, family) - typed_count(resources, family);
}

static bool is_size(const char *tres)
{
	return !strcasecmp(tres, "mem") || !strncasecmp(tres, "bb/", strlen("bb/"));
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
		if (is_size(name) ? parse_size(value, &count) : parse_scaled(value, &count))
			resources_add(resources, name, count);
		/* Some releases print nonsense for these two. */
		else if (strcasecmp(name, "energy") != 0 && strcasecmp(name, "billing") != 0)
			return false;
	}
	return true;
}

static void append(struct tres_text *list, const char *tres, int64_t count)
{
	size_t used = strlen(list->text);

	if (count)
		snprintf(list->text + used, sizeof(list->text) - used, "%s%s=%ld", used ? "," : "",
			 tres, (long)count);
}

void resources_write_others(const struct resources *resources, struct tres_text *list)
{
	*list->text = '\0';
	append(list, "billing", resources->billing);
	for (size_t i = 0; i < resources->others; i++)
		append(list, resources->other[i].name, resources->other[i].count);
}

void resources_write(const struct resources *resources, struct tres_text *list)
{
	resources_write_others(resources, list);
	append(list, "cpu", resources->cpus);
	append(list, "mem", resources->memory_mib);
	append(list, TRES_GPU, resources->gpus);
}
