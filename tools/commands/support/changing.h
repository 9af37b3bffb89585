/* What the subcommands that change the ledger share: their options, and their result. */
#ifndef SLEDGER_SUPPORT_CHANGING_H
#define SLEDGER_SUPPORT_CHANGING_H

#include "common/ledger/change.h"
#include "tools/commands/support/request.h"
#include "tools/commands/support/site.h"
#include "tools/input/sheet.h"

/* clang-format off */
#define PERIOD_FLAG { "period", 0, "PERIOD", "such as 2026Q4 or 2026-12; the current one otherwise" }
#define UNIT_FLAG { "unit", 0, "UNIT", "the unit, if it is not SU" }
#define FORCE_FLAG { "force", 'f', NULL, "accept an account that slurmctld has not seen yet" }
#define CHANGE_FLAGS \
	{ "reason", 'r', "TEXT", "why, for the journal" }, \
	{ "key", 0, "TEXT", "a name for this change, so that a repeat of it does nothing" }, \
	{ "dry-run", 'n', NULL, "change nothing, and show the balances before and after" }
#define FILE_FLAGS \
	{ "encoding", 0, "NAME", "the file's, if it is not UTF-8; such as windows-1252" }, \
	{ "ignore-columns", 0, "LIST", "the file's columns to leave out, by heading or number" }
/* Through sledgerd, the file is only a name, and its text comes in this. It must be the last. */
#define FILE_TEXT_FLAG { "file-text", 0, "TEXT", NULL }
/* clang-format on */

/* Opens the ledger, and sets what the request says of any change. On success it is to be ended. */
bool change_begin(struct change *change, const struct site *site, const struct request *request,
		  struct fault *fault);

/* Puts the outcome in the result if `done`, and passes that on. */
bool change_end(struct change *change, bool done, json_object *result);

/* The text of the request's "file", to be freed, which `source` borrows; or NULL. */
char *change_file(const struct request *request, struct sheet_source *source, struct fault *fault);

/* The account that the operand or option `account` names, with its user, unit and so on. */
struct target change_target(const struct request *request, const char *account);

void change_print(json_object *result, const struct request *request);
void change_print_effects(json_object *result, const struct request *request);

#endif
