/* adopt: turns Slurm's GrpTRESMins into grants and caps. It changes nothing in Slurm. */
#include <string.h>
#include <strings.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/ledger/adoption.h"
#include "tools/commands/list.h"
#include "tools/commands/support/changing.h"
#include "tools/watch/budgets.h"
#include "tools/watch/round.h"

enum { SCALE_MAX = 1000000000 };

struct plan {
	struct slurm_budgets slurm;
	const char *tres;
	int64_t scale;
	struct adoption adoption;
	VEC(struct adopted_budget) budgets;
	VEC(const struct slurm_limit *) sources; /* of each of those */
	struct names reasons;
	json_object *result;
};

static bool read_options(struct plan *plan, const struct request *request, struct fault *fault)
{
	struct adoption *adoption = &plan->adoption;
	int today = zone_day(time(NULL));

	plan->scale = 1;
	plan->tres = request_text(request, "tres");
	adoption->unit = request_text(request, "unit");
	if (!request_text(request, "from") || !request_text(request, "until"))
		return FAIL(fault,
			    "Slurm's budgets have no dates, so give the first and last day of "
			    "the present ones with --from and --until");
	if (!request_day(request, "from", &adoption->first_day, fault) ||
	    !request_day(request, "until", &adoption->last_day, fault) ||
	    !request_count(request, "scale", &plan->scale, fault))
		return false;
	if (adoption->first_day > today)
		return FAIL_IN(fault, "from",
			       "these budgets are in use, so --from cannot be after today");
	if (adoption->last_day < today)
		return FAIL_IN(fault, "until",
			       "these budgets are in use, so --until cannot be before today");
	return (plan->scale >= 1 && plan->scale <= SCALE_MAX) ||
	       FAIL_IN(fault, "scale", "--scale is a whole number from 1 to %d", SCALE_MAX);
}

static bool has_limit_on(const struct plan *plan, const char *tres)
{
	VEC_EACH (limit, plan->slurm.limits.list)
		if (!strcasecmp(limit->tres, tres))
			return true;
	return false;
}

static bool choose_tres(struct plan *plan, struct fault *fault)
{
	const char *other = NULL;

	if (plan->tres)
		return has_limit_on(plan, plan->tres) ||
		       FAIL_IN(fault, "tres",
			       "no GrpTRESMins in Slurm limits \"%s\"; sledger adopt "
			       "--dry-run without --tres lists what there is",
			       plan->tres);
	plan->tres =
		has_limit_on(plan, "billing") || !has_limit_on(plan, "cpu") ? "billing" : "cpu";
	VEC_EACH (limit, plan->slurm.limits.list)
		if (strcmp(limit->tres, LIMIT_OF_WALL) != 0)
			other = limit->tres;
	if (other && !has_limit_on(plan, plan->tres))
		add_note(plan->result,
			 "No budget is in billing or cpu. Choose another, as in --tres %s.", other);
	return true;
}

static json_object *add_limit_row(struct plan *plan, const char *list,
				  const struct slurm_limit *limit)
{
	json_object *row = add_row(get_item(plan->result, list));
	char *owner = slurm_limit_owner(limit);
	char *setting = slurm_limit_setting(limit);

	put_text(row, "owner", owner);
	put_text(row, "limit", setting);
	put_name(row, "account", limit->account);
	put_name(row, "user", limit->user);
	put_name(row, "qos", limit->qos);
	put_text(row, "tres", limit->tres);
	put_count(row, "minutes", limit->minutes);
	put_count(row, "used_minutes", limit->used_minutes);
	free(owner);
	free(setting);
	return row;
}

static void skip(struct plan *plan, const struct slurm_limit *limit, const char *reason)
{
	put_text(add_limit_row(plan, "skipped", limit), "reason", reason);
}

static micro_su amount_of(const struct plan *plan, int64_t minutes)
{
	return money_scale(MICRO, minutes, plan->scale * (HOUR / MINUTE));
}

