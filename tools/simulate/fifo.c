/* The policy "fifo": jobs stand in the order of their submission. */
#include "tools/simulate/ranker.h"

static size_t choose(struct ranker *ranker, const struct waitlist *waitlist,
		     const struct offer *offers, size_t count, int64_t now)
{
	size_t best = 0;

	(void)ranker;
	(void)waitlist;
	(void)now;
	for (size_t i = 1; i < count; i++)
		if (offers[i].job < offers[best].job)
			best = i;
	return best;
}

static void destroy(struct ranker *ranker)
{
	free(ranker);
}

struct ranker *fifo_create(void)
{
	return memory_copy(&(struct ranker){ .choose = choose, .destroy = destroy }, 1,
			   sizeof(struct ranker));
}
