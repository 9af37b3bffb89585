#include "common/settings/unit_list.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"

size_t unit_find(const struct unit_list *units, const char *name)
{
	for (size_t i = 0; i < units->count; i++)
		if (!strcasecmp(units->at[i].name, name))
			return i;
	return strcasecmp(name, "su") ? UNITS_MAX : 0;
}

size_t unit_add(struct unit_list *units, const char *name)
{
	size_t known = unit_find(units, name);
	struct unit unit = { .worth = MICRO };

	if (known < UNITS_MAX || units->count == UNITS_MAX ||
	    !text_copy_part(unit.name, sizeof(unit.name), name, strlen(name)) ||
	    unit.name[strspn(text_lower(unit.name), "abcdefghijklmnopqrstuvwxyz0123456789_-")])
		return known;
	unit.key = (int64_t)(hash_text(0, unit.name) >> 1);
	units->at[units->count] = unit;
	return units->count++;
}

void units_follow(struct unit_list *units, const struct unit_list *earlier)
{
	struct unit_list merged = *earlier;

	for (size_t i = 0; i < units->count; i++) {
		size_t position = unit_add(&merged, units->at[i].name);

		if (position == UNITS_MAX)
			return;
		merged.at[position] = units->at[i];
	}
	*units = merged;
}

const char *unit_name(const char *stored)
{
	return *stored ? stored : "su";
}

const char *unit_label(const char *stored)
{
	return *stored && strcmp(stored, "su") != 0 ? stored : "SU";
}
