/* Running jobs by the time at which each gives its cores back. */
#ifndef SLEDGER_SIMULATE_TIMELINE_H
#define SLEDGER_SIMULATE_TIMELINE_H

#include "common/base/index.h"

/* Starts zeroed. */
struct timeline {
	VEC(struct release) nodes;
	uint32_t root, unused;
};

void timeline_add(struct timeline *timeline, int64_t when, uint32_t job, uint32_t cores);
void timeline_remove(struct timeline *timeline, int64_t when, uint32_t job);

/* The first time, and its job; INT64_MAX if there is none. */
int64_t timeline_first(const struct timeline *timeline, uint32_t *job);

/* The first time by which `cores` have come back, of which there are that many. */
int64_t timeline_when(const struct timeline *timeline, int64_t cores);

int64_t timeline_cores_by(const struct timeline *timeline, int64_t when);

void timeline_free(struct timeline *timeline);

#endif
