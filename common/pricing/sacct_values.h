/* The spellings of sacct's values. */
#ifndef SLEDGER_PRICING_SACCT_VALUES_H
#define SLEDGER_PRICING_SACCT_VALUES_H

#include "common/pricing/resources.h"

/* 123, 123_4, 123_[1-10%2] or 123+0, each perhaps with a step after a dot. */
struct job_id {
	int64_t raw; /* 0 for an array's tasks */
	int64_t array, task;
	bool is_range;
};

enum sacct_state { STATE_ENDED, STATE_NODE_FAIL, STATE_RESIZED, STATE_LIVE, STATE_SUSPENDED };

#define STATE_NAME_RESIZED "RESIZING"

static inline bool sacct_state_is_live(enum sacct_state state)
{
	return state == STATE_LIVE || state == STATE_SUSPENDED;
}

struct memory_request {
	int64_t mib;
	char per; /* 'c' for a CPU, 'n' for a node, or 0 for the job */
};

/* Empty, Unknown, None, UNLIMITED and the like. */
bool says_nothing(const char *text);

/* A job that had no nodes never ran, whatever times and resources its row has. */
bool says_no_nodes(const char *node_list);

bool parse_job_id(const char *text, struct job_id *id);

/* `name` is set to sacct's whole word for it. */
bool parse_state(const char *text, enum sacct_state *state, const char **name);

/* A duration that may be far longer than any run. */
bool parse_cpu_time(const char *text, int64_t *seconds);
bool parse_memory_request(const char *text, struct memory_request *request);

#endif
