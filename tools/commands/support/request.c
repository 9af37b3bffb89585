#include "tools/commands/support/request.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/moment.h"
#include "common/base/text.h"

const char *request_text(const struct request *request, const char *name)
{
	return json_object_get_string(json_object_object_get(request->values, name));
}

static bool take(const struct request *request, const char *name,
		 bool (*parse)(const char *, int64_t *), int64_t *value, const char *hint,
		 struct fault *fault)
{
	const char *text = request_text(request, name);

	return !text || parse(text, value) ||
	       FAIL(fault, "%s cannot be \"%s\"; write %s", name, text, hint);
}

bool request_count(const struct request *request, const char *name, int64_t *count,
		   struct fault *fault)
{
	return take(request, name, parse_count, count, "a whole number", fault);
}

bool request_duration(const struct request *request, const char *name, int64_t *seconds,
		      struct fault *fault)
{
	return take(request, name, parse_duration, seconds, "minutes, H:MM:SS or D-HH:MM:SS",
		    fault);
}

bool request_size(const struct request *request, const char *name, int64_t *mib,
		  struct fault *fault)
{
	return take(request, name, parse_size, mib, "a size such as 3500M or 115G", fault);
}

bool request_money(const struct request *request, const char *name, micro_su *amount,
		   struct fault *fault)
{
	return take(request, name, money_parse, amount,
		    "SU such as 250000 or 0.5: under 10^12, to six places, with no separators",
		    fault);
}

bool request_time(const struct request *request, const char *name, time_t *when,
		  struct fault *fault)
{
	const char *text = request_text(request, name);
	struct moment moment;
	struct tm local;

	if (!text)
		return true;
	if (!strcasecmp(text, "now") || !strcasecmp(text, "today")) {
		*when = time(NULL);
		if (!strcasecmp(text, "today") && localtime_r(when, &local))
			*when = mktime(&(struct tm){ .tm_year = local.tm_year,
						     .tm_mon = local.tm_mon,
						     .tm_mday = local.tm_mday,
						     .tm_isdst = -1 });
		return true;
	}
	const char *why = moment_parse(text, &moment);

	if (why)
		return FAIL(fault, "%s cannot be \"%s\": %s", name, text, why);
	*when = moment.earlier;
	return true;
}

bool request_day(const struct request *request, const char *name, int *day, struct fault *fault)
{
	const char *text = request_text(request, name);
	struct short_text now = moment_text(time(NULL));
	const char *why =
		text ? moment_parse_day(strcasecmp(text, "today") ? text : now.text, day) : NULL;

	return !why || FAIL(fault, "%s cannot be \"%s\": %s", name, text, why);
}

char *request_author(void)
{
	const struct passwd *user = getpwuid(getuid());
	const char *behind = getenv("SUDO_USER");
	char *own = user ? text_copy(user->pw_name) : text_format("uid %u", getuid());
	char *author = behind && *behind ? text_format("%s as %s", behind, own) : text_copy(own);

	free(own);
	return author;
}
