/* The part of a tariff that is set in Slurm: TRESBillingWeights and each QOS's UsageFactor. */
#ifndef SLEDGER_PRICING_BILLING_H
#define SLEDGER_PRICING_BILLING_H

#include "common/base/index.h"

/* One term of TRESBillingWeights; memory's is per MiB. */
struct weight {
	char *tres;
	double su_per_hour;
};

struct weights {
	char *text;
	VEC(struct weight) terms;
};

/* How the terms combine: PriorityFlags=MAX_TRES or MAX_TRES_GRES. */
enum weighing { WEIGH_SUM, WEIGH_MAX, WEIGH_MAX_PLUS_GRES };

struct billing {
	enum weighing weighing;
	struct names partition_names, qos_names;
	VEC(struct weights) weights;
	VEC(int64_t) usage_factors; /* in millionths */
};

struct billing *billing_create(void);
void billing_destroy(struct billing *billing);

struct billing *billing_copy(const struct billing *billing);
bool billing_equals(const struct billing *a, const struct billing *b);

/* Adds the partitions and QOS that only `more` has. */
void billing_add_missing(struct billing *billing, const struct billing *more);

/* `text` is as Slurm has accepted it, or NULL. Of two for one name, the first counts. */
void billing_add_weights(struct billing *billing, const char *partition, const char *text);
void billing_add_qos(struct billing *billing, const char *name, int64_t usage_factor);

/* NULL for a partition that has none. */
const struct weights *billing_weights(const struct billing *billing, const char *partition);

/* 1 for a QOS that is unknown. */
int64_t billing_usage_factor(const struct billing *billing, const char *qos);

/* Is any usage factor not 1? */
bool billing_has_factors(const struct billing *billing);

#endif
