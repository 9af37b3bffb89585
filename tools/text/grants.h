/* A spreadsheet of grants: columns account and su, and if you like period and reason. */
#ifndef SLEDGER_TEXT_GRANTS_H
#define SLEDGER_TEXT_GRANTS_H

#include "common/base/fault.h"
#include "common/base/memory.h"
#include "common/model/money.h"

enum { GRANTS_MAX = 20000 };

/* Texts are "" where the file has none. */
struct grant {
	char *account, *period, *reason;
	micro_su su;
	int64_t line;
};

typedef VEC(struct grant) grant_vec;

/* `grants` starts zeroed, and is to be freed whatever the outcome. */
bool grants_read(const char *path, grant_vec *grants, struct fault *fault);
void grants_free(grant_vec *grants);

#endif
