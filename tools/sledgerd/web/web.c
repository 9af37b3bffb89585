#include "tools/sledgerd/web/web.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "tools/output/template.h"
#include "tools/sledgerd/serving.h"
#include "tools/sledgerd/web/visit.h"

static const char content_policy[] = "default-src 'none'; style-src 'self'; img-src data:; "
				     "form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

#define STRICT_HEADERS                                                                             \
	"Content-Security-Policy", content_policy, "X-Content-Type-Options", "nosniff",            \
		"Referrer-Policy", "same-origin"

static const char *const page_headers[] = { STRICT_HEADERS, "Cache-Control", "no-store", NULL };
static const char *const csv_headers[] = { STRICT_HEADERS,
					   "Cache-Control",
					   "no-store",
					   "Content-Disposition",
					   "attachment; filename=statement.csv",
					   NULL };

/* A browser that may not keep the answer to a POST shows an error in its place on Back. */
static const char *const posted_headers[] = { STRICT_HEADERS, "Cache-Control", "private, no-cache",
					      NULL };

static const struct route {
	const char *path;
	const char *(*page)(struct visit *visit);
} routes[] = {
	{ .path = "/", .page = mine_page },	      { .path = "/job", .page = job_page },
	{ .path = "/project", .page = project_page }, { .path = "/site", .page = site_page },
	{ .path = "/quote", .page = quote_page },     { .path = "/change", .page = change_page },
};

static void take_field(json_object *given, const char *name, const char *value)
{
	char *copy = text_copy(value);

	if (*text_trim(copy))
		put_item(given, name, json_object_new_string(text_trim(copy)));
	free(copy);
}

static void take_query(json_object *given, json_object *parameters)
{
	json_object_object_foreach (parameters, name, value)
		take_field(given, name, json_object_get_string(value));
}

static void take_body(json_object *given, const char *text)
{
	char *body = text_copy(text);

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

/* Returns whether Slurm knows the visitor. */
static bool load_visitor(struct visit *visit, struct ledger *ledger)
{
	if (!catalog_find_uid(ledger, visit->user, &visit->uid))
		return false;
	struct tree *tree = tree_create();

	catalog_load_person(ledger, tree, visit->uid);
	catalog_load_accounts_of(ledger, visit->user, &visit->memberships);
	VEC_EACH (person, tree->people) {
		const char *accounts = person->coordinates;

		visit->role = person->role;
		for (char account[256]; text_next_item(&accounts, "\n", account, sizeof(account));)
			names_add(&visit->coordinated, account);
	}
	tree_destroy(tree);
	return true;
}

static bool identify(struct visit *visit)
{
	if (!visit->user || !*visit->user) {
		visit->status = MHD_HTTP_UNAUTHORIZED;
		return FAIL(&visit->fault,
			    "the web server has not said who you are; it must send X-Remote-User");
	}
	struct ledger *ledger = site_open_ledger(visit->site, LEDGER_READ, &visit->fault);
	bool is_known = false;
	bool is_read = false;

	if (ledger) {
		ledger_begin(ledger, LEDGER_READ);
		is_known = load_visitor(visit, ledger);
		is_read = ledger_end(ledger, &visit->fault);
		ledger_close(ledger);
	}
	if (!is_read)
		visit->status = MHD_HTTP_SERVICE_UNAVAILABLE;
	else if (!is_known)
		visit_refuse(
			visit, FAULT_FORBIDDEN,
			"you have no account on this cluster; your help desk can add you to one");
	return is_read && is_known;
}

/* Links are relative, since only the web server knows our address. This leads up to it. */
static void put_way_to_root(json_object *facts, const char *path)
{
	struct text_stream way;

	text_stream_open(&way);
	for (const char *at = path; *at; at++)
		if (*at == '/' && at != path)
			fputs("../", way.file);
	char *text = text_stream_close(&way);

	put_text(facts, "root", *text ? text : "./");
	free(text);
}

static void put_visitor(struct visit *visit)
{
	put_text(visit->facts, "visitor", visit->user);
	put_flag(visit->facts, "is_operator", visit->role >= ROLE_OPERATOR);
	put_flag(visit->facts, "is_administrator", visit->role == ROLE_ADMINISTRATOR);
	put_flag(visit->facts, "takes_changes", visit->site->server->takes_changes);
}

static const char *choose_template(struct visit *visit, const char *path)
{
	for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
		if (!text_starts(path, route->path))
			continue;
		const char *rest = path + strlen(route->path);

		if (!*rest)
			return route->page(visit);
		if (!strcmp(rest, "/")) {
			char *page = text_format("..%s", route->path);

			visit_redirect(visit, visit_address(page, json_object_get(visit->given)));
			free(page);
			return NULL;
		}
	}
	return visit_refuse(visit, FAULT_UNKNOWN, "there is no such page");
}

static struct reply make_reply(struct visit *visit, const char *path)
{
	const char *template = NULL;
	char *csv = NULL;

	if (identify(visit)) {
		put_visitor(visit);
		if (!strcmp(path, "/statement.csv"))
			csv = statement_csv(visit);
		else
			template = choose_template(visit, path);
	}
	if (csv)
		return (struct reply){ .status = MHD_HTTP_OK,
				       .type = "text/csv; charset=utf-8",
				       .text = csv,
				       .headers = csv_headers };
	if (visit->redirect)
		return (struct reply){ .status = MHD_HTTP_SEE_OTHER,
				       .type = "text/plain",
				       .text = visit->redirect,
				       .headers = page_headers };
	if (visit->status != MHD_HTTP_OK)
		put_text(visit->facts, "error", visit->fault.text);
	put_text(visit->facts, "path", path);
	put_way_to_root(visit->facts, path);
	return (struct reply){ .status = visit->status,
			       .type = "text/html; charset=utf-8",
			       .text = template_fill(template ? template : "failure", visit->facts),
			       .headers = visit->is_post ? posted_headers : page_headers };
}

struct reply web_answer(const struct site *site, const struct question *question)
{
	if (!strcmp(question->path, "/style.css"))
		return (struct reply){ .status = MHD_HTTP_OK,
				       .type = "text/css",
				       .text = template_fill("style", NULL) };
	const char *origin = question_header(question, "Sec-Fetch-Site");
	struct visit visit = { .site = site,
			       .user = question_header(question, "X-Remote-User"),
			       .given = json_object_new_object(),
			       .is_post = !strcmp(question->method, MHD_HTTP_METHOD_POST),
			       .is_from_other_site = origin && !strcmp(origin, "cross-site"),
			       .facts = json_object_new_object(),
			       .status = MHD_HTTP_OK };

	if (visit.is_post)
		take_body(visit.given, question->body);
	else
		take_query(visit.given, question->parameters);
	put_item(visit.facts, "given", visit.given);
	struct reply reply = make_reply(&visit, question->path);

	names_free(&visit.memberships);
	names_free(&visit.coordinated);
	json_object_put(visit.facts);
	return reply;
}
