/* The files of tools/web/pages, which are built into the program. */
#ifndef SLEDGER_WEB_FILES_H
#define SLEDGER_WEB_FILES_H

/* "" if there is none of that name, which is without its ending. */
const char *web_file(const char *wanted);

#endif
