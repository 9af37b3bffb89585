/* The API: from an HTTP request with a munge credential to a report, a change or a refusal. */
#ifndef SLEDGER_SLEDGERD_ANSWER_H
#define SLEDGER_SLEDGERD_ANSWER_H

#include "tools/sledgerd/http.h"

/* The reply is the command's result, or has an "error". */
struct reply answer_question(const struct site *site, const struct question *question);

#endif
