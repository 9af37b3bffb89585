#include "common/pricing/gpus.h"

#include <ctype.h>
#include <string.h>

/* A slice's type holds "3g.20gb": its compute slices and its memory. */
int64_t gpu_part(const char *type)
{
	for (const char *at = type; (at = strstr(at, "g.")); at++) {
		if (at == type || !isdigit((unsigned char)at[-1]) || !isdigit((unsigned char)at[2]))
			continue;
		int64_t slices = GREATER(at[-1] - '0', 1);
		/* An A30 has four slices of 6 GB, and other cards have seven. */
		int64_t in_card = strtol(at + 2, NULL, 10) == 6 * slices ? 4 : 7;

		return CARD * LESSER(slices, in_card) / in_card;
	}
	return CARD;
}

static void add_cards(const char *type, int64_t cards, void *sum)
{
	(void)type;
	*(int64_t *)sum = money_add(*(int64_t *)sum, cards);
}

int64_t gpus_cards(const struct resources *resources)
{
	int64_t cards = 0;

	gpus_each(resources, &(struct capacity){ .model = "" }, add_cards, &cards);
	return cards;
}

/* Returns how many types there are of whole cards, or else of slices, and sets the last of them. */
static size_t count_types(const struct resources *resources, bool of_whole_cards, const char **last)
{
	size_t types = 0;

	for (size_t i = 0; i < resources->others; i++) {
		const char *type = tres_type(resources->other[i].name, TRES_GPU);

		if (type && (gpu_part(type) == CARD) == of_whole_cards) {
			*last = type;
			types++;
		}
	}
	return types;
}

const char *gpus_model(const struct resources *resources)
{
	const char *model = "";
	size_t types = count_types(resources, true, &model);

	if (!types)
		types = count_types(resources, false, &model);
	return types == 1 ? model : "";
}

/* Slurm gives a job whole GPUs or shares of them. One that has both has whole nodes. */
static const char *family_of(const struct resources *resources)
{
	if (resources->gpus)
		return TRES_GPU;
	return resources_count(resources, TRES_SHARD) ? TRES_SHARD : TRES_MPS;
}

static int64_t in_cards(const char *family, const char *type, int64_t count,
			const struct capacity *nodes)
{
	if (!strcmp(family, TRES_GPU))
		return money_scale(gpu_part(type), count, 1);
	int64_t shares = !strcmp(family, TRES_SHARD) ? nodes->shards : nodes->mps;

	return shares ? money_scale(nodes->cards, count, shares) : 0;
}

void gpus_each(const struct resources *resources, const struct capacity *nodes,
	       void (*visit)(const char *type, int64_t cards, void *context), void *context)
{
	const char *family = family_of(resources);
	int64_t untyped = resources_count(resources, family);

	for (size_t i = 0; i < resources->others; i++) {
		const char *type = tres_type(resources->other[i].name, family);
		int64_t count = resources->other[i].count;

		if (!type)
			continue;
		untyped -= count;
		visit(type, in_cards(family, type, count, nodes), context);
	}
	if (untyped > 0)
		visit(nodes->model, in_cards(family, nodes->model, untyped, nodes), context);
}