static void plan_budget(struct plan *plan, const struct slurm_limit *limit,
			const struct budget_home *home)
{
	const struct association *whose = tree_at(plan->slurm.accounts.tree, home->position);
	char *owner = slurm_limit_owner(limit);
	char *setting = slurm_limit_setting(limit);
	char *reason = text_format("%s of %s", setting, owner);
	uint32_t index = names_add(&plan->reasons, reason);

	VEC_PUSH(plan->budgets,
		 (struct adopted_budget){ .account = whose->account,
					  .user = whose->user,
					  .reason = plan->reasons.list.items[index],
					  .limit = amount_of(plan, limit->minutes),
					  .used = amount_of(plan, limit->used_minutes) });
	VEC_PUSH(plan->sources, limit);
	if (home->has_other_qos)
		add_note(plan->result,
			 "The jobs of %s may use other QOS than %s. They too will draw on "
			 "its grant, unless their factor is 0.",
			 whose->account, limit->qos);
	free(owner);
	free(setting);
	free(reason);
}

static void plan_limit(struct plan *plan, const struct slurm_limit *limit)
{
	struct budget_home home = slurm_budget_home(&plan->slurm, limit);

	if (home.position == NOWHERE) {
		skip(plan, limit, home.why_not);
	} else if (strcasecmp(limit->tres, plan->tres) != 0) {
		char *reason =
			text_format("it is not in %s; to adopt it too, give it a unit of its "
				    "own, and pass --tres %s --unit NAME",
				    plan->tres, limit->tres);

		skip(plan, limit, reason);
		free(reason);
	} else if (!money_valid(amount_of(plan, GREATER(limit->minutes, limit->used_minutes)))) {
		skip(plan, limit, "it is over the limit of 10^12 SU; see --scale");
	} else {
		plan_budget(plan, limit, &home);
	}
}

static void add_commands(struct plan *plan, const struct slurm_limit *limit)
{
	json_object *row = add_row(get_item(plan->result, "commands"));
	char *lift = slurm_limit_command(limit, plan->slurm.file->cluster, -1);
	char *restore = slurm_limit_command(limit, plan->slurm.file->cluster, limit->minutes);

	put_text(row, "lift", lift);
	put_text(row, "restore", restore);
	free(lift);
	free(restore);
}

/* A limit that a QOS overrides would come into force once that QOS's is lifted. */
static void add_overridden_commands(struct plan *plan)
{
	VEC_EACH (limit, plan->slurm.limits.list) {
		if (*limit->qos)
			continue;
		const struct slurm_limit *above =
			slurm_budget_home(&plan->slurm, limit).overridden_by;

		for (size_t i = 0; above && i < plan->sources.count; i++)
			if (plan->sources.items[i] == above &&
			    plan->budgets.items[i].fate != BUDGET_GRANTED_OTHERWISE)
				add_commands(plan, limit);
	}
}

static void put_budget(struct plan *plan, const struct adopted_budget *budget,
		       const struct slurm_limit *source)
{
	static const char *const fates[] = { [BUDGET_NEW] = "new",
					     [BUDGET_UNCHANGED] = "adopted before",
					     [BUDGET_CHANGED] = "changed" };

	if (budget->fate == BUDGET_GRANTED_OTHERWISE) {
		skip(plan, source,
		     "the account has a grant in the ledger already; revoke that to adopt this");
		return;
	}
	json_object *row = add_limit_row(plan, "budgets", source);

	put_text(row, "becomes", *budget->user ? "cap" : "grant");
	put_text(row, "account", budget->account);
	put_money(row, "su", budget->limit);
	put_money(row, "used", budget->used);
	put_money(row, "left", budget->limit - budget->used);
	put_text(row, "status", fates[budget->fate]);
	add_commands(plan, source);
}

static bool has_cap_without_grant(const struct plan *plan)
{
	struct names granted = { 0 };
	bool has = false;

	VEC_EACH (budget, plan->budgets)
		if (!*budget->user)
			names_add(&granted, budget->account);
	VEC_EACH (budget, plan->budgets)
		has |= names_find(&granted, budget->account) == NOWHERE;
	names_free(&granted);
	return has;
}

