/* Dates and times as sacct, spreadsheets and people write them, in this process's time zone. */
#ifndef SLEDGER_TEXT_MOMENT_H
#define SLEDGER_TEXT_MOMENT_H

#include <time.h>

#include "common/base/fault.h"
#include "common/base/units.h"

/* The two differ only for a local time in the hour that repeats when clocks go back. */
struct moment {
	time_t earlier, later;
	bool has_seconds;
};

/* Returns NULL, or why the text cannot be read. */
const char *moment_parse(const char *text, struct moment *moment);

/* Makes a zone such as Europe/Berlin this process's, before any time is read. */
bool moment_use_zone(const char *zone, struct fault *fault);

/* 2026-12-25T09:30:00 */
struct short_text moment_text(time_t when);

#endif
