/* A file that we write for a user, and names that stay text in it. */
#ifndef SLEDGER_OUTPUT_OUTPUT_FILE_H
#define SLEDGER_OUTPUT_OUTPUT_FILE_H

#include <stdio.h>

#include "common/base/fault.h"

/* NULL on a fault. */
FILE *output_open(const char *path, struct fault *fault);

/* Likewise, but it replaces only an earlier web page, so that a slip costs no other file. */
FILE *output_open_page(const char *path, struct fault *fault);

/* Fails if any write did. */
bool output_close(FILE *file, const char *path, struct fault *fault);

void output_csv_text(FILE *file, const char *text);

/* Safe between tags and in a quoted attribute. */
void output_html_text(FILE *file, const char *text);

/* Safe as a name or a value in a query. */
void output_url_text(FILE *file, const char *text);

#endif
