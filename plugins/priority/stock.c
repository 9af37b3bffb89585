/*
 * Compiles priority_multifactor.c from the site's Slurm source, unchanged. Its entry points get
 * other names, and its one call of set_priority_factors() comes to ours, which calls the original
 * and then replaces the fair-share factor.
 *
 * The preprocessor tells that call from the definition by the first word between the brackets. The
 * linker has no part in it, so no compiler flag can turn our call of the original into a call of
 * ourselves; and if Slurm writes either differently, this file does not compile.
 */
#include "plugins/slurm/slurm.h"

#define set_priority_factors(first, second) STARTING_WITH_##first, second)
#define STARTING_WITH_time_t stock_set_priority_factors(time_t
#define STARTING_WITH_start_time ledger_set_priority_factors(start_time

#include "plugins/priority/stock.h"

#define plugin_name stock_plugin_name
#define plugin_version stock_plugin_version
#define init stock_init
#define fini stock_fini
#define priority_p_set stock_priority_p_set
#define priority_p_recover stock_priority_p_recover
#define priority_p_reconfig stock_priority_p_reconfig
#define plugin_type stock_plugin_type
extern const char plugin_type[];

#include "src/plugins/priority/multifactor/priority_multifactor.c" /* NOLINT(bugprone-suspicious-include) */

void stock_rebase_run_seconds(void)
{
	_init_grp_used_tres_run_secs(g_last_ran);
}

void stock_keep_our_flags(void)
{
	flags = (flags | PRIORITY_FLAGS_FAIR_TREE) & ~PRIORITY_FLAGS_INCR_ONLY;
}
