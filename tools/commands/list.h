/* The subcommands. Each has a file in this folder. */
#ifndef SLEDGER_COMMANDS_LIST_H
#define SLEDGER_COMMANDS_LIST_H

#include "tools/commands/support/command.h"
#include "tools/commands/support/site.h"
#include "tools/output/result.h"
#include "tools/output/table.h"

extern const struct command quote_command, balance_command, usage_command, share_command,
	statement_command, explain_command, receipt_command, grant_command, transfer_command,
	refund_command, charge_command, adjust_command, amend_command, revoke_command, cap_command,
	close_command, reprice_command, set_command, adopt_command, preview_command, import_command,
	reconcile_command, simulate_command, check_command, clusters_command, join_command,
	leave_command, release_command, backup_command, metrics_command;

/* In the order of the help; ends with NULL. */
extern const struct command *const commands[];

#endif
