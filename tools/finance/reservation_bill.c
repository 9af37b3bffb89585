#include "tools/finance/reservation_bill.h"

#include <string.h>

#include "common/base/text.h"
#include "common/ledger/use.h"
#include "tools/finance/reserved_nodes.h"

struct part {
	const struct reservation *reservation;
	struct reservation_rule rule;
	uint32_t payer;
	time_t from, to;
};

struct billing_work {
	const struct billing_run *run;
	entry_vec items; /* that stand, by name and start */
	VEC(struct part) due;
	entry_vec runs;
	struct reservation_bill bill;
};

static bool is_item_of(const struct entry *item, const struct reservation *reservation)
{
	return !strcmp(item->names[TERM_VALUE], reservation->id) &&
	       !strcmp(item->names[RESERVATION_NAME], reservation->name);
}

/* That slurmdbd has no record of the time is no evidence: it may have purged it. */
static bool reaches_too_far(const struct entry *item, const reservation_vec *reservations)
{
	bool has_earlier_record = false;

	VEC_EACH (reservation, *reservations) {
		if (reservation->start > item->started || !is_item_of(item, reservation))
			continue;
		if (item->ended <= reservation->end)
			return false;
		has_earlier_record = true;
	}
	return has_earlier_record;
}

static void add_entry(struct billing_work *work, struct entry entry)
{
	entry_keep(&entry);
	VEC_PUSH(work->bill.entries, entry);
}

static void supersede_items(struct billing_work *work)
{
	size_t kept = 0;

	VEC_EACH (item, work->items) {
		if (!reaches_too_far(item, work->run->reservations) ||
		    reservation_item_is_revoked(work->run->snapshot->ledger, item)) {
			work->items.items[kept++] = *item;
			continue;
		}
		struct entry opposite = entry_opposite(item);

		opposite.names[TERM_NAME] = RESERVATION_SUPERSEDED;
		opposite.names[REASON] = "the reservation had been changed or deleted by then";
		add_entry(work, opposite);
		entry_release(item);
	}
	work->items.count = kept;
}

static struct reservation_rule rule_in(const struct price_list *list, const char *name)
{
	return reservation_rule_for(&list->settings->items, name);
}

static bool rules_differ(const struct reservation_rule *a, const struct reservation_rule *b)
{
	return a->charge != b->charge || a->factor != b->factor || strcmp(a->payer, b->payer) != 0;
}

static struct part part_from(const struct billing_run *run, const struct reservation *reservation,
			     time_t from)
{
	const struct calendar *calendar = ledger_calendar(run->snapshot->ledger);
	time_t midnight = calendar_start(calendar, calendar_day(calendar, from) + 1);
	struct part part = { .reservation = reservation,
			     .from = from,
			     .to = LESSER(reservation->end, midnight) };

	part.rule = rule_in(prices_list_of_run(run->prices, from, INT64_MAX), reservation->name);
	VEC_EACH (list, run->prices->lists) {
		if (list->since <= from || list->since >= part.to)
			continue;
		struct reservation_rule next = rule_in(list, reservation->name);

		if (rules_differ(&part.rule, &next))
			part.to = list->since;
	}
	part.payer = reservation_payer(reservation, &part.rule, run->snapshot->tree);
	return part;
}

static void find_due_between(struct billing_work *work, const struct reservation *reservation,
			     time_t from, time_t to)
{
	while (from < to) {
		struct part part = part_from(work->run, reservation, from);

		part.to = LESSER(part.to, to);
		if (part.to > work->run->until || part.to <= from)
			return;
		if (reservation_rule_charges(&part.rule) && part.payer != NOWHERE)
			VEC_PUSH(work->due, part);
		from = part.to;
	}
}

static void find_due(struct billing_work *work, const struct reservation *reservation)
{
	time_t from = GREATER(work->run->since, work->run->prices->lists.items[0].since);

	from = GREATER(from, reservation->start);
	VEC_EACH (item, work->items) {
		if (item->ended <= from || item->started >= reservation->end ||
		    !is_item_of(item, reservation))
			continue;
		find_due_between(work, reservation, from, item->started);
		from = item->ended;
	}
	find_due_between(work, reservation, from, reservation->end);
}

static void add_run(struct billing_work *work, struct entry run)
{
	if (!*run.names[RESERVATION_NAME])
		return;
	entry_keep(&run);
	VEC_PUSH(work->runs, run);
}

