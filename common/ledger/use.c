#include "common/ledger/use.h"

#include <string.h>

#include "common/ledger/sql.h"

struct old_parent {
	uint32_t account, parent;
	int before_month;
};

struct moves snapshot_moves(const struct snapshot *snapshot)
{
	struct moves moves = { .tree = snapshot->tree };

	for (sqlite3_stmt *rows =
		     sql_query(snapshot->ledger,
			       "SELECT account, parent, month FROM moves ORDER BY month", NO_ARGS);
	     sql_row(snapshot->ledger, rows);) {
		uint32_t parent = tree_find(moves.tree, sql_text(rows, 1), "", "");

		VEC_PUSH(moves.by_month,
			 (struct old_parent){ tree_find(moves.tree, sql_text(rows, 0), "", ""),
					      parent == NOWHERE ? ROOT : parent,
					      (int)sql_number(rows, 2) });
	}
	return moves;
}

void moves_free(struct moves *moves)
{
	VEC_FREE(moves->by_month);
}

static uint32_t parent_in(const struct moves *moves, uint32_t account, int month)
{
	VEC_EACH (move, moves->by_month)
		if (move->account == account && month < move->before_month)
			return move->parent;
	return tree_at(moves->tree, account)->parent;
}

bool moves_is_under(const struct moves *moves, uint32_t account, uint32_t top, int month)
{
	/* Parents of different times could make a ring. */
	for (uint32_t steps = tree_size(moves->tree); account != NOWHERE && account != top && steps;
	     steps--)
		account = parent_in(moves, account, month);
	return top == ROOT || account == top;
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

static void pass_on(const struct total *whole, void *context)
{
	const struct walk *walk = context;
	int first = first_day_of(whole->month);
	struct total total = *whole;
	bool has_any = false;

	for (int day = 0; day < MONTH_DAYS_MAX; day++) {
		if (first + day < walk->days.first || first + day >= walk->days.end)
			total.used[day] = total.runs[day] = 0;
		has_any |= total.used[day] || total.runs[day];
	}
	if (has_any && moves_is_under(&walk->moves, walk->account, walk->top, total.month))
		walk->visit(&total, walk->account, walk->context);
}

static void pass_on_live_day(const struct entry *entry, struct day_use use, void *context)
{
	struct walk *walk = context;
	const struct snapshot *snapshot = walk->snapshot;
	int day = use.day < first_day_of(snapshot->state.first_open_month)
			  ? calendar_day(ledger_calendar(snapshot->ledger), snapshot->now)
			  : use.day;
	struct total total = { .month = month_of(day), .kind = walk->kind };
	int sign = walk->kind == ENTRY_REFUND ? -1 : 1;

	memcpy(total.names, entry->names, sizeof(total.names));
	total.used[day - first_day_of(total.month)] = sign * use.used;
	total.runs[day - first_day_of(total.month)] = walk->kind == ENTRY_CHARGE ? use.runs : 0;
	pass_on(&total, walk);
}

static void pass_on_live(struct walk *walk, const struct entry *run, int64_t kind)
{
	uint32_t account = tree_find(walk->snapshot->tree, run->names[ACCOUNT], "", "");

	walk->account = account == NOWHERE ? ROOT : account;
	walk->kind = kind;
	entry_each_day(run, ledger_calendar(walk->snapshot->ledger), pass_on_live_day, walk);
}

static void pass_on_running(struct walk *walk, const struct job *job)
{
	const struct snapshot *snapshot = walk->snapshot;
	const struct unit_list *units = &snapshot->settings->policy.units;
	struct entry so_far = { .kind = ENTRY_CHARGE,
				.su = job_spent(job, snapshot->now),
				.started = job->started,
				.ended = snapshot->now,
				.names = NO_NAMES };

	if (!job_is_under_way(job) || job->unit >= units->count)
		return;
	so_far.names[CLUSTER] = snapshot->cluster ? snapshot->cluster : "";
	so_far.names[ACCOUNT] = tree_at(snapshot->tree, job->association)->account;
	so_far.names[USER] = tree_at(snapshot->tree, job->association)->user;
	so_far.names[UNIT] = units->at[job->unit].name;
	pass_on_live(walk, &so_far, USE_RUNNING);
}

void snapshot_each_use(const struct snapshot *snapshot, uint32_t top, struct day_range days,
		       use_visitor *visit, void *context)
{
	const struct tree *tree = snapshot->tree;
	struct walk walk = {
		snapshot, snapshot_moves(snapshot), top, ROOT, days, visit, context, 0
	};
	uint32_t from = walk.moves.by_month.count ? ROOT : top;

	for (walk.account = from; walk.account < tree_at(tree, from)->end; walk.account++)
		if (!*tree_at(tree, walk.account)->user && days.first < days.end)
			totals_each(snapshot->ledger, tree_at(tree, walk.account)->account,
				    month_of(days.first), month_of(days.end - 1) + 1, pass_on,
				    &walk);
	VEC_EACH (charge, snapshot->unsaved) {
		pass_on_live(&walk, charge, ENTRY_CHARGE);
		if (charge->refund_due)
			pass_on_live(&walk, charge, ENTRY_REFUND);
	}
	VEC_EACH (job, snapshot->running)
		pass_on_running(&walk, job);
	moves_free(&walk.moves);
}
