#include "tools/output/template_files.h"

#include <string.h>

#define FILES(EACH)                                                                                \
	EACH(change, html)                                                                         \
	EACH(failure, html)                                                                        \
	EACH(foot, html)                                                                           \
	EACH(head, html)                                                                           \
	EACH(meter, html)                                                                          \
	EACH(mine, html) EACH(project, html) EACH(quote, html) EACH(site, html) EACH(style, css)

#define INCLUDE(name, ending)                                                                      \
	__asm__(".pushsection .rodata\n.globl page_" #name "\npage_" #name                         \
		": .incbin \"" PAGES_FOLDER "/" #name "." #ending "\"\n.byte 0\n.popsection");     \
	extern const char page_##name[];

#define RETURN_IF_WANTED(name, ending)                                                             \
	if (!strcmp(wanted, #name))                                                                \
		return page_##name;

FILES(INCLUDE)

const char *web_file(const char *wanted)
{
	FILES(RETURN_IF_WANTED)
	return "";
}
