#include "plugins/controller/lost_runs.h"

#include "common/base/clock.h"
#include "plugins/controller/pricing.h"

enum {
	BEHIND_S = 3,	/* Slurm's queue for slurmdbd is often not empty for less */
	HUNG_S = 900,	/* with no answer, after which sacct is run again */
	MARGIN_S = 600, /* for clocks that differ between controllers */
	STRETCH_S =
		6 * 3600, /* at a go, so that neither the reply nor the wait grows without bound */
};

void lost_runs_abandon(struct lost_runs *lost)
{
	ctld_search_destroy(lost->search);
	lost->search = NULL;
	lost->is_answered = false;
}

static void queue_run(struct found_run *run, void *context)
{
	struct session *session = context;

	price_found_run(price_store_borrow(session->prices), run);
	if (money_valid(run->charge.su))
		charge_queue_add(session->charges, &run->charge, false);
	price_store_give_back(session->prices);
}

static void ask(struct lost_runs *lost, time_t from)
{
	time_t now = time(NULL);
	struct fault fault;

	lost->to = LESSER(from + STRETCH_S, now);
	lost->is_last = lost->to == now;
	lost->asked_at = clock_seconds();
	lost->search =
		ctld_search_start(lost->session->cluster,
				  GREATER(from - MARGIN_S, lost->first_served), lost->to, &fault);
	if (lost->search)
		return;
	fault_prefix(&fault, "runs that ended just before the last stop may be missing: ");
	health_board_report(lost->session->health, ISSUE_LOST_RUNS, &fault);
	lost->answered_at = lost->retry_at = clock_seconds() + BEHIND_S;
}

static void read_answer(struct lost_runs *lost, struct pause *pause)
{
	enum search_state state = ctld_search_continue(lost->search, queue_run, lost->session);

	if (state == SEARCH_FAILED ||
	    (state == SEARCH_WAITING &&
	     clock_seconds() - GREATER(lost->asked_at, lost->answered_at) > HUNG_S)) {
		lost_runs_abandon(lost);
		lost->retry_at = clock_seconds() + BEHIND_S;
	} else if (state == SEARCH_WAITING) {
		pause->descriptor = ctld_search_descriptor(lost->search);
	} else {
		lost->answered_at = clock_seconds();
		lost->is_answered = state == SEARCH_DONE;
		*pause = (struct pause){ 0, 0, -1 };
	}
}

void lost_runs_search(struct lost_runs *lost, struct pause *pause)
{
	static const struct fault behind = {
		.text = "slurmdbd does not answer or is behind, so runs that ended just before the "
			"last stop may still be missing; it will be asked again"
	};
	struct session *session = lost->session;

	/* Only now is all of the answer in the ledger. */
	if (lost->is_answered) {
		charge_queue_narrow_gap(session->charges, lost->to, lost->is_last);
		health_board_report(session->health, ISSUE_LOST_RUNS, NULL);
		lost_runs_abandon(lost);
	}
	struct charge_gap gap = charge_queue_gap(session->charges);

	if (gap.from && gap.jobs_are_searched && !session->has_slurmdbd)
		charge_queue_open_gap(session->charges, gap.from = 0);
	if (!gap.from || !gap.jobs_are_searched || ctld_state() != CTLD_IN_CONTROL) {
		lost->answered_at = clock_seconds();
		return;
	}
	pause->most_s = 0.2;
	if (!lost->search && clock_seconds() >= lost->retry_at && ctld_may_search())
		ask(lost, gap.from);
	if (lost->search)
		read_answer(lost, pause);
	if (clock_seconds() - lost->answered_at > BEHIND_S)
		health_board_report(session->health, ISSUE_LOST_RUNS, &behind);
}
