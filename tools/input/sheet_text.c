/* From a file's bytes to a sheet's text. */
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/text.h"
#include "tools/input/sheet.h"

enum { CHUNK = 1 << 16, UTF8_BYTES_MAX = 4 };

typedef VEC(char) byte_vec;

static bool read_bytes(const char *path, const char *name, byte_vec *bytes, struct fault *fault)
{
	int descriptor = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int error;

	if (descriptor < 0)
		return FAIL_IN(fault, "file", "cannot read %s: %m", name);
	gzFile file = memory_checked(gzdopen(descriptor, "rb"));

	for (int size = 1; size > 0 && bytes->count <= SHEET_BYTES_MAX;) {
		VEC_RESERVE(*bytes, bytes->count + CHUNK);
		size = gzread(file, bytes->items + bytes->count, CHUNK);
		bytes->count += (size_t)GREATER(size, 0);
	}
	const char *why = strerror(errno);

	gzerror(file, &error);
	gzclose(file);
	if (error)
		return FAIL_IN(fault, "file", "cannot read %s: %s", name,
			       error == Z_ERRNO ? why : "the gzip data is damaged or cut short");
	return bytes->count <= SHEET_BYTES_MAX ||
	       FAIL_IN(fault, "file", "%s is over the limit of %d MiB; split it", name,
		       SHEET_BYTES_MAX >> 20);
}

static long lines_in(const char *text)
{
	long lines = 1;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

static char *decode(const byte_vec *bytes, const char *name, const char *encoding,
		    struct fault *fault)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1) {
		(void)FAIL_IN(fault, "encoding",
			      "there is no encoding \"%s\"; iconv -l lists their names", encoding);
		return NULL;
	}
	size_t room = UTF8_BYTES_MAX * bytes->count;
	size_t left = bytes->count;
	char *text = NEW(char, room + 1);
	char *from = bytes->items;
	char *to = text;

	iconv(converter, &from, &left, &to, &room);
	iconv_close(converter);
	if (!left && text + strlen(text) == to)
		return text;
	(void)FAIL_IN(
		fault, "encoding",
		"%s:%ld: this is not text in %s; save it as CSV in UTF-8, or name its encoding, "
		"as in --encoding windows-1252 or --encoding UTF-16",
		name, lines_in(text), encoding);
	free(text);
	return NULL;
}

char *sheet_file_text(const char *path, const char *encoding, struct fault *fault)
{
	const char *name = strcmp(path, "-") ? path : "standard input";
	byte_vec bytes = { 0 };
	char *text = NULL;

	if (read_bytes(path, name, &bytes, fault))
		text = decode(&bytes, name, encoding && *encoding ? encoding : "UTF-8", fault);
	free(bytes.items);
	return text;
}
