#include "tools/sledgerd/connection_limits.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sys/queue.h>

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/base/text.h"

/* A host that keeps more connections than this waiting for a request loses the oldest. */
enum { REQUEST_S = 5, SILENT_PER_HOST_MAX = 250 };

struct guest {
	int socket;
	uint64_t host;
	bool silent;
	double deadline;
	LIST_ENTRY(guest) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, guest) guests; /* newest first */

static uint64_t host_of(struct MHD_Connection *connection)
{
	const struct sockaddr *address =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
			->client_addr;

	if (address->sa_family == AF_INET6)
		return hash_bytes(0, &((const struct sockaddr_in6 *)address)->sin6_addr,
				  sizeof(struct in6_addr));
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static void evict(struct guest *guest)
{
	shutdown(guest->socket, SHUT_RDWR);
	guest->silent = false;
}

static void admit(struct guest *guest)
{
	int silent = 0;

	LIST_INSERT_HEAD(&guests, guest, link);
	for (struct guest *other = guest; other; other = LIST_NEXT(other, link))
		if (other->silent && other->host == guest->host && ++silent > SILENT_PER_HOST_MAX)
			evict(other);
}

void connection_limits_notice(void *unused, struct MHD_Connection *connection, void **context,
			      enum MHD_ConnectionNotificationCode event)
{
	struct guest *guest = *context;

	(void)unused;
	pthread_mutex_lock(&lock);
	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		*context = guest = NEW(struct guest, 1);
		*guest = (struct guest){ .socket = MHD_get_connection_info(
							   connection,
							   MHD_CONNECTION_INFO_CONNECTION_FD)
							   ->connect_fd,
					 .host = host_of(connection),
					 .silent = true,
					 .deadline = clock_seconds() + REQUEST_S };
		admit(guest);
	} else if (guest) {
		LIST_REMOVE(guest, link);
		free(guest);
	}
	pthread_mutex_unlock(&lock);
}

void connection_limits_allow(struct MHD_Connection *connection, int seconds)
{
	struct guest *guest =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;

	pthread_mutex_lock(&lock);
	guest->silent = false;
	guest->deadline = clock_seconds() + seconds;
	pthread_mutex_unlock(&lock);
}

void connection_limits_evict_late(void)
{
	double now = clock_seconds();

	pthread_mutex_lock(&lock);
	for (struct guest *guest = LIST_FIRST(&guests); guest; guest = LIST_NEXT(guest, link))
		if (guest->deadline < now)
			evict(guest);
	pthread_mutex_unlock(&lock);
}
