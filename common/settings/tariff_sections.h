/* The [partition], [qos] and [gpu] sections of sledger.conf, and the tariffs that they make. */
#ifndef SLEDGER_SETTINGS_TARIFF_SECTIONS_H
#define SLEDGER_SETTINGS_TARIFF_SECTIONS_H

#include "common/settings/settings.h"

enum section_kind { SECTION_PARTITION, SECTION_QOS, SECTION_GPU };

/* A [qos] has only `factor`, and a [gpu] only `gpu_rate`. */
struct tariff_section {
	enum section_kind kind;
	char *name;
	time_t from; /* 0 if it has no date */
	int line;
	struct tariff values;
};

typedef VEC(struct tariff_section) section_vec;

enum { TARIFF_DATES_MAX = 1000 };

/* Finds or adds the section. The result is valid until the next call. */
struct tariff *sections_open(section_vec *sections, enum section_kind kind, const char *name,
			     time_t from, int line);

/* Fills in the settings' tariffs and frees the sections. Returns the line of a fault, or 0. */
int sections_finish(section_vec *sections, struct settings *settings, struct fault *fault);

void tariffs_free(struct tariffs *tariffs);

#endif
