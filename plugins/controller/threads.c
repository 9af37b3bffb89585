#include "plugins/controller/threads.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "plugins/controller/refresher.h"
#include "plugins/controller/writer.h"

enum { STOP_PATIENCE_MS = 5000, WATCHDOG_S = 1 };

/* Each thread has a copy of one end of a pipe, so the other end reads as closed once all have
 * ended. */
struct threads {
	struct session *session;
	int all_ended;
};

struct thread {
	struct session *session;
	void (*work)(struct session *session);
	int alive;
};

static void write_charges(struct session *session)
{
	struct writer *writer = writer_create(session);

	while (wakeup_wait(session->writer, writer_step(writer)))
		;
	writer_finish(writer);
}

static void refresh(struct session *session)
{
	struct refresher *refresher = refresher_create(session);

	while (wakeup_wait(session->refresher, refresher_step(refresher)))
		;
	refresher_destroy(refresher);
}

static void watch(struct session *session)
{
	while (wakeup_wait(session->watchdog,
			   (struct pause){ .most_s = WATCHDOG_S, .descriptor = -1 }))
		health_board_find_stalls(session->health);
}

static void leave(struct thread *thread)
{
	session_release(thread->session);
	close(thread->alive);
	free(thread);
}

static void *run(void *context)
{
	struct thread *thread = context;

	thread->work(thread->session);
	leave(thread);
	return NULL;
}

/* Signals are for Slurm's own threads. */
static void start(struct session *session, void (*work)(struct session *), const char *name,
		  int alive)
{
	struct thread *thread = NEW(struct thread, 1);
	pthread_t id;
	sigset_t all;
	sigset_t before;

	*thread = (struct thread){ .session = session,
				   .work = work,
				   .alive = fcntl(alive, F_DUPFD_CLOEXEC, 0) };
	session->users++;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&id, NULL, run, thread)) {
		ctld_log(LOG_AS_ERROR, "cannot start the thread %s; restart slurmctld", name);
		leave(thread);
	} else {
		pthread_setname_np(id, name);
		pthread_detach(id);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct threads *threads_start(struct session *session)
{
	struct threads *threads = NEW(struct threads, 1);
	int ends[2] = { -1, -1 };

	(void)!pipe2(ends, O_CLOEXEC);
	*threads = (struct threads){ .session = session, .all_ended = ends[0] };
	start(session, write_charges, "sledger-write", ends[1]);
	start(session, refresh, "sledger", ends[1]);
	start(session, watch, "sledger-watch", ends[1]);
	close(ends[1]);
	return threads;
}

void threads_stop(struct threads *threads)
{
	struct session *session = threads->session;

	session->is_stopping = true;
	wakeup_stop(session->writer);
	wakeup_stop(session->refresher);
	wakeup_stop(session->watchdog);
	if (poll(&(struct pollfd){ .fd = threads->all_ended, .events = POLLIN }, 1,
		 STOP_PATIENCE_MS) <= 0)
		ctld_log(LOG_AS_INFO,
			 "a thread is still busy; any charges that it holds are in the segment");
	close(threads->all_ended);
	free(threads);
}
