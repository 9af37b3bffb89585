#include "common/pricing/job_defaults.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"

void job_defaults_write(FILE *out, const char *owner, const struct defaults *defaults)
{
	fprintf(out, "\n%s\t%ld\t%d\t%s", owner, (long)defaults->wall_s,
		defaults->overrides_partition, defaults->qos);
}

bool job_defaults_find(const char *text, const char *owner, struct defaults *defaults)
{
	char *start = text_format("\n%s\t", owner);
	char *at = strstr(text, start);

	*defaults = (struct defaults){ 0 };
	if (at) {
		defaults->wall_s = strtoll(at + strlen(start), &at, 10);
		defaults->overrides_partition = strtol(at, &at, 10);
		at += *at == '\t';
		text_copy_part(defaults->qos, sizeof(defaults->qos), at, strcspn(at, "\t\n"));
	}
	free(start);
	return at;
}
