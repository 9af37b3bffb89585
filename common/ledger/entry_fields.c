#include "common/ledger/entry_fields.h"

#include <string.h>

#include "common/base/text.h"

#define NUMBER(member)                                                                             \
	{                                                                                          \
		.name = #member, .offset = offsetof(struct entry, member)                          \
	}
#define WORD(member, list)                                                                         \
	{                                                                                          \
		.name = #member, .offset = offsetof(struct entry, member), .words = (list)         \
	}
#define NAME(column, index)                                                                        \
	{                                                                                          \
		.name = (column), .offset = offsetof(struct entry, names[index]), .is_name = true  \
	}

static const char *const kind_words[ENTRY_KINDS + 1] = {
	[0] = "",
	[ENTRY_CHARGE] = "charge",
	[ENTRY_REFUND] = "refund",
	[ENTRY_ADJUST] = "adjust",
	[ENTRY_GRANT] = "grant",
	[ENTRY_TRANSFER] = "transfer",
	[ENTRY_SET_ALLOCATION] = "set_allocation",
	[ENTRY_SET_VALUE] = "set_value",
	[ENTRY_SET_RECOVERY] = "set_recovery",
	[ENTRY_SET_TIMEZONE] = "set_timezone",
	[ENTRY_SET_UNLIMITED] = "set_unlimited",
	[ENTRY_REVOKE] = "revoke",
	[ENTRY_SET_CAP] = "set_cap",
	[ENTRY_SET_CAP_PART] = "set_cap_part",
	[ENTRY_SET_LADDER] = "set_ladder",
	[ENTRY_CLOSE] = "close",
	[ENTRY_ITEM] = "item",
	[ENTRY_AMEND] = "amend",
	[ENTRY_SET_PRICE] = "set_price",
	[ENTRY_ACCRUAL] = "accrual",
};

static const char *const source_words[] = {
	[0] = "",
	[FROM_CONTROLLER] = "controller",
	[FROM_RECOVERY] = "recovery",
	[FROM_IMPORT] = "import",
	[FROM_ADMIN] = "admin",
	NULL,
};

const struct entry_field entry_fields[] = {
	NUMBER(id),
	WORD(kind, kind_words),
	WORD(source, source_words),
	NUMBER(at),
	NUMBER(su),
	NAME("account", ACCOUNT),
	NAME("user", USER),
	NAME("unit", UNIT),
	NUMBER(worth),
	NUMBER(corrects_id),
	NUMBER(revokes_id),
	NUMBER(change),
	NUMBER(sequence),
	NUMBER(origin),
	NUMBER(origin_id),

	NUMBER(month),
	NUMBER(months),
	NUMBER(first_day),
	NUMBER(last_day),
	NUMBER(moved_before),
	NUMBER(moved_to),

	NAME("cluster", CLUSTER),
	NAME("partition_name", PARTITION),
	NAME("qos", QOS),
	NUMBER(job_id),
	NUMBER(array_id),
	NUMBER(array_task),
	NUMBER(started),
	NUMBER(ended),
	NUMBER(elapsed_s),
	NUMBER(charged_s),
	NUMBER(limit_s),
	NUMBER(limit_cut_from_s),
	NUMBER(nodes),
	NUMBER(cpus),
	NUMBER(memory_mib),
	NUMBER(gpus),
	NUMBER(rate),
	NUMBER(paid),
	NAME("end_state", END_STATE),
	NAME("reservation", RESERVATION_NAME),
	NAME("spans", SPANS),
	NAME("other_tres", OTHER_TRES),

	NAME("item", ITEM_NAME),
	NUMBER(quantity),
	NUMBER(earlier_refunds),
	NAME("currency", CURRENCY),
	NAME("term", TERM_NAME),
	NAME("term_value", TERM_VALUE),
	NAME("author", AUTHOR),
	NAME("reason", REASON),
	NAME("node_list", NODE_LIST),
};

_Static_assert(COUNT_OF(entry_fields) == ENTRY_FIELDS, "each member of an entry needs its line");

static int64_t number_of_word(const char *const *words, const char *word)
{
	for (int64_t number = 1; words[number]; number++)
		if (!strcmp(words[number], word))
			return number;
	return 0;
}

const char *entry_kind_word(int64_t kind)
{
	return kind_words[kind];
}

int64_t entry_kind_of_word(const char *word)
{
	return number_of_word(kind_words, word);
}

const struct entry_field *entry_field_named(const char *name)
{
	for (size_t i = 0; i < ENTRY_FIELDS; i++)
		if (!strcmp(entry_fields[i].name, name))
			return &entry_fields[i];
	return NULL;
}

bool entry_field_is_text(const struct entry_field *field)
{
	return field->is_name || field->words;
}

int64_t entry_number(const struct entry *entry, const struct entry_field *field)
{
	return *(const int64_t *)((const char *)entry + field->offset);
}

void entry_set_number(struct entry *entry, const struct entry_field *field, int64_t number)
{
	*(int64_t *)((char *)entry + field->offset) = number;
}

const char *entry_text(const struct entry *entry, const struct entry_field *field)
{
	if (field->words)
		return field->words[entry_number(entry, field)];
	return *(const char *const *)((const char *)entry + field->offset);
}

bool entry_set_text(struct entry *entry, const struct entry_field *field, const char *text)
{
	if (field->is_name) {
		*(const char **)((char *)entry + field->offset) = text;
		return true;
	}
	entry_set_number(entry, field, number_of_word(field->words, text));
	return entry_number(entry, field);
}

bool entry_parse_field(struct entry *entry, const struct entry_field *field, const char *text)
{
	char *end;

	if (entry_field_is_text(field))
		return entry_set_text(entry, field, text);
	entry_set_number(entry, field, strtoll(text, &end, 10));
	return *text && !*end;
}

char *entry_columns(const char *after_text, const char *after_number)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);

	for (size_t i = 0; i < ENTRY_FIELDS; i++) {
		if (i)
			fputs(", ", out);
		fprintf(out, "`%s`%s", entry_fields[i].name,
			entry_field_is_text(&entry_fields[i]) ? after_text : after_number);
	}
	return text_stream_close(&stream);
}
