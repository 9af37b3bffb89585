#include "common/ledger/use.h"

#include <string.h>

struct moves snapshot_moves(const struct snapshot *snapshot)
{
	return ledger_load_moves(snapshot->ledger, snapshot->tree);
}

struct walk {
	const struct snapshot *snapshot;
	struct moves moves;
	uint32_t top, account;
	struct day_range days;
	use_visitor *visit;
	void *context;
	int64_t kind; /* of live use */
};

static void pass_on_unless_empty(const struct walk *walk, const struct total *total)
{
	bool has_any = false;

	for (int day = 0; day < MONTH_DAYS_MAX && !has_any; day++)
		has_any = total->used[day] || total->runs[day] || total->cpu_s[day];
	if (has_any && moves_is_under(&walk->moves, walk->account, walk->top, total->month))
		walk->visit(total, walk->account, walk->context);
}

static void pass_on(const struct total *whole, void *context)
{
	const struct walk *walk = context;
	int first = first_day_of(whole->month);

	if (walk->days.first <= first && first + MONTH_DAYS_MAX <= walk->days.end) {
		pass_on_unless_empty(walk, whole);
		return;
	}
	struct total part = *whole;

	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		if (first + day < walk->days.first || first + day >= walk->days.end) {
			part.used[day] = 0;
			part.runs[day] = 0;
			part.cpu_s[day] = part.gpu_s[day] = part.node_s[day] = 0;
		}
	}
	pass_on_unless_empty(walk, &part);
}

static void pass_on_live_day(const struct entry *entry, struct day_use use, void *context)
{
	struct walk *walk = context;
	struct total total = { .month = month_of(use.day), .kind = walk->kind };
	int day = use.day - first_day_of(total.month);

	memcpy(total.names, entry->names, sizeof(total.names));
	total.used[day] = walk->kind == ENTRY_REFUND ? -use.used : use.used;
	if (walk->kind == ENTRY_CHARGE)
		total.runs[day] = use.runs;
	if (walk->kind != ENTRY_REFUND) {
		total.cpu_s[day] = use.elapsed_s * entry->cpus;
		total.gpu_s[day] = use.elapsed_s * entry->gpus;
		total.node_s[day] = use.elapsed_s * entry->nodes;
	}
	pass_on(&total, walk);
}

static void pass_on_live(struct walk *walk, struct entry run, int64_t kind)
{
	const struct snapshot *snapshot = walk->snapshot;
	const struct calendar *calendar = ledger_calendar(snapshot->ledger);

	walk->account = tree_find(snapshot->tree, run.names[ACCOUNT], "", "");
	if (walk->account == NOWHERE)
		walk->account = ROOT;
	walk->kind = kind;
	entry_keep_out_of_closed_months(&run, calendar,
					first_day_of(snapshot->state.first_open_month),
					calendar_day(calendar, snapshot->now));
	entry_each_day(&run, calendar, pass_on_live_day, walk);
}

static void put_place(struct entry *entry, const struct run_place *place)
{
	entry->nodes = place->nodes;
	entry->cpus = place->cpus;
	entry->gpus = place->gpus;
	entry->memory_mib = place->memory_mib;
	if (place->partition)
		entry->names[PARTITION] = place->partition;
	if (place->qos)
		entry->names[QOS] = place->qos;
	if (place->reservation)
		entry->names[RESERVATION_NAME] = place->reservation;
}

bool snapshot_run_so_far(const struct snapshot *snapshot, const struct job *job,
			 struct run_so_far *run)
{
	if (!job_as_charge(run, job, snapshot->tree, &snapshot->settings->policy.units,
			   snapshot->now))
		return false;
	put_place(&run->entry, &job_details(job)->place);
	if (snapshot->cluster)
		run->entry.names[CLUSTER] = snapshot->cluster;
	return true;
}

void snapshot_each_use(const struct snapshot *snapshot, uint32_t top, struct day_range days,
		       use_visitor *visit, void *context)
{
	const struct tree *tree = snapshot->tree;
	struct walk walk = { .snapshot = snapshot,
			     .moves = snapshot_moves(snapshot),
			     .top = top,
			     .days = days,
			     .visit = visit,
			     .context = context };
	uint32_t from = walk.moves.by_month.count ? ROOT : top;

	for (walk.account = from; walk.account < tree_at(tree, from)->end; walk.account++)
		if (!*tree_at(tree, walk.account)->user && days.first < days.end)
			totals_each(snapshot->ledger, tree_at(tree, walk.account)->account,
				    month_of(days.first), month_of(days.end - 1) + 1, pass_on,
				    &walk);
	VEC_EACH (charge, snapshot->unsaved) {
		pass_on_live(&walk, *charge, ENTRY_CHARGE);
		if (charge->refund_due)
			pass_on_live(&walk, *charge, ENTRY_REFUND);
	}
	VEC_EACH (job, snapshot->running) {
		struct run_so_far run;

		if (snapshot_run_so_far(snapshot, job, &run))
			pass_on_live(&walk, run.entry, USE_RUNNING);
	}
	moves_free(&walk.moves);
}
