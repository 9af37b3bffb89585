#include "tools/commands/report/entry_kinds.h"

#include <string.h>

#include "common/base/text.h"

#define BIT(kind) ((kind_set)1 << (kind))

_Static_assert(KIND_REVOCATION < 32, "each kind has a bit");

/* These come on top of the words in a statement's KIND column. */
static const struct {
	const char *word;
	kind_set kinds;
} finer_words[] = {
	{ .word = "set", .kinds = BIT(KIND_TARIFF_SETTING) | BIT(KIND_PRICE_SETTING) },
	{ .word = "revoke", .kinds = BIT(KIND_REVOCATION) | BIT(ENTRY_REVOKE) },
	{ .word = "cap", .kinds = BIT(ENTRY_SET_CAP) | BIT(ENTRY_SET_CAP_PART) },
	{ .word = "price", .kinds = BIT(ENTRY_SET_PRICE) | BIT(KIND_PRICE_SETTING) },
	{ .word = "tariff", .kinds = BIT(KIND_TARIFF_SETTING) },
	{ .word = "close", .kinds = BIT(ENTRY_CLOSE) },
};

static kind_set kinds_named(const char *word)
{
	kind_set kinds = 0;

	for (int kind = ENTRY_CHARGE; kind < ENTRY_KINDS; kind++)
		if (!strcmp(word, entry_kind_name(kind)))
			kinds |= BIT(kind);
	for (size_t i = 0; i < COUNT_OF(finer_words); i++)
		if (!strcmp(word, finer_words[i].word))
			kinds |= finer_words[i].kinds;
	return kinds;
}

bool kinds_parse(const char *text, kind_set *kinds, struct fault *fault)
{
	char word[32] = "";

	*kinds = 0;
	while (text_next_item(&text, ", ", word, sizeof(word)) && kinds_named(text_lower(word))) {
		*kinds |= kinds_named(word);
		*word = '\0';
	}
	if (*kinds && !*word)
		return true;
	return FAIL_IN(fault, "kind",
		       "kind cannot be \"%s\"; write any of charge, item, accrual, refund, adjust, "
		       "grant, amend, transfer, revoke, set, cap, price, tariff and close, between "
		       "commas",
		       word);
}

bool kinds_include(kind_set kinds, const struct entry *entry)
{
	if (entry->revokes_id && entry->kind != ENTRY_ACCRUAL && (kinds & BIT(KIND_REVOCATION)))
		return true;
	return entry->kind >= 0 && entry->kind < KIND_REVOCATION && (kinds & BIT(entry->kind));
}

bool kinds_are_terms(kind_set kinds)
{
	for (int kind = ENTRY_CHARGE; kind < ENTRY_KINDS; kind++)
		if ((kinds & BIT(kind)) && entry_changes_use(&(struct entry){ .kind = kind }))
			return false;
	return !(kinds & BIT(KIND_REVOCATION));
}
