#include "tools/commands/support/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "tools/output/result.h"

static const struct flag common_flags[] = {
	{ "config", 0, "FILE", "the settings, instead of sledger.conf beside slurm.conf" },
	{ "ledger", 0, "FILE", "the ledger, instead of sledger.db in StateSaveLocation" },
	{ "json", 0, NULL, "print JSON" },
	{ "parsable2", 'P', NULL, "print exact values between bars" },
	{ "help", 'h', NULL, "print this help" },
	{ "version", 'V', NULL, "print the version" },
	{ 0 },
};

enum { FLAGS_MAX = OPTIONS_MAX, FIRST_LONG = 256 };

struct syntax {
	const struct flag *flags[FLAGS_MAX];
	const char *names[FLAGS_MAX + 1];
	struct option options[FLAGS_MAX + 1];
	char letters[3 * FLAGS_MAX + 40];
	int count;
};

static int takes_value(const struct flag *flag)
{
	if (!flag->value)
		return no_argument;
	return text_starts(flag->value, "[=") ? optional_argument : required_argument;
}

static void add_flags(struct syntax *syntax, const struct flag *flags)
{
	for (; flags->name; flags++, syntax->count++) {
		syntax->flags[syntax->count] = flags;
		syntax->names[syntax->count] = flags->name;
		syntax->options[syntax->count] =
			(struct option){ .name = flags->name,
					 .has_arg = takes_value(flags),
					 .val = FIRST_LONG + syntax->count };
		if (flags->letter)
			sprintf(strchr(syntax->letters, '\0'), "%c%.*s", flags->letter,
				takes_value(flags), "::");
	}
}

static const struct flag *find_flag(const struct syntax *syntax, int code)
{
	for (int i = 0; i < syntax->count; i++)
		if (code == FIRST_LONG + i ||
		    (code && syntax->flags[i] && code == syntax->flags[i]->letter))
			return syntax->flags[i];
	return NULL;
}

static bool bad_option(const struct syntax *syntax, int code, const char *argument,
		       struct fault *fault)
{
	const struct flag *flag = find_flag(syntax, optopt);

	if (flag)
		return FAIL(fault, "--%s %s", flag->name,
			    code == ':' ? "needs a value" : "takes no value");
	if (optopt)
		return FAIL(fault, "unknown option -%c; --help lists them", optopt);

	char *name = strndup(argument + 2, strcspn(argument + 2, "="));
	const char *guess = text_nearest(name, syntax->names);

	if (guess)
		fault_set(fault, "unknown option --%s; did you mean --%s?", name, guess);
	else
		fault_set(fault, "unknown option --%s; --help lists them", name);
	free(name);
	return false;
}

/* One such as "[JOB]..." takes all that follow, with commas between them. */
static bool take_operand(const char **names, const char *text, struct request *request,
			 struct fault *fault)
{
	*names += strspn(*names, " []");
	if (!**names)
		return FAIL(fault, "\"%s\" is one argument too many; see --help", text);

	size_t length = strcspn(*names, " ]");
	char *name = text_lower(strndup(*names, length));
	const char *earlier = request_text(request, name);
	bool is_list = text_starts(*names + length, "]...");
	char *value = is_list && earlier ? text_format("%s,%s", earlier, text) : text_copy(text);

	json_object_object_add(request->values, name, json_object_new_string(value));
	free(value);
	free(name);
	if (!is_list)
		*names += length;
	return true;
}

/* getopt takes a negative amount for an option, so each digit is one whose value is the rest. */
static bool parse(const struct command *command, int count, char **arguments, int name_at,
		  struct request *request, struct fault *fault)
{
	struct syntax syntax = { .letters = "-:0::1::2::3::4::5::6::7::8::9::" };
	const char *operands = command && command->operands ? command->operands : "";

	add_flags(&syntax, command ? command->flags : NO_FLAGS);
	add_flags(&syntax, common_flags);
	for (int code;
	     (code = getopt_long(count, arguments, syntax.letters, syntax.options, NULL)) != -1;) {
		const struct flag *flag = find_flag(&syntax, code);

		if (flag)
			json_object_object_add(request->values, flag->name,
					       json_object_new_string(optarg ? optarg : ""));
		else if (code == '?' || code == ':')
			return bad_option(&syntax, code, arguments[optind - 1], fault);
		else if (optind - 1 != name_at &&
			 !take_operand(&operands, arguments[optind - 1], request, fault))
			return false;
	}
	for (; optind < count; optind++)
		if (!take_operand(&operands, arguments[optind], request, fault))
			return false;
	operands += strspn(operands, " ]");
	if (command && isalpha((unsigned char)*operands) && !strchr(operands, ']') &&
	    !request_text(request, "help"))
		return FAIL(fault, "%.*s is missing; write: sledger %s %s",
			    (int)strcspn(operands, " "), operands, command->name,
			    command->operands);
	return true;
}

