/*
 * slurmdbd's record of runs, as the controller asks for it. As with ctld.h, plugins/slurm has these
 * functions for the real one, and test/standin for the stand-in. They take what locks they need.
 */
#ifndef SLEDGER_CONTROLLER_RUN_SEARCH_H
#define SLEDGER_CONTROLLER_RUN_SEARCH_H

#include "plugins/controller/ctld.h"

#endif