static void load_runs(struct billing_work *work)
{
	const struct snapshot *snapshot = work->run->snapshot;
	time_t since = work->run->until;

	VEC_EACH (part, work->due)
		since = LESSER(since, part->from);
	work->runs = reservation_runs_load(snapshot->ledger, since);
	VEC_EACH (charge, snapshot->unsaved)
		add_run(work, *charge);
	VEC_EACH (job, snapshot->running) {
		struct run_so_far so_far;

		if (snapshot_run_so_far(snapshot, job, &so_far))
			add_run(work, so_far.entry);
	}
}

/* A suspended job takes nothing meanwhile. */
static int64_t seconds_in(const struct entry *run, const struct part *part)
{
	struct entry seconds = *run;

	seconds.su = run->elapsed_s;
	return entry_between(&seconds, part->from, part->to);
}

static micro_su taken_by_runs(const struct billing_work *work, const struct part *part,
			      const reserved_vec *groups, size_t group)
{
	micro_su taken = 0;

	VEC_EACH (run, work->runs) {
		if (run->ended <= part->from || run->started >= part->to ||
		    strcmp(run->names[RESERVATION_NAME], part->reservation->name) != 0 ||
		    reserved_nodes_of_run(groups, run) != group)
			continue;
		taken = money_add(taken,
				  money_over(reserved_nodes_taken(&groups->items[group], run),
					     seconds_in(run, part)));
	}
	return taken;
}

/* A FLEX reservation's jobs may take more than it has, and by the whole rule they paid nothing. */
static micro_su amount_due(const struct part *part, micro_su whole, micro_su taken)
{
	if (part->rule.charge == RESERVATION_IDLE)
		return GREATER(whole - taken, 0);
	if (part->reservation->is_flexible)
		return GREATER(whole, taken);
	return whole;
}

static void add_item(struct billing_work *work, const struct part *part,
		     const struct reserved_nodes *group, micro_su taken)
{
	const struct snapshot *snapshot = work->run->snapshot;
	const struct unit *unit = &group->pricing.book.units->at[group->pricing.unit];
	micro_su due = amount_due(part, money_over(group->rate, part->to - part->from), taken);
	struct entry item = { .kind = ENTRY_ITEM,
			      .su = money_scale(due, part->rule.factor, MICRO),
			      .started = part->from,
			      .ended = part->to,
			      .nodes = group->nodes,
			      .rate = money_scale(group->rate, part->rule.factor,
						  group->nodes * MICRO),
			      .worth = group->pricing.unit ? unit->worth : 0,
			      .names = NO_NAMES };

	if (group->rate)
		item.quantity = money_scale(due, group->nodes * MICRO, group->rate);
	item.names[CLUSTER] = snapshot->cluster;
	item.names[ACCOUNT] = tree_at(snapshot->tree, part->payer)->account;
	item.names[PARTITION] = group->pricing.partition->name;
	item.names[UNIT] = unit->name;
	item.names[ITEM_NAME] = ITEM_RESERVATION;
	item.names[RESERVATION_NAME] = part->reservation->name;
	item.names[TERM_VALUE] = part->reservation->id;
	item.names[REASON] =
		part->rule.charge == RESERVATION_IDLE ? "reserved and idle" : "reserved";
	add_entry(work, item);
}

static void bill_part(struct billing_work *work, const struct part *part)
{
	reserved_vec groups = reserved_nodes_price(
		part->reservation, prices_of_run(work->run->prices, part->from, INT64_MAX));

	for (size_t i = 0; i < groups.count; i++)
		add_item(work, part, &groups.items[i], taken_by_runs(work, part, &groups, i));
	free(groups.items);
}

struct reservation_bill reservations_bill(const struct billing_run *run)
{
	struct ledger *ledger = run->snapshot->ledger;
	struct billing_work work = {
		.run = run,
		.items = reservation_items_load(ledger, run->snapshot->cluster, run->since),
		.bill.items_before = reservation_items_count(ledger),
	};

	supersede_items(&work);
	VEC_EACH (reservation, *run->reservations)
		if (!reservation->is_maintenance && *reservation->node_list)
			find_due(&work, reservation);
	if (work.due.count)
		load_runs(&work);
	VEC_EACH (part, work.due)
		bill_part(&work, part);
	entries_release(&work.items);
	entries_release(&work.runs);
	free(work.due.items);
	return work.bill;
}
