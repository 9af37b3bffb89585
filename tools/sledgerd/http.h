/* An HTTP server that hands over whole requests. */
#ifndef SLEDGER_SLEDGERD_HTTP_H
#define SLEDGER_SLEDGERD_HTTP_H

#include <json.h>
#include <microhttpd.h>

#include "tools/commands/support/site.h"

struct question {
	struct MHD_Connection *connection;
	const char *method, *path;
	const char *target;	 /* the path and query, exactly as they were sent */
	json_object *parameters; /* of the query */
	const char *body;	 /* "" if there is none */
};

struct reply {
	unsigned status;
	const char *type;
	char *text;		    /* to be freed; with status 303, the address to go to */
	const char *const *headers; /* names and values by turns, then NULL; may be NULL */
};

struct service {
	const struct site *site;
	struct reply (*answer)(const struct site *site, const struct question *question);
	bool is_public; /* anybody on the network can connect, so slow clients are dropped */
};

/* The service must last until the server is stopped. NULL if it cannot start. */
struct MHD_Daemon *http_start(struct service *service, int listener);

/* NULL if it was not sent. */
const char *question_header(const struct question *question, const char *name);

#endif
