#include "tools/clusters/connection.h"

#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/clusters/tls_demands.h"

#ifdef HAVE_MARIADB
#include <mysql.h>
#include <mysqld_error.h>
#endif

struct connection {
	struct text_stream statement;
	struct fault fault;
	unsigned error;
#ifdef HAVE_MARIADB
	MYSQL *server;
	MYSQL_RES *rows;
#endif
};

bool connection_is_sound(const struct connection *connection, struct fault *fault)
{
	if (connection->error)
		*fault = connection->fault;
	return !connection->error;
}

void connection_refuse(struct connection *connection, const char *why)
{
	connection->error = UINT_MAX;
	fault_set(&connection->fault, "cannot use the shared database: %s", why);
	connection->fault.code = FAULT_UNAVAILABLE;
}

FILE *statement_begin(struct connection *connection, const char *format, ...)
{
	FILE *statement = text_stream_open(&connection->statement);
	va_list args;

	va_start(args, format);
	vfprintf(statement, format, args);
	va_end(args);
	return statement;
}

void statement_put_text(FILE *statement, const char *text)
{
	fputs_unlocked("x'", statement);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		fputc_unlocked("0123456789abcdef"[*at >> 4], statement);
		fputc_unlocked("0123456789abcdef"[*at & 15], statement);
	}
	fputs_unlocked("',", statement);
}

char *sql_literal(const char *text)
{
	struct text_stream stream;

	statement_put_text(text_stream_open(&stream), text);
	char *literal = text_stream_close(&stream);

	*strrchr(literal, ',') = '\0';
	return literal;
}

void statement_put_numbers(FILE *statement, const int64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(statement, "%ld,", (long)numbers[i]);
}

#ifdef HAVE_MARIADB
static void note_error(struct connection *connection, const char *doing)
{
	connection->error = mysql_errno(connection->server);
	fault_set(&connection->fault, "cannot %s the shared database: %s", doing,
		  mysql_error(connection->server));
	connection->fault.code = FAULT_UNAVAILABLE;
}

static void start_library(void)
{
	mysql_library_init(0, NULL, NULL);
}

/*
 * The library reads its options as it connects, over any that were set by a call. So it is given a
 * file that includes the site's, and then spells out what that asks of TLS.
 */
static int write_options(const char *options_file, struct tls_demands tls, struct fault *fault)
{
	int file = memfd_create("options", MFD_CLOEXEC);
	bool done = file >= 0 && dprintf(file, "!include %s\n[sledger]\n", options_file) > 0;

	if (done && tls.is_required)
		done = dprintf(file, "ssl-enforce=1\nssl-verify-server-cert=%d\n",
			       tls.verifies_server) > 0;
	if (done)
		return file;
	fault_set(fault, "cannot pass on the option file %s: %m", options_file);
	if (file >= 0)
		close(file);
	return -1;
}

static void connect_to_server(struct connection *connection, int options, struct tls_demands tls)
{
	static const unsigned patience_s = 5;
	char *path = text_format("/proc/self/fd/%d", options);

	connection->server = memory_checked(mysql_init(NULL));
	mysql_options(connection->server, MYSQL_READ_DEFAULT_FILE, path);
	mysql_options(connection->server, MYSQL_READ_DEFAULT_GROUP, "sledger");
	mysql_options(connection->server, MYSQL_OPT_CONNECT_TIMEOUT, &patience_s);
	mysql_options(connection->server, MYSQL_OPT_READ_TIMEOUT, &patience_s);
	mysql_options(connection->server, MYSQL_OPT_WRITE_TIMEOUT, &patience_s);
	if (!mysql_real_connect(connection->server, NULL, NULL, NULL, NULL, 0, NULL, 0)) {
		note_error(connection, "reach");
	} else if (tls.is_required && !mysql_get_ssl_cipher(connection->server)) {
		connection_refuse(connection, "the option file asks for TLS, and the server offers "
					      "none; give the server a certificate");
	}
	free(path);
}

struct connection *connection_open(const char *options_file, struct fault *fault)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct tls_demands tls;

	if (!tls_demands_read(options_file, &tls, fault))
		return NULL;
	int options = write_options(options_file, tls, fault);

	if (options < 0)
		return NULL;
	pthread_once(&once, start_library);
	struct connection *connection = NEW(struct connection, 1);

	connect_to_server(connection, options, tls);
	close(options);
	/* A cluster that is cut off in a transaction must not keep the others' lock for long. */
	RUN(connection, "SET SESSION wait_timeout = 8, net_read_timeout = 8, net_write_timeout = "
			"8, innodb_lock_wait_timeout = 4, autocommit = 1");
	RUN(connection, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
	if (connection_is_sound(connection, fault))
		return connection;
	connection_close(connection);
	return NULL;
}

void connection_close(struct connection *connection)
{
	if (!connection)
		return;
	mysql_free_result(connection->rows);
	mysql_close(connection->server);
	free(connection);
}

bool connection_lacks_table(struct connection *connection)
{
	if (connection->error != ER_NO_SUCH_TABLE)
		return false;
	connection->error = 0;
	return true;
}

static bool send_statement(struct connection *connection, const char *sql)
{
	if (mysql_query(connection->server, sql))
		return false;
	connection->rows = mysql_store_result(connection->server);
	return connection->rows || !mysql_field_count(connection->server);
}

void statement_run(struct connection *connection)
{
	char *sql = text_stream_close(&connection->statement);

	mysql_free_result(connection->rows);
	connection->rows = NULL;
	if (!connection->error && !send_statement(connection, sql))
		note_error(connection, "use");
	free(sql);
}

char **statement_next_row(struct connection *connection)
{
	return connection->rows ? mysql_fetch_row(connection->rows) : NULL;
}
#else
struct connection *connection_open(const char *options_file, struct fault *fault)
{
	fault_set(fault, "cannot use %s: this sledger was built without MariaDB's client library",
		  options_file);
	return NULL;
}

void connection_close(struct connection *connection)
{
	free(connection);
}

bool connection_lacks_table(struct connection *connection)
{
	return connection;
}

void statement_run(struct connection *connection)
{
	free(text_stream_close(&connection->statement));
}

char **statement_next_row(struct connection *connection)
{
	(void)connection;
	return NULL;
}
#endif
