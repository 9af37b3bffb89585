#include "tools/sledger/client.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/zone.h"
#include "tools/input/sheet.h"
#include "tools/sledgerd/protocol.h"

static void write_parameter(FILE *target, char *separator, const char *name, const char *value)
{
	char *escaped = curl_easy_escape(NULL, value, 0);

	fprintf(target, "%c%s=%s", *separator, name, escaped);
	*separator = '&';
	curl_free(escaped);
}

static json_object *parameters_of(const struct command *command, const struct request *request)
{
	json_object *parameters = json_object_new_object();

	json_object_object_foreach (request->values, name, value)
		if (protocol_takes(command, name))
			json_object_object_add(parameters, name, json_object_get(value));
	return parameters;
}

static char *target_of(const struct command *command, json_object *parameters)
{
	struct text_stream stream;
	FILE *target = text_stream_open(&stream);
	char separator = '?';

	fprintf(target, PROTOCOL_PREFIX "%s", command->name);
	if (parameters) {
		json_object_object_foreach (parameters, name, value)
			write_parameter(target, &separator, name, json_object_get_string(value));
	}
	return text_stream_close(&stream);
}

static bool add_file_text(json_object *parameters, struct fault *fault)
{
	char *text = sheet_file_text(get_text(parameters, "file"), get_text(parameters, "encoding"),
				     fault);

	if (!text)
		return false;
	json_object_object_add(parameters, "file-text", json_object_new_string(text));
	free(text);
	return true;
}

/* A change always has a key, since it goes to the backup controller too if the first does not
 * reply. */
static const char *body_of(json_object *parameters, struct fault *fault)
{
	if (get_item(parameters, "file") && !add_file_text(parameters, fault))
		return NULL;
	/* With --amend the key is the grant's own, and sending it twice does no harm. */
	if (!get_item(parameters, "key") && !get_item(parameters, "amend"))
		put_text(parameters, "key", protocol_random().text);
	const char *body = json_object_to_json_string_ext(parameters, JSON_C_TO_STRING_PLAIN);

	if (strlen(body) <= PROTOCOL_BODY_MAX)
		return body;
	fault_set(fault, "sledgerd takes at most %d MiB at a time; split the file",
		  PROTOCOL_BODY_MAX >> 20);
	return NULL;
}

/* The answer's times are to be printed in the ledger's zone, wherever the caller is. */
static size_t take_header(char *bytes, size_t size, size_t count, void *unused)
{
	static const char name[] = ZONE_HEADER ":";
	char *line = memory_checked(strndup(bytes, size * count));

	(void)unused;
	if (!strncasecmp(line, name, strlen(name)))
		zone_import(line + strlen(name));
	free(line);
	return size * count;
}

/* Returns the HTTP status, or 0 with a fault. */
static long fetch(const char *url, const char *credential, const char *posted, char **body,
		  struct fault *fault)
{
	char *header = text_format("Authorization: " PROTOCOL_SCHEME "%s", credential);
	struct curl_slist *headers = curl_slist_append(NULL, header);
	size_t size;
	FILE *sink = open_memstream(body, &size);
	CURL *curl = curl_easy_init();
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	if (posted) {
		headers = curl_slist_append(headers, "Content-Type: application/json");
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, posted);
	}
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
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
			    const char *posted, json_object **result, struct fault *fault)
{
	long port = (long)site->server->port;
	char *url = text_format(strchr(host, ':') ? "http://[%s]:%ld%s" : "http://%s:%ld%s", host,
				port, target);
	char *credential = protocol_sign(site, target, posted, fault);
	char *body = NULL;
	long status = credential ? fetch(url, credential, posted, &body, fault) : 0;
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
		text_copy(site->server->servers ? site->server->servers : site->slurm.controllers);
	json_object *parameters = parameters_of(command, request);
	const char *posted = command->posted ? body_of(parameters, fault) : NULL;
	char *target = target_of(command, posted ? NULL : parameters);
	enum answer best = NO_ANSWER;
	char *rest;

	if (command->posted && !posted)
		*hosts = '\0';
	else
		fault_set(fault, "the ledger cannot be read from here, and slurm.conf names no "
				 "controller to ask");
	for (char *host = strtok_r(hosts, ", ", &rest);
	     host && !get_count(*result, "live") && !(posted && best != NO_ANSWER);
	     host = strtok_r(NULL, ", ", &rest)) {
		json_object *reply;
		struct fault why;
		enum answer answer = ask_host(site, host, target, posted, &reply, &why);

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
	if (posted && best == NO_ANSWER && !request_text(request, "dry-run"))
		fault_prefix(
			fault,
			"this change may or may not have been made, so repeat it with --key %s: ",
			get_text(parameters, "key"));
	free(target);
	json_object_put(parameters);
	free(hosts);
	return best;
}
