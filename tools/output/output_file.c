#include "tools/output/output_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/text.h"

FILE *output_open(const char *path, struct fault *fault)
{
	FILE *file = fopen(path, "we");

	if (!file)
		fault_set(fault, "cannot write %s: %s", path, strerror(errno));
	return file;
}

FILE *output_open_page(const char *path, struct fault *fault)
{
	struct stat status;
	FILE *old = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	int first = old ? fgetc(old) : EOF;

	if (old)
		fclose(old);
	if (first == EOF || first == '<')
		return output_open(path, fault);
	fault_set(fault, "%s is there already and is not a web page; choose another name", path);
	return NULL;
}

bool output_close(FILE *file, const char *path, struct fault *fault)
{
	bool failed = ferror(file);

	return (!fclose(file) && !failed) ||
	       FAIL(fault, "cannot write %s: %s", path, strerror(errno));
}

void output_csv_text(FILE *file, const char *text)
{
	if (text && text_is_plain(text) && !strpbrk(text, ",;\"") && !strchr("=+-@", *text)) {
		fputs(text, file);
		return;
	}
	char *copy = text_make_printable(text_copy(text));
	const char *quote = strpbrk(copy, ",;\"") ? "\"" : "";

	fputs(quote, file);
	/* A spreadsheet must not take a name for a formula. */
	if (*copy && strchr("=+-@", *copy))
		fputc('\'', file);
	for (const char *at = copy; *at; at++) {
		if (*at == '"')
			fputc('"', file);
		fputc(*at, file);
	}
	fputs(quote, file);
	free(copy);
}

void output_html_text(FILE *file, const char *text)
{
	char *copy = text_make_printable(text_copy(text));

	for (const char *at = copy; *at; at++) {
		if (strchr("&<>\"'", *at))
			fprintf(file, "&#%d;", *at);
		else
			fputc(*at, file);
	}
	free(copy);
}

void output_url_text(FILE *file, const char *text)
{
	for (; *text; text++) {
		if (isascii(*text) && (isalnum(*text) || strchr("-_.", *text)))
			fputc(*text, file);
		else
			fprintf(file, "%%%02X", (unsigned char)*text);
	}
}
