/* The two families of sacct's output. */
#ifndef SLEDGER_SACCT_FORMS_H
#define SLEDGER_SACCT_FORMS_H

#include "tools/slurm/sacct/sacct.h"

/* Delimited or fixed-width. */
bool sacct_read_text(struct sacct_reading *reading, struct fault *fault);
bool sacct_read_json(struct sacct_reading *reading, struct fault *fault);

#endif
