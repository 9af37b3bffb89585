/* Monotonic time, for pacing. The model never reads a clock. */
#ifndef SLEDGER_BASE_CLOCK_H
#define SLEDGER_BASE_CLOCK_H

#include <time.h>

static inline double clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double clock_seconds(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline void clock_pause(double seconds)
{
	time_t whole = (time_t)seconds;
	struct timespec pause = { whole, (long)((seconds - (double)whole) * 1e9) };

	nanosleep(&pause, NULL);
}

#endif
