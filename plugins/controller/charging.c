#include "plugins/controller/charging.h"

/* Returns what is left of the run's payment. */
static micro_su queue_charge(struct session *session, struct entry *charge, bool is_repeat,
			     bool has_just_ended)
{
	bool is_news = has_just_ended && !is_repeat;
	struct fault fault;

	if (!money_valid(charge->su)) {
		fault_set(&fault,
			  "job %ld was not charged: it comes to over 10^12 SU; check the tariff",
			  (long)charge->job_id);
		health_board_report(session->health, ISSUE_CHARGE, &fault);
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

	if ((has_just_ended || !run.is_charged) && price_ended_run(prices, seen, &run, &charge)) {
		returned = queue_charge(session, &charge, run.is_charged, has_just_ended);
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
