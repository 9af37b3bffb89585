#include "tools/commands/support/salvage.h"

#include <string.h>

#include "common/base/text.h"
#include "tools/input/input.h"

/* Far more than those sections have keys. It bounds the work on a file that is not ours. */
enum { LINES_KEPT_MAX = 100 };

/* Where the server is must survive a slip in these very keys, or it would be open to all hosts. */
static const char *mended_key(const char *key)
{
	static const char *const addresses[] = { "listen", "port", "hosts", NULL };
	const char *meant = text_nearest(key, addresses);

	return meant ? meant : key;
}

/* Returns whether the line is sound in that section, and then adds it to the settings. */
static bool try_line(struct settings **settings, const char *section, const char *key,
		     const char *value)
{
	char *text = text_format("%s[%s]\n%s = %s\n", (*settings)->text, section, key, value);
	struct settings *longer = settings_parse(text, "", &(struct fault){ 0 });

	free(text);
	if (!longer)
		return false;
	settings_destroy(*settings);
	*settings = longer;
	return true;
}

/* A section's heading may be the faulty line, so each key is tried in all three. */
struct settings *settings_salvage(const char *path)
{
	struct fault ignored;
	struct settings *settings = settings_parse("", "", &ignored);
	struct input *input = input_open(path, &ignored);
	size_t kept = 0;

	for (char *value; input && kept < LINES_KEPT_MAX && (value = input_line(input));) {
		const char *key = text_trim(strsep(&value, "=:"));

		if (!value || strchr(";#[", *key))
			continue;
		kept += try_line(&settings, "server", key, value) ||
			try_line(&settings, "notices", key, value) ||
			try_line(&settings, "shared", key, value) ||
			try_line(&settings, "server", mended_key(key), value);
	}
	input_close(input);
	return settings;
}
