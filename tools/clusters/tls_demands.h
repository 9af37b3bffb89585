/*
 * What one of MariaDB's option files asks of TLS, as the `mariadb` command would understand it.
 *
 * The client library understands less. It takes `ssl-verify-server-cert` alone, or `= true`, for
 * "no", and it goes on in clear when a server offers no TLS. So we read those lines ourselves.
 */
#ifndef SLEDGER_CLUSTERS_TLS_DEMANDS_H
#define SLEDGER_CLUSTERS_TLS_DEMANDS_H

#include "common/base/fault.h"

struct tls_demands {
	bool is_required;
	bool verifies_server; /* its certificate, and that it is for the host's name */
};

/* Fails if a file cannot be read, or if it has a setting of TLS that would have no effect. */
bool tls_demands_read(const char *options_file, struct tls_demands *demands, struct fault *fault);

#endif
