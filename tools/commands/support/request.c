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
	       FAIL_IN(fault, name, "%s cannot be \"%s\"; write %s", name, text, hint);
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
	return take(request, name, money_parse_grouped, amount, MONEY_HINT, fault);
}

static bool take_moment(const struct request *request, const char *name,
			enum short_dates short_dates, struct typed_moment *typed,
			struct fault *fault)
{
	const char *text = request_text(request, name);
	const char *why = moment_parse_typed(text, time(NULL), short_dates, typed);

	return !why || FAIL_IN(fault, name, "%s cannot be \"%s\": %s", name, text, why);
}

static bool take_time(const struct request *request, const char *name, enum short_dates short_dates,
		      time_t *when, struct fault *fault)
{
	struct typed_moment typed;

	if (!request_text(request, name))
		return true;
	if (!take_moment(request, name, short_dates, &typed, fault))
		return false;
	*when = typed.when;
	return true;
}

bool request_time(const struct request *request, const char *name, time_t *when,
		  struct fault *fault)
{
	return take_time(request, name, SHORT_DATES_PAST, when, fault);
}

bool request_coming_time(const struct request *request, const char *name, time_t *when,
			 struct fault *fault)
{
	return take_time(request, name, SHORT_DATES_COMING, when, fault);
}

bool request_day(const struct request *request, const char *name, int *day, struct fault *fault)
{
	struct typed_moment typed;

	if (!request_text(request, name))
		return true;
	if (!take_moment(request, name, SHORT_DATES_REFUSED, &typed, fault))
		return false;
	*day = typed.day;
	return *day || FAIL_IN(fault, name, "%s must be after 1970-01-01", name);
}

bool request_last_day(const struct request *request, const char *name, int *day,
		      struct fault *fault)
{
	const char *text = request_text(request, name);

	if (!text || strcasecmp(text, "none") != 0)
		return request_day(request, name, day, fault);
	*day = NO_LAST_DAY;
	return true;
}

bool request_day_boundary(const struct request *request, const char *name, int *day,
			  struct fault *fault)
{
	time_t now = time(NULL);
	struct typed_moment typed;

	if (!request_text(request, name))
		return true;
	if (!take_moment(request, name, SHORT_DATES_PAST, &typed, fault))
		return false;
	if (!typed.is_relative && typed.when != zone_moment(typed.day * DAY))
		return FAIL_IN(fault, name,
			       "%s cannot be \"%s\": use is counted in whole days, so write a date",
			       name, request_text(request, name));
	*day = typed.day;
	/* Nothing has been used after now, so all of today lies before it. */
	if (typed.is_relative && typed.when >= now)
		++*day;
	return true;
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