/* Where the ledger and Slurm will not stay together by themselves. */
static void note_differences(const struct plan *plan, const struct settings *settings)
{
	const char *reset =
		slurm_value(&plan->slurm.running.lines.general, "PriorityUsageResetPeriod");
	const struct tariff *tariff = &settings_tariffs(settings, time(NULL))->others;
	int64_t factor = tariff->factor == UNSET ? MICRO : tariff->factor;
	json_object *result = plan->result;

	if (slurm_half_life(&plan->slurm))
		add_note(result,
			 "In Slurm an association's use fades, with a half-life of %s. The "
			 "ledger starts from today's figure, and forgets nothing.",
			 duration_text(slurm_half_life(&plan->slurm)).text);
	if (reset && strcasecmp(reset, "NONE") != 0 && strcasecmp(reset, "NOW") != 0)
		add_note(result,
			 "Slurm resets all use (PriorityUsageResetPeriod=%s), and a grant "
			 "is not renewed by that. Grant the later periods with grant --every.",
			 reset);
	if (has_cap_without_grant(plan))
		add_note(result,
			 "A cap in an account that has no grant starts afresh in each period.");
	if (!strcasecmp(plan->tres, "billing") &&
	    (tariff->rule != RULE_BILLING || factor * plan->scale != MICRO))
		add_note(result,
			 "To charge what Slurm bills, set rule = billing%s%s under [partition "
			 "DEFAULT]. sledger preview shows how the two differ.",
			 plan->scale > 1 ? " and factor = " : "",
			 plan->scale > 1 ? money_text(MICRO / plan->scale).text : "");
	if (!policy_holds_jobs(&settings->policy))
		add_note(result,
			 "Slurm's limits stop jobs, and grants will only if you set exhausted "
			 "= hold under [allocation].");
}

/* So the history is there before the use is compared, and a later import finds only repeats. */
static bool import_history(const struct site *site, int first_day, struct fault *fault)
{
	struct request request = { .values = json_object_new_object() };
	json_object *outcome = json_object_new_object();

	put_text(request.values, "start", day_text(first_day).text);
	/* Whatever a guess misses, the adjustment to Slurm's figure makes up. */
	put_text(request.values, "unpriced", "guess");
	bool done = import_command.run(site, &request, outcome, fault);

	json_object_put(outcome);
	json_object_put(request.values);
	return done;
}

/*
 * The round records the accounts and prices for the import. If that takes long, the ledger is
 * brought up to date once more, since it must be as fresh as Slurm's figures.
 */
static bool catch_up(const struct site *site, int first_day, struct fault *fault)
{
	enum { FRESH_S = 10 };

	if (!watch_round(site, fault))
		return false;
	double start = clock_seconds();

	if (!import_history(site, first_day, fault))
		return false;
	return clock_seconds() - start < FRESH_S || watch_round(site, fault);
}

static bool read_limits_afresh(struct plan *plan, struct fault *fault)
{
	slurm_limits_free(&plan->slurm.limits);
	if (!slurm_limits_read(&plan->slurm.limits, fault))
		return false;
	plan->adoption.counted_until = slurm_use_counted_until(&plan->slurm, time(NULL));
	return true;
}

/* Slurm is read before the import too, so that a mistake in the options shows at once. */
static bool make_plan(struct plan *plan, const struct site *site, const struct request *request,
		      struct fault *fault)
{
	struct adoption *adoption = &plan->adoption;

	if (!site->settings)
		return FAIL(fault, "%s", site->settings_fault.text);
	if (!read_options(plan, request, fault))
		return false;
	if (adoption->unit && unit_find(&site->settings->policy.units, adoption->unit) == UNITS_MAX)
		return FAIL_IN(fault, "unit",
			       "there is no unit \"%s\"; give it a [unit] section in "
			       "sledger.conf",
			       adoption->unit);
	if (!slurm_budgets_read_owners(&plan->slurm, &site->slurm, fault) ||
	    !slurm_limits_read(&plan->slurm.limits, fault) || !choose_tres(plan, fault))
		return false;
	if (!request_text(request, "dry-run") && has_limit_on(plan, plan->tres) &&
	    (!catch_up(site, adoption->first_day, fault) || !read_limits_afresh(plan, fault)))
		return false;
	VEC_EACH (limit, plan->slurm.limits.list)
		plan_limit(plan, limit);
	adoption->budgets = plan->budgets.items;
	adoption->count = plan->budgets.count;
	adoption->precision = GREATER(amount_of(plan, 1), 1);
	return true;
}

