/* What happens at a made-up site. The model hears only of the changes that the command accepts. */
#include <stdio.h>
#include <string.h>

#include "common/ledger/journal.h"
#include "test/books/world.h"
#include "tools/output/result.h"

static bool accepted(struct world *world, json_object *result)
{
	world->changes += result != NULL;
	json_object_put(result);
	return result != NULL;
}

static int64_t some_amount(struct world *world)
{
	return (1 + world_draw(world, 30000)) * MICRO;
}

static int some_unit(struct world *world)
{
	return !world_draw(world, 4);
}

static int some_day(struct world *world, int before, int after)
{
	int day = world->model.today - before + world_draw(world, before + after + 1);

	return GREATER(day, 0);
}

static struct short_text last_date(int day)
{
	return day == ENDLESS ? (struct short_text){ "none" } : world_date(day);
}

static bool make_grant(struct world *world, struct model_grant grant)
{
	struct model *model = &world->model;
	char days[128];

	if (!grant.is_periodic)
		snprintf(days, sizeof(days), "--from %s --until %s", world_date(grant.first).text,
			 last_date(grant.last).text);
	else if (model->period_months == 1)
		snprintf(days, sizeof(days), "--period %s",
			 world_month(model_month(grant.first)).text);
	else
		snprintf(days, sizeof(days), "--period %dQ%d", 2025 + model_month(grant.first) / 12,
			 model_month(grant.first) % 12 / 3 + 1);
	json_object *result =
		world_command(world, "grant %s %ld --unit %s %s", account_names[grant.account],
			      (long)(grant.amount / MICRO), unit_names[grant.unit], days);

	if (result)
		world->grant_ids[model->grant_count] =
			get_count(json_object_array_get_idx(get_item(result, "entries"), 0), "id");
	if (!accepted(world, result))
		return false;
	grant.made_on = model->today;
	grant.open_day = model->open_day;
	grant.order = world->changes;
	model->grants[model->grant_count++] = grant;
	return true;
}

static struct model_grant some_grant(struct world *world)
{
	struct model_grant grant = { .account = world_draw(world, ACCOUNTS) };

	grant.unit = some_unit(world);
	grant.amount = some_amount(world);
	grant.first = some_day(world, 40, 30);
	return grant;
}

static bool grant_period(struct world *world)
{
	struct model_grant grant = some_grant(world);

	grant.is_periodic = true;
	grant.last = model_period_end(&world->model, grant.first) - 1;
	grant.first = model_period_start(&world->model, grant.first);
	return make_grant(world, grant);
}

static bool grant_days(struct world *world)
{
	struct model_grant grant = some_grant(world);

	grant.last = world_draw(world, 8) ? grant.first + world_draw(world, 90) : ENDLESS;
	return make_grant(world, grant);
}

static int pick_grant(struct world *world)
{
	int index = world_draw(world, GREATER(world->model.grant_count, 1));
	const struct model_grant *grant = &world->model.grants[index];

	return grant->amount > 0 && !grant->revoked_order ? index : -1;
}

static bool take_some_back(struct world *world)
{
	int index = pick_grant(world);

	if (index < 0)
		return false;
	struct model_grant grant = world->model.grants[index];

	grant.amount = -(grant.amount / MICRO / 3 + 1) * MICRO;
	if (!grant.is_periodic)
		grant.first = LESSER(GREATER(grant.first, world->model.today), grant.last);
	return make_grant(world, grant);
}

static bool revoke_grant(struct world *world)
{
	int index = pick_grant(world);

	if (index < 0 ||
	    !accepted(world, world_command(world, "revoke %ld", (long)world->grant_ids[index])))
		return false;
	world->model.grants[index].revoked_order = world->changes;
	return true;
}

static bool is_ever_lifted(const struct model *model, const struct model_grant *grant)
{
	for (const struct model_lift *lift = model->lifts; lift < model->lifts + model->lift_count;
	     lift++)
		if (lift->account == grant->account && lift->unit == grant->unit)
			return true;
	return false;
}

