/* Running jobs by the time at which each gives back what it has of one resource. */
#ifndef SLEDGER_SIMULATE_TIMELINE_H
#define SLEDGER_SIMULATE_TIMELINE_H

#include "common/base/index.h"

/* Starts zeroed. */
struct timeline {
	VEC(struct release) nodes;
	uint32_t root, unused;
};

void timeline_add(struct timeline *timeline, int64_t when, uint32_t job, int64_t amount);
void timeline_remove(struct timeline *timeline, int64_t when, uint32_t job);

/* The first time, and its job; INT64_MAX if there is none. */
int64_t timeline_first(const struct timeline *timeline, uint32_t *job);

/* The first time by which so much has come back; the jobs have at least that much. */
int64_t timeline_when(const struct timeline *timeline, int64_t amount);

int64_t timeline_amount_by(const struct timeline *timeline, int64_t when);

void timeline_free(struct timeline *timeline);

#endif
