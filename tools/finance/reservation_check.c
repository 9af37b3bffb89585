#include "tools/finance/reservation_check.h"

#include "common/base/text.h"
#include "tools/commands/support/advice.h"
#include "tools/finance/reservation.h"

#define SUBJECT "reservations"

static void check_one(json_object *result, const struct snapshot *snapshot,
		      const struct reservation *reservation)
{
	const struct tree *tree = snapshot->tree;
	const char *name = reservation->name;
	struct reservation_rule rule = reservation_rule_for(&snapshot->settings->items, name);
	uint32_t first;
	int accounts = reservation_accounts(reservation, tree, &first);
	bool is_paid = !reservation->is_maintenance && *reservation->node_list &&
		       reservation_payer(reservation, &rule, tree) != NOWHERE;

	if (rule.charge == RESERVATION_UNSET && accounts && !reservation->is_maintenance &&
	    *reservation->node_list)
		advice_report(result, WARNING, SUBJECT,
			      "%s holds the reservation %s, which is free while it stands idle; "
			      "add charge = idle, whole or none to [reservation %s] or "
			      "[reservation DEFAULT]",
			      tree_at(tree, first)->account, name, name);
	if (!reservation_rule_charges(&rule) || is_paid)
		return;
	if (reservation->is_maintenance || !*reservation->node_list ||
	    (!accounts && !*rule.payer)) {
		if (rule.charge == RESERVATION_WHOLE && accounts)
			advice_report(
				result, WARNING, SUBJECT,
				"the reservation %s is never charged, and by charge = whole "
				"its jobs are free too; add charge = none to [reservation %s]",
				name, name);
	} else if (*rule.payer) {
		advice_report(result, WARNING, SUBJECT,
			      "the reservation %s is free, because there is no account %s; correct "
			      "its payer in sledger.conf",
			      name, rule.payer);
	} else {
		advice_report(result, WARNING, SUBJECT,
			      "the reservation %s is free, because it has several accounts and no "
			      "payer; add payer = ACCOUNT to [reservation %s]",
			      name, name);
	}
}

void reservations_check(json_object *result, const struct site *site,
			const struct snapshot *snapshot)
{
	reservation_vec reservations = { 0 };
	struct names seen = { 0 };
	struct fault fault;

	if (!site->slurm.cluster || !snapshot->live)
		return;
	if (!reservations_read(site->slurm.cluster, snapshot->now, &reservations, &fault) &&
	    reservations_are_charged(&snapshot->settings->items))
		advice_report(result, WARNING, SUBJECT, "they cannot be charged now: %s",
			      fault.text);
	VEC_EACH (reservation, reservations) {
		if (reservation->end <= snapshot->now ||
		    names_find(&seen, reservation->name) != NOWHERE)
			continue;
		names_add(&seen, reservation->name);
		check_one(result, snapshot, reservation);
	}
	names_free(&seen);
	reservations_free(&reservations);
}