static bool amend_grant(struct world *world)
{
	struct model *model = &world->model;
	struct model_amendment amendment = { .grant = pick_grant(world),
					     .open_day = model->open_day };

	if (amendment.grant < 0 || is_ever_lifted(model, &model->grants[amendment.grant]))
		return false;
	amendment.amount = some_amount(world);
	amendment.keeps_dates = !world_draw(world, 3);
	amendment.last = some_day(world, 0, 120);
	if (!accepted(world,
		      world_command(world, "amend %ld --amount %ld%s%s",
				    (long)world->grant_ids[amendment.grant],
				    (long)(amendment.amount / MICRO),
				    amendment.keeps_dates ? "" : " --until ",
				    amendment.keeps_dates ? "" : world_date(amendment.last).text)))
		return false;
	model->amendments[model->amendment_count++] = amendment;
	return true;
}

static bool lift_limit(struct world *world)
{
	struct model *model = &world->model;
	struct model_lift lift = { .account = world_draw(world, ACCOUNTS),
				   .first = model_period_start(model, model->today),
				   .last = model_period_end(model, model->today) - 1,
				   .open_day = model->open_day };

	lift.unit = some_unit(world);
	for (int i = 0; i < model->grant_count; i++) {
		const struct model_grant *grant = &model->grants[i];
		bool has_dates = !grant->is_periodic && grant->last >= lift.first;

		for (int j = 0; j < model->amendment_count; j++)
			has_dates |= model->amendments[j].grant == i;
		if (grant->account == lift.account && grant->unit == lift.unit && has_dates)
			return false;
	}
	if (!accepted(world, world_command(world, "set %s --allocation none --unit %s",
					   account_names[lift.account], unit_names[lift.unit])))
		return false;
	lift.order = world->changes;
	model->lifts[model->lift_count++] = lift;
	return true;
}

static bool set_cap(struct world *world)
{
	int account = world_draw(world, ACCOUNTS);
	int unit = some_unit(world);
	int member = world_draw(world, MEMBERS + 1);
	struct model_cap cap = { .is_percent = world_draw(world, 2) };
	char text[30] = "none";

	cap.value = cap.is_percent ? 1 + world_draw(world, 100) : some_amount(world);
	if (world_draw(world, 6))
		snprintf(text, sizeof(text), cap.is_percent ? "%ld%%" : "%ld",
			 (long)(cap.is_percent ? cap.value : cap.value / MICRO));
	else
		cap.value = NO_CAP;
	if (!accepted(world, world_command(world, "cap %s %s %s --unit %s", account_names[account],
					   member < MEMBERS ? member_names[member] : "--all", text,
					   unit_names[unit])))
		return false;
	world->model.cap[account][unit][member] = cap;
	return true;
}

static bool set_stop(struct world *world)
{
	static const struct {
		int percent;
		const char *text;
	} stops[] = { { 0, "0%" },     { 50, "50%" },	  { 100, "100%" },
		      { 120, "120%" }, { NEVER, "none" }, { INHERIT, "default" } };
	int account = world_draw(world, ACCOUNTS);
	int choice = world_draw(world, COUNT_OF(stops));

	if (!accepted(world, world_command(world, "set %s --stop-at %s", account_names[account],
					   stops[choice].text)))
		return false;
	world->model.stop[account] = stops[choice].percent;
	return true;
}

static bool move_account(struct world *world)
{
	int account = 1 + world_draw(world, ACCOUNTS - 1);
	int parent = world_draw(world, account + 1) - 1;

	for (int month = model_month(world->model.open_day); month < MONTHS; month++)
		world->model.parent[month][account] = parent;
	if (getenv("VERBOSE"))
		print_message("    %s goes under %d\n", account_names[account], parent);
	world_save_tree(world);
	return true;
}

static bool close_months(struct world *world)
{
	int month = model_month(world->model.today) - 1;

	if (month < 0 ||
	    !accepted(world, world_command(world, "close %s", world_month(month).text)))
		return false;
	world->model.open_day = model_month_start(month + 1);
	return true;
}

