#include "tools/sledgerd/web/health.h"

#include <pthread.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "tools/sledgerd/web/visit.h"

enum { PATIENCE_S = 1, REST_PER_WORK = 20, SHORT_AUDIT_S = 1 };

static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_ended;
	bool is_running;
	double next_at; /* by clock_seconds() */
	time_t began;	/* the latest that has ended, or 0 */
	char *troubles; /* that only it could find, as JSON */
} audit = { .lock = PTHREAD_MUTEX_INITIALIZER, .has_ended = PTHREAD_COND_INITIALIZER };

/* The site is read afresh, as the command reads it, so a slip in sledger.conf shows at once. */
static struct site *reopen(const struct site *site, struct fault *fault)
{
	return site_open(site->settings_given ? site->settings_path : NULL,
			 site->ledger_given ? site->ledger_path : NULL, false, fault);
}

static void add_troubles(json_object *troubles, const struct site *site, bool is_quick)
{
	struct request request = { .values = VALUES("quick", is_quick ? "" : NULL) };
	json_object *result = json_object_new_object();
	time_t now = time(NULL);
	struct fault ignored;

	check_command.run(site, &request, result, &ignored);
	JSON_EACH (check, get_item(result, "checks")) {
		put_time(check, "found_at", now);
		if (strcmp(get_text(check, "status"), "ok") != 0)
			json_object_array_add(troubles, json_object_get(check));
	}
	json_object_put(result);
	json_object_put(request.values);
}

static bool has_like(json_object *troubles, json_object *wanted)
{
	JSON_EACH (trouble, troubles) {
		if (!strcmp(get_text(trouble, "check"), get_text(wanted, "check")) &&
		    !strcmp(get_text(trouble, "status"), get_text(wanted, "status")))
			return true;
	}
	return false;
}

/* As JSON, to be freed. What the quick checks find is left out, since it would go stale. */
static char *find_by_audit(const struct site *site)
{
	json_object *quick = json_object_new_array();
	json_object *all = json_object_new_array();
	json_object *own = json_object_new_array();

	add_troubles(quick, site, true);
	add_troubles(all, site, false);
	JSON_EACH (trouble, all)
		if (!has_like(quick, trouble))
			json_object_array_add(own, json_object_get(trouble));
	char *text = text_copy(result_text(own));

	json_object_put(own);
	json_object_put(all);
	json_object_put(quick);
	return text;
}

/* It closes the site. */
static void *run_audit(void *site)
{
	time_t began = time(NULL);
	double start = clock_seconds();
	char *troubles = find_by_audit(site);
	double took_s = clock_seconds() - start;

	site_close(site);
	pthread_mutex_lock(&audit.lock);
	free(audit.troubles);
	audit.troubles = troubles;
	audit.began = began;
	audit.next_at = took_s < SHORT_AUDIT_S ? 0 : start + REST_PER_WORK * took_s;
	audit.is_running = false;
	pthread_cond_broadcast(&audit.has_ended);
	pthread_mutex_unlock(&audit.lock);
	return NULL;
}

/* Under the lock. It takes the site over. */
static void start_audit_if_due(struct site *site)
{
	struct timespec deadline;
	pthread_t thread;

	if (audit.is_running || clock_seconds() < audit.next_at ||
	    pthread_create(&thread, NULL, run_audit, site)) {
		site_close(site);
		return;
	}
	pthread_detach(thread);
	audit.is_running = true;
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += PATIENCE_S;
	while (audit.is_running)
		if (pthread_cond_timedwait(&audit.has_ended, &audit.lock, &deadline))
			break;
}

void health_put(json_object *health, const struct site *site)
{
	json_object *troubles = put_list(health, "troubles");
	struct fault fault;
	struct site *fresh = reopen(site, &fault);

	put_time(health, "checked_at", time(NULL));
	if (!fresh) {
		json_object *trouble = add_row(troubles);

		put_text(trouble, "check", "settings");
		put_text(trouble, "status", "failure");
		put_text(trouble, "detail", fault.text);
		put_time(trouble, "found_at", time(NULL));
		return;
	}
	add_troubles(troubles, fresh, true);

	pthread_mutex_lock(&audit.lock);
	start_audit_if_due(fresh);
	json_object *audited = json_tokener_parse(audit.troubles ? audit.troubles : "[]");

	put_time(health, "audited_at", audit.began);
	pthread_mutex_unlock(&audit.lock);
	JSON_EACH (trouble, audited)
		json_object_array_add(troubles, json_object_get(trouble));
	json_object_put(audited);
}
