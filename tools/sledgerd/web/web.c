#include "tools/sledgerd/web/web.h"

#include <nettle/memops.h>
#include <pthread.h>
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "tools/output/template.h"
#include "tools/sledgerd/protocol.h"
#include "tools/sledgerd/web/visit.h"

static const char content_policy[] = "default-src 'none'; style-src 'self'; img-src data:; "
				     "form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

#define STRICT_HEADERS                                                                             \
	"Content-Security-Policy", content_policy, "X-Content-Type-Options", "nosniff",            \
		"Referrer-Policy", "same-origin", "Cache-Control", "no-store"

static const char *const page_headers[] = { STRICT_HEADERS, NULL };
static const char *const csv_headers[] = { STRICT_HEADERS, "Content-Disposition",
					   "attachment; filename=statement.csv", NULL };

static const struct route {
	const char *path;
	const char *(*page)(struct visit *visit);
} routes[] = {
	{ "/", mine_page },	  { "/project", project_page }, { "/site", site_page },
	{ "/quote", quote_page }, { "/change", change_page },
};

/* Each user's forms carry a secret, which a page of another site cannot read. */
static struct short_text form_secret(uid_t uid)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct id_index users;
	static VEC(struct short_text) secrets;

	pthread_mutex_lock(&lock);
	if (id_index_find(&users, uid) == NOWHERE) {
		id_index_set(&users, uid, (uint32_t)secrets.count);
		VEC_PUSH(secrets, protocol_random());
	}
	struct short_text secret = secrets.items[id_index_find(&users, uid)];

	pthread_mutex_unlock(&lock);
	return secret;
}

static void take_field(json_object *given, const char *name, const char *value)
{
	char *copy = text_copy(value);

	if (*text_trim(copy))
		json_object_object_add(given, name, json_object_new_string(text_trim(copy)));
	free(copy);
}

static void take_fields(json_object *given, const struct question *question, bool is_post)
{
	char *body = text_copy(is_post ? question->body : "");

	json_object_object_foreach (question->parameters, key, text)
		take_field(given, key, is_post ? "" : json_object_get_string(text));
	for (char *at = body; (at = strchr(at, '+'));)
		*at = ' ';
	for (char *rest = body, *value; (value = strsep(&rest, "&"));) {
		char *name = strsep(&value, "=");

		MHD_http_unescape(name);
		if (value && MHD_http_unescape(value))
			take_field(given, name, value);
	}
	free(body);
}

static bool refuse(struct visit *visit, unsigned status, const char *why)
{
	visit->status = status;
	return FAIL(&visit->fault, "%s", why);
}

static bool identify(struct visit *visit)
{
	if (!visit->user || !*visit->user)
		return refuse(
			visit, MHD_HTTP_UNAUTHORIZED,
			"the web server has not said who you are; it must send X-Remote-User");
	struct ledger *ledger = site_open_ledger(visit->site, LEDGER_READ, &visit->fault);
	struct tree *people = tree_create();
	bool is_known = false;

	if (ledger) {
		ledger_begin(ledger, LEDGER_READ);
		is_known = catalog_find_uid(ledger, visit->user, &visit->uid);
		catalog_load_person(ledger, people, visit->uid);
	}
	bool is_read = ledger && ledger_end(ledger, &visit->fault);

	visit->role = is_known && people->people.count ? people->people.items[0].role : ROLE_USER;
	tree_destroy(people);
	ledger_close(ledger);
	if (!is_read)
		visit->status = MHD_HTTP_SERVICE_UNAVAILABLE;
	return is_read &&
	       (is_known ||
		refuse(visit, MHD_HTTP_FORBIDDEN,
		       "you have no account on this cluster; your help desk can add you to one"));
}

static bool has_own_form(struct visit *visit, const char *secret)
{
	const char *sent = get_text(visit->given, "secret");

	return !visit->is_post ||
	       (strlen(sent) == strlen(secret) && memeql_sec(sent, secret, strlen(secret))) ||
	       refuse(visit, MHD_HTTP_FORBIDDEN,
		      "that form is out of date, or came from another site; go back, load the page "
		      "again, and send it once more");
}

static const char *choose_template(struct visit *visit, const char *path)
{
	struct short_text secret = form_secret(visit->uid);

	put_text(visit->facts, "visitor", visit->user);
	put_text(visit->facts, "secret", secret.text);
	put_flag(visit->facts, "is_operator", visit->role >= ROLE_OPERATOR);
	put_flag(visit->facts, "is_administrator", visit->role == ROLE_ADMINISTRATOR);
	put_flag(visit->facts, "takes_changes", visit->site->settings->takes_changes);
	for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++)
		if (!strcmp(route->path, path))
			return has_own_form(visit, secret.text) ? route->page(visit) : NULL;
	refuse(visit, MHD_HTTP_NOT_FOUND, "there is no such page");
	return NULL;
}

static struct reply make_reply(struct visit *visit, const char *path)
{
	const char *template = NULL;
	char *csv = NULL;

	if (identify(visit)) {
		if (!strcmp(path, "/statement.csv"))
			csv = project_csv(visit);
		else
			template = choose_template(visit, path);
	}
	if (csv)
		return (struct reply){ MHD_HTTP_OK, "text/csv; charset=utf-8", csv, csv_headers };
	if (visit->status != MHD_HTTP_OK)
		put_text(visit->facts, "error", visit->fault.text);
	put_flag(visit->facts, "on_mine", !strcmp(path, "/"));
	put_flag(visit->facts, "on_site", !strcmp(path, "/site"));
	put_flag(visit->facts, "on_quote", !strcmp(path, "/quote"));
	return (struct reply){ visit->status, "text/html; charset=utf-8",
			       template_fill(template ? template : "failure", visit->facts),
			       page_headers };
}

struct reply web_answer(const struct site *site, const struct question *question)
{
	if (!strcmp(question->path, "/style.css"))
		return (struct reply){ MHD_HTTP_OK, "text/css", template_fill("style", NULL),
				       NULL };
	struct visit visit = { .site = site,
			       .user = question_header(question, "X-Remote-User"),
			       .given = json_object_new_object(),
			       .is_post = !strcmp(question->method, MHD_HTTP_METHOD_POST),
			       .facts = json_object_new_object(),
			       .status = MHD_HTTP_OK };

	take_fields(visit.given, question, visit.is_post);
	json_object_object_add(visit.facts, "given", visit.given);
	struct reply reply = make_reply(&visit, question->path);

	json_object_put(visit.facts);
	return reply;
}
