#include "common/ledger/entry_fields.h"

#include <string.h>

#include "common/base/text.h"

#define NUMBER(member)                                                                             \
	{                                                                                          \
		.name = #member, .offset = offsetof(struct entry, member)                          \
	}
#define NUMBER_AS(column, member)                                                                  \
	{                                                                                          \
		.name = (column), .offset = offsetof(struct entry, member)                         \
	}
#define NAME(column, index)                                                                        \
	{                                                                                          \
		.name = (column), .offset = offsetof(struct entry, names[index]), .is_name = true  \
	}

const struct entry_field entry_fields[] = {
	NUMBER(id),
	NUMBER(kind),
	NUMBER(source),
	NUMBER(at),
	NUMBER(su),
	NAME("account", ACCOUNT),
	NAME("user", USER),
	NAME("unit", UNIT),
	NUMBER(worth),
	NUMBER_AS("mends", corrects_id),
	NUMBER(revokes_id),
	NUMBER(change),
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
	NAME("currency", CURRENCY),
	NAME("term", TERM_NAME),
	NAME("term_value", TERM_VALUE),
	NAME("detail", DETAIL),
	NAME("author", AUTHOR),
	NAME("reason", REASON),
	NAME("node_list", NODE_LIST),
};

_Static_assert(COUNT_OF(entry_fields) == ENTRY_FIELDS, "each member of an entry needs its line");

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
	for (int64_t number = 1; field->words[number]; number++) {
		if (!strcmp(field->words[number], text)) {
			entry_set_number(entry, field, number);
			return true;
		}
	}
	return false;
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
