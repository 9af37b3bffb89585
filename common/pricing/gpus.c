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

const char *gpus_model(const struct resources *resources)
{
	const char *last[2] = { "", "" }; /* of slices, and of whole cards */
	size_t types[2] = { 0, 0 };

	for (size_t i = 0; i < resources->others; i++) {
		const char *type = tres_type(resources->other[i].name, TRES_GPU);

		if (type) {
			last[gpu_part(type) == CARD] = type;
			types[gpu_part(type) == CARD]++;
		}
	}
	return types[types[1] > 0] == 1 ? last[types[1] > 0] : "";
}

void gpus_each(const struct resources *resources, const struct capacity *nodes,
	       void (*visit)(const char *type, int64_t cards, void *context), void *context)
{
	/* Slurm gives a job whole GPUs or shares of them. One that has both has whole nodes. */
	const char *family = resources->gpus			      ? TRES_GPU
			     : resources_count(resources, TRES_SHARD) ? TRES_SHARD
								      : TRES_MPS;
	int64_t shares = strcmp(family, TRES_SHARD) ? nodes->mps : nodes->shards;
	int64_t untyped = resources_count(resources, family);

	for (size_t i = 0; i <= resources->others && untyped > 0; i++) {
		const char *type = i < resources->others
					   ? tres_type(resources->other[i].name, family)
					   : nodes->model;
		int64_t count = i < resources->others ? resources->other[i].count : untyped;

		if (!type)
			continue;
		untyped -= count;
		if (resources->gpus)
			visit(type, money_scale(gpu_part(type), count, 1), context);
		else if (shares)
			visit(type, money_scale(nodes->cards, count, shares), context);
	}
}
