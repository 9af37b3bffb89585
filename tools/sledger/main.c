/* sledger: runs a subcommand here, or asks sledgerd to, and prints the result. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/commands/support/options.h"
#include "tools/sledger/client.h"
#include "tools/sledger/pawsey.h"

enum { EXIT_USAGE = 2 };

/* Left for the exit to free: freeing a long report piece by piece takes a tenth of its time. */
static json_object *volatile last_result;

static bool execute(const struct command *command, const struct request *request,
		    json_object **result, struct fault *fault)
{
	struct site *site =
		site_open(request_text(request, "config"), request_text(request, "ledger"),
			  command->served || command->posted, fault);
	enum answer answer = NO_ANSWER;

	if (!site)
		return false;

	bool must_ask = site_ledger_is_elsewhere(site) &&
			(command->served || (command->posted && site_is_served(site)));

	/* Settings of the caller's own are a what-if, which sledgerd cannot answer. */
	if (must_ask && !(command->works_without_ledger && site->settings_given))
		answer = client_ask(site, command, request, result, fault);
	if (answer == NO_ANSWER && (!must_ask || command->works_without_ledger)) {
		*result = json_object_new_object();
		answer = command->run(site, request, *result, fault) ? ANSWERED : REFUSED;
	}
	site_close(site);
	return answer == ANSWERED;
}

static void print(const struct command *command, json_object *result, const struct request *request)
{
	if (request_text(request, "json")) {
		puts(result_text(result));
		return;
	}
	if (command->print)
		command->print(result, request);
	fflush(stdout);
	JSON_EACH (note, get_item(result, "notes"))
		fprintf(table_is_parsable(request) ? stderr : stdout, "%s\n",
			json_object_get_string(note));
}

/* The pages make one object, whose other keys are the last page's. */
static void print_json_page(json_object *result, const char *list, bool is_first, int64_t *rows)
{
	if (is_first)
		printf("{\n  \"%s\": [", list);
	JSON_EACH (row, get_item(result, list))
		printf("%s\n    %s", (*rows)++ ? "," : "",
		       json_object_to_json_string_ext(row, JSON_C_TO_STRING_SPACED |
								   JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_object_del(result, list);
	if (!get_item(result, "next"))
		printf("\n  ],%s\n", result_text(result) + 1);
}

/* Returns the exit status, or -1 with a fault. */
static int answer_in_pages(const struct command *command, const struct request *request,
			   struct fault *fault)
{
	const struct command *runner =
		command == &pawsey_command ? pawsey_as_balance(request) : command;
	const char *list = command->paged_list ? command->paged_list(request) : NULL;
	int64_t rows = 0;
	int status = 0;

	if (list)
		put_text(request->values, "page", "");
	for (bool is_first = true, goes_on = true; goes_on && !ferror(stdout); is_first = false) {
		json_object *result = NULL;

		if (!execute(runner, request, &result, fault) ||
		    (command->save && !command->save(result, request, fault))) {
			json_object_put(result);
			return -1;
		}
		goes_on = list && get_item(result, "next");
		if (goes_on)
			put_text(request->values, "next", "");
		if (request_text(request, "json") && (goes_on || !is_first))
			print_json_page(result, list, is_first, &rows);
		else
			print(command, result, request);
		if (goes_on)
			put_text(request->values, "page", get_text(result, "next"));
		status = (int)get_count(result, "exit_status");
		if (goes_on)
			json_object_put(result);
		else
			last_result = result;
	}
	*fault->text = '\0';
	return status;
}

static int respond(const struct command *command, const struct request *request,
		   struct fault *fault)
{
	bool pawsey = command == &pawsey_command;
	int status = EXIT_SUCCESS;

	if (request_text(request, "version")) {
		puts("sledger " PACKAGE_VERSION);
	} else if (!command || request_text(request, "help")) {
		options_print_help(pawsey ? PAWSEY_PROGRAM : "sledger", commands, command);
	} else if ((status = answer_in_pages(command, request, fault)) < 0) {
		status = command == &check_command ? EXIT_USAGE : EXIT_FAILURE;
	}
	if (!fflush(stdout) && !ferror(stdout))
		return status;
	fault_set(fault, "cannot write the output: %s", strerror(errno));
	return EXIT_FAILURE;
}

int main(int count, char **arguments)
{
	struct request request = { .values = json_object_new_object(), .uid = getuid() };
	const struct command *command =
		strcmp(program_invocation_short_name, PAWSEY_PROGRAM) ? NULL : &pawsey_command;
	struct fault fault = { 0 };
	int status = EXIT_USAGE;

	setlocale(LC_CTYPE, "");
	tzset();
	ledger_stop_counting_memory();
	bool is_parsed =
		command ? pawsey_parse(count, arguments, &request, &fault)
			: options_parse(commands, count, arguments, &command, &request, &fault);

	request.is_for_table = !request_text(&request, "json");
	if (is_parsed)
		status = respond(command, &request, &fault);
	if (*fault.text)
		fprintf(stderr, "sledger: %s\n", fault.text);
	json_object_put(request.values);
	return status;
}
