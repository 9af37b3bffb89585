#include "tools/sledger/client.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "tools/protocol/protocol.h"
#include "tools/text/moment.h"

static void write_parameter(FILE *target, char *separator, const char *name, const char *value)
{
	char *escaped = curl_easy_escape(NULL, value, 0);

	fprintf(target, "%c%s=%s", *separator, name, escaped);
	*separator = '&';
	curl_free(escaped);
}

/* A date is a day of the ledger's, wherever the caller is. */
static bool takes_date(const struct command *command, const char *name)
{
	for (const struct flag *flag = command->flags; flag->name; flag++)
		if (!strcmp(flag->name, name))
			return flag->value && !strcmp(flag->value, "DATE");
	return false;
}

static char *target_of(const struct command *command, const struct request *request)
{
	char *text = NULL;
	size_t size;
	FILE *target = open_memstream(&text, &size);
	char separator = '?';

	fprintf(target, PROTOCOL_PREFIX "%s", command->name);
	json_object_object_foreach (request->values, name, value) {
		struct short_text seconds;
		struct fault ignored;
		time_t when;

		/* The server's time zone may not be the caller's. */
		if ((!strcmp(name, "start") || !strcmp(name, "end") || !strcmp(name, "begin")) &&
		    !takes_date(command, name) && request_time(request, name, &when, &ignored) &&
		    when > 1000000000) {
			snprintf(seconds.text, sizeof(seconds.text), "%ld", (long)when);
			write_parameter(target, &separator, name, seconds.text);
		} else if (protocol_takes(command, name)) {
			write_parameter(target, &separator, name, json_object_get_string(value));
		}
	}
	fclose(target);
	return text;
}

/* Returns the HTTP status, or 0 with a fault. */
static long fetch(const char *url, const char *credential, char **body, struct fault *fault)
{
	char *header = text_format("Authorization: " PROTOCOL_SCHEME "%s", credential);
	struct curl_slist *headers = curl_slist_append(NULL, header);
	size_t size;
	FILE *sink = open_memstream(body, &size);
	CURL *curl = curl_easy_init();
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, sink);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 2L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, 3L * PROTOCOL_PATIENCE_S);

	CURLcode outcome = curl_easy_perform(curl);

	if (outcome)
		fault_set(fault, "%s", curl_easy_strerror(outcome));
	else
		curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_cleanup(curl);
	fclose(sink);
	curl_slist_free_all(headers);
	free(header);
	return status;
}

static enum answer ask_host(const struct site *site, const char *host, const char *target,
			    json_object **result, struct fault *fault)
{
	long port = site->settings ? (long)site->settings->port : SETTINGS_DEFAULT_PORT;
	char *url = text_format(strchr(host, ':') ? "http://[%s]:%ld%s" : "http://%s:%ld%s", host,
				port, target);
	char *credential = protocol_sign(site, target, fault);
	char *body = NULL;
	long status = credential ? fetch(url, credential, &body, fault) : 0;
	enum answer answer = NO_ANSWER;

	*result = status ? json_tokener_parse(body) : NULL;
	if (status && !json_object_is_type(*result, json_type_object))
		fault_set(fault, "the answer is not sledgerd's");
	else if (status == 200)
		answer = ANSWERED;
	else if (status)
		fault_set(fault, "%s", get_text(*result, "error"));
	if (status >= 400 && status < 500 && get_item(*result, "error"))
		answer = REFUSED;
	if (answer == NO_ANSWER)
		fault_prefix(fault,
			     "the ledger cannot be read from here, and asking sledgerd at %s:%ld "
			     "failed: ",
			     host, port);
	free(body);
	free(credential);
	free(url);
	return answer;
}

/* A sledgerd beside a running slurmctld knows the live jobs, so its answer is the one preferred. */
enum answer client_ask(const struct site *site, const struct command *command,
		       const struct request *request, json_object **result, struct fault *fault)
{
	char *hosts =
		text_copy(site->settings && site->settings->servers ? site->settings->servers
								    : site->slurm.controllers);
	char *target = target_of(command, request);
	enum answer best = NO_ANSWER;
	char *rest;

	fault_set(fault,
		  "the ledger cannot be read from here, and slurm.conf names no controller to ask");
	for (char *host = strtok_r(hosts, ", ", &rest); host && !get_count(*result, "live");
	     host = strtok_r(NULL, ", ", &rest)) {
		json_object *reply;
		struct fault why;
		enum answer answer = ask_host(site, host, target, &reply, &why);

		if (answer < best || (answer == ANSWERED && get_count(reply, "live")) ||
		    best == NO_ANSWER) {
			json_object_put(*result);
			*result = json_object_get(reply);
			best = answer;
			if (answer != ANSWERED)
				*fault = why;
		}
		json_object_put(reply);
	}
	free(target);
	free(hosts);
	return best;
}
