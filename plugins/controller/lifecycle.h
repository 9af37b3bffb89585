/* The session that is open, for the hooks. */
#ifndef SLEDGER_CONTROLLER_LIFECYCLE_H
#define SLEDGER_CONTROLLER_LIFECYCLE_H

#include "plugins/controller/session.h"

/* NULL if there is none. Otherwise it is to be released. */
struct session *lifecycle_session(void);

#endif
