/* The files of tools/output/templates, which are built into the program. */
#ifndef SLEDGER_OUTPUT_TEMPLATE_FILES_H
#define SLEDGER_OUTPUT_TEMPLATE_FILES_H

/* "" if there is none of that name, which is without its ending. */
const char *web_file(const char *wanted);

#endif
