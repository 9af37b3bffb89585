#include "tools/simulate/findings.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/output/result.h"

static void put_mean_wait(json_object *row, const char *key, struct waits waits)
{
	put_number(row, key, waits.jobs ? mean_wait(waits) : NAN, 1);
}

static void put_totals(json_object *row, const struct outcome *outcome,
		       const struct job_totals *totals)
{
	put_count(row, "jobs", totals->waits.jobs);
	put_count(row, "jobs_not_run", totals->not_run);
	put_mean_wait(row, "mean_wait_s", totals->waits);
	put_money(row, "su", totals->charged);
	if (outcome->units.count == 1)
		return;
	json_object *charged = put_object(row, "by_unit");

	for (size_t unit = 0; unit < outcome->units.count; unit++)
		put_money(charged, unit_name(outcome->units.at[unit].name),
			  totals->charged_in[unit]);
}

static void put_wallets(json_object *list, const struct workload *workload,
			const struct outcome *outcome)
{
	for (uint32_t i = 1; i < tree_size(workload->tree); i++) {
		const struct association *association = tree_at(workload->tree, i);
		json_object *row = add_row(list);

		put_text(row, "account", association->account);
		put_name(row, "user", association->user);
		put_text(row, "parent", tree_at(workload->tree, association->parent)->account);
		if (association->shares == SHARES_OF_PARENT)
			put_null(row, "shares");
		else
			put_count(row, "shares", association->shares);
		put_totals(row, outcome, &outcome->totals[i]);
		put_number(row, "due_su", fmax(outcome->fairness[i].due, 0), 4);
		put_number(row, "deficit_su", outcome->fairness[i].deficit, 4);
		if (outcome->factors && *association->user)
			put_number(row, "factor", outcome->factors[i], 6);
	}
}

static void put_policy(json_object *row, const struct outcome *outcome)
{
	put_text(row, "name", outcome->name);
	put_number(row, "utilization", outcome->utilization, 4);
	put_totals(row, outcome, &outcome->totals[ROOT]);
	put_count(row, "p99_wait_s", outcome->p99_wait_s);
	put_count(row, "longest_wait_s", outcome->longest_wait_s);
	put_number(row, "bounded_slowdown", outcome->bounded_slowdown, 2);
	put_number(row, "daily_deficit", outcome->daily_deficit, 6);
	put_number(row, "weekly_deficit", outcome->weekly_deficit, 6);
	put_number(row, "first_job_wait_s", outcome->first_job_wait_s, 1);
	put_number(row, "light_user_wait_s", outcome->light_user_wait_s, 1);
	put_number(row, "top_level_deficit", outcome->top_level_deficit, 6);
}

static void put_partitions(json_object *list, const struct workload *workload,
			   const struct outcome *outcome)
{
	static const char *const keys[RESOURCES] = { [CPUS] = "cpu_utilization",
						     [MEMORY_MIB] = "memory_utilization",
						     [GPUS] = "gpu_utilization" };

	for (size_t i = 0; i < workload->machine->partitions.count; i++) {
		const struct machine_partition *partition = &workload->machine->partitions.items[i];

		if (!*partition->name)
			continue;
		json_object *row = add_row(list);

		put_text(row, "policy", outcome->name);
		put_text(row, "partition", partition->name);
		put_totals(row, outcome, &outcome->partitions[i]);
		for (int resource = 0; resource < RESOURCES; resource++) {
			double there = (double)partition->size.of[resource] *
				       (double)outcome->in_service_s;
			double used = outcome->partitions[i].used[resource];

			put_number(row, keys[resource], there > 0 ? used / there : NAN, 4);
		}
	}
}

static time_t first_sign(const struct run_out *run_out)
{
	const time_t signs[] = { run_out->stopped_at, run_out->demoted_at, run_out->used_up_at };
	time_t first = 0;

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (signs[i] && (!first || signs[i] < first))
			first = signs[i];
	return first;
}

static void put_run_outs(json_object *list, const struct workload *workload,
			 const struct outcome *outcome)
{
	VEC_EACH (run_out, outcome->run_outs) {
		const struct association *whose = tree_at(workload->tree, run_out->position);
		json_object *row = add_row(list);

		put_text(row, "policy", outcome->name);
		put_text(row, "account", whose->account);
		put_name(row, "user", whose->user);
		put_text(row, "unit", unit_name(outcome->units.at[run_out->unit].name));
		put_money(row, "allocation", GREATER(run_out->allocation, 0));
		put_text(row, "last_day", last_day_text(run_out->last_day).text);
		put_time(row, "ran_out", first_sign(run_out));
		put_time(row, "used_up", run_out->used_up_at);
		put_time(row, "demoted", run_out->demoted_at);
		put_time(row, "stopped", run_out->stopped_at);
		put_count(row, "jobs_stopped", run_out->jobs_stopped);
	}
}

