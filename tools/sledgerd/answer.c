#include "tools/sledgerd/answer.h"

#include <microhttpd.h>
#include <pthread.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/sledgerd/protocol.h"

/* Reports drawn up at once, which bounds memory. One user's slow ones leave room for others. */
enum { WORKERS = 8, WORKERS_PER_USER = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t freed = PTHREAD_COND_INITIALIZER;
static struct worker {
	bool busy;
	uid_t uid;
} workers[WORKERS];

static struct worker *free_worker_for(uid_t uid)
{
	struct worker *idle = NULL;
	int own = 0;

	for (struct worker *worker = workers; worker < workers + WORKERS; worker++) {
		idle = worker->busy ? idle : worker;
		own += worker->busy && worker->uid == uid;
	}
	return own < WORKERS_PER_USER ? idle : NULL;
}

static struct worker *hire(uid_t uid)
{
	struct timespec deadline = { .tv_sec = time(NULL) + PROTOCOL_PATIENCE_S };
	struct worker *worker;

	pthread_mutex_lock(&lock);
	while (!(worker = free_worker_for(uid)) &&
	       !pthread_cond_timedwait(&freed, &lock, &deadline))
		;
	if (worker)
		*worker = (struct worker){ true, uid };
	pthread_mutex_unlock(&lock);
	return worker;
}

static void release(struct worker *worker)
{
	pthread_mutex_lock(&lock);
	worker->busy = false;
	pthread_cond_broadcast(&freed);
	pthread_mutex_unlock(&lock);
}

static unsigned refuse(unsigned status, struct fault *fault, const char *why)
{
	fault_set(fault, "%s", why);
	return status;
}

static unsigned draw_up(const struct site *site, const struct question *question,
			json_object *report, struct fault *fault)
{
	const struct command *command =
		text_starts(question->path, PROTOCOL_PREFIX)
			? command_find(question->path + strlen(PROTOCOL_PREFIX))
			: NULL;
	struct request request = { .values = question->parameters, .remote = true };

	if (strcmp(question->method, MHD_HTTP_METHOD_GET) != 0)
		return refuse(MHD_HTTP_METHOD_NOT_ALLOWED, fault, "sledgerd only reads; use GET");
	if (!question->authorization || !text_starts(question->authorization, PROTOCOL_SCHEME))
		return refuse(MHD_HTTP_UNAUTHORIZED, fault,
			      "send a munge credential, as in \"Authorization: " PROTOCOL_SCHEME
			      "MUNGE:...\"");
	if (!protocol_verify(site, question->authorization + strlen(PROTOCOL_SCHEME),
			     question->target, &request.uid, fault))
		return MHD_HTTP_UNAUTHORIZED;
	if (!command || !command->served)
		return refuse(MHD_HTTP_NOT_FOUND, fault,
			      "there is no such report; sledgerd(8) lists them");
	json_object_object_foreach (question->parameters, name, value) {
		(void)value;
		if (!protocol_takes(command, name)) {
			fault_set(fault, "%s takes no parameter \"%s\"", command->name, name);
			return MHD_HTTP_BAD_REQUEST;
		}
	}
	if (!site_has_ledger(site))
		return refuse(MHD_HTTP_SERVICE_UNAVAILABLE, fault, "it has no ledger to read");

	struct worker *worker = hire(request.uid);

	if (!worker)
		return refuse(MHD_HTTP_SERVICE_UNAVAILABLE, fault, "it is busy; try again");

	bool done = command->run(site, &request, report, fault);

	release(worker);
	return done ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST;
}

unsigned answer_question(const struct site *site, const struct question *question,
			 json_object **reply)
{
	struct fault fault;
	unsigned status = draw_up(site, question, *reply = json_object_new_object(), &fault);

	if (status != MHD_HTTP_OK) {
		json_object_put(*reply);
		put_text(*reply = json_object_new_object(), "error", fault.text);
	}
	return status;
}
