#include "plugins/controller/wakeup.h"

#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/base/memory.h"

struct wakeup {
	int stop, bell, folder;
	bool has_ledger_news;
};

struct wakeup *wakeup_create(const char *folder)
{
	struct wakeup *wakeup = NEW(struct wakeup, 1);

	wakeup->stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	wakeup->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	wakeup->folder = folder ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1;
	if (folder)
		inotify_add_watch(wakeup->folder, folder, IN_ATTRIB);
	if (wakeup->stop >= 0 && wakeup->bell >= 0)
		return wakeup;
	wakeup_destroy(wakeup);
	return NULL;
}

void wakeup_destroy(struct wakeup *wakeup)
{
	if (!wakeup)
		return;
	close(wakeup->stop);
	close(wakeup->bell);
	close(wakeup->folder);
	free(wakeup);
}

void wakeup_ring(struct wakeup *wakeup)
{
	eventfd_write(wakeup->bell, 1);
}

void wakeup_stop(struct wakeup *wakeup)
{
	eventfd_write(wakeup->stop, 1);
}

static int milliseconds(double seconds)
{
	return (int)ceil(1000 * fmax(seconds, 0));
}

bool wakeup_wait(struct wakeup *wakeup, struct pause pause)
{
	struct pollfd events[] = { { .fd = wakeup->stop, .events = POLLIN },
				   { .fd = wakeup->bell, .events = POLLIN },
				   { .fd = wakeup->folder, .events = POLLIN },
				   { .fd = pause.descriptor, .events = POLLIN } };
	char drained[4096];

	if (pause.least_s > 0)
		poll(events, 1, milliseconds(pause.least_s));
	poll(events, COUNT_OF(events), milliseconds(pause.most_s - pause.least_s));
	if (events[1].revents)
		(void)!read(wakeup->bell, drained, sizeof(drained));
	if (events[2].revents)
		wakeup->has_ledger_news |= read(wakeup->folder, drained, sizeof(drained)) > 0;
	return !events[0].revents;
}

bool wakeup_has_ledger_news(struct wakeup *wakeup)
{
	bool has_news = wakeup->has_ledger_news;

	wakeup->has_ledger_news = false;
	return has_news;
}
