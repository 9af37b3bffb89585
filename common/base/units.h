/* Counts, times and sizes, written as for sbatch. Parsers take the whole text or fail. */
#ifndef SLEDGER_BASE_UNITS_H
#define SLEDGER_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MINUTE INT64_C(60)
#define HOUR INT64_C(3600)
#define DAY INT64_C(86400)

/* No parsed count or size is larger, so the product of two fits in 128 bits with room to spare. */
#define COUNT_MAX INT64_C(999999999999999)
#define DURATION_MAX (36525 * DAY)

bool parse_count(const char *text, int64_t *count);

/* A count that may end in K, M, G or T, for powers of 1024. */
bool parse_scaled(const char *text, int64_t *count);

/* MIN, MIN:SEC, H:MIN:SEC, D-H, D-H:MIN or D-H:MIN:SEC. */
bool parse_duration(const char *text, int64_t *seconds);

/* A number with K, M, G, T or P, and B or iB if you like; MiB when bare. */
bool parse_size(const char *text, int64_t *mib);

/* MiB in one of that unit letter, or 0 for another letter. */
double unit_in_mib(char letter);

/* The most that Slurm allows for MaxArraySize. */
enum { ARRAY_SIZE_MAX = 4000001 };

/* The tasks in an --array list such as "1-9:2,20%4". */
bool parse_task_count(const char *text, int64_t *tasks);

/* Returned by value, so that a call can stand in an argument list: duration_text(s).text. */
struct short_text {
	char text[48];
};

struct short_text duration_text(int64_t seconds);

/* 2026-12-25T09:30:00, in the zone that zone.h has in force. */
struct short_text moment_text(time_t when);

/* Likewise, and with the time unless that is midnight. */
struct short_text date_text(time_t when);

#endif
