#include "plugins/controller/health_board.h"

#include <stdatomic.h>
#include <string.h>

#include "common/base/clock.h"
#include "plugins/controller/ctld.h"
#include "plugins/controller/guard.h"

static const double STALL_S = 7;

struct health_board {
	struct wakeup *publisher;
	_Atomic double busy_since[WORKERS]; /* 0 while it waits for an event */

	struct guard guard;
	struct fault issues[HEALTH_ISSUES];
};

struct health_board *health_board_create(struct wakeup *publisher)
{
	struct health_board *board = NEW(struct health_board, 1);

	board->publisher = publisher;
	board->guard = (struct guard)GUARD(RANK_HEALTH);
	return board;
}

void health_board_destroy(struct health_board *board)
{
	free(board);
}

void health_board_report(struct health_board *board, enum health_issue issue,
			 const struct fault *fault)
{
	guard_take(&board->guard);
	struct fault before = board->issues[issue];

	board->issues[issue] = fault ? *fault : (struct fault){ 0 };
	guard_release(&board->guard);
	if (!strcmp(before.text, fault ? fault->text : ""))
		return;
	if (fault)
		ctld_log(LOG_AS_ERROR, "%s", fault->text);
	else
		ctld_log(LOG_AS_INFO, "no longer so: %s", before.text);
	wakeup_ring(board->publisher);
}

bool health_board_read(struct health_board *board, struct health *health)
{
	bool differ = false;

	guard_take(&board->guard);
	for (size_t i = 0; i < HEALTH_ISSUES; i++) {
		differ |= strcmp(health->issues[i].text, board->issues[i].text) != 0;
		health->issues[i] = board->issues[i];
	}
	guard_release(&board->guard);
	return differ;
}

void health_board_note_busy(struct health_board *board, enum worker worker, bool is_busy)
{
	board->busy_since[worker] = is_busy ? clock_seconds() : 0;
}

void health_board_find_stalls(struct health_board *board)
{
	static const struct fault stalls[WORKERS] = {
		{ .text = "charges are being kept in memory: a write to the ledger is taking over "
			  "7 s" },
		{ .text = "priorities and limits are out of date: a refresh has waited over 7 s "
			  "for Slurm's locks or for the ledger's disk" },
	};

	for (enum worker worker = 0; worker < WORKERS; worker++) {
		double since = board->busy_since[worker];

		health_board_report(
			board,
			worker == WORKER_WRITER ? ISSUE_WRITER_STALLED : ISSUE_REFRESHER_STALLED,
			since > 0 && clock_seconds() - since > STALL_S ? &stalls[worker] : NULL);
	}
}
