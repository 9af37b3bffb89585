/* The thread that notices change, orders the queue and publishes the result. */
#ifndef SLEDGER_CONTROLLER_REFRESHER_H
#define SLEDGER_CONTROLLER_REFRESHER_H

#include "plugins/controller/session.h"

struct refresher *refresher_create(struct session *session);
struct pause refresher_step(struct refresher *refresher);
void refresher_destroy(struct refresher *refresher);

#endif