static bool carry_out(struct plan *plan, const struct site *site, const struct request *request,
		      struct fault *fault)
{
	struct change change;

	if (!change_begin(&change, site, request, fault))
		return false;
	change.force = true; /* the names are Slurm's own */
	if (!change_end(&change, ledger_adopt(&change, &plan->adoption, fault), plan->result))
		return false;
	/* A dry run has imported no history, so its balances would not be the real ones. */
	json_object_object_del(plan->result, "balances");
	for (size_t i = 0; i < plan->budgets.count; i++)
		put_budget(plan, &plan->budgets.items[i], plan->sources.items[i]);
	add_overridden_commands(plan);
	put_text(plan->result, "tres", plan->tres);
	put_count(plan->result, "scale", plan->scale);
	if (plan->budgets.count)
		note_differences(plan, site->settings);
	if (!plan->slurm.limits.list.count)
		add_note(plan->result,
			 "Slurm has no GrpTRESMins on this cluster, so there is nothing to adopt.");
	if (!site->settings->watches && slurm_conf_mode(&plan->slurm.running) == MODE_WATCH)
		add_note(plan->result,
			 "Nothing charges new runs yet. Set watch = yes under [server], "
			 "and start sledgerd.");
	if (request_text(request, "dry-run"))
		add_note(plan->result, "This was a dry run: nothing is changed.");
	return true;
}

static bool run(const struct site *site, const struct request *request, json_object *result,
		struct fault *fault)
{
	struct plan plan = { .result = result };

	put_list(result, "budgets");
	put_list(result, "skipped");
	put_list(result, "commands");
	bool done =
		make_plan(&plan, site, request, fault) && carry_out(&plan, site, request, fault);

	free(plan.budgets.items);
	free(plan.sources.items);
	names_free(&plan.reasons);
	slurm_budgets_free(&plan.slurm);
	return done;
}

static void print_commands(json_object *result, const char *key, const char *heading)
{
	printf("\n%s\n", heading);
	JSON_EACH (row, get_item(result, "commands"))
		printf("  %s\n", get_text(row, key));
}

static void print(json_object *result, const struct request *request)
{
	table_print(get_item(result, "budgets"),
		    COLUMNS({ "owner", CELL_TEXT }, { "limit", CELL_TEXT },
			    { "used_minutes", CELL_NUMBER }, { "becomes", CELL_TEXT },
			    { "account", CELL_TEXT }, { "user", CELL_TEXT | CELL_OPTIONAL },
			    { "su", CELL_MONEY }, { "used", CELL_MONEY }, { "left", CELL_MONEY },
			    { "status", CELL_TEXT }),
		    request);
	FILE *out = table_is_parsable(request) ? stderr : stdout;

	if (list_length(get_item(result, "skipped")))
		fputs("\nThese are not carried over:\n", out);
	JSON_EACH (row, get_item(result, "skipped"))
		fprintf(out, "  %s of %s: %s.\n", get_text(row, "limit"), get_text(row, "owner"),
			get_text(row, "reason"));
	if (table_is_parsable(request) || !list_length(get_item(result, "commands")))
		return;
	print_commands(
		result, "lift",
		"Nothing in Slurm has changed. Once you have switched on, these lift its limits:");
	print_commands(result, "restore", "And these put them back:");
	putchar('\n');
}

const struct command adopt_command = {
	.name = "adopt",
	.summary = "Turn Slurm's GrpTRESMins budgets into grants and caps",
	.details =
		"Each account then has left what Slurm says. The runs since --from are imported, "
		"and a repeat adds\nnothing. Slurm is not changed: the commands that lift its "
		"limits and put them back are only printed.",
	.flags = FLAGS(
		{ "from", 0, "DATE", "the first day of the present budgets" },
		{ "until", 0, "DATE", "their last day" },
		{ "tres", 0, "NAME", "the TRES that they limit; billing, or else cpu" },
		{ "scale", 0, "N", "so many of Slurm's TRES-hours make one SU (1)" }, UNIT_FLAG,
		{ "again", 0, NULL, "set the use of those adopted before to Slurm's once more" },
		{ "dry-run", 'n', NULL, "change nothing, and show what each budget becomes" }),
	.run = run,
	.print = print,
};