/* What belongs to a closed month counts where its charge put it, if that is open; or else today. */
static void book_late(struct world *world, struct lived_run *run, int sign)
{
	struct model *model = &world->model;
	int64_t days[DAYS] = { 0 };

	if (sign < 0 && run->moved_to < model->open_day)
		run->moved_to = model->today;
	for (size_t i = 0; i < run->spans.count; i++)
		world_spread(world, days, run->spans.at[i].from, run->spans.at[i].to,
			     run->per_second);
	for (int day = 0; day < DAYS; day++)
		model->use[run->account][run->unit][run->member]
			  [day < model->open_day ? run->moved_to : day] += sign * days[day];
}

static void charge(struct world *world, struct lived_run *run, enum entry_source source)
{
	struct entry entry = charge_of(run->job.id, run->job.started, run->ended, run->job.rate);
	struct spans_text text;
	struct fault fault;

	if (run->job.started < world->midnights[world->model.open_day])
		run->moved_to = run->ended < world->midnights[world->model.open_day]
					? world->model.today
					: world->model.open_day;
	entry.source = source;
	entry.elapsed_s = entry.charged_s = run->job.ran_s;
	entry.su = run->job.ran_s * run->per_second;
	entry.names[ACCOUNT] = account_names[run->account];
	entry.names[USER] = member_names[run->member];
	entry.names[UNIT] = run->unit ? unit_names[run->unit] : "";
	entry_set_spans(&entry, &run->spans, &text);
	if (getenv("VERBOSE"))
		print_message("    job %u of %s in %s costs %ld, from day %d to %d\n", run->job.id,
			      entry.names[ACCOUNT], unit_names[run->unit], (long)entry.su,
			      world_day(world, entry.started), world_day(world, entry.ended));
	if (world->booked)
		balances_add_charge(world->booked, world->booked->balances, &entry);
	ledger_begin(world->ledger, LEDGER_WRITE);
	assert_true(journal_charge(world->ledger, &entry, 0));
	assert_true(ledger_end(world->ledger, &fault));
	run->job.phase = PHASE_GONE;
}

static struct lived_run *new_run(struct world *world)
{
	struct lived_run *run = &world->runs[world->run_count++];

	run->account = world_draw(world, ACCOUNTS);
	run->unit = some_unit(world);
	run->member = world_draw(world, MEMBERS);
	run->per_second = 1 + world_draw(world, 15000);
	run->job = (struct job){ .id = (uint32_t)world->run_count,
				 .tasks = 1,
				 .tasks_allowed = 1,
				 .unit = (uint8_t)run->unit,
				 .partitions = 1,
				 .rate = run->per_second * HOUR };
	run->job.limit_s = (uint32_t)(1 + world_draw(world, 14 * (int)DAY));
	run->job.payment = run->per_second * run->job.limit_s;
	return run;
}

static bool import_run(struct world *world)
{
	struct lived_run *run = new_run(world);

	run->ended = world_now - world_draw(world, 40 * (int)DAY);
	run->ended = GREATER(run->ended, world->midnights[0] + 1);
	run->job.started = GREATER(run->ended - run->job.limit_s, world->midnights[0]);
	run->job.ran_s = (uint32_t)(run->ended - run->job.started);
	run_spans_add(&run->spans, run->job.started, run->ended);
	charge(world, run, FROM_IMPORT);
	book_late(world, run, 1);
	world->revision = -1;
	return true;
}

static struct lived_run *pick_run(struct world *world, enum job_phase phase)
{
	int start = world_draw(world, RUNS_MAX);

	for (int i = 0; i < world->run_count; i++)
		if (world->runs[(start + i) % world->run_count].job.phase == phase)
			return &world->runs[(start + i) % world->run_count];
	return NULL;
}

static bool refund_run(struct world *world)
{
	struct lived_run *run = pick_run(world, PHASE_GONE);

	if (!run || run->is_refunded ||
	    !accepted(world, world_command(world, "refund %u", run->job.id)))
		return false;
	run->is_refunded = true;
	book_late(world, run, -1);
	return true;
}

static bool submit_job(struct world *world)
{
	struct lived_run *run = new_run(world);

	run->job.phase = PHASE_PENDING;
	run->job.started = world_now;
	run->job.since = world_now + world_draw(world, 12 * (int)DAY);
	return true;
}

