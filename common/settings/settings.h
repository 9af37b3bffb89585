/* sledger.conf. */
#ifndef SLEDGER_SETTINGS_SETTINGS_H
#define SLEDGER_SETTINGS_SETTINGS_H

#include "common/base/fault.h"
#include "common/pricing/tariff.h"
#include "common/settings/item_sections.h"
#include "common/settings/policy.h"

enum { SETTINGS_SIZE_MAX = 1024 * 1024, SETTINGS_DEFAULT_PORT = 6821 };

struct settings {
	struct policy policy;
	VEC(struct tariffs) tariffs; /* by date; there is always a first, which has none */
	struct item_sections items;
	char *forward; /* another jobcomp plugin, or NULL */
	int64_t port;
	char *listen;  /* NULL: every address */
	char *servers; /* NULL: the controllers in slurm.conf */
	int64_t takes_changes;
	int64_t watches;		    /* sledgerd keeps the ledger from slurmdbd */
	char *web_socket, *web_group;	    /* NULL: no pages */
	char *notice_program;		    /* NULL: no notices */
	int64_t notice_days, notice_unused; /* before a grant's end, with this part of it left */
	char *shared_options;		    /* MariaDB's option file for a shared budget, or NULL */
	char *withdrawn; /* says which lines to delete, since they no longer count; or NULL */
	char *text;	 /* as it was read */
};

/* NULL on a fault, which names `origin`, the line and the mend. "" gives the defaults. */
struct settings *settings_parse(const char *text, const char *origin, struct fault *fault);

/* A file that is absent and not `required` gives the defaults. */
struct settings *settings_load(const char *path, bool required, struct fault *fault);

const struct tariffs *settings_tariffs(const struct settings *settings, time_t when);

struct settings *settings_copy(const struct settings *settings);
void settings_destroy(struct settings *settings);

#endif
