#include "tools/sledgerd/notifier.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/notices.h"
#include "tools/commands/support/clusters.h"
#include "tools/commands/support/reading.h"
#include "tools/output/result.h"
#include "tools/sledgerd/causes.h"
#include "tools/slurm/program.h"

enum { LEAST_PAUSE_S = 2, LONGEST_RETRY_S = 3600, PAUSE_PER_WORK = 50 };

struct retry {
	double at, pause_s;
};

struct notifier {
	const struct site *site;
	pthread_t thread;
	sem_t wake;
	atomic_bool is_stopping;
	bool has_begun;
	struct fault last_fault;
	struct names failed;
	VEC(struct retry) retries; /* parallel to `failed` */
	struct exchange exchange;  /* connected while a round needs it, in a shared budget */
	bool is_shared;
	struct names unnoted; /* sent, while the ledger could not be written */
};

/* The facts go in the environment, where no shell reads them as code. */
static bool send_notice(const char *path, json_object *notice, struct fault *fault)
{
	/* Its output goes to our log, so that a child that it leaves behind holds no pipe of ours.
	 */
	static const char *const runner[] = {
		"timeout", "-s", "KILL", "30", "sh", "-c", "exec \"$0\" \"$@\" >&2"
	};
	VEC(char *) arguments = { 0 };
	struct program program;

	VEC_PUSH(arguments, text_copy("env"));
	json_object_object_foreach (notice, key, value) {
		char *setting = text_format("SLEDGER_%s=%s", key, json_object_get_string(value));

		for (char *at = setting; *at != '='; at++)
			*at = (char)toupper((unsigned char)*at);
		VEC_PUSH(arguments, setting);
	}
	for (size_t i = 0; i < COUNT_OF(runner); i++)
		VEC_PUSH(arguments, text_copy(runner[i]));
	VEC_PUSH(arguments, text_copy(path));
	VEC_PUSH(arguments, text_copy(get_text(notice, "kind")));
	VEC_PUSH(arguments, text_copy(get_text(notice, "account")));
	VEC_PUSH(arguments, NULL);
	bool done = program_start(&program, (const char *const *)arguments.items, false, fault);

	if (done) {
		program.name = path;
		done = program_end(&program, true, "it will be tried again", fault);
	}
	VEC_EACH (argument, arguments)
		free(*argument);
	free(arguments.items);
	return done;
}

/* Returns whether it has been sent. Each failure doubles the pause before the next try. */
static bool try_notice(struct notifier *self, json_object *notice)
{
	uint32_t index = names_find(&self->failed, get_text(notice, "cause"));
	struct fault fault;

	if (index != NOWHERE && clock_seconds() < self->retries.items[index].at)
		return false;
	if (send_notice(self->site->server->notice_program, notice, &fault))
		return true;
	fprintf(stderr, "sledgerd: the notice that %s was not sent: %s\n",
		get_text(notice, "subject"), fault.text);
	if (index == NOWHERE) {
		index = names_add(&self->failed, get_text(notice, "cause"));
		VEC_PUSH(self->retries, (struct retry){ .pause_s = 1 });
	}
	struct retry *retry = &self->retries.items[index];

	retry->pause_s = fmin(2 * retry->pause_s, LONGEST_RETRY_S);
	retry->at = clock_seconds() + retry->pause_s;
	return false;
}

/* NULL, with a fault, if the budget is shared and its database is out of reach. */
static struct connection *shared_database(struct notifier *self, struct fault *fault)
{
	if (!exchange_connect(&self->exchange, false, fault))
		return NULL;
	return self->exchange.connection;
}

/* Sets `is_dealt_with` once it has been sent, here or by another cluster, or needs no sending. */
static bool send_once(struct notifier *self, json_object *notice, bool *is_dealt_with,
		      struct fault *fault)
{
	const char *cause = get_text(notice, "cause");

	if (!self->is_shared) {
		*is_dealt_with = !get_item(notice, "kind") || try_notice(self, notice);
		return true;
	}
	struct connection *database = shared_database(self, fault);

	if (!database)
		return false;
	enum notice_claim claim = database_claim_notice(database, self->exchange.cluster, cause);

	*is_dealt_with = claim == CLAIM_WAS_SENT;
	if (claim != CLAIM_IS_OURS)
		return connection_is_sound(database, fault);
	/* The program may take longer than the server keeps an idle connection. */
	if (get_item(notice, "kind")) {
		exchange_disconnect(&self->exchange);
		if (!try_notice(self, notice))
			return true;
	}
	*is_dealt_with = true;
	return true;
}

/* What has been sent stays in `unnoted` until both the ledger and the other clusters can know. */
static bool note_sent(struct notifier *self, struct ledger *ledger, struct fault *fault)
{
	if (!ledger_note_sent(ledger, self->unnoted.list.items, self->unnoted.list.count, fault))
		return false;
	for (size_t i = 0; self->is_shared && i < self->unnoted.list.count; i++) {
		struct connection *database = shared_database(self, fault);

		if (!database)
			return false;
		database_note_notice_sent(database, self->exchange.cluster,
					  self->unnoted.list.items[i]);
		if (!connection_is_sound(database, fault))
			return false;
	}
	names_free(&self->unnoted);
	return true;
}

