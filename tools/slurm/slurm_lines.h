/* slurm.conf as lines of key=value, with comments, continuations and includes resolved. */
#ifndef SLEDGER_SLURM_SLURM_LINES_H
#define SLEDGER_SLURM_SLURM_LINES_H

#include "common/base/memory.h"
#include "tools/input/input.h"

struct slurm_setting {
	char *key, *value;
};

/* Keys are in any letter case, and a later one overrules an earlier. */
typedef VEC(struct slurm_setting) slurm_line;

struct slurm_lines {
	slurm_line general;
	VEC(slurm_line) records; /* of nodes, node sets and partitions; the first key says which */
};

/* `lines` starts zeroed, and is to be freed whatever the outcome. Includes are beside `path`. */
bool slurm_lines_read(struct slurm_lines *lines, struct input *input, const char *path,
		      struct fault *fault);
void slurm_lines_free(struct slurm_lines *lines);

/* NULL if it is not set. */
const char *slurm_value(const slurm_line *line, const char *key);

/* Is `word` in the value, in any letter case? */
bool slurm_mentions(const slurm_line *line, const char *key, const char *word);

/* `otherwise` if it is not set, or is a word such as UNLIMITED. */
int64_t slurm_number(const slurm_line *line, const char *key, int64_t otherwise);

#endif
