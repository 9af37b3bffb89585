/* The #SBATCH lines of a job script. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "common/base/text.h"
#include "tools/commands/support/options.h"
#include "tools/input/input.h"
#include "tools/output/result.h"
#include "tools/slurm/sbatch/sbatch.h"

enum { WORDS_MAX = 10000 };

struct script {
	json_object *parts, *options; /* of the part in hand */
	VEC(char *) words;	      /* its options; the first is not one */
	bool skips_value;	      /* of an option that we do not know */
};

/* Undoes quotes and backslashes in place. Returns NULL at a comment or the line's end. */
static char *next_word(char **at, char *open_quote)
{
	char *from = *at + strspn(*at, " \t");
	char *word = from;
	char *to = from;

	if (!*from || *from == '#')
		return NULL;
	for (; *from && (*open_quote || !strchr(" \t#", *from)); from++) {
		if (*from == '\\' && from[1])
			*to++ = *++from;
		else if (*open_quote ? *from == *open_quote : *from == '"' || *from == '\'')
			*open_quote = (char)(*open_quote ? '\0' : *from);
		else
			*to++ = *from;
	}
	*at = *from == '#' ? from + strlen(from) : from + (*from != '\0');
	*to = '\0';
	return word;
}

/* A site's SPANK plugins add options to sbatch. One that is nearly one of sbatch's own is a slip.
 */
static bool is_foreign(const char *word)
{
	const char *names[OPTIONS_MAX] = { 0 };
	char name[64];

	if (!text_starts(word, "--"))
		return false;
	text_copy_part(name, sizeof(name), word + 2, strcspn(word + 2, "="));
	for (size_t i = 0; sbatch_flags[i].name; i++)
		if (text_starts(names[i] = sbatch_flags[i].name, name))
			return false;
	return !text_nearest(name, names);
}

static bool end_part(struct script *script, struct fault *fault)
{
	int count = (int)script->words.count;
	int taken = options_take(sbatch_flags, count, script->words.items, script->options, fault);
	bool done = taken == count ||
		    (taken > 0 && FAIL(fault, "\"%s\" in an #SBATCH line is not an option",
				       script->words.items[taken]));

	while (script->words.count > 1)
		free(script->words.items[--script->words.count]);
	return done;
}

static bool take_directive(struct script *script, char *line, struct fault *fault)
{
	char open_quote = '\0';

	script->skips_value = false;
	for (char *word; (word = next_word(&line, &open_quote));) {
		bool is_value = script->skips_value && *word != '-';

		script->skips_value = false;
		if (!strcasecmp(word, "hetjob") || !strcasecmp(word, "packjob")) {
			if (!end_part(script, fault))
				return false;
			script->options = add_row(script->parts);
		} else if (is_foreign(word)) {
			script->skips_value = !strchr(word, '=');
			*strchrnul(word, '=') = '\0';
			put_text(script->options, "unpriced", word);
		} else if (!is_value) {
			VEC_PUSH(script->words, text_copy(word));
		}
	}
	if (script->words.count > WORDS_MAX ||
	    json_object_array_length(script->parts) > SBATCH_PARTS_MAX)
		return FAIL(fault, "a job has at most %d parts, each of %d words", SBATCH_PARTS_MAX,
			    WORDS_MAX);
	return !open_quote || FAIL(fault, "a quote is never closed");
}

/* sbatch reads no further than the first command. */
static bool read_directives(struct script *script, struct input *input, struct fault *fault)
{
	for (char *line; (line = input_line(input));) {
		if (text_starts(line, "#PBS ") || text_starts(line, "#BSUB "))
			put_text(script->options, "pbs", "");
		else if (text_starts(line, "#BB_LUA") || text_starts(line, "#DW "))
			put_text(script->options, "bb", "");
		if (!strchr("#", line[strspn(line, " \t")]))
			break;
		if ((text_starts(line, "#SBATCH") || text_starts(line, "#SLURM")) &&
		    !take_directive(script, line + strlen(line[2] == 'B' ? "#SBATCH" : "#SLURM"),
				    fault)) {
			fault_prefix(fault, "%s:%ld: ", input->name, (long)input->line);
			return false;
		}
	}
	if (input->failed)
		return FAIL(fault, "%s", input->fault.text);
	if (end_part(script, fault))
		return true;
	fault_prefix(fault, "%s: ", input->name);
	return false;
}

bool sbatch_read_script(struct input *input, json_object *parts, struct fault *fault)
{
	struct script script = { .parts = parts, .options = add_row(parts) };

	VEC_PUSH(script.words, text_copy("sbatch"));
	bool done = input && read_directives(&script, input, fault);

	VEC_EACH (word, script.words)
		free(*word);
	free(script.words.items);
	input_close(input);
	return done;
}
