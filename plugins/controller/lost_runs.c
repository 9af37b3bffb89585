#include "plugins/controller/lost_runs.h"

#include <dirent.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "common/pricing/recorded_run.h"
#include "plugins/controller/run_search.h"

enum {
	BEHIND_S = 3,	     /* Slurm's queue for slurmdbd is often not empty for less */
	HUNG_S = 900,	     /* with no answer, after which sacct is run again */
	MARGIN_S = 600,	     /* for clocks that differ between controllers */
	WINDOW_S = 6 * 3600, /* at a go, so that neither the reply nor the wait has no bound */
	LOOK_BACK_GROWTH = 16,
	SILENT_RETRY_MAX_S = 300,
};

void lost_runs_abandon(struct lost_runs *lost)
{
	run_search_destroy(lost->search);
	lost->search = NULL;
	lost->is_answered = false;
	past_free(&lost->past);
	entries_release(&lost->unpriced);
}

static void take_row(const struct sacct_job *job, void *context)
{
	struct lost_runs *lost = context;
	struct session *session = lost->session;
	struct recorded_run run;
	struct fault fault;

	lost->rows++;
	if (job->outcome != SACCT_FINISHED || job->ended < lost->from || job->ended > lost->to)
		return;
	/* Its end was seen, so it is not lost. */
	if (job->ended < lost->gap_from && recorded_run_was_forgotten(&lost->past, job))
		return;
	const struct prices *prices = price_store_borrow(session->prices);
	bool is_known = recorded_run_price(prices, &lost->past, job, false, &run, &fault);

	run.charge.source = FROM_RECOVERY;
	run.charge.names[AUTHOR] = "slurmdbd";
	if (!is_known) {
		run.charge.names[REASON] = fault.text;
		entry_keep(&run.charge);
		VEC_PUSH(lost->unpriced, run.charge);
	} else if (money_valid(run.charge.su)) {
		charge_queue_add(session->charges, &run.charge, false);
	}
	price_store_give_back(session->prices);
}

static void retry_later(struct lost_runs *lost, double seconds)
{
	lost_runs_abandon(lost);
	lost->retry_at = clock_seconds() + seconds;
}

static time_t asked_from(const struct lost_runs *lost)
{
	return GREATER(lost->from - lost->look_back_s, SACCT_EARLIEST);
}

static void ask(struct lost_runs *lost, struct ledger *ledger, time_t gap_from)
{
	time_t now = time(NULL);
	struct fault fault;

	lost->gap_from = gap_from;
	lost->from = GREATER(gap_from - MARGIN_S, lost->first_served);
	lost->to = LESSER(gap_from + WINDOW_S, now);
	lost->is_last = lost->to == now;
	lost->rows = 0;
	lost->asked_at = clock_seconds();
	ledger_begin(ledger, LEDGER_READ);
	catalog_load_past(ledger, &lost->past);
	if (ledger_end(ledger, &fault))
		lost->search = run_search_start(lost->session->cluster, asked_from(lost), lost->to,
						&fault);
	if (lost->search)
		return;
	fault_prefix(&fault, "runs that ended just before the last stop may be missing: ");
	health_board_report(lost->session->health, ISSUE_LOST_RUNS, &fault);
	retry_later(lost, BEHIND_S);
	lost->answered_at = lost->retry_at;
}

static bool is_empty_folder(const char *path)
{
	DIR *folder = opendir(path);
	size_t entries = 0;

	if (!folder)
		return false;
	while (entries <= 2 && readdir(folder))
		entries++;
	closedir(folder);
	return entries <= 2;
}

/* Slurm makes a folder hash.N beside the ledger for a job's script, and leaves it when it is done.
 */
static bool slurm_has_forgotten_jobs(const char *ledger_path)
{
	const char *name = strrchr(ledger_path, '/');
	int length = name ? (int)(name + 1 - ledger_path) : 0;
	bool has_forgotten = false;

	for (int digit = 0; digit <= 9 && !has_forgotten; digit++) {
		char *path = text_format("%.*shash.%d", length, ledger_path, digit);

		has_forgotten = is_empty_folder(path);
		free(path);
	}
	return has_forgotten;
}

