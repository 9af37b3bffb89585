/* The stand-in's slurmdbd. */
#include "plugins/controller/run_search.h"
#include "test/standin/world.h"
