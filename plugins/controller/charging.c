#include "plugins/controller/charging.h"

static void report_uncharged(struct session *session, const struct entry *charge, const char *why)
{
	struct fault fault;

	fault_set(&fault, "job %ld was not charged: %s", (long)charge->job_id, why);
	health_board_report(session->health, ISSUE_CHARGE, &fault);
}

/* Returns what is left of the run's payment. */
static micro_su queue_charge(struct session *session, struct entry *charge, bool is_repeat,
			     bool has_just_ended)
{
	bool is_news = has_just_ended && !is_repeat;

	if (!money_valid(charge->su)) {
		report_uncharged(session, charge, "it comes to over 10^12 SU; check the tariff");
		return 0;
	}
	if (!is_repeat && !has_just_ended)
		charge->source = FROM_RECOVERY;
	charge_queue_add(session->charges, charge, is_news);
	return is_news ? GREATER(charge->paid - charge->su, 0) : 0;
}

struct money_change charge_run(struct session *session, const struct prices *prices,
			       const struct seen_job *seen, bool has_just_ended)
{
	const struct job_facts *facts = &seen->facts;
	micro_su returned = 0;
	struct entry charge;

	price_store_catch_up(session->prices, ctld_job_billing(seen->record));
	struct run_state run = run_table_note(session->runs, facts);
	const struct price_list *list = prices_list_of_run(prices, run.job_started, facts->id);

	if ((has_just_ended || !run.is_charged) && price_ended_run(prices, seen, &run, &charge)) {
		if (list->fault)
			report_uncharged(session, &charge, list->fault);
		else
			returned = queue_charge(session, &charge, run.is_charged, has_just_ended);
		if (facts->is_resizing) {
			run.rate_before = charge.rate;
			run.nodes_before = charge.nodes;
		}
		entry_release(&charge);
	} else if (has_just_ended && !run.is_charged) {
		returned = price_started_job(prices, seen, &run).payment;
	}
	run.is_charged = !facts->is_resizing;
	if (facts->is_resizing) {
		run.run_started = facts->resized;
		run.ran_before_s = seconds_run(facts, facts->resized);
	}
	run_table_put(session->runs, run);
	struct job rest = price_started_job(prices, seen, &run);
	struct claim claim = claim_of_job(&rest, time(NULL));

	/* The charge takes a resized job out of the refresher's sums until it has been read again.
	 */
	return facts->is_resizing
		       ? (struct money_change){ .claim = claim, .admitted = claim.amount }
		       : (struct money_change){ .claim = claim, .paid = -returned };
}
