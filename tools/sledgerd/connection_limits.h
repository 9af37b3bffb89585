/* Gives each connection a deadline. An idle time-out alone lets a client drip bytes for ever. */
#ifndef SLEDGER_SLEDGERD_CONNECTION_LIMITS_H
#define SLEDGER_SLEDGERD_CONNECTION_LIMITS_H

#include <microhttpd.h>

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void connection_limits_notice(void *unused, struct MHD_Connection *connection, void **context,
			      enum MHD_ConnectionNotificationCode event);

/* Its request is in; it has this long to get its answer. */
void connection_limits_allow(struct MHD_Connection *connection, int seconds);

void connection_limits_evict_late(void);

#endif
