#include "plugins/controller/priority_gate.h"

#include <stdatomic.h>

#include "plugins/controller/guard.h"

static struct guard guard = GUARD(RANK_PRIORITY_GATE);
static sledger_rewrite *_Atomic current;

void priority_gate_set(sledger_rewrite *rewrite)
{
	guard_take(&guard);
	current = rewrite;
	guard_release(&guard);
}

bool priority_gate_is_open(void)
{
	return current;
}

sledger_rewrite *priority_gate_enter(void)
{
	guard_take(&guard);
	return current;
}

void priority_gate_leave(void)
{
	guard_release(&guard);
}
