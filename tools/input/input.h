/* A file that a user gives us: plain or gzip, or standard input, read in bounded memory. */
#ifndef SLEDGER_INPUT_INPUT_H
#define SLEDGER_INPUT_INPUT_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "common/base/fault.h"

enum { INPUT_LINE_MAX = 1 << 20 };

struct input {
	const char *name;  /* for messages */
	const char *path;  /* NULL for standard input or a program's output */
	int64_t line;	   /* of the last one returned */
	bool unterminated; /* that line is the last, and has no ending */
	time_t written_at; /* now, for a pipe */
	bool failed;	   /* reading stopped early, for the reason in `fault` */
	struct fault fault;

	struct gzFile_s *file;
	char *buffer;
	size_t start, end;
	int64_t size; /* 0 if unknown */
	bool ended;
};

/* "-" is standard input. NULL on a fault. */
struct input *input_open(const char *path, struct fault *fault);
struct input *input_from_descriptor(int descriptor, const char *name);
struct input *input_from_text(const char *text, const char *name, struct fault *fault);
void input_close(struct input *input);

/* The next line without its ending, to use or change until the next call. NULL at the end. */
char *input_line(struct input *input);

/* What comes next, without taking it; ends with a 0, and is empty only at the end. */
const char *input_peek(struct input *input, size_t *size);
void input_skip(struct input *input, size_t size);

/* From 0 to 1, or negative if the size is unknown. */
double input_progress(const struct input *input);

#endif
