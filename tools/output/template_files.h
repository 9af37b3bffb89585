/* The files of tools/output/templates. `embed-templates` builds every one of them into the
 * programs. */
#ifndef SLEDGER_OUTPUT_TEMPLATE_FILES_H
#define SLEDGER_OUTPUT_TEMPLATE_FILES_H

struct template_file {
	const char *name; /* without its ending */
	const char *text;
};

/* Ends with a NULL name. */
extern const struct template_file template_files[];

#endif
