/* What reading a sheet needs to know of its amounts. */
#ifndef SLEDGER_INPUT_SHEET_VALUES_H
#define SLEDGER_INPUT_SHEET_VALUES_H

#include "tools/input/sheet.h"

/* The only decimal mark with which the text is an amount; 0 if it is one with both, or neither. */
char amount_decimal_mark(const char *text);

/* Could the two cells be one amount with a comma, which was not put in quotes? */
bool amount_may_be_split(const char *cell, const char *next);

#endif
