/*
 * The one list of what is stored of an entry. The journal, the segment and the shared database all
 * go through it, by name, so a new field needs one line here and a migration.
 */
#ifndef SLEDGER_LEDGER_ENTRY_FIELDS_H
#define SLEDGER_LEDGER_ENTRY_FIELDS_H

#include "common/allocation/entry.h"

struct entry_field {
	const char *name; /* of its column */
	size_t offset;	  /* in struct entry */
	bool is_name;	  /* a text in the entry */
	/* For a number that is stored as a word: the word for each, from 1, and then NULL. */
	const char *const *words;
};

/* Every member of an entry takes eight bytes, and all but `refund_due` are stored. */
enum { ENTRY_FIELDS = sizeof(struct entry) / sizeof(int64_t) - 1 };

extern const struct entry_field entry_fields[];

/* As tables have a kind. A word that is none gives 0. */
const char *entry_kind_word(int64_t kind);
int64_t entry_kind_of_word(const char *word);

/* NULL if there is none of that name. */
const struct entry_field *entry_field_named(const char *name);

bool entry_field_is_text(const struct entry_field *field);

/* For a field that is stored as a text. Setting borrows it, and fails for an unknown word. */
const char *entry_text(const struct entry *entry, const struct entry_field *field);
bool entry_set_text(struct entry *entry, const struct entry_field *field, const char *text);

/* For any other. */
int64_t entry_number(const struct entry *entry, const struct entry_field *field);
void entry_set_number(struct entry *entry, const struct entry_field *field, int64_t number);

/* Sets a field of either sort from a text, which it may borrow. */
bool entry_parse_field(struct entry *entry, const struct entry_field *field, const char *text);

/* The columns' names between commas, each followed by its sort's suffix. To be freed. */
char *entry_columns(const char *after_text, const char *after_number);

#endif
