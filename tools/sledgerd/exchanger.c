#include "tools/sledgerd/exchanger.h"

#include <errno.h>

#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "tools/commands/support/clusters.h"

static const double RETRY_S = 1;

struct exchanger {
	struct exchange exchange;
	pthread_t thread;
	int stop;
};

static void *keep_exchanging(void *context)
{
	struct exchanger *self = context;
	struct fault last = { 0 };
	double pause_s;

	do {
		struct fault fault;
		double start = clock_seconds();
		bool done = exchange_round(&self->exchange, &fault);

		if (done && *last.text)
			fputs("sledgerd: the exchange with the shared database goes on\n", stderr);
		else if (!done && strcmp(fault.text, last.text) != 0)
			fprintf(stderr, "sledgerd: the exchange waits: %s\n", fault.text);
		last = done ? (struct fault){ 0 } : fault;
		pause_s = done ? exchange_pause(&self->exchange, clock_seconds() - start) : RETRY_S;
	} while (poll(&(struct pollfd){ self->stop, POLLIN, 0 }, 1, (int)(1000 * pause_s)) <= 0);
	exchange_disconnect(&self->exchange);
	return NULL;
}

struct exchanger *exchanger_start(const struct site *site)
{
	if (!site->server->shared_options)
		return NULL;
	struct exchanger *self = NEW(struct exchanger, 1);

	self->exchange = site_exchange(site);
	self->stop = eventfd(0, EFD_CLOEXEC);
	if (self->stop >= 0 &&
	    !(errno = pthread_create(&self->thread, NULL, keep_exchanging, self)))
		return self;
	fprintf(stderr, "sledgerd: there will be no exchange with the shared database: %m\n");
	free(self);
	return NULL;
}

void exchanger_stop(struct exchanger *exchanger)
{
	if (!exchanger)
		return;
	eventfd_write(exchanger->stop, 1);
	pthread_join(exchanger->thread, NULL);
	close(exchanger->stop);
	free(exchanger);
}
