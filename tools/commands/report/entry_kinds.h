/* The kinds of entry that a statement can be asked for, as in --kind grant,cap. */
#ifndef SLEDGER_REPORT_ENTRY_KINDS_H
#define SLEDGER_REPORT_ENTRY_KINDS_H

#include "common/allocation/entry.h"

/* A bit for each enum entry_kind, and these. */
typedef uint32_t kind_set;

/* A change of sledger.conf or of Slurm's billing is listed as an entry, though it is none. */
enum { KIND_TARIFF_SETTING = ENTRY_KINDS, KIND_PRICE_SETTING, KIND_REVOCATION };

#define ALL_KINDS UINT32_MAX

bool kinds_parse(const char *text, kind_set *kinds, struct fault *fault);
bool kinds_include(kind_set kinds, const struct entry *entry);

/* Are they all of those that grant or set something? */
bool kinds_are_terms(kind_set kinds);

#endif
