/* Gives each connection a deadline. An idle time-out alone lets a client drip bytes for ever. */
#ifndef SLEDGER_SLEDGERD_DOORMAN_H
#define SLEDGER_SLEDGERD_DOORMAN_H

#include <microhttpd.h>

/* For MHD_OPTION_NOTIFY_CONNECTION. */
void doorman_notice(void *unused, struct MHD_Connection *connection, void **context,
		    enum MHD_ConnectionNotificationCode event);

/* Its request is in; it has this long to get its answer. */
void doorman_allow(struct MHD_Connection *connection, int seconds);

void doorman_evict_late(void);

#endif
