#include "common/pricing/sacct_values.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/base/units.h"

enum { VALUE_MAX = 64 };

static bool take_count(const char **text, int64_t *count, int64_t most)
{
	size_t length = strspn(*text, "0123456789");
	char part[VALUE_MAX];

	*text += length;
	return text_copy_part(part, sizeof(part), *text - length, length) &&
	       parse_count(part, count) && *count <= most;
}

bool says_nothing(const char *text)
{
	static const char *const words[] = { "",	  "Unknown",	     "None", "INVALID",
					     "UNLIMITED", "Partition_Limit", "N/A" };

	for (size_t i = 0; i < COUNT_OF(words) && !isdigit((unsigned char)*text); i++)
		if (!strcasecmp(text, words[i]))
			return true;
	return false;
}

bool says_no_nodes(const char *node_list)
{
	/* A table may have cut "None assigned" short. */
	return !strncasecmp(node_list, "None assig", strlen("None assig"));
}

bool parse_job_id(const char *text, struct job_id *id)
{
	int64_t offset;

	*id = (struct job_id){ 0 };
	if (!take_count(&text, &id->raw, UINT32_MAX) || !id->raw)
		return false;
	if (*text == '_') {
		id->array = id->raw;
		id->raw = 0;
		id->is_range = *++text == '[';
		if (!id->is_range && !take_count(&text, &id->task, UINT32_MAX))
			return false;
	} else if (*text == '+') {
		text++;
		if (!take_count(&text, &offset, UINT16_MAX))
			return false;
		id->raw += offset;
	}
	return id->is_range || !*text || (*text == '.' && isalnum((unsigned char)text[1]));
}

/* A state may be followed by "by 123", or be cut short by a table. */
bool parse_state(const char *text, enum sacct_state *state, const char **name)
{
	static const struct {
		const char *name, *code;
		enum sacct_state state;
	} states[] = {
		{ "COMPLETED", "CD", STATE_ENDED },	 { "CANCELLED", "CA", STATE_ENDED },
		{ "FAILED", "F", STATE_ENDED },		 { "TIMEOUT", "TO", STATE_ENDED },
		{ "OUT_OF_MEMORY", "OOM", STATE_ENDED }, { "PREEMPTED", "PR", STATE_ENDED },
		{ "REQUEUED", "RQ", STATE_ENDED },	 { "RESIZING", "RS", STATE_RESIZED },
		{ "BOOT_FAIL", "BF", STATE_ENDED },	 { "DEADLINE", "DL", STATE_ENDED },
		{ "REVOKED", "RV", STATE_ENDED },	 { "SPECIAL_EXIT", "SE", STATE_ENDED },
		{ "REQUEUE_HOLD", "RH", STATE_ENDED },	 { "REQUEUE_FED", "RF", STATE_ENDED },
		{ "LAUNCH_FAILED", "LF", STATE_ENDED },	 { "NODE_FAIL", "NF", STATE_NODE_FAIL },
		{ "PENDING", "PD", STATE_LIVE },	 { "RUNNING", "R", STATE_LIVE },
		{ "SUSPENDED", "S", STATE_SUSPENDED },	 { "COMPLETING", "CG", STATE_LIVE },
		{ "CONFIGURING", "CF", STATE_LIVE },	 { "STOPPED", "ST", STATE_LIVE },
		{ "SIGNALING", "SI", STATE_LIVE },	 { "STAGE_OUT", "SO", STATE_LIVE },
	};
	size_t length = strcspn(text, " +");

	for (size_t i = 0; i < COUNT_OF(states) && length; i++) {
		if ((!strncasecmp(text, states[i].name, length) &&
		     (!states[i].name[length] || text[length] == '+')) ||
		    !strcasecmp(text, states[i].code)) {
			*state = states[i].state;
			*name = states[i].name;
			return true;
		}
	}
	return false;
}

bool parse_cpu_time(const char *text, int64_t *seconds)
{
	int64_t days = 0;

	if (strchr(text, '-') && (!take_count(&text, &days, UINT32_MAX) || *text++ != '-'))
		return false;
	if (!strchr(text, ':') || !parse_duration(text, seconds))
		return false;
	*seconds += days * DAY;
	return true;
}

bool parse_memory_request(const char *text, struct memory_request *request)
{
	/* Old releases leaked their flag for "per CPU" into the figure. */
	static const int64_t leaked_flag = INT64_C(1) << 31;
	size_t length = strlen(text);
	bool marked = length && strchr("cn?", text[length - 1]);
	char size[VALUE_MAX];

	request->per = '\0';
	if (marked)
		request->per = text[length - 1];
	if (!text_copy_part(size, sizeof(size), text, length - marked) ||
	    !parse_size(size, &request->mib))
		return false;
	if (request->per == 'n' && request->mib >= leaked_flag)
		*request = (struct memory_request){ .mib = request->mib - leaked_flag, .per = 'c' };
	return true;
}
