/* The sacct history that a request names, a file or a range of dates, and the prices for it. */
#ifndef SLEDGER_SACCT_HISTORY_H
#define SLEDGER_SACCT_HISTORY_H

#include "common/pricing/recorded_run.h"
#include "tools/commands/support/request.h"
#include "tools/commands/support/site.h"
#include "tools/slurm/sacct/sacct.h"

/* clang-format off */
#define HISTORY_FLAGS                                                                              \
	{ "start", 'S', "TIME", "with no file, ask sacct for runs from this time" },               \
	{ "end", 'E', "TIME", "and until this one (now)" },                                        \
	{ "unpriced", 0, "WHAT",                                                                   \
	  "skip, guess or recorded: for a run whose price cannot be known" },                      \
	{ "columns", 0, "LIST", "the file's columns, if it has no header" },                       \
	{ "delimiter", 0, "TEXT", "what separates them, if it is unusual" },                       \
	{ "timezone", 0, "ZONE", "that of the file's times, if it is not the ledger's" }
/* clang-format on */

/*
 * Visits each run that ended from `start` to before `end` once, and those that have not ended. Any
 * thread may call it.
 *
 * sacct prints nothing, and succeeds, when slurmdbd's query fails. So only an answer with rows is
 * evidence, and `reading->answered_until` says how far such answers reach; it is `start` for none.
 */
bool history_ask(time_t start, time_t end, struct sacct_reading *reading, struct fault *fault);

/* The request's file, or else as history_ask(). Shows progress on a terminal. */
bool history_read(const struct request *request, time_t start, time_t end,
		  struct sacct_reading *reading, struct fault *fault);

/* Says so in the result if sacct listed nothing for the last part of the range. */
void history_note_silence(json_object *result, const struct sacct_reading *reading, time_t end);

/*
 * The lists that controllers have recorded in the ledger, which may be NULL, and these settings for
 * runs from before them. Inside a transaction. Both results are to be freed.
 */
void history_prices(const struct site *site, struct ledger *ledger, const struct settings *settings,
		    struct prices *prices, struct past *past);

/* What --unpriced says to do with a run whose price cannot be known. */
enum unpriced { UNPRICED_REFUSED, UNPRICED_SKIPPED, UNPRICED_GUESSED, UNPRICED_AS_RECORDED };

#define UNPRICED_ADVICE                                                                            \
	"pass --unpriced skip to leave such runs out, or --unpriced guess to charge what is known"

bool history_unpriced(const struct request *request, enum unpriced *choice, struct fault *fault);

#endif
