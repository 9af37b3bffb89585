/*
 * A connection to MariaDB. As with the ledger, errors stick: after one, nothing more is run, and
 * connection_is_sound() gives the cause. Texts go in as hexadecimal, so none can be read as SQL.
 */
#ifndef SLEDGER_CLUSTERS_CONNECTION_H
#define SLEDGER_CLUSTERS_CONNECTION_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/fault.h"

/* NULL, with a fault, if it cannot be made. It waits 5 s at most, as does each statement. */
struct connection *connection_open(const char *options_file, struct fault *fault);

/* Rolls back whatever is not committed. Accepts NULL. */
void connection_close(struct connection *connection);

bool connection_is_sound(const struct connection *connection, struct fault *fault);

/* Makes it fail, for something that is wrong with what the database holds. */
void connection_refuse(struct connection *connection, const char *why);

/* Clears the error if it was only that a table does not exist. */
bool connection_lacks_table(struct connection *connection);

/* Starts a statement, which is written to the result and then run. */
__attribute__((format(printf, 2, 3))) FILE *statement_begin(struct connection *connection,
							    const char *format, ...);
void statement_run(struct connection *connection);

/* A text as SQL has it. To be freed. */
char *sql_literal(const char *text);

/* Each is followed by a comma. */
void statement_put_text(FILE *statement, const char *text);
void statement_put_numbers(FILE *statement, const int64_t *numbers, size_t count);

#define NUMBERS(...)                                                                               \
	(const int64_t[]){ __VA_ARGS__ }, sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t)
#define RUN(connection, ...) (statement_begin(connection, __VA_ARGS__), statement_run(connection))

/* The last statement's rows, each as its texts, until the next statement. NULL after the last. */
char **statement_next_row(struct connection *connection);

static inline int64_t number_in(const char *text)
{
	return strtoll(text, NULL, 10);
}

#endif