int options_take(const struct flag *flags, int count, char **arguments, json_object *values,
		 struct fault *fault)
{
	struct syntax syntax = { .letters = "+:" };

	add_flags(&syntax, flags);
	add_flags(&syntax, common_flags);
	optind = 0;
	for (int code;
	     (code = getopt_long(count, arguments, syntax.letters, syntax.options, NULL)) != -1;) {
		const struct flag *flag = find_flag(&syntax, code);

		if (!flag)
			return bad_option(&syntax, code, arguments[optind - 1], fault);
		json_object_object_add(values, flag->name,
				       json_object_new_string(optarg ? optarg : ""));
	}
	return optind;
}

static bool is_spelt_by(const struct flag *flag, const char *argument)
{
	if (text_starts(argument, "--")) {
		size_t length = strcspn(argument + 2, "=");

		return length == strlen(flag->name) && !strncmp(argument + 2, flag->name, length);
	}
	return flag->letter && argument[0] == '-' && argument[1] == flag->letter && !argument[2];
}

const struct flag *options_common_flag(const char *argument)
{
	for (const struct flag *flag = common_flags; flag->name; flag++)
		if (is_spelt_by(flag, argument))
			return flag;
	return NULL;
}

void options_copy_common(json_object *from, json_object *to)
{
	for (const struct flag *flag = common_flags; flag->name; flag++)
		if (get_item(from, flag->name))
			json_object_object_add(to, flag->name,
					       json_object_get(get_item(from, flag->name)));
}

const struct command *command_find(const struct command *const *list, const char *name)
{
	while (*list && strcmp((*list)->name, name) != 0)
		list++;
	return *list;
}

static bool unknown_command(const struct command *const *commands, const char *name,
			    struct fault *fault)
{
	const char *names[FLAGS_MAX] = { 0 };

	for (size_t i = 0; commands[i]; i++)
		names[i] = commands[i]->name;

	const char *guess = text_nearest(name, names);

	if (guess)
		return FAIL(fault, "unknown command \"%s\"; did you mean \"%s\"?", name, guess);
	return FAIL(fault, "unknown command \"%s\"; --help lists them", name);
}

bool options_parse(const struct command *const *commands, int count, char **arguments,
		   const struct command **command, struct request *request, struct fault *fault)
{
	int at = 1;

	for (; at < count && *arguments[at] == '-'; at++)
		if (!strcmp(arguments[at], "--config") || !strcmp(arguments[at], "--ledger"))
			at++;
	if (at < count && !strcmp(arguments[at], "help")) {
		put_text(request->values, "help", "");
		if (at + 1 == count)
			return true;
		*command = command_find(commands, arguments[at + 1]);
		return *command || unknown_command(commands, arguments[at + 1], fault);
	}
	if (at < count && !(*command = command_find(commands, arguments[at])))
		return unknown_command(commands, arguments[at], fault);
	if (!*command || !(*command)->parse)
		return parse(*command, count, arguments, at, request, fault);
	memmove(arguments + 1, arguments, (size_t)at * sizeof(*arguments));
	return (*command)->parse(count - 1, arguments + 1, request, fault);
}

bool options_parse_for(const struct command *command, int count, char **arguments,
		       struct request *request, struct fault *fault)
{
	return parse(command, count, arguments, 0, request, fault);
}

static void print_flags(const struct flag *flags)
{
	for (; flags->name && flags->help; flags++) {
		int used = printf(flags->letter ? "  -%c, " : "      ", flags->letter);

		used += printf(takes_value(flags) == optional_argument ? "--%s%s" : "--%s %s",
			       flags->name, flags->value ? flags->value : "");
		printf("%*s%s\n", GREATER(30 - used, 1), "", flags->help);
	}
}

void options_print_help(const char *program, const struct command *const *commands,
			const struct command *command)
{
	if (command) {
		printf("Usage: %s%s%s [OPTION]...%s%s\n", program, *command->name ? " " : "",
		       command->name, command->operands ? " " : "",
		       command->operands ? command->operands : "");
		printf("%s.\n\n", command->summary);
		if (command->details)
			printf("%s\n\n", command->details);
		print_flags(command->flags);
	} else {
		puts("Usage: sledger COMMAND [OPTION]...\nService Units, allocations and fair "
		     "share for Slurm.\n");
		for (size_t i = 0; commands[i]; i++)
			printf("  %-10s %s\n", commands[i]->name, commands[i]->summary);
		puts("\nEach command has its own --help. All of them take:");
	}
	print_flags(common_flags);
}
