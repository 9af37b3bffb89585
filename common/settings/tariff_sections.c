#include "common/settings/tariff_sections.h"

#include <string.h>

#include "common/base/text.h"

enum { TARIFF_KEYS = sizeof(struct tariff) / sizeof(int64_t) };

static struct tariff unset_tariff(void)
{
	struct tariff tariff;

	memset(&tariff, 0xff, sizeof(tariff));
	return tariff;
}

/* Fills the keys that are not set. */
static void inherit(struct tariff *tariff, const struct tariff *source)
{
	int64_t own[TARIFF_KEYS];
	int64_t given[TARIFF_KEYS];

	memcpy(own, tariff, sizeof(own));
	memcpy(given, source, sizeof(given));
	for (size_t i = 0; i < TARIFF_KEYS; i++)
		if (own[i] == UNSET)
			own[i] = given[i];
	memcpy(tariff, own, sizeof(own));
}

struct tariff *sections_open(section_vec *sections, enum section_kind kind, const char *name,
			     time_t from, int line)
{
	for (size_t i = sections->count; i-- > 0;) {
		struct tariff_section *section = &sections->items[i];

		if (section->kind == kind && section->from == from && !strcmp(section->name, name))
			return &section->values;
	}
	VEC_PUSH(*sections, (struct tariff_section){ .kind = kind,
						     .name = text_copy(name),
						     .from = from,
						     .line = line,
						     .values = unset_tariff() });
	return &sections->items[sections->count - 1].values;
}

/* Keys that the rule would ignore are mistakes that cost somebody money. */
static bool check_tariff(const struct tariff *tariff, struct fault *fault)
{
	int64_t rule = tariff_rule(tariff, false);
	bool has_rates = tariff->core_rate != UNSET || tariff->memory_rate != UNSET ||
			 tariff->gpu_rate != UNSET;

	if (has_rates != (rule == RULE_MAX || rule == RULE_SUM))
		return FAIL(fault, "core_rate, memory_rate and gpu_rate go with rule = max or sum, "
				   "which need one of them");
	if ((tariff->large_job_nodes == UNSET) != (tariff->large_job_factor == UNSET))
		return FAIL(fault, "large_job_nodes and large_job_factor go together; set both");
	if ((tariff->core_slice != UNSET && tariff->core_rate == UNSET) ||
	    (tariff->memory_slice_mib != UNSET && tariff->memory_rate == UNSET))
		return FAIL(fault, "a slice needs its rate; set core_rate or memory_rate");
	return true;
}

/* A dated section changes only the keys that it has, unless it names another rule. */
static void apply_to_partition(struct tariffs *tariffs, const struct tariff_section *section)
{
	uint32_t index = names_add(&tariffs->partition_names, section->name);
	struct tariff values = section->values;

	if (index == tariffs->partitions.count)
		VEC_PUSH(tariffs->partitions, unset_tariff());
	struct tariff *earlier = &tariffs->partitions.items[index];

	if (values.rule == UNSET || values.rule == tariff_rule(earlier, false))
		inherit(&values, earlier);
	if (values.unit == UNSET)
		values.unit = earlier->unit;
	*earlier = values;
}

static void apply(struct tariffs *tariffs, const struct tariff_section *section)
{
	uint32_t index;

	if (section->kind == SECTION_PARTITION) {
		apply_to_partition(tariffs, section);
	} else if (section->kind == SECTION_QOS) {
		index = names_add(&tariffs->qos_names, section->name);
		tariffs->qos_factors.count = tariffs->qos_names.list.count;
		VEC_RESERVE(tariffs->qos_factors, index + 1U)[index] = section->values.factor;
	} else {
		index = names_add(&tariffs->gpu_names, section->name);
		tariffs->gpu_rates.count = tariffs->gpu_names.list.count;
		VEC_RESERVE(tariffs->gpu_rates, index + 1U)[index] = section->values.gpu_rate;
	}
}

/* From the first `count` sections, which are in the order of their dates. */
static int make_tariffs(struct tariffs *tariffs, const struct tariff_section *sections,
			size_t count, struct fault *fault)
{
	for (size_t i = 0; i < count; i++)
		apply(tariffs, &sections[i]);
	uint32_t others = names_find(&tariffs->partition_names, "DEFAULT");

	tariffs->others = others < tariffs->partitions.count ? tariffs->partitions.items[others]
							     : unset_tariff();
	VEC_EACH (tariff, tariffs->partitions)
		inherit(tariff, &tariffs->others);
	for (const struct tariff_section *section = sections + count; section-- > sections;) {
		if (section->kind == SECTION_PARTITION &&
		    !check_tariff(&tariffs->partitions.items[names_find(&tariffs->partition_names,
									section->name)],
				  fault)) {
			fault_prefix(fault, "in [partition %s], ", section->name);
			return section->line;
		}
	}
	return 0;
}

static int by_date(const void *left, const void *right)
{
	const struct tariff_section *a = left;
	const struct tariff_section *b = right;

	return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->line, b->line);
}

int sections_finish(section_vec *sections, struct settings *settings, struct fault *fault)
{
	size_t count = 0;
	int bad_line = 0;

	VEC_SORT(*sections, by_date);
	for (time_t from = 0; !bad_line; from = sections->items[count].from) {
		struct tariffs tariffs = { .from = from };

		while (count < sections->count && sections->items[count].from == from)
			count++;
		bad_line = make_tariffs(&tariffs,
					count ? sections->items : &(struct tariff_section){ 0 },
					count, fault);
		VEC_PUSH(settings->tariffs, tariffs);
		if (count == sections->count)
			break;
		if (settings->tariffs.count > TARIFF_DATES_MAX) {
			fault_set(fault, "there are over %d different dates", TARIFF_DATES_MAX);
			bad_line = sections->items[count].line;
		}
	}
	VEC_EACH (section, *sections)
		free(section->name);
	VEC_FREE(*sections);
	return bad_line;
}

void tariffs_free(struct tariffs *tariffs)
{
	names_free(&tariffs->partition_names);
	names_free(&tariffs->qos_names);
	names_free(&tariffs->gpu_names);
	free(tariffs->partitions.items);
	free(tariffs->qos_factors.items);
	free(tariffs->gpu_rates.items);
}

const struct tariffs *settings_tariffs(const struct settings *settings, time_t when)
{
	const struct tariffs *tariffs = &settings->tariffs.items[settings->tariffs.count - 1];

	while (tariffs > settings->tariffs.items && zone_moment(tariffs->from) > when)
		tariffs--;
	return tariffs;
}
