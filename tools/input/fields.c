#include "tools/input/fields.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"

bool dialect_from_delimiter(const char *delimiter, struct dialect *dialect)
{
	if (!strcmp(delimiter, "\\t") || !strcasecmp(delimiter, "tab"))
		delimiter = "\t";
	/* sacct quotes nothing, so between its bars a quote is part of a job's name. */
	dialect->quotes =
		!strcmp(delimiter, ",") || !strcmp(delimiter, ";") || !strcmp(delimiter, "\t");
	return *delimiter && (size_t)snprintf(dialect->delimiter, sizeof(dialect->delimiter), "%s",
					      delimiter) < sizeof(dialect->delimiter);
}

static bool in_name(char character)
{
	return isalnum((unsigned char)character) || (character && strchr("_-() ", character));
}

bool dialect_from_header(const char *header, struct dialect *dialect)
{
	char between[sizeof(dialect->delimiter)] = "";
	size_t length = 0;
	bool quoted = false;

	while (*header && !isalpha((unsigned char)*header))
		header++;
	while (in_name(*header))
		header++;
	for (; *header && !isalnum((unsigned char)*header) && length + 1 < sizeof(between);
	     header++) {
		quoted |= *header == '"';
		/* A usual delimiter that comes twice has an empty heading in between. */
		if (*header != '"' && *header != ' ' &&
		    !(length == 1 && *header == *between && strchr(",;\t", *header)))
			between[length++] = *header;
	}
	if (!dialect_from_delimiter(between, dialect))
		return false;
	dialect->quotes |= quoted;
	return true;
}

/* Unquotes in place. Returns what follows the closing quote, or NULL if there is none. */
static char *unquote(char *field)
{
	char *to = field;

	for (char *from = field + 1; *from; from++) {
		if (*from == '"' && *++from != '"') {
			*to = '\0';
			return from;
		}
		*to++ = *from;
	}
	return NULL;
}

bool fields_split(char *line, const struct dialect *dialect, field_vec *fields)
{
	size_t width = strlen(dialect->delimiter);

	for (fields->count = 0; line;) {
		char *field = line;

		while (*field == ' ' && *dialect->delimiter != ' ')
			field++;
		if (dialect->quotes && *field == '"' && !(line = unquote(field)))
			return false;
		line = width == 1 ? strchr(line, *dialect->delimiter)
				  : strstr(line, dialect->delimiter);
		if (line) {
			*line = '\0';
			line += width;
		}
		VEC_PUSH(*fields, text_trim(field));
	}
	return true;
}

bool fields_are_empty(const field_vec *fields)
{
	VEC_EACH (field, *fields)
		if (**field)
			return false;
	return true;
}

bool heading_is(const char *heading, const char *name)
{
	for (;; heading++, name++) {
		while (*heading == ' ' || *heading == '_' || *heading == '-')
			heading++;
		while (*name == ' ' || *name == '_' || *name == '-')
			name++;
		if (tolower((unsigned char)*heading) != tolower((unsigned char)*name))
			return false;
		if (!*heading)
			return true;
	}
}
