/* The policy "fifo": jobs stand in the order of their submission. */
#include "tools/simulate/ranker.h"

static void destroy(struct ranker *ranker)
{
	free(ranker);
}

struct ranker *fifo_create(void)
{
	return memory_copy(&(struct ranker){ .destroy = destroy }, 1, sizeof(struct ranker));
}
