/* What a command is asked to do, whether on the command line or through sledgerd. */
#ifndef SLEDGER_SUPPORT_REQUEST_H
#define SLEDGER_SUPPORT_REQUEST_H

#include <json.h>
#include <sys/types.h>
#include <time.h>

#include "common/base/fault.h"
#include "common/base/money.h"

/* An option. `value` names its argument in the help: NULL for a switch, and "[=...]" if it is
 * optional. Those with no help come last, and are not listed. */
struct flag {
	const char *name;
	char letter;
	const char *value, *help;
};

#define NO_FLAGS ((const struct flag[]){ { 0 } })
#define FLAGS(...) ((const struct flag[]){ __VA_ARGS__, { 0 } })

struct request {
	json_object *values; /* the text of each option and operand, by name; "" for a switch */
	uid_t uid;
	bool remote;	   /* through sledgerd, so the caller sees only what is theirs */
	bool is_for_table; /* the result is only printed, so it may lack what the table does not
			      show */
};

/* NULL if it was not given. */
const char *request_text(const struct request *request, const char *name);

/* These leave the result alone, and succeed, if the option was not given. */
bool request_count(const struct request *request, const char *name, int64_t *count,
		   struct fault *fault);
bool request_duration(const struct request *request, const char *name, int64_t *seconds,
		      struct fault *fault);
bool request_size(const struct request *request, const char *name, int64_t *mib,
		  struct fault *fault);
bool request_money(const struct request *request, const char *name, micro_su *amount,
		   struct fault *fault);

/* In any form of moment.h. One with no year is read as sacct does, or for a coming time as sbatch.
 */
bool request_time(const struct request *request, const char *name, time_t *when,
		  struct fault *fault);
bool request_coming_time(const struct request *request, const char *name, time_t *when,
			 struct fault *fault);

/* The day of such a time, as the calendar numbers it. A last day may also be "none". */
bool request_day(const struct request *request, const char *name, int *day, struct fault *fault);
bool request_last_day(const struct request *request, const char *name, int *day,
		      struct fault *fault);

/*
 * The day at whose start a range of whole days begins or ends. It is the day itself for a date or
 * for now-30days, and tomorrow for now.
 */
bool request_day_boundary(const struct request *request, const char *name, int *day,
			  struct fault *fault);

/* Who is at the keyboard. To be freed. */
char *request_author(void);

#endif