/* Is it the truth that slurmdbd has no run at all, or has an administrator said to go on? */
static bool silence_is_accepted(const struct lost_runs *lost, struct ledger *ledger,
				time_t gap_from)
{
	struct fault ignored;

	ledger_begin(ledger, LEDGER_READ);
	bool is_accepted = catalog_gap_accepted_until(ledger) >= gap_from;
	bool has_served_run = catalog_has_served_run(ledger);

	if (!ledger_end(ledger, &ignored))
		return false;
	return is_accepted ||
	       (!has_served_run && !slurm_has_forgotten_jobs(lost->session->store->path));
}

static void take_empty_answer(struct lost_runs *lost, struct ledger *ledger, time_t gap_from)
{
	struct fault fault;

	if (asked_from(lost) > SACCT_EARLIEST) {
		lost->look_back_s = GREATER(lost->look_back_s, MARGIN_S) * LOOK_BACK_GROWTH;
		retry_later(lost, 0);
		return;
	}
	lost->is_answered = silence_is_accepted(lost, ledger, gap_from);
	if (lost->is_answered)
		return;
	fault_set(
		&fault,
		"sacct lists no run at all, so runs that ended after %s may be missing. It will be "
		"asked again; see slurmdbd's log. If slurmdbd has lost them for good, run: sledger "
		"reconcile --accept-gap",
		moment_text(gap_from).text);
	health_board_report(lost->session->health, ISSUE_LOST_RUNS, &fault);
	lost->silences = LESSER(lost->silences + 1, SILENT_RETRY_MAX_S / BEHIND_S);
	lost->look_back_s = 0;
	retry_later(lost, BEHIND_S * lost->silences);
	lost->answered_at = lost->retry_at;
}

static void read_answer(struct lost_runs *lost, struct ledger *ledger, time_t gap_from,
			struct pause *pause)
{
	enum answer_state state = run_search_continue(lost->search, take_row, lost);
	double waited_s = clock_seconds() - GREATER(lost->asked_at, lost->answered_at);

	if (state == ANSWER_FAILED || (state == ANSWER_AWAITED && waited_s > HUNG_S)) {
		retry_later(lost, BEHIND_S);
		return;
	}
	if (state == ANSWER_AWAITED) {
		pause->descriptor = run_search_descriptor(lost->search);
		return;
	}
	lost->answered_at = clock_seconds();
	*pause = (struct pause){ .descriptor = -1 };
	if (state == ANSWER_COMPLETE && lost->rows)
		lost->is_answered = true;
	else if (state == ANSWER_COMPLETE)
		take_empty_answer(lost, ledger, gap_from);
}

/* `check` names them from then on, until they are charged. */
static bool record_unpriced(struct lost_runs *lost, struct ledger *ledger)
{
	struct fault ignored;

	if (!lost->unpriced.count)
		return true;
	store_begin_write(lost->session->store, ledger);
	VEC_EACH (run, lost->unpriced)
		catalog_note_unpriced(ledger, run, run->names[REASON]);
	return ledger_end(ledger, &ignored);
}

static void narrow_gap(struct lost_runs *lost)
{
	charge_queue_narrow_gap(lost->session->charges, lost->to, lost->is_last);
	health_board_report(lost->session->health, ISSUE_LOST_RUNS, NULL);
	lost->silences = 0;
	lost->look_back_s = 0;
	lost_runs_abandon(lost);
}

void lost_runs_search(struct lost_runs *lost, struct ledger *ledger, struct pause *pause)
{
	static const struct fault behind = {
		.text = "slurmdbd does not answer or is behind, so runs that ended just before the "
			"last stop may still be missing; it will be asked again"
	};
	struct session *session = lost->session;

	/* Only now is all of the answer in the ledger. */
	if (lost->is_answered && !record_unpriced(lost, ledger))
		return;
	if (lost->is_answered)
		narrow_gap(lost);
	struct charge_gap gap = charge_queue_gap(session->charges);

	if (gap.from && gap.jobs_are_searched && !session->has_slurmdbd) {
		charge_queue_open_gap(session->charges, 0);
		gap.from = 0;
	}
	if (!gap.from || !gap.jobs_are_searched || ctld_state() != CTLD_IN_CONTROL) {
		lost->answered_at = clock_seconds();
		return;
	}
	pause->most_s = 0.2;
	if (!lost->search && clock_seconds() >= lost->retry_at && run_search_may_start())
		ask(lost, ledger, gap.from);
	if (lost->search)
		read_answer(lost, ledger, gap.from, pause);
	if (clock_seconds() - lost->answered_at > BEHIND_S)
		health_board_report(session->health, ISSUE_LOST_RUNS, &behind);
}
