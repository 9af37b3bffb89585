/* What stopwatch.so measures inside slurmctld, in a file that the load maps too. */
#ifndef SLEDGER_BENCH_STOPWATCH_H
#define SLEDGER_BENCH_STOPWATCH_H

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Stock's period is at least a minute; it is cut short, so that a round takes less time. */
enum { SAMPLES_MAX = 8192, PERIOD_S = 33 };
enum hook { HOOK_SUBMIT, HOOK_QUOTE, HOOK_END, HOOKS };

struct stopwatch {
	double held_s, longest_s; /* the job lock, by the priority plugin's threads */
	double longest_cpu_s;	  /* without the time for which they had lost the CPU */
	double first_pass_at;
	_Atomic unsigned calls[HOOKS];
	double hook_s[HOOKS][SAMPLES_MAX];
};

static inline struct stopwatch *stopwatch_map(void)
{
	const char *path = getenv("STOPWATCH");
	int file = path ? open(path, O_RDWR) : -1;
	void *mapped = file < 0 || ftruncate(file, sizeof(struct stopwatch))
			       ? MAP_FAILED
			       : mmap(NULL, sizeof(struct stopwatch), PROT_READ | PROT_WRITE,
				      MAP_SHARED, file, 0);

	if (mapped == MAP_FAILED)
		abort();
	close(file);
	return mapped;
}

#endif
