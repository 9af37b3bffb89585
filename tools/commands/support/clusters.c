#include "tools/commands/support/clusters.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/clusters/profile.h"
#include "tools/commands/support/advice.h"
#include "tools/output/result.h"

/* A run is split over days by its own cluster's clock, and a grant ends by ours. */
enum { CLOCKS_APART_S = 10 };

struct exchange site_exchange(const struct site *site)
{
	return (struct exchange){ .ledger_path = site->ledger_path,
				  .cluster = site->slurm.cluster,
				  .settings = site->server };
}

struct one_cluster cluster_asked(const struct site *site, const struct request *request)
{
	char *name = (char *)request_text(request, "cluster");

	if (!name || !strcmp(text_lower(name), "all"))
		return (struct one_cluster){ NULL, true };
	return (struct one_cluster){ name,
				     site->slurm.cluster && !strcmp(name, site->slurm.cluster) };
}

struct describing {
	time_t now;
	json_object *rows;
	FILE *note;
};

static struct short_text age_text(time_t heard_at, time_t now)
{
	struct short_text out = { "not yet heard from" };

	if (heard_at && now - heard_at < 2 * MINUTE)
		snprintf(out.text, sizeof(out.text), "as of %ld s ago",
			 (long)GREATER(now - heard_at, 0));
	else if (heard_at)
		snprintf(out.text, sizeof(out.text), "as of %.20s", moment_text(heard_at).text);
	return out;
}

static const char *state_of(const struct peer *peer, time_t now)
{
	if (!peer->is_member)
		return "gone";
	if (now - peer->heard_at >= SILENT_S)
		return "out of reach";
	return peer->is_responsive ? "in touch" : "controller down";
}

static void describe_peer(const struct peer *peer, void *context)
{
	struct describing *describing = context;
	json_object *row = add_row(describing->rows);

	put_text(row, "cluster", peer->cluster);
	put_text(row, "state", state_of(peer, describing->now));
	put_time(row, "heard_at", peer->heard_at);
	put_null(row, "age_s");
	if (peer->heard_at)
		put_count(row, "age_s", GREATER(describing->now - peer->heard_at, 0));
	if (peer->is_member)
		fprintf(describing->note, "%s%s %s", ftell(describing->note) ? ", " : "",
			peer->cluster, age_text(peer->heard_at, describing->now).text);
}

void clusters_describe(const struct snapshot *snapshot, json_object *result)
{
	struct text_stream note;

	if (!snapshot->state.is_shared)
		return;
	sharing_each_peer(snapshot->ledger, describe_peer,
			  &(struct describing){ .now = snapshot->now,
						.rows = put_list(result, "clusters"),
						.note = text_stream_open(&note) });
	char *ages = text_stream_close(&note);

	if (*ages)
		add_note(result, "This budget is shared with other clusters: %s.", ages);
	free(ages);
}

struct checking {
	json_object *result;
	time_t now;
	struct ledger *ledger;
	fact_vec facts;
};

static void check_peer(const struct peer *peer, void *context)
{
	const struct checking *checking = context;

	if (!peer->is_member)
		return;
	fact_vec theirs = sharing_load_facts(checking->ledger, peer->cluster);
	char *setting = profile_difference(&checking->facts, &theirs, FACT_SETTING, peer->cluster);
	char *parent = profile_difference(&checking->facts, &theirs, FACT_PARENT, peer->cluster);

	if (setting)
		advice_report(checking->result, FAILURE, "clusters",
			      "%s; balances or limits differ until they agree", setting);
	if (parent)
		advice_report(checking->result, FAILURE, "clusters",
			      "the parent of account %s; move it with sacctmgr", parent);
	if (checking->now - peer->heard_at >= SILENT_S)
		advice_report(checking->result, WARNING, "clusters",
			      "%s is known only %s, and keeps its leases; if it has gone for good, "
			      "run: sledger release %s",
			      peer->cluster,
			      peer->heard_at ? age_text(peer->heard_at, checking->now).text
					     : "by name",
			      peer->cluster);
	free(setting);
	free(parent);
	facts_free(&theirs);
}

void clusters_check_database(json_object *result, const struct site *site)
{
	if (!site->settings || !site->settings->shared_options)
		return;
	struct exchange exchange = site_exchange(site);
	struct head head = { 0 };
	struct fault fault;
	bool done = exchange_connect(&exchange, false, &fault) &&
		    database_prepare(exchange.connection, false, &head, &fault) &&
		    (!head.format || database_try_rights(exchange.connection, &fault));

	if (!done)
		advice_report(result, FAILURE, "shared", "%s", fault.text);
	else if (!head.format)
		advice_report(result, WARNING, "shared",
			      "the shared database has no tables yet; sledgerd makes them, and "
			      "needs the right to CREATE");
	else if (llabs(time(NULL) - head.now) > CLOCKS_APART_S)
		advice_report(
			result, WARNING, "shared",
			"this host's clock is %ld s from the database server's; set both by NTP",
			(long)llabs(time(NULL) - head.now));
	else
		advice_report(result, FINE, "shared",
			      "the database can be read and written, and has format %ld",
			      (long)head.format);
	exchange_disconnect(&exchange);
}

void clusters_check(json_object *result, const struct site *site, const struct snapshot *snapshot)
{
	struct sharing_state state = sharing_load_state(snapshot->ledger);
	bool is_set = site->settings && site->settings->shared_options;
	char *last_fault = sharing_load_fault(snapshot->ledger);

	if (!is_set && state.is_shared)
		advice_report(result, FAILURE, "shared",
			      "the ledger shares a budget, but sledger.conf has no [shared]; put "
			      "it back, or run: sledger leave --force");
	else if (is_set && state.has_left)
		advice_report(result, WARNING, "shared",
			      "this cluster has left the shared budget; remove [shared] from "
			      "sledger.conf, or run: sledger join");
	else if (is_set && *last_fault)
		advice_report(result, FAILURE, "exchange", "%s", last_fault);
	else if (is_set && snapshot->now - state.exchanged_at >= SILENT_S)
		advice_report(result, FAILURE, "exchange",
			      "sledgerd has not caught up with the shared database lately; is it "
			      "running on this host?");
	if (state.is_shared && snapshot->live && snapshot->view.header.stops_jobs &&
	    !snapshot->view.header.facts.sets_priorities)
		advice_report(result, WARNING, "shared",
			      "only priority/sledger can keep jobs within this cluster's leases");
	if (state.is_shared) {
		struct checking checking = { .result = result,
					     .now = snapshot->now,
					     .ledger = snapshot->ledger,
					     .facts = profile_load(snapshot->ledger,
								   snapshot->settings) };

		sharing_each_peer(snapshot->ledger, check_peer, &checking);
		facts_free(&checking.facts);
	}
	free(last_fault);
}
