#include "test/books/world.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/base/zone.h"
#include "common/ledger/catalog.h"
#include "common/ledger/load.h"
#include "common/ledger/sql.h"
#include "tools/commands/list.h"
#include "tools/commands/support/options.h"

const char *const account_names[ACCOUNTS] = { "a", "b", "c", "d" };
const char *const member_names[MEMBERS] = { "ann", "bob" };
const char *const unit_names[UNITS] = { "su", "gpu" };

time_t world_now;

time_t time(time_t *out)
{
	if (out)
		*out = world_now;
	return world_now;
}

/*
 * Opening a ledger costs more than most commands do, so they all get one connection, which keeps no
 * spare. The linker sends their calls here.
 */
static struct ledger *for_commands;

struct ledger *__real_ledger_open(const char *path, enum ledger_mode mode, struct fault *fault);
void __real_ledger_close(struct ledger *ledger);

struct ledger *__wrap_ledger_open(const char *path, enum ledger_mode mode, struct fault *fault)
{
	return for_commands ? for_commands : __real_ledger_open(path, mode, fault);
}

void __wrap_ledger_close(struct ledger *ledger)
{
	if (ledger != for_commands)
		__real_ledger_close(ledger);
}

bool __wrap_ledger_file_is_old(const char *path)
{
	(void)path;
	return false;
}

int world_draw(struct world *world, int bound)
{
	return (int)random_below(&world->random, bound);
}

int world_day(const struct world *world, time_t when)
{
	int day = 0;

	while (world->midnights[day + 1] <= when)
		day++;
	return day;
}

struct short_text world_date(int day)
{
	return day_text(DAY_ZERO + day);
}

struct short_text world_month(int month)
{
	struct short_text text = world_date(model_month_start(month));

	text.text[strlen("2025-01")] = '\0';
	return text;
}

json_object *world_command(struct world *world, const char *format, ...)
{
	struct request request = { .values = json_object_new_object(), .uid = getuid() };
	json_object *result = json_object_new_object();
	const struct command *command = NULL;
	char line[300] = "sledger ";
	char *words[30] = { 0 };
	int count = 0;
	struct fault fault;
	va_list args;

	va_start(args, format);
	vsnprintf(line + strlen(line), sizeof(line) - strlen(line), format, args);
	va_end(args);
	if (getenv("VERBOSE"))
		print_message("%s %ld %s\n", world_date(world->model.today).text, (long)world_now,
			      line);
	for (char *rest = line; rest;)
		words[count++] = strsep(&rest, " ");
	optind = 0;
	if (!options_parse(commands, count, words, &command, &request, &fault))
		fail_msg("%s", fault.text);
	struct site *site = site_open(world->settings_path, world->path, false, &fault);

	assert_non_null(site);
	if (!command->run(site, &request, result, &fault)) {
		if (getenv("VERBOSE"))
			print_message("    refused: %s\n", fault.text);
		json_object_put(result);
		result = NULL;
	}
	site_close(site);
	json_object_put(request.values);
	return result;
}

static void choose_settings(struct world *world)
{
	static const int carries[] = { 0, 0, 50, 100, ONCE };
	static const int stops[] = { 100, 100, 100, 130, 80, NEVER };
	struct model *model = &world->model;
	FILE *file = fopen(world->settings_path, "we");
	struct fault fault;

	model->period_months = world_draw(world, 2) ? 1 : 3;
	model->carry_percent = carries[world_draw(world, COUNT_OF(carries))];
	model->site_stop = stops[world_draw(world, COUNT_OF(stops))];
	model->lapsed_is_exhausted = model->carry_percent || world_draw(world, 2);
	model->unit_is_free[1] = !world_draw(world, 3);
	fprintf(file, "[unit gpu]\nworth = 8\nprice = 1 EUR\n%s",
		model->unit_is_free[1] ? "limited = no\n" : "");
	fprintf(file, "[allocation]\nperiod = %s\n",
		model->period_months == 1 ? "month" : "quarter");
	if (model->carry_percent == ONCE)
		fputs("carry_over = once\n", file);
	else
		fprintf(file, "carry_over = %d%%\n", model->carry_percent);
	if (model->site_stop != NEVER)
		fprintf(file, "stop_at = %d%%\n", model->site_stop);
	if (!model->lapsed_is_exhausted)
		fputs("lapsed = unlimited\n", file);
	assert_int_equal(fclose(file), 0);
	assert_non_null(world->settings = settings_load(world->settings_path, true, &fault));
}

static void choose_zone(struct world *world)
{
	static const char *const zones[] = { "UTC", "Europe/Berlin", "America/Santiago",
					     "Australia/Lord_Howe", "Asia/Kolkata" };

	setenv("TZ", zones[world_draw(world, COUNT_OF(zones))], 1);
	tzset();
	zone_use(NULL);
	for (int day = 0; day <= DAYS; day++)
		world->midnights[day] =
			mktime(&(struct tm){ .tm_year = 125, .tm_mday = day + 1, .tm_isdst = -1 });
}