static bool forget(struct notifier *self, struct ledger *ledger, char *const *causes, size_t count,
		   struct fault *fault)
{
	for (size_t i = 0; self->is_shared && i < count; i++) {
		struct connection *database = shared_database(self, fault);

		if (!database)
			return false;
		database_forget_notice(database, self->exchange.cluster, causes[i]);
		if (!connection_is_sound(database, fault))
			return false;
	}
	return ledger_forget_sent(ledger, causes, count, fault);
}

/* A cause that has gone is forgotten, so that it calls for a notice if it comes back. */
static bool send_new(struct notifier *self, struct ledger *ledger, json_object *found,
		     const struct names *sent, struct fault *fault)
{
	struct names lasting = { 0 };
	VEC(char *) gone = { 0 };

	JSON_EACH (notice, found)
		names_add(&lasting, get_text(notice, "cause"));
	VEC_EACH (cause, sent->list)
		if (names_find(&lasting, *cause) == NOWHERE)
			VEC_PUSH(gone, *cause);
	bool done = forget(self, ledger, gone.items, gone.count, fault);

	JSON_EACH (notice, found) {
		bool is_dealt_with = false;

		if (!done || self->is_stopping ||
		    names_find(sent, get_text(notice, "cause")) != NOWHERE)
			continue;
		done = send_once(self, notice, &is_dealt_with, fault);
		if (!is_dealt_with)
			continue;
		names_add(&self->unnoted, get_text(notice, "cause"));
		done = note_sent(self, ledger, fault);
	}
	free(gone.items);
	names_free(&lasting);
	return done;
}

/* A cluster that is behind the others would tell of what is over, or of what they have told. */
static bool is_up_to_date(const struct snapshot *snapshot)
{
	return !snapshot->state.is_shared ||
	       snapshot->now - sharing_load_state(snapshot->ledger).exchanged_at <=
		       (time_t)2 * BEAT_S;
}

/* Of several controllers, the last to have charge of the ledger sends. Without its live jobs, use
 * would seem to fall. */
static bool is_to_send(const struct snapshot *snapshot)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	return !*snapshot->state.host || (!strcmp(snapshot->state.host, host) &&
					  (snapshot->live || snapshot->view.header.at));
}

static bool begin(struct notifier *self, struct ledger *ledger, struct fault *fault)
{
	return self->has_begun || (self->has_begun = ledger_begin_notices(ledger, fault));
}

/* Sets `work_s` to the time that it took to find the causes. */
static bool make_round(struct notifier *self, double *work_s, struct fault *fault)
{
	struct ledger *ledger = site_open_ledger(self->site, LEDGER_WRITE, fault);
	double start = clock_seconds();
	json_object *found = NULL;
	struct names sent = { 0 };
	struct snapshot snapshot;
	bool done = ledger && begin(self, ledger, fault) && note_sent(self, ledger, fault) &&
		    snapshot_open(&snapshot, self->site, (struct extent){ .with_pending = true },
				  fault);

	if (done) {
		self->is_shared = snapshot.state.is_shared;
		if (is_to_send(&snapshot) && is_up_to_date(&snapshot))
			found = causes_find(&snapshot, self->site->server);
		ledger_load_sent(snapshot.ledger, &sent);
		done = snapshot_close(&snapshot, true, fault);
	}
	*work_s = clock_seconds() - start;
	done = done && (!found || send_new(self, ledger, found, &sent, fault));
	exchange_disconnect(&self->exchange);
	names_free(&sent);
	json_object_put(found);
	ledger_close(ledger);
	return done;
}

/* Running jobs pass steps without any change to the ledger, so it looks again and again. */
static void *keep_sending(void *context)
{
	struct notifier *self = context;

	while (!self->is_stopping) {
		struct fault fault = { 0 };
		double work_s = 0;

		if (make_round(self, &work_s, &fault))
			*fault.text = '\0';
		else if (strcmp(fault.text, self->last_fault.text) != 0)
			fprintf(stderr, "sledgerd: notices wait: %s\n", fault.text);
		self->last_fault = fault;
		sem_timedwait(
			&self->wake,
			&(struct timespec){
				time(NULL) +
					(time_t)fmin(LEAST_PAUSE_S + PAUSE_PER_WORK * work_s, 300),
				0 });
	}
	return NULL;
}

struct notifier *notifier_start(const struct site *site)
{
	if (!site->server->notice_program)
		return NULL;
	struct notifier *self = NEW(struct notifier, 1);
	struct fault ignored;
	struct ledger *ledger = site_open_ledger(site, LEDGER_WRITE, &ignored);

	self->site = site;
	self->exchange = site_exchange(site);
	if (ledger)
		begin(self, ledger, &ignored);
	ledger_close(ledger);
	sem_init(&self->wake, 0, 0);
	if (!(errno = pthread_create(&self->thread, NULL, keep_sending, self)))
		return self;
	fprintf(stderr, "sledgerd: no notices will be sent: %m\n");
	free(self);
	return NULL;
}

void notifier_stop(struct notifier *notifier)
{
	if (!notifier)
		return;
	notifier->is_stopping = true;
	sem_post(&notifier->wake);
	pthread_join(notifier->thread, NULL);
	sem_destroy(&notifier->wake);
	names_free(&notifier->failed);
	names_free(&notifier->unnoted);
	free(notifier->retries.items);
	free(notifier);
}
