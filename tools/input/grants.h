/* A spreadsheet of grants: account and su, and if you like period, from, until, unit, key and
 * reason. */
#ifndef SLEDGER_INPUT_GRANTS_H
#define SLEDGER_INPUT_GRANTS_H

#include "common/ledger/change.h"
#include "tools/input/input.h"

enum { GRANTS_MAX = 50000 };

typedef VEC(struct grant_order) grant_vec;

/* `grants` starts zeroed, and is to be freed whatever the outcome. */
bool grants_read(struct input *input, grant_vec *grants, struct fault *fault);
void grants_free(grant_vec *grants);

#endif
