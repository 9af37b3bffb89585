#include "tools/clusters/own_leases.h"

#include "common/base/text.h"

static uint32_t find(struct own_leases *own, const char *account, const char *user,
		     const char *unit, bool adds)
{
	char *key = text_format("%s\n%s\n%s", account, user, unit);
	uint32_t index = adds ? names_add(&own->keys, key) : names_find(&own->keys, key);

	free(key);
	if (index == own->rows.count) {
		leases_add(
			&(struct lease_row){
				.cluster = "", .account = account, .user = user, .unit = unit },
			&own->rows);
		VEC_PUSH(own->plans, (struct lease_plan){ 0 });
	}
	return index;
}

/* The row keeps its own copies of its names. */
static void set_figures(struct lease_row *row, struct lease_row figures)
{
	figures.cluster = row->cluster;
	figures.account = row->account;
	figures.user = row->user;
	figures.unit = row->unit;
	*row = figures;
}

static void take_stored(const struct lease_row *stored, void *context)
{
	struct own_leases *own = context;
	uint32_t index = find(own, stored->account, stored->user, stored->unit, true);

	set_figures(&own->rows.items[index], *stored);
}

void own_leases_load(struct own_leases *own, struct ledger *ledger)
{
	sharing_each_own_lease(ledger, take_stored, own);
}

void own_leases_free(struct own_leases *own)
{
	leases_free(&own->rows);
	names_free(&own->keys);
	free(own->plans.items);
	*own = (struct own_leases){ 0 };
}

void own_leases_keep_within(struct own_leases *own, const lease_vec *published)
{
	VEC_EACH (row, own->rows)
		set_figures(row, (struct lease_row){ .amount = row->amount });
	VEC_EACH (theirs, *published) {
		uint32_t index = find(own, theirs->account, theirs->user, theirs->unit, true);
		struct lease_row figures = *theirs;

		figures.amount = own->rows.items[index].amount;
		set_figures(&own->rows.items[index], figures);
	}
	for (size_t i = 0; i < own->rows.count; i++) {
		struct lease_row *row = &own->rows.items[i];

		own->has_moved |= row->amount > row->published;
		row->amount = LESSER(row->amount, row->published);
		own->plans.items[i].is_to_save = true;
	}
}

static uint32_t find_reported(struct own_leases *own, const struct lease_report *report,
			      const struct reported_lease *reported)
{
	return find(own, report->names + reported->account, report->names + reported->user,
		    report->names + reported->unit, true);
}

void own_leases_note_holders(struct own_leases *own, const struct lease_report *report)
{
	size_t known = own->rows.count;

	for (size_t i = 0; i < report->header.rows; i++) {
		uint32_t index = find_reported(own, report, &report->rows[i]);

		own->plans.items[index].is_reported = true;
		own->plans.items[index].is_to_save |= index >= known;
	}
	own->has_new_holder = own->rows.count > known;
}

void own_leases_spend(struct own_leases *own, const struct entry *charge)
{
	uint32_t index =
		find(own, charge->names[ACCOUNT], charge->names[USER], charge->names[UNIT], false);

	/* A member whose cap has been lifted keeps a row with nothing in it. */
	if (index == NOWHERE ||
	    (!own->plans.items[index].is_reported && !own->rows.items[index].published))
		index = find(own, charge->names[ACCOUNT], "", charge->names[UNIT], false);
	if (index == NOWHERE)
		return;
	struct lease_row *row = &own->rows.items[index];

	row->amount -= charge->su;
	row->published -= charge->su;
	row->committed = GREATER(row->committed - charge->paid, 0);
	row->paid = GREATER(row->paid - charge->paid, 0);
	own->plans.items[index].is_to_publish = own->plans.items[index].is_to_save = true;
}

/* The report has every job that was admitted on `amount`, so no more need be published than that.
 */
static void follow(struct own_leases *own, uint32_t index, const struct lease_use *use,
		   micro_su change)
{
	struct lease_row *row = &own->rows.items[index];
	struct lease_plan *plan = &own->plans.items[index];
	micro_su published = row->amount + GREATER(change, 0);

	plan->is_to_publish |= published != row->published || use->committed != row->committed ||
			       use->wanted != row->wanted || use->paid != row->paid ||
			       use->recalls != row->recalls;
	plan->is_to_save |= plan->is_to_publish || change;
	plan->raise = GREATER(change, 0);
	row->amount += LESSER(change, 0);
	row->published = published;
	row->committed = use->committed;
	row->wanted = use->wanted;
	row->paid = use->paid;
	row->recalls = use->recalls;
	own->has_moved |= change != 0;
}

void own_leases_follow(struct own_leases *own, const struct lease_report *report, int64_t clusters,
		       bool may_raise)
{
	for (size_t i = 0; i < report->header.rows; i++) {
		const struct lease_use *use = &report->rows[i].use;
		uint32_t index = find_reported(own, report, &report->rows[i]);
		micro_su change = -own->rows.items[index].amount;

		if (use->is_needed)
			change = lease_change(use, clusters);
		if (!may_raise)
			change = LESSER(change, GREATER(-use->spare, 0));
		follow(own, index, use, change);
	}
	for (uint32_t i = 0; i < own->rows.count; i++)
		if (!own->plans.items[i].is_reported)
			follow(own, i, &(struct lease_use){ 0 }, -own->rows.items[i].amount);
}

lease_vec own_leases_to_publish(const struct own_leases *own, bool all)
{
	lease_vec rows = { 0 };

	for (size_t i = 0; i < own->rows.count; i++)
		if (all || own->plans.items[i].is_to_publish)
			VEC_PUSH(rows, own->rows.items[i]);
	return rows;
}

void own_leases_save(const struct own_leases *own, struct ledger *ledger, bool with_raises)
{
	for (size_t i = 0; i < own->rows.count; i++) {
		struct lease_row row = own->rows.items[i];

		if (with_raises)
			row.amount += own->plans.items[i].raise;
		if (own->plans.items[i].is_to_save)
			sharing_save_lease(ledger, &row);
	}
}
