#include "tools/slurm/sacct/history.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/ledger/catalog.h"
#include "tools/output/progress.h"
#include "tools/output/result.h"
#include "tools/slurm/program.h"

/* slurmdbd builds each answer in memory, and may refuse a long range. */
static const time_t WINDOW_S = 7 * DAY;

/* Stands between sacct's reader and the caller's visitor. */
struct relay {
	struct sacct_reading *target;
	struct sacct_reading reading;
	time_t start, end; /* of the window; 0 for a file */
	bool is_last, shows_progress;
	int64_t rows;
};

/* A run belongs to the window in which it ended, though sacct lists it in each that it touches. */
static bool is_in_window(const struct relay *relay, const struct sacct_job *job)
{
	if (!relay->end)
		return true;
	if (!job->ended)
		return relay->is_last;
	return job->ended >= relay->start && job->ended < relay->end;
}

static bool pass_on(const struct sacct_job *job, void *context, struct fault *fault)
{
	struct relay *relay = context;

	if (++relay->rows % PROGRESS_STEP == 0 && relay->shows_progress)
		progress_show("reading", relay->rows, input_progress(relay->reading.input));
	return !is_in_window(relay, job) ||
	       relay->target->visit(job, relay->target->context, fault);
}

/*
 * An account's name may have a bar in it, so the fields get a separator that nobody types. The
 * state asks for all that ran in the range; without it, runs with no eligible time are left out.
 */
static bool read_window(struct relay *relay, struct fault *fault)
{
	char start[32];
	char end[32];
	const char *arguments[] = {
		"sacct",     "-a", "-X",  "-D", "-P", "--local", "--delimiter=\x1f", "--noconvert",
		"--state=R", "-S", start, "-E", end,  "-o",	 (SACCT_FORMAT),     NULL
	};
	struct program sacct;
	size_t size;

	snprintf(start, sizeof(start), "uts%ld",
		 (long)GREATER(relay->start - MINUTE, SACCT_EARLIEST));
	snprintf(end, sizeof(end), "uts%ld", (long)GREATER(relay->end + MINUTE, SACCT_EARLIEST));
	if (!program_start(&sacct, arguments, false, fault))
		return false;
	relay->reading.input = sacct.output;
	relay->reading.delimiter = strchr(input_peek(sacct.output, &size), '\x1f') ? "\x1f" : NULL;
	return program_end(&sacct, sacct_read(&relay->reading, fault), "is slurmdbd running?",
			   fault);
}

/* A window with no rows may have failed, so the next one covers it again. */
static bool read_range(struct relay *relay, time_t start, time_t end, struct fault *fault)
{
	if (start >= end)
		return FAIL_IN(fault, "start", "the start is not before the end");
	relay->target->answered_until = start;
	for (relay->start = relay->end = start; relay->end < end;) {
		int64_t rows_before = relay->rows;

		relay->end = LESSER(relay->end + WINDOW_S, end);
		relay->is_last = relay->end == end;
		if (!read_window(relay, fault))
			return false;
		if (relay->rows > rows_before)
			relay->target->answered_until = relay->start = relay->end;
	}
	return true;
}

static void start_relay(struct relay *relay, struct sacct_reading *target)
{
	*relay = (struct relay){
		.target = target,
		.reading = { .needs = target->needs, .visit = pass_on, .context = relay },
	};
}

bool history_ask(time_t start, time_t end, struct sacct_reading *reading, struct fault *fault)
{
	struct relay relay;

	start_relay(&relay, reading);
	return read_range(&relay, start, end, fault);
}

static bool read_file(struct relay *relay, const struct request *request, struct fault *fault)
{
	relay->reading.columns = request_text(request, "columns");
	relay->reading.delimiter = request_text(request, "delimiter");
	relay->reading.input = input_open(request_text(request, "file"), fault);
	bool done = relay->reading.input && sacct_read(&relay->reading, fault);

	input_close(relay->reading.input);
	return done;
}

bool history_read(const struct request *request, time_t start, time_t end,
		  struct sacct_reading *reading, struct fault *fault)
{
	struct relay relay;
	bool done;

	start_relay(&relay, reading);
	relay.shows_progress = true;
	if (request_text(request, "file"))
		done = read_file(&relay, request, fault);
	else
		done = read_range(&relay, start, end, fault);
	progress_end();
	reading->steps = relay.reading.steps;
	return done;
}

void history_note_silence(json_object *result, const struct sacct_reading *reading, time_t end)
{
	if (reading->answered_until && reading->answered_until < end)
		add_note(result,
			 "sacct lists no run from %s on. If jobs ran then, slurmdbd has purged "
			 "them, "
			 "is behind, or could not answer: see its log.",
			 date_text(reading->answered_until).text);
}

void history_prices(const struct site *site, struct ledger *ledger, const struct settings *settings,
		    struct prices *prices, struct past *past)
{
	struct prices today = site_prices(site, ledger, settings);

	*prices = (struct prices){ 0 };
	*past = (struct past){ 0 };
	if (ledger) {
		catalog_load_price_lists(ledger, prices);
		catalog_load_past(ledger, past);
	}
	if (!prices->lists.count) {
		*prices = today;
		return;
	}
	prices_cover_earlier_runs(prices, settings);
	prices->hardware = today.hardware;
	today.hardware = NULL;
	prices_free(&today);
}

bool history_unpriced(const struct request *request, enum unpriced *choice, struct fault *fault)
{
	static const char *const words[] = {
		[UNPRICED_REFUSED] = "refuse",
		[UNPRICED_SKIPPED] = "skip",
		[UNPRICED_GUESSED] = "guess",
		[UNPRICED_AS_RECORDED] = "recorded",
	};
	const char *text = request_text(request, "unpriced");

	*choice = UNPRICED_REFUSED;
	for (size_t i = 0; text && i < COUNT_OF(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*choice = (enum unpriced)i;
			return true;
		}
	}
	return !text || FAIL_IN(fault, "unpriced",
				"--unpriced cannot be \"%s\"; write skip, guess or recorded", text);
}
