#include "common/pricing/billing.h"

#include <stdio.h>
#include <string.h>

#include "common/base/money.h"
#include "common/base/text.h"

#define HEADING "\n; set in Slurm\t"

struct billing *billing_create(void)
{
	return NEW(struct billing, 1);
}

void billing_destroy(struct billing *billing)
{
	if (!billing)
		return;
	VEC_EACH (weights, billing->weights) {
		VEC_EACH (term, weights->terms)
			free(term->tres);
		free(weights->terms.items);
		free(weights->text);
	}
	free(billing->weights.items);
	free(billing->usage_factors.items);
	names_free(&billing->partition_names);
	names_free(&billing->qos_names);
	free(billing);
}

/* A unit divides: "Mem=1G" is 1 per GiB. */
void billing_add_weights(struct billing *billing, const char *partition, const char *text)
{
	if (!text || !*text ||
	    names_add(&billing->partition_names, partition) < billing->weights.count)
		return;
	struct weights weights = { .text = text_copy(text) };
	char *copy = text_lower(text_copy(text));
	char *rest = copy;

	for (char *term; (term = strsep(&rest, ","));) {
		char *name = text_trim(strsep(&term, "="));
		char *unit;

		if (!term)
			continue;
		double weight = strtod(term, &unit);
		double mib = unit_in_mib(*unit);
		bool in_mib = !strcmp(name, "mem") || text_starts(name, "bb/");

		if (mib > 0)
			weight /= in_mib ? mib : mib * 1024 * 1024;
		VEC_PUSH(weights.terms, (struct weight){ text_copy(name), weight });
	}
	free(copy);
	VEC_PUSH(billing->weights, weights);
}

void billing_add_qos(struct billing *billing, const char *name, int64_t usage_factor)
{
	if (usage_factor != MICRO &&
	    names_add(&billing->qos_names, name) == billing->usage_factors.count)
		VEC_PUSH(billing->usage_factors, usage_factor);
}

const struct weights *billing_weights(const struct billing *billing, const char *partition)
{
	uint32_t index = names_find(&billing->partition_names, partition);

	return index == NOWHERE ? NULL : &billing->weights.items[index];
}

int64_t billing_usage_factor(const struct billing *billing, const char *qos)
{
	uint32_t index = names_find(&billing->qos_names, qos);

	return index == NOWHERE ? MICRO : billing->usage_factors.items[index];
}

char *billing_text(const struct billing *billing)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	fprintf(out, HEADING "%d\n", billing->weighing);
	for (size_t i = 0; i < billing->weights.count; i++)
		fprintf(out, ";weights\t%s\t%s\n", billing->partition_names.list.items[i],
			billing->weights.items[i].text);
	for (size_t i = 0; i < billing->usage_factors.count; i++)
		fprintf(out, ";qos\t%s\t%ld\n", billing->qos_names.list.items[i],
			(long)billing->usage_factors.items[i]);
	return text_stream_close(&stream);
}

size_t billing_text_start(const char *text)
{
	size_t start = strlen(text);

	for (const char *at = text; (at = strstr(at, HEADING)); at++)
		start = (size_t)(at - text);
	return start;
}

struct billing *billing_from_text(const char *text)
{
	text += billing_text_start(text);
	if (!*text)
		return NULL;
	const char *last = text + strlen(HEADING);
	struct billing *billing = billing_create();
	char *copy = text_copy(last);
	char *rest = copy;

	billing->weighing = (enum weighing)strtol(last, NULL, 10);
	for (char *value; (value = strsep(&rest, "\n"));) {
		const char *word = strsep(&value, "\t");
		const char *name = strsep(&value, "\t");

		if (value && !strcmp(word, ";weights"))
			billing_add_weights(billing, name, value);
		else if (value && !strcmp(word, ";qos"))
			billing_add_qos(billing, name, strtoll(value, NULL, 10));
	}
	free(copy);
	return billing;
}