/* Whether or not it fits, as when an administrator fixes its priority. */
static bool start_job(struct world *world)
{
	struct lived_run *run = pick_run(world, PHASE_PENDING);

	if (!run)
		run = new_run(world);
	run->job.phase = PHASE_RUNNING;
	run->job.flags = 0;
	run->job.started = run->job.since = world_now;
	return true;
}

static void stop_running(struct lived_run *run, time_t when)
{
	struct job *job = &run->job;

	job->details = &run->details;
	if (run->spans.count < PAST_SPANS_MAX)
		run->details.past[run->spans.count] =
			(struct past_span){ .from_s = (uint32_t)(job->since - job->started),
					    .to_s = (uint32_t)(when - job->started),
					    .ran_s = (uint32_t)(when - job->since) };
	run_spans_add(&run->spans, job->since, when);
	job->ran_s += (uint32_t)(when - job->since);
	job->since = run->ended = when;
	job->phase = PHASE_SUSPENDED;
}

static bool suspend_job(struct world *world)
{
	struct lived_run *run = pick_run(world, PHASE_RUNNING);

	if (!run || run->spans.count == PAST_SPANS_MAX)
		return false;
	stop_running(run, world_now);
	return true;
}

static bool resume_job(struct world *world)
{
	struct lived_run *run = pick_run(world, PHASE_SUSPENDED);

	if (!run)
		return false;
	run->job.phase = PHASE_RUNNING;
	run->job.since = world_now;
	return true;
}

static bool end_job(struct world *world)
{
	struct lived_run *run = pick_run(world, PHASE_RUNNING);

	if (!run)
		return false;
	stop_running(run, world_now);
	charge(world, run, FROM_CONTROLLER);
	return true;
}

/* A live job's use counts on the days on which it runs, whatever is closed meanwhile. */
static void pass_time(struct world *world, time_t seconds)
{
	time_t before = world_now;

	world_now += seconds;
	world->model.today = world_day(world, world_now);
	for (struct lived_run *run = world->runs; run < world->runs + world->run_count; run++) {
		time_t end = run->job.since + run->job.limit_s - run->job.ran_s;

		if (run->job.phase != PHASE_RUNNING)
			continue;
		world_spread(world, world->model.use[run->account][run->unit][run->member], before,
			     LESSER(end, world_now), run->per_second);
		if (end <= world_now) {
			stop_running(run, end);
			charge(world, run, FROM_CONTROLLER);
		}
	}
}

const char *history_step(struct world *world)
{
	static const struct {
		const char *name;
		bool (*happen)(struct world *world);
		int weight;
	} events[] = {
		{ "period", grant_period, 10 },
		{ "days", grant_days, 8 },
		{ "negative", take_some_back, 2 },
		{ "revoke", revoke_grant, 3 },
		{ "amend", amend_grant, 5 },
		{ "lift", lift_limit, 2 },
		{ "cap", set_cap, 4 },
		{ "stop", set_stop, 2 },
		{ "move", move_account, 2 },
		{ "close", close_months, 6 },
		{ "import", import_run, 8 },
		{ "refund", refund_run, 4 },
		{ "submit", submit_job, 5 },
		{ "start", start_job, 10 },
		{ "suspend", suspend_job, 4 },
		{ "resume", resume_job, 3 },
		{ "end", end_job, 2 },
	};
	int total = 0;
	size_t chosen = 0;

	pass_time(world,
		  1 + world_draw(world, world_draw(world, 2) ? 2 * (int)HOUR : 10 * (int)DAY));
	world_refresh(world);
	for (size_t i = 0; i < COUNT_OF(events); i++)
		total += events[i].weight;
	for (int draw = world_draw(world, total); draw >= events[chosen].weight; chosen++)
		draw -= events[chosen].weight;
	if (getenv("VERBOSE"))
		print_message("%s: %s\n", world_date(world->model.today).text, events[chosen].name);
	bool has_happened = events[chosen].happen(world);

	return has_happened ? events[chosen].name : NULL;
}
