/* A project's page: how it stands today, and its use and statement in any period and unit. */
#include <string.h>

#include "common/base/moment.h"
#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/settings/periods.h"
#include "tools/commands/report/usage_page.h"
#include "tools/commands/support/access.h"
#include "tools/sledgerd/web/visit.h"

#define USAGE_ROWS_SHOWN "500"
#define ENTRIES_SHOWN "25"

enum { ROWS_SHOWN = 500, PLOTTED_DAYS_AHEAD = 3 * 366 };

static int day_in(json_object *row, const char *key)
{
	int day = 0;

	moment_parse_day(get_text(row, key), &day);
	return day;
}

/* Only so that no form is offered in vain. rights.c judges what is sent. */
static void put_rights(struct visit *visit, json_object *project)
{
	struct request request = { .uid = visit->uid, .remote = true };
	const char *account = get_text(project, "account");
	struct extent extent = { .account = account, .without_wallets = true };
	struct snapshot snapshot;
	struct fault ignored;

	if (!visit->site->server->takes_changes ||
	    !snapshot_open(&snapshot, visit->site, extent, &ignored))
		return;
	struct access access = access_for(&snapshot, visit->site, &request);
	bool may_all = access.role == ROLE_ADMINISTRATOR;
	bool leads = access_coordinates(&access, tree_find_account(snapshot.tree, account));
	bool leads_parent = access_coordinates(
		&access, tree_find_account(snapshot.tree, get_text(project, "parent")));

	put_flag(visit->facts, "may_refund", access.role >= ROLE_OPERATOR);
	put_flag(visit->facts, "may_cap", access.role >= ROLE_OPERATOR || leads);
	put_flag(visit->facts, "may_grant_below", may_all || leads);
	put_flag(visit->facts, "may_grant", may_all || leads_parent);
	access_free(&access);
	snapshot_close(&snapshot, true, &ignored);
}

/* The members of the project and of all under it, and its sub-accounts. */
static void put_people(struct visit *visit, json_object *accounts)
{
	json_object *members = json_object_new_array();
	json_object *below = json_object_new_array();

	JSON_EACH (account, accounts) {
		visit_put_meter(account);
		if (account_at > 0)
			json_object_array_add(below, json_object_get(account));
		JSON_EACH (member, get_item(account, "users")) {
			put_shared(member, "account", get_item(account, "account"));
			json_object_array_add(members, json_object_get(member));
		}
	}
	visit_put_first(visit, "members", members, ROWS_SHOWN);
	visit_put_first(visit, "below", below, ROWS_SHOWN);
	json_object_put(members);
	json_object_put(below);
}

/* Over today's grants; without any, over the site's period. */
static bool put_plot(struct visit *visit, json_object *project, int today)
{
	struct day_range days = { .first = today, .end = today + 1 };
	json_object *values =
		VALUES("account", get_text(project, "account"), "unit", get_text(project, "unit"),
		       "by", "month", "cluster", visit_given(visit, "cluster"), "html", "");

	JSON_EACH (grant, get_item(project, "grants")) {
		int end = get_item(grant, "until") ? day_in(grant, "until") + 1 : today + 90;

		days.first = LESSER(days.first, day_in(grant, "from"));
		days.end = GREATER(days.end, LESSER(end, today + PLOTTED_DAYS_AHEAD));
		put_text(values, "start", day_text(days.first).text);
		put_text(values, "end", day_text(days.end).text);
	}
	json_object *usage = visit_run(visit, "whole_use", &usage_command, values);

	usage_put_plots(visit->facts, usage);
	return usage;
}

/* The one that was asked for, or this month. */
static struct short_text period_of(const struct visit *visit)
{
	struct short_text period = period_text(month_of(zone_day(time(NULL))), 1);

	if (visit_given(visit, "period"))
		snprintf(period.text, sizeof(period.text), "%s", visit_given(visit, "period"));
	return period;
}

static json_object *put_use(struct visit *visit, json_object *project, const char *name,
			    const char *by)
{
	return visit_run(visit, name, &usage_command,
			 VALUES("account", get_text(project, "account"), "unit",
				get_text(project, "unit"), "period", period_of(visit).text, "user",
				visit_given(visit, "user"), "cluster",
				visit_given(visit, "cluster"), "by", by, "top", USAGE_ROWS_SHOWN));
}

/* The periods of the same length on either side of a result of usage. */
static void put_neighbours(struct visit *visit, json_object *usage)
{
	const struct policy *policy = &visit->site->server->policy;
	int month = month_of(day_in(usage, "from"));
	int months = month_of(day_in(usage, "until")) + 1 - month;

	if (month >= months)
		put_text(visit->facts, "earlier",
			 policy_period_text(policy, month - months, months).text);
	put_text(visit->facts, "later", policy_period_text(policy, month + months, months).text);
}

/* A job is looked for in all periods. */
json_object *project_statement_values(const struct visit *visit)
{
	json_object *values =
		VALUES("account", visit_given(visit, "account"), "user", visit_given(visit, "user"),
		       "job", visit_given(visit, "job"), "cluster", visit_given(visit, "cluster"),
		       "period", visit_given(visit, "period"));

	if (visit_given(visit, "job"))
		json_object_object_del(values, "period");
	return values;
}

static void put_statement(struct visit *visit, json_object *project)
{
	json_object *values = project_statement_values(visit);

	if (!visit_given(visit, "job"))
		put_text(values, "period", period_of(visit).text);
	put_text(values, "limit", ENTRIES_SHOWN);
	json_object *statement = visit_run(visit, "statement", &statement_command, values);
	json_object *entries = get_item(statement, "entries");
	json_object *latest_first = put_list(visit->facts, "latest");

	for (size_t i = list_length(entries); i--;)
		json_object_array_add(latest_first,
				      json_object_get(json_object_array_get_idx(entries, i)));
	JSON_EACH (summary, get_item(statement, "summaries"))
		if (!strcmp(get_text(summary, "unit"), get_text(project, "unit")))
			put_shared(visit->facts, "summary", summary);
}

/* A fault here is shown beside the form that chose the period, and the rest of the page stays. */
static void put_period(struct visit *visit, json_object *project)
{
	json_object *by_user = put_use(visit, project, "by_user", "user");

	put_text(visit->facts, "period", period_of(visit).text);
	if (!by_user || !put_use(visit, project, "by_account", "account"))
		return;
	put_neighbours(visit, by_user);
	put_statement(visit, project);
}

const char *project_page(struct visit *visit)
{
	const char *unit = visit_given(visit, "unit");
	json_object *balance =
		visit_run(visit, "balance", &balance_command,
			  VALUES("account", get_text(visit->given, "account"), "unit",
				 unit ? unit : "su", "cluster", visit_given(visit, "cluster")));

	if (!balance)
		return NULL;
	json_object *project = json_object_array_get_idx(get_item(balance, "accounts"), 0);

	put_shared(visit->facts, "project", project);
	put_shared(visit->facts, "title", get_item(project, "account"));
	put_text(visit->facts, "own_cluster", visit->site->slurm.cluster);
	visit_put_units(visit, get_text(project, "unit"));
	put_rights(visit, project);
	put_people(visit, get_item(balance, "accounts"));
	if (!put_plot(visit, project, day_in(balance, "at")))
		return NULL;
	put_period(visit, project);
	return "project";
}
