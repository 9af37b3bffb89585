#include "tools/finance/seal_check.h"

#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "common/ledger/closed_rules.h"
#include "common/ledger/seals.h"
#include "tools/commands/support/advice.h"

/* Returns how many of the oldest seals hold. */
static size_t verify(json_object *result, struct ledger *ledger, const seal_vec *seals)
{
	size_t sound = 0;

	while (sound < seals->count && seal_holds(ledger, seals, sound))
		sound++;
	if (ledger_condition(ledger) != LEDGER_SOUND)
		return 0;
	if (sound < seals->count)
		advice_report(result, FAILURE, "seals",
			      "the seal of %s is broken: of the entries from %ld to %ld, one has "
			      "been changed, added or removed; compare the ledger with a backup",
			      period_text(seals->items[sound].month, 1).text,
			      sound ? (long)seals->items[sound - 1].last_id + 1 : 1,
			      (long)seals->items[sound].last_id);
	else if (sound)
		advice_report(result, FINE, "seals", "every seal holds; that of %s is %s",
			      period_text(seals->items[sound - 1].month, 1).text,
			      seals->items[sound - 1].hex);
	return sound;
}

static void look_for(json_object *result, const seal_vec *seals, size_t sound, const char *kept)
{
	char *copy = text_copy(kept);
	const char *hex = text_trim(copy);
	size_t at = 0;

	while (at < seals->count && strcasecmp(seals->items[at].hex, hex) != 0)
		at++;
	if (strlen(hex) != SEAL_DIGITS || hex[strspn(hex, "0123456789abcdefABCDEF")])
		advice_report(result, FAILURE, "seal",
			      "a seal has %d hexadecimal digits; give all that close printed",
			      SEAL_DIGITS);
	else if (at == seals->count)
		advice_report(result, FAILURE, "seal",
			      "this ledger does not have that seal: it is another ledger, or one "
			      "from before that closing, or its entries have been rewritten");
	else if (at >= sound)
		advice_report(result, FAILURE, "seal",
			      "that is the seal of %s, but the entries no longer give it",
			      period_text(seals->items[at].month, 1).text);
	else
		advice_report(result, FINE, "seal",
			      "that is the seal of %s, and every entry up to %ld is as it was then",
			      period_text(seals->items[at].month, 1).text,
			      (long)seals->items[at].last_id);
	free(copy);
}

static void check_last_month(json_object *result, struct ledger *ledger, const seal_vec *seals)
{
	int last_closed = ledger_state(ledger).first_open_month - 1;
	int last_sealed = seals->count ? seals->items[seals->count - 1].month : -1;
	int last_kept = closed_rules_until(ledger) - 1;

	if (GREATER(last_sealed, last_kept) > last_closed)
		advice_report(result, FAILURE, "seals",
			      "%s was closed, and has been opened again by an edit of the ledger",
			      period_text(GREATER(last_sealed, last_kept), 1).text);
	else if (last_sealed < last_closed)
		advice_report(result, seal_is_missing(ledger) ? WARNING : FINE, "seals",
			      "%s is closed, but has no seal in this ledger; run: sledger close %s",
			      period_text(last_closed, 1).text, period_text(last_closed, 1).text);
}

void seals_check(json_object *result, struct ledger *ledger, const char *kept, bool thorough)
{
	seal_vec seals = seals_load(ledger);
	size_t sound = 0;

	check_last_month(result, ledger, &seals);
	if (thorough || kept)
		sound = verify(result, ledger, &seals);
	if (kept)
		look_for(result, &seals, sound, kept);
	free(seals.items);
}