struct change_size {
	uint32_t position;
	double size;
};

static int largest_first(const void *left, const void *right)
{
	const struct change_size *a = left;
	const struct change_size *b = right;

	return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->position, b->position);
}

/* An account that has users, or a user who is in no account. */
static bool is_project(const struct tree *tree, uint32_t position)
{
	const struct association *association = tree_at(tree, position);

	if (*association->user)
		return association->parent == ROOT;
	return association->end > position + 1 && *tree_at(tree, position + 1)->user;
}

static double part_changed(double before, double after, double whole)
{
	return fabs(after - before) / fmax(whole, 1);
}

/* The largest part of all waiting, of all charges or of all jobs that has changed there. */
static double size_of_change(const struct outcome *first, const struct outcome *other,
			     uint32_t position)
{
	const struct job_totals *before = &first->totals[position];
	const struct job_totals *after = &other->totals[position];
	const struct job_totals *all = &first->totals[ROOT];
	double waiting =
		part_changed(before->waits.seconds, after->waits.seconds, all->waits.seconds);
	double charges =
		part_changed((double)before->charged, (double)after->charged, (double)all->charged);
	double jobs = part_changed((double)before->not_run, (double)after->not_run,
				   (double)all->waits.jobs);

	return fmax(waiting, fmax(charges, jobs));
}

/* The words for a change of at least a hundredth, or "". */
static const char *words_for(double before, double after, const char *less, const char *more)
{
	if (after < 0.99 * before)
		return less;
	return after > 1.01 * before ? more : "";
}

/* Such as "waits less, pays more". */
static void put_verdict(json_object *row, const struct job_totals *before,
			const struct job_totals *after)
{
	const char *waits = "";

	if (before->waits.jobs && after->waits.jobs)
		waits = words_for(mean_wait(before->waits), mean_wait(after->waits), ", waits less",
				  ", waits longer");
	char *words = text_format("%s%s%s",
				  words_for((double)after->not_run, (double)before->not_run,
					    ", runs fewer jobs", ", runs more jobs"),
				  waits,
				  words_for((double)before->charged, (double)after->charged,
					    ", pays less", ", pays more"));

	put_text(row, "verdict", *words ? words + strlen(", ") : "much the same");
	free(words);
}

static void put_change(json_object *row, const struct association *whose,
		       const struct outcome *other, const struct job_totals *before,
		       const struct job_totals *after)
{
	bool both_ran = before->waits.jobs && after->waits.jobs;

	put_text(row, "policy", other->name);
	put_text(row, "account", whose->account);
	put_name(row, "user", whose->user);
	put_totals(row, other, after);
	put_mean_wait(row, "mean_wait_before_s", before->waits);
	put_number(row, "wait_change_s",
		   both_ran ? mean_wait(after->waits) - mean_wait(before->waits) : NAN, 1);
	put_money(row, "su_before", before->charged);
	put_money(row, "su_change", after->charged - before->charged);
	put_count(row, "jobs_not_run_before", before->not_run);
	put_verdict(row, before, after);
}

static void put_changes(json_object *list, const struct tree *tree, const struct outcome *first,
			const struct outcome *other)
{
	VEC(struct change_size) changes = { 0 };

	for (uint32_t i = 1; i < tree_size(tree); i++) {
		struct change_size change = { .position = i,
					      .size = size_of_change(first, other, i) };

		if (is_project(tree, i) && change.size > 0)
			VEC_PUSH(changes, change);
	}
	VEC_SORT(changes, largest_first);
	VEC_EACH (change, changes)
		put_change(add_row(list), tree_at(tree, change->position), other,
			   &first->totals[change->position], &other->totals[change->position]);
	free(changes.items);
}

void findings_put(json_object *result, const struct workload *workload,
		  const struct outcome *outcomes, size_t count, bool with_wallets)
{
	json_object *policies = put_list(result, "policies");
	json_object *partitions = put_list(result, "partitions");
	json_object *changes = put_list(result, "changes");
	json_object *run_outs = put_list(result, "run_outs");

	for (const struct outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
		json_object *row = add_row(policies);

		put_policy(row, outcome);
		if (with_wallets)
			put_wallets(put_list(row, "wallets"), workload, outcome);
		put_partitions(partitions, workload, outcome);
		put_changes(changes, workload->tree, outcomes, outcome);
		put_run_outs(run_outs, workload, outcome);
		if (outcome->totals[ROOT].not_run)
			add_note(result,
				 "Under %s, allocations kept %ld of the jobs from ever running. "
				 "The waits leave them out.",
				 outcome->name, (long)outcome->totals[ROOT].not_run);
	}
}

