/*
 * The accounts on the site's page: a card for each kind that needs attention, and a table.
 *
 * A site may have thousands and the page shows a few dozen, so they are chosen and sorted as plain
 * figures. Only those that are shown become rows, which are as balance makes them.
 */
#ifndef SLEDGER_WEB_SITE_ACCOUNTS_H
#define SLEDGER_WEB_SITE_ACCOUNTS_H

#include "tools/commands/list.h"

/*
 * Its result is that of balance, with "table", "running_out", "lapsing" and "used_up" in place of
 * "accounts". Its flags are the page's own parameters.
 */
extern const struct command site_accounts_command;

#endif
