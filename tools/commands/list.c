#include "tools/commands/list.h"

const struct command *const commands[] = {
	&quote_command,	    &balance_command,	&usage_command,
	&share_command,	    &statement_command, &explain_command,
	&receipt_command,   &grant_command,	&revoke_command,
	&cap_command,	    &transfer_command,	&refund_command,
	&charge_command,    &adjust_command,	&set_command,
	&adopt_command,	    &preview_command,	&import_command,
	&reconcile_command, &reprice_command,	&close_command,
	&simulate_command,  &clusters_command,	&join_command,
	&leave_command,	    &release_command,	&check_command,
	&backup_command,    &metrics_command,	NULL,
};
