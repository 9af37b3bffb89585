/*
 * Compiles priority_multifactor.c from the site's Slurm source, unchanged. Its entry points get
 * other names. Its set_priority_factors() is made weak, so that its own calls come to ours, which
 * calls the original and then replaces the fair-share factor.
 */
#include "plugins/priority/stock.h"

#pragma weak set_priority_factors

#define plugin_name stock_plugin_name
#define plugin_version stock_plugin_version
#define init stock_init
#define fini stock_fini
#define priority_p_set stock_priority_p_set
#define plugin_type stock_plugin_type
extern const char plugin_type[];

#include "src/plugins/priority/multifactor/priority_multifactor.c" /* NOLINT(bugprone-suspicious-include) */

extern __typeof__(set_priority_factors) stock_set_priority_factors
	__attribute__((alias("set_priority_factors")));