void world_save_tree(struct world *world)
{
	struct tree *tree = tree_create();
	struct fault fault;
	uint32_t id = 1;

	tree_add(tree, (struct association){ .account = "root", .id = id++, .shares = 1 });
	for (int i = 0; i < ACCOUNTS; i++) {
		int parent = world->model.parent[MONTHS - 1][i];

		tree_add(tree,
			 (struct association){
				 .account = account_names[i],
				 .parent_account = parent == TOP ? "root" : account_names[parent],
				 .id = id++,
				 .shares = 1 });
		for (int member = 0; member < MEMBERS; member++)
			tree_add(tree, (struct association){ .account = account_names[i],
							     .user = member_names[member],
							     .id = id++,
							     .shares = 1 });
	}
	tree_finish(tree);
	ledger_begin(world->ledger, LEDGER_WRITE);
	catalog_save_tree(world->ledger, tree);
	assert_true(ledger_end(world->ledger, &fault));
	ranking_free(&world->ranking);
	allocations_destroy(world->booked);
	tree_destroy(world->tree);
	world->booked = NULL;
	world->tree = tree;
}

struct world *world_create(uint64_t seed)
{
	struct world *world = NEW(struct world, 1);
	struct model *model = &world->model;
	char folder[] = "/dev/shm/sledger-books.XXXXXX";
	struct fault fault;

	assert_non_null(mkdtemp(folder));
	world->seed = seed;
	world->random = seed * 2654435761U;
	world->path = text_format("%s/sledger.db", folder);
	world->settings_path = text_format("%s/sledger.conf", folder);
	choose_zone(world);
	choose_settings(world);
	model->today = world_draw(world, 60);
	world_now = world->midnights[model->today] + HOUR;
	for (int account = 0; account < ACCOUNTS; account++) {
		int parent = world_draw(world, account + 1) - 1;

		for (int month = 0; month < MONTHS; month++)
			model->parent[month][account] = parent;
		model->stop[account] = INHERIT;
		for (int i = 0; i < UNITS * (MEMBERS + 1); i++)
			model->cap[account][i % UNITS][i / UNITS].value = NO_CAP;
	}
	assert_non_null(world->ledger = ledger_open(world->path, LEDGER_CREATE, &fault));
	assert_non_null(for_commands = ledger_open(world->path, LEDGER_WRITE, &fault));
	for_commands->keeps_no_spare = true;
	world->ledger->keeps_no_spare = true;
	world->segment = segment_path(world->path, "");
	world_save_tree(world);
	return world;
}

void world_destroy(struct world *world)
{
	char *view = text_format("%s.view", world->segment);

	unlink(view);
	free(view);
	ranking_free(&world->ranking);
	allocations_destroy(world->booked);
	tree_destroy(world->tree);
	ledger_close(world->ledger);
	__real_ledger_close(for_commands);
	for_commands = NULL;
	settings_destroy(world->settings);
	scratch_remove(world->path);
	free(world->settings_path);
	free(world->segment);
	free(world);
}

void world_spread(const struct world *world, int64_t *days, time_t from, time_t to,
		  int64_t per_second)
{
	for (int day = world_day(world, from); world->midnights[day] < to; day++)
		days[day] += per_second * (LESSER(to, world->midnights[day + 1]) -
					   GREATER(from, world->midnights[day]));
}

/* As in slurmctld, the ledger is read again only after a change, or on a new day. */
static struct ledger_state load_if_stale(struct world *world, const job_vec *jobs)
{
	const struct policy *policy = &world->settings->policy;
	struct fault fault;

	ledger_begin(world->ledger, LEDGER_READ);
	struct ledger_state state = ledger_state(world->ledger);
	struct budget_days days =
		allocations_days(policy, ledger_calendar(world->ledger), world_now);

	if (!world->booked || state.revision != world->revision ||
	    days.today != world->booked->days.today) {
		allocations_destroy(world->booked);
		world->booked =
			ledger_load_allocations(world->ledger, world->tree,
						(struct ledger_part){ .top = ROOT }, policy, days);
		allocations_add_running(world->booked, jobs, world_now, false);
		allocations_finish(world->booked);
		world->revision = state.revision;
	}
	assert_true(ledger_end(world->ledger, &fault));
	return state;
}

static void tell_model(struct world *world, const struct lived_run *run)
{
	const struct job *job = &run->job;
	time_t from = GREATER(world_now, job->since);

	if (job->phase != PHASE_GONE && !(job->flags & NOT_ADMITTED))
		world_spread(world, world->model.needs[run->account][run->unit][run->member], from,
			     from + job->limit_s - job_ran(job, world_now), run->per_second);
}

void world_refresh(struct world *world)
{
	const struct policy *policy = &world->settings->policy;
	struct wallet_set *wallets = wallet_set_create(world->tree, policy, world_now);
	job_vec jobs = { 0 };
	struct fault fault;

	for (struct lived_run *run = world->runs; run < world->runs + world->run_count; run++) {
		run->job.association =
			at(world->tree, account_names[run->account], member_names[run->member]);
		VEC_PUSH(jobs, run->job);
	}
	struct ledger_state state = load_if_stale(world, &jobs);
	struct view_header header = { .ledger_id = state.id,
				      .epoch = state.epoch,
				      .at = world_now };

	wallet_set_share_out(wallets, SU(100), NULL, world_now);
	ranking_update(&world->ranking, wallets, world->booked, &jobs, world_now, world_now);
	assert_true(view_publish(world->segment, header, wallets, world->booked, &world->ranking,
				 &jobs, &fault));
	memset(world->model.needs, 0, sizeof(world->model.needs));
	for (int i = 0; i < world->run_count; i++) {
		world->runs[i].job.flags = jobs.items[i].flags;
		tell_model(world, &world->runs[i]);
	}
	wallet_set_destroy(wallets);
	free(jobs.items);
}
