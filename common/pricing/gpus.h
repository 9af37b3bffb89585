/* GPUs as parts of a card: whole ones, MIG slices, shards and MPS shares. */
#ifndef SLEDGER_PRICING_GPUS_H
#define SLEDGER_PRICING_GPUS_H

#include "common/base/money.h"
#include "common/pricing/hardware.h"

/* One whole card. Every count of slices divides it, and so do the usual counts of shards. */
#define CARD (840 * MICRO)

/* The part of a card that one GPU of this type is: less than CARD for a slice such as 3g.20gb. */
int64_t gpu_part(const char *type);

/* The cards that the GPUs come to. */
int64_t gpus_cards(const struct resources *resources);

/* The model of the whole cards, or else of the slices, if there is just one; otherwise "". */
const char *gpus_model(const struct resources *resources);

/* Visits what a run holds of each type, in cards. GPUs of no stated type are of the nodes' model.
 */
void gpus_each(const struct resources *resources, const struct capacity *nodes,
	       void (*visit)(const char *type, int64_t cards, void *context), void *context);

#endif
