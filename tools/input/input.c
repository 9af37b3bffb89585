#include "tools/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "common/base/memory.h"
#include "common/base/text.h"

enum { CHUNK = 1 << 16 };

static void fail(struct input *input, const char *why)
{
	fault_set(&input->fault, "cannot read %s: %s", input->name, why);
	input->failed = input->ended = true;
	input->start = input->end = 0;
	input->buffer[0] = '\0';
}

static void fill(struct input *input)
{
	int error;

	memmove(input->buffer, input->buffer + input->start, input->end - input->start);
	input->end -= input->start;
	input->start = 0;

	int size = gzread(input->file, input->buffer + input->end, CHUNK);

	gzerror(input->file, &error);
	if (error) {
		fail(input,
		     error == Z_ERRNO ? strerror(errno) : "the gzip data is damaged or cut short");
	} else if (memchr(input->buffer + input->end, '\0', (size_t)size)) {
		fail(input,
		     "it is not plain text (UTF-16, or a workbook?); save it as CSV in UTF-8");
	} else {
		input->ended = !size;
		input->end += (size_t)size;
		input->buffer[input->end] = '\0';
	}
}

struct input *input_from_descriptor(int descriptor, const char *name)
{
	struct input *input = NEW(struct input, 1);
	struct stat status;

	input->name = name;
	input->size = !fstat(descriptor, &status) && S_ISREG(status.st_mode) ? status.st_size : 0;
	input->written_at = input->size ? status.st_mtime : time(NULL);
	input->buffer = NEW(char, INPUT_LINE_MAX + CHUNK + 2);
	input->file = gzdopen(descriptor, "rb");
	fill(input);
	if (text_starts(input->buffer, "\xef\xbb\xbf"))
		input->start = 3;
	return input;
}

struct input *input_open(const char *path, struct fault *fault)
{
	bool standard = !strcmp(path, "-");
	int descriptor = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);

	if (descriptor < 0) {
		fault_set(fault, "cannot read %s: %s", path, strerror(errno));
		return NULL;
	}
	struct input *input = input_from_descriptor(descriptor, standard ? "standard input" : path);

	input->path = standard ? NULL : path;
	return input;
}

struct input *input_from_text(const char *text, const char *name, struct fault *fault)
{
	int file = memfd_create("input", MFD_CLOEXEC);

	if (file >= 0 && pwrite(file, text, strlen(text), 0) == (ssize_t)strlen(text))
		return input_from_descriptor(file, name);
	fault_set(fault, "cannot hold %s in memory: %m", name);
	if (file >= 0)
		close(file);
	return NULL;
}

void input_close(struct input *input)
{
	if (!input)
		return;
	gzclose(input->file);
	free(input->buffer);
	free(input);
}

char *input_line(struct input *input)
{
	for (;; fill(input)) {
		char *line = input->buffer + input->start;
		size_t length = strcspn(line, "\r\n");
		size_t left = input->end - input->start;

		if (length > INPUT_LINE_MAX || (length == INPUT_LINE_MAX && length == left)) {
			fail(input, "a line is over the limit of 1 MiB");
			fault_prefix(&input->fault, "line %ld: ", (long)input->line + 1);
			return NULL;
		}
		if (input->ended && !left)
			return NULL;
		/* One more byte shows whether a \r has a \n after it. */
		if (input->ended || length + 1 < left) {
			input->start += length;
			if (text_starts(line + length, "\r\n"))
				input->start += 2;
			else if (length < left)
				input->start++;
			input->line++;
			input->unterminated = length == left;
			line[length] = '\0';
			return line;
		}
	}
}

const char *input_peek(struct input *input, size_t *size)
{
	if (input->start == input->end && !input->ended)
		fill(input);
	*size = input->end - input->start;
	return input->buffer + input->start;
}

void input_skip(struct input *input, size_t size)
{
	for (; size; size--)
		input->line += input->buffer[input->start++] == '\n';
}

double input_progress(const struct input *input)
{
	return input->size ? (double)gzoffset(input->file) / (double)input->size : -1;
}
