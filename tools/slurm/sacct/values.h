/* The spellings of sacct's values. */
#ifndef SLEDGER_SACCT_VALUES_H
#define SLEDGER_SACCT_VALUES_H

#include "common/pricing/resources.h"

/* 123, 123_4, 123_[1-10%2] or 123+0, each perhaps with a step after a dot. */
struct job_id {
	int64_t raw; /* 0 for an array's tasks */
	int64_t array, task;
	bool is_range;
};

enum run_state { STATE_ENDED, STATE_NODE_FAIL, STATE_RESIZED, STATE_LIVE };

struct memory_request {
	int64_t mib;
	char per; /* 'c' for a CPU, 'n' for a node, or 0 for the job */
};

/* Empty, Unknown, None, UNLIMITED and the like. */
bool says_nothing(const char *text);

bool parse_job_id(const char *text, struct job_id *id);
bool parse_state(const char *text, enum run_state *state);
/* A duration that may be far longer than any run. */
bool parse_cpu_time(const char *text, int64_t *seconds);
bool parse_memory_request(const char *text, struct memory_request *request);

#endif
