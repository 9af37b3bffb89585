#include "common/pricing/billing.h"

#include <string.h>

#include "common/base/money.h"
#include "common/base/text.h"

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
static double weight_in(const char *tres, const char *text)
{
	char *unit;
	double weight = strtod(text, &unit);
	double mib = unit_in_mib(*unit);

	if (mib <= 0)
		return weight;
	if (!strcmp(tres, "mem") || text_starts(tres, "bb/"))
		return weight / mib;
	return weight / (mib * 1024 * 1024);
}

/* Sums of fractions depend on their order, so ours go in Slurm's, where these come first. */
static size_t rank_of(const char *tres)
{
	static const char *const first[] = { "cpu", "mem", "node" };
	size_t rank = 0;

	while (rank < COUNT_OF(first) && strcmp(tres, first[rank]) != 0)
		rank++;
	return rank;
}

/* As in Slurm, a later weight for the same TRES replaces an earlier one. */
static void add_term(struct weights *weights, const char *tres, double su_per_hour)
{
	VEC_EACH (term, weights->terms) {
		if (!strcmp(term->tres, tres)) {
			term->su_per_hour = su_per_hour;
			return;
		}
	}
	struct weight added = { .tres = text_copy(tres), .su_per_hour = su_per_hour };
	size_t at = weights->terms.count;

	VEC_PUSH(weights->terms, added);
	for (; at && rank_of(weights->terms.items[at - 1].tres) > rank_of(tres); at--)
		weights->terms.items[at] = weights->terms.items[at - 1];
	weights->terms.items[at] = added;
}

void billing_add_weights(struct billing *billing, const char *partition, const char *text)
{
	if (names_add(&billing->partition_names, partition) < billing->weights.count)
		return;
	struct weights weights = { .text = text_copy(text) };
	char *copy = text_lower(text_copy(text));
	char *rest = copy;

	for (char *term; (term = strsep(&rest, ","));) {
		const char *tres = text_trim(strsep(&term, "="));

		if (term)
			add_term(&weights, tres, weight_in(tres, term));
	}
	free(copy);
	VEC_PUSH(billing->weights, weights);
}

void billing_add_qos(struct billing *billing, const char *name, int64_t usage_factor)
{
	if (names_add(&billing->qos_names, name) == billing->usage_factors.count)
		VEC_PUSH(billing->usage_factors, usage_factor);
}

void billing_add_missing(struct billing *billing, const struct billing *more)
{
	for (size_t i = 0; i < more->weights.count; i++)
		billing_add_weights(billing, more->partition_names.list.items[i],
				    more->weights.items[i].text);
	for (size_t i = 0; i < more->usage_factors.count; i++)
		billing_add_qos(billing, more->qos_names.list.items[i],
				more->usage_factors.items[i]);
}

struct billing *billing_copy(const struct billing *billing)
{
	struct billing *copy = billing_create();

	copy->weighing = billing->weighing;
	billing_add_missing(copy, billing);
	return copy;
}

bool billing_equals(const struct billing *a, const struct billing *b)
{
	if (a->weighing != b->weighing || a->weights.count != b->weights.count ||
	    a->usage_factors.count != b->usage_factors.count)
		return false;
	for (size_t i = 0; i < a->weights.count; i++) {
		uint32_t other = names_find(&b->partition_names, a->partition_names.list.items[i]);

		if (other == NOWHERE ||
		    strcmp(a->weights.items[i].text, b->weights.items[other].text) != 0)
			return false;
	}
	for (size_t i = 0; i < a->usage_factors.count; i++) {
		uint32_t other = names_find(&b->qos_names, a->qos_names.list.items[i]);

		if (other == NOWHERE || a->usage_factors.items[i] != b->usage_factors.items[other])
			return false;
	}
	return true;
}

const struct weights *billing_weights(const struct billing *billing, const char *partition)
{
	uint32_t index = names_find(&billing->partition_names, partition);

	if (index == NOWHERE || !*billing->weights.items[index].text)
		return NULL;
	return &billing->weights.items[index];
}

int64_t billing_usage_factor(const struct billing *billing, const char *qos)
{
	uint32_t index = names_find(&billing->qos_names, qos);

	return index == NOWHERE ? MICRO : billing->usage_factors.items[index];
}

bool billing_has_factors(const struct billing *billing)
{
	VEC_EACH (factor, billing->usage_factors)
		if (*factor != MICRO)
			return true;
	return false;
}
