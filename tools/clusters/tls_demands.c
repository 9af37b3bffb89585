#include "tools/clusters/tls_demands.h"

#include <glob.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"

enum { INCLUDES_DEEP_MAX = 8 };

enum answer { UNSAID, NO, YES };

struct reading {
	enum answer ssl, verify;
	bool names_authority, has_other_setting;
	int depth;
	struct fault *fault;
};

static bool is_among(const char *word, const char *list)
{
	for (char item[32]; text_next_item(&list, " ", item, sizeof(item));)
		if (!strcmp(word, item))
			return true;
	return false;
}

static bool take_prefix(char **key, const char *prefix)
{
	if (!text_starts(*key, prefix))
		return false;
	*key += strlen(prefix);
	return true;
}

static bool take_switch(struct reading *reading, const char *value, enum answer *answer)
{
	if (!*value || is_among(value, "1 on true yes"))
		*answer = YES;
	else if (is_among(value, "0 off false no"))
		*answer = NO;
	else
		return FAIL(reading->fault, "\"%s\" is neither on nor off; write 1 or 0", value);
	return true;
}

/* This is MySQL's way to say it. */
static bool take_mode(struct reading *reading, const char *value)
{
	if (is_among(value, "verify-ca verify-identity"))
		reading->verify = YES;
	else if (!strcmp(value, "required"))
		reading->ssl = YES;
	else if (!is_among(value, "disabled preferred"))
		return FAIL(reading->fault, "\"%s\" is no mode of TLS; write VERIFY_IDENTITY",
			    value);
	return true;
}

/* Without a comment or quotes, in lower case, and with '-' for '_'. */
static char *plain_word(char *text)
{
	text[strcspn(text, "#")] = '\0';
	text = text_lower(text_trim(text));
	for (char *at = text; (at = strchr(at, '_'));)
		*at = '-';
	text += strspn(text, "\"'");
	text[strcspn(text, "\"'")] = '\0';
	return text;
}

static bool take_option(struct reading *reading, char *line)
{
	char *rest = line;
	char *written = text_copy(text_trim(strsep(&rest, "=")));
	char *key = plain_word(line);
	const char *value = rest ? plain_word(rest) : "";
	bool is_understood = true;

	take_prefix(&key, "loose-");
	take_prefix(&key, "enable-");
	if (take_prefix(&key, "skip-") || take_prefix(&key, "disable-"))
		value = "0";
	/* The library passes over a key with a prefix or in capitals, and only we take it. */
	bool reaches_library = strlen(written) == strlen(key) && !strpbrk(written, "SLT");

	if (is_among(key, "ssl ssl-enforce"))
		is_understood = take_switch(reading, value, &reading->ssl);
	else if (!strcmp(key, "ssl-verify-server-cert"))
		is_understood = take_switch(reading, value, &reading->verify);
	else if (!strcmp(key, "ssl-mode"))
		is_understood = take_mode(reading, value);
	else if (reaches_library && is_among(key, "ssl-ca ssl-capath"))
		reading->names_authority = true;
	else if (reaches_library && is_among(key, "ssl-cert ssl-key ssl-cipher ssl-crl ssl-crlpath "
						  "ssl-fp ssl-fplist ssl-passphrase tls-version"))
		reading->has_other_setting = true;
	else if (text_starts(key, "ssl") || text_starts(key, "tls"))
		is_understood = FAIL(
			reading->fault,
			"MariaDB's client library has no option \"%s\"; correct it or remove it",
			written);
	free(written);
	return is_understood;
}

static bool read_file(struct reading *reading, const char *path);

// NOLINTNEXTLINE(misc-no-recursion): read_file() bounds the depth
static bool read_folder(struct reading *reading, const char *folder)
{
	char *pattern = text_format("%s/*.cnf", folder);
	glob_t files = { 0 };
	bool done = true;

	glob(pattern, 0, NULL, &files);
	for (size_t i = 0; done && i < files.gl_pathc; i++)
		done = read_file(reading, files.gl_pathv[i]);
	globfree(&files);
	free(pattern);
	return done;
}

// NOLINTNEXTLINE(misc-no-recursion): read_file() bounds the depth
static bool take_line(struct reading *reading, char *line, bool *is_our_group)
{
	if (take_prefix(&line, "!includedir"))
		return read_folder(reading, text_trim(line));
	if (take_prefix(&line, "!include"))
		return read_file(reading, text_trim(line));
	if (take_prefix(&line, "[")) {
		line[strcspn(line, "]")] = '\0';
		*is_our_group =
			is_among(plain_word(line), "client client-server client-mariadb sledger");
		return true;
	}
	return !*is_our_group || take_option(reading, line);
}

/* The library would go on without a file that it cannot read, to the server on this host. */
// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded here
static bool read_file(struct reading *reading, const char *path)
{
	if (reading->depth == INCLUDES_DEEP_MAX)
		return FAIL(reading->fault, "option files include each other more than %d deep",
			    INCLUDES_DEEP_MAX);
	FILE *file = fopen(path, "re");

	if (!file)
		return FAIL(reading->fault, "cannot read the shared database's option file %s: %m",
			    path);
	bool is_our_group = false;
	bool done = true;
	char *line = NULL;
	size_t room = 0;

	reading->depth++;
	for (int number = 1; done && getline(&line, &room, file) >= 0; number++) {
		done = take_line(reading, text_trim(line), &is_our_group);
		if (!done)
			fault_prefix(reading->fault, "%s:%d: ", path, number);
	}
	if (done && ferror(file))
		done = FAIL(reading->fault, "cannot read the shared database's option file %s: %m",
			    path);
	reading->depth--;
	free(line);
	fclose(file);
	return done;
}

bool tls_demands_read(const char *options_file, struct tls_demands *demands, struct fault *fault)
{
	struct reading reading = { .fault = fault };

	if (!read_file(&reading, options_file))
		return false;
	/* An authority is named so that the server is checked against it. */
	demands->verifies_server =
		reading.verify == YES || (reading.names_authority && reading.verify == UNSAID);
	demands->is_required = reading.ssl == YES || reading.verify == YES ||
			       reading.names_authority || reading.has_other_setting;
	if (reading.ssl == NO)
		*demands = (struct tls_demands){ 0 };
	return true;
}
