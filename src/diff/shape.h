/* Holds a table's definition against its shape: the columns that a row in the stream has. The
 * results borrow from the arguments, and have their arrays in the arena. */
#ifndef CDCSCOPE_DIFF_SHAPE_H
#define CDCSCOPE_DIFF_SHAPE_H

#include "model/relation.h"

bool shape_has_type(const Column *defined, const Column *shown);
/* Whether rows of that definition have that shape, whatever its replica identity. */
bool shape_fits(const Relation *definition, const Relation *shape);
/* The shape that the definition's rows would have, spelled as `shape` spells it. */
Relation shape_of(Arena *arena, const Relation *definition, const Relation *shape);
/* A definition between two, as far as a row shows it to have come. */
Relation shape_between(Arena *arena, const Relation *before, const Relation *after,
                       const Relation *shape);

#endif
