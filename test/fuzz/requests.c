/*
 * A libFuzzer target for what sledgerd is sent: the API's queries and bodies, and the pages' forms.
 * Each input runs on a fresh copy of the ledger $FUZZ_LEDGER.template.
 *
 * Its first line is "USER METHOD PATH?QUERY", its second the body, and the rest what squeue says.
 * The functions here that have the product's names stand in for munge, chance and squeue.
 *
 * With FUZZ_SEEDS set, every request must succeed, which shows that the seeds are still good.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/ledger/ledger.h"
#include "tools/sledgerd/answer.h"
#include "tools/sledgerd/protocol.h"
#include "tools/sledgerd/web/web.h"
#include "tools/slurm/program.h"
#include "tools/slurm/squeue.h"

static const char *user, *queue;

const char *question_header(const struct question *question, const char *name)
{
	(void)question;
	return strcmp(name, "X-Remote-User") != 0 ? PROTOCOL_SCHEME : user;
}

bool protocol_verify(const struct site *site, const char *credential, const char *target,
		     const char *body, uid_t *uid, struct fault *fault)
{
	(void)site, (void)credential, (void)target, (void)body, (void)fault;
	*uid = strcmp(user, "root") != 0 ? 1001 : 0;
	return true;
}

struct short_text protocol_random(void)
{
	return (struct short_text){ "s" };
}

bool program_start(struct program *program, const char *const *arguments, bool quietly,
		   struct fault *fault)
{
	(void)quietly;
	program->output = input_from_text(queue, arguments[0], fault);
	return program->output;
}

bool program_end(struct program *program, bool was_read, const char *advice, struct fault *fault)
{
	(void)advice, (void)fault;
	input_close(program->output);
	return was_read;
}

/* The template is of an earlier format, and is upgraded only once. */
int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
	char *template = text_format("%s.template", getenv("FUZZ_LEDGER"));
	struct fault fault;

	(void)count, (void)arguments;
	if (!ledger_file_upgrade(template, NULL, &fault))
		abort();
	free(template);
	return 0;
}

/* The spare goes too, or it would bring back the changes of earlier inputs. */
static void restore_ledger(const char *path)
{
	char *template = text_format("%s.template", path);
	char *spare = text_format("%.*s.changes", (int)(strlen(path) - strlen(".db")), path);
	int from = open(template, O_RDONLY), to = creat(path, 0600);

	if (sendfile(to, from, NULL, 1 << 30) <= 0)
		abort();
	unlink(spare);
	close(from);
	close(to);
	free(spare);
	free(template);
}

static unsigned ask(const struct site *site, const char *method, char *query, const char *body)
{
	struct question question = { .method = method,
				     .path = strsep(&query, "?"),
				     .target = "",
				     .parameters = json_object_new_object(),
				     .body = body };
	bool is_api = text_starts(question.path, PROTOCOL_PREFIX);

	for (char *value; (value = strsep(&query, "&"));) {
		const char *name = strsep(&value, "=");

		json_object_object_add(question.parameters, name,
				       json_object_new_string(value ? value : ""));
	}
	struct reply reply = (is_api ? answer_question : web_answer)(site, &question);

	if (text_starts(reply.type, "text/html") && strstr(reply.text, "<script"))
		abort();
	if (getenv("FUZZ_SEEDS") && reply.status >= MHD_HTTP_BAD_REQUEST) {
		fprintf(stderr, "%s\nthis seed got %u; correct it in test/fuzz/seeds\n", reply.text,
			reply.status);
		_exit(1);
	}
	json_object_put(question.parameters);
	free(reply.text);
	return reply.status;
}

static char *next(char **rest, const char *separator)
{
	static char nothing[] = "";

	return *rest ? strsep(rest, separator) : nothing;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const char *ledger = getenv("FUZZ_LEDGER");
	char *text = text_format("%.*s", (int)size, (const char *)bytes), *rest = text;
	char *line = next(&rest, "\n"), *body = next(&rest, "\n");
	struct waiting_job job;
	struct fault fault;

	if (!ledger)
		abort();
	restore_ledger(ledger);
	struct site *site = site_open("sledger.conf", ledger, false, &fault);

	queue = next(&rest, "");
	squeue_ask((struct job_name){ .id = 7, .task = size % 2 ? 1 : -1 }, &job);
	user = next(&line, " ");
	const char *method = next(&line, " ");
	char balance[] = PROTOCOL_PREFIX "balance";

	/* No change that is accepted may leave the books unreadable. */
	if (ask(site, method, next(&line, ""), body) == MHD_HTTP_OK && !strcmp(method, "POST")) {
		user = "root";
		if (ask(site, "GET", balance, "") != MHD_HTTP_OK)
			abort();
	}
	site_close(site);
	free(text);
	return 0;
}