static const struct column policy_columns[] = {
	{ "name", CELL_TEXT },
	{ "utilization", CELL_NUMBER },
	{ "mean_wait_s", CELL_DURATION },
	{ "p99_wait_s", CELL_DURATION | CELL_SPARE },
	{ "longest_wait_s", CELL_DURATION },
	{ "bounded_slowdown", CELL_NUMBER | CELL_SPARE },
	{ "daily_deficit", CELL_NUMBER },
	{ "weekly_deficit", CELL_NUMBER | CELL_SPARE },
	{ "first_job_wait_s", CELL_DURATION },
	{ "light_user_wait_s", CELL_DURATION },
	{ 0 },
};

static const struct column partition_columns[] = {
	{ "policy", CELL_TEXT },
	{ "partition", CELL_TEXT },
	{ "jobs", CELL_NUMBER },
	{ "mean_wait_s", CELL_DURATION },
	{ "su=SU", CELL_MONEY },
	{ "cpu_utilization=CPUs", CELL_NUMBER },
	{ "memory_utilization=memory", CELL_NUMBER | CELL_OPTIONAL },
	{ "gpu_utilization=GPUs", CELL_NUMBER | CELL_OPTIONAL },
	{ 0 },
};

static const struct column change_columns[] = {
	{ "policy", CELL_TEXT },
	{ "account", CELL_TEXT },
	{ "user", CELL_TEXT | CELL_OPTIONAL },
	{ "mean_wait_before_s=wait_before", CELL_DURATION },
	{ "mean_wait_s=wait_after", CELL_DURATION },
	{ "su_before=SU_before", CELL_MONEY },
	{ "su=SU_after", CELL_MONEY },
	{ "verdict=outcome", CELL_TEXT },
	{ 0 },
};

static const struct column run_out_columns[] = {
	{ "policy", CELL_TEXT },
	{ "account", CELL_TEXT },
	{ "user", CELL_TEXT | CELL_OPTIONAL },
	{ "allocation", CELL_MONEY },
	{ "unit", CELL_UNIT },
	{ "last_day", CELL_TEXT },
	{ "ran_out", CELL_TIME },
	{ "jobs_stopped", CELL_NUMBER },
	{ 0 },
};

/* Of a list that is in the order of the policies. */
static void add_table(findings_table_vec *tables, const char *title, json_object *list,
		      const struct column *columns, size_t most_rows)
{
	json_object *rows = json_object_new_array();
	const char *policy = "";
	size_t count = 0;

	JSON_EACH (row, list) {
		if (strcmp(policy, get_text(row, "policy")) != 0)
			count = 0;
		policy = get_text(row, "policy");
		if (count++ < most_rows)
			json_object_array_add(rows, json_object_get(row));
	}
	if (!list_length(rows)) {
		json_object_put(rows);
		return;
	}
	struct findings_table table = { .rows = rows, .columns = columns };

	if (list_length(rows) < list_length(list))
		table.title = text_format("%s (the first %zu for each policy; --json has all)",
					  title, most_rows);
	else
		table.title = text_copy(title);
	VEC_PUSH(*tables, table);
}

findings_table_vec findings_tables(json_object *result, size_t most_rows)
{
	json_object *policies = get_item(result, "policies");
	char *against = text_format("Who gains and who loses against %s",
				    get_text(json_object_array_get_idx(policies, 0), "name"));
	findings_table_vec tables = { 0 };

	add_table(&tables, "Policies", policies, policy_columns, SIZE_MAX);
	add_table(&tables, "Partitions, and the part of each that was in use",
		  get_item(result, "partitions"), partition_columns, SIZE_MAX);
	add_table(&tables, against, get_item(result, "changes"), change_columns, most_rows);
	add_table(&tables, "Who runs out when", get_item(result, "run_outs"), run_out_columns,
		  most_rows);
	free(against);
	return tables;
}

void findings_tables_free(findings_table_vec *tables)
{
	VEC_EACH (table, *tables) {
		free(table->title);
		json_object_put(table->rows);
	}
	VEC_FREE(*tables);
}
