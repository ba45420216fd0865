/* Two definitions of a table, side by side. */
#ifndef CDCSCOPE_UI_EVENT_DEFINITIONS_H
#define CDCSCOPE_UI_EVENT_DEFINITIONS_H

#include "ui/widgets/sides.h"

/* Adds a row for each column, constraint and index, and for the name and the replica identity where
 * they tell something. `before` may be NULL. */
void definitions_add(Sides *sides, const Relation *before, const Relation *after);

#endif
