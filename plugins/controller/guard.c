#include "plugins/controller/guard.h"

#include <stdlib.h>

#include "plugins/controller/ctld.h"

#ifdef SLEDGER_TEST_BUILD
static _Thread_local unsigned ranks_held;

static void require_none_from(enum lock_rank rank)
{
	if (!(ranks_held >> rank))
		return;
	ctld_log(LOG_AS_ERROR, "the locks %#x are held, and none from rank %d on may be",
		 ranks_held, rank);
	abort();
}

void guard_note_taken(enum lock_rank rank)
{
	require_none_from(rank);
	ranks_held |= 1U << rank;
}

void guard_note_released(enum lock_rank rank)
{
	ranks_held &= ~(1U << rank);
}

void guard_check_may_use_disk(void)
{
	require_none_from(RANK_SLURM_JOBS);
}
#endif
