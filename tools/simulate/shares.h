/* A file of shares: sshare's output, or a table with the columns account, user, shares, parent. */
#ifndef SLEDGER_SIMULATE_SHARES_H
#define SLEDGER_SIMULATE_SHARES_H

#include "common/base/fault.h"
#include "common/base/tree.h"

enum { SHARES_ROWS_MAX = 500000, SHARES_DEPTH_MAX = 32 };

/* Texts are "" where the file has none. A user with no account has these shares in each. */
struct share {
	char *account, *user, *parent;
	uint32_t shares;
	int64_t line;
};

struct shares {
	VEC(struct share) rows;
	struct names keys;
};

/* `shares` starts zeroed, and is to be freed whatever the outcome. */
bool shares_read(const char *path, struct shares *shares, struct fault *fault);
void shares_free(struct shares *shares);

/* NULL if there is no such row. */
const struct share *shares_find(const struct shares *shares, const char *account, const char *user);

static inline uint32_t shares_add(uint32_t a, uint32_t b)
{
	return (uint32_t)LESSER((uint64_t)a + b, SHARES_OF_PARENT - 1);
}

#endif
