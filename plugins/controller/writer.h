/* The thread that claims the ledger, commits charges in groups, and searches for lost ones. */
#ifndef SLEDGER_CONTROLLER_WRITER_H
#define SLEDGER_CONTROLLER_WRITER_H

#include "plugins/controller/session.h"

struct writer *writer_create(struct session *session);
struct pause writer_step(struct writer *writer);

/* Commits what is left, if it can, and frees it. */
void writer_finish(struct writer *writer);

#endif
