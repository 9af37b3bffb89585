#include "tools/sledgerd/serving.h"

#include <math.h>
#include <microhttpd.h>
#include <pthread.h>

#include "common/base/clock.h"
#include "tools/sledgerd/protocol.h"
#include "tools/sledgerd/request_slots.h"

/* For each caller. A change takes the ledger's write lock, so it counts as ten reports. */
enum { REPORTS_PER_S = 200, BURST_S = 10, REPORTS_PER_CHANGE = 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct id_index callers;
static VEC(double) paid_until; /* the moment until which each has used up its rate */

static bool is_within_rate(uid_t uid, int cost)
{
	double now = clock_seconds();

	pthread_mutex_lock(&lock);
	if (id_index_find(&callers, uid) == NOWHERE) {
		id_index_set(&callers, uid, (uint32_t)paid_until.count);
		VEC_PUSH(paid_until, now);
	}
	double *until = &paid_until.items[id_index_find(&callers, uid)];
	bool is_within = *until < now + BURST_S;

	if (is_within)
		*until = fmax(*until, now) + (double)cost / REPORTS_PER_S;
	pthread_mutex_unlock(&lock);
	return is_within;
}

unsigned serving_status(const struct fault *fault)
{
	static const unsigned statuses[] = { [FAULT_INVALID] = MHD_HTTP_BAD_REQUEST,
					     [FAULT_UNKNOWN] = MHD_HTTP_NOT_FOUND,
					     [FAULT_CONFLICT] = MHD_HTTP_CONFLICT,
					     [FAULT_FORBIDDEN] = MHD_HTTP_FORBIDDEN,
					     [FAULT_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE };

	return statuses[fault->code];
}

unsigned serving_refuse(struct fault *fault, enum fault_code code, const char *why)
{
	fault_set(fault, "%s", why);
	fault->code = code;
	return serving_status(fault);
}

static bool takes_all(const struct command *command, json_object *values, struct fault *fault)
{
	json_object_object_foreach (values, name, value) {
		(void)value;
		if (!protocol_takes(command, name))
			return FAIL(fault, "%s takes no parameter \"%s\"", command->name, name);
	}
	return protocol_has_operands(command, values, fault);
}

unsigned serve_command(const struct site *site, const struct command *command, uid_t uid,
		       json_object *values, json_object *result, struct fault *fault)
{
	struct request request = { .values = values, .uid = uid, .remote = true };

	if (command->posted && !site->server->takes_changes)
		return serving_refuse(
			fault, FAULT_FORBIDDEN,
			"only root and SlurmUser may do this, on the controller: this site "
			"has not set changes = yes under [server]");
	if (!takes_all(command, values, fault))
		return serving_status(fault);
	if (!site_has_ledger(site))
		return serving_refuse(fault, FAULT_UNAVAILABLE, "sledgerd has no ledger to read");
	if (uid && !is_within_rate(uid, command->posted ? REPORTS_PER_CHANGE : 1)) {
		serving_refuse(fault, FAULT_UNAVAILABLE,
			       "you have asked sledgerd too often; wait a few seconds");
		return MHD_HTTP_TOO_MANY_REQUESTS;
	}
	struct request_slot *slot = request_slots_take(uid, PROTOCOL_PATIENCE_S);

	if (!slot)
		return serving_refuse(fault, FAULT_UNAVAILABLE, "sledgerd is busy; try again");
	bool done = command->run(site, &request, result, fault);

	request_slots_release(slot);
	return done ? MHD_HTTP_OK : serving_status(fault);
}
