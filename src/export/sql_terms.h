/* The pieces that replaying and undoing both build their statements from. */
#ifndef CDCSCOPE_EXPORT_SQL_TERMS_H
#define CDCSCOPE_EXPORT_SQL_TERMS_H

#include "export/export.h"

void term_add_name(Buffer *out, Engine engine, Slice name);
void term_add_table(Buffer *out, Engine engine, const Relation *relation);
/* Without the tables that inherit from it. */
void term_add_table_alone(Buffer *out, Engine engine, const Relation *relation);
/* Holds for that very value only. */
void term_add_exact_match(Buffer *out, Engine engine, const Event *change, size_t index,
                          Value value);
/* Can use the key's index. */
void term_add_key_match(Buffer *out, Engine engine, const Column *column, Value value);
/* A whole statement. `generated` is ALWAYS or BY DEFAULT. */
void term_add_identity_switch(Buffer *out, const Relation *relation, const Column *column,
                              const char *generated);
void term_add_regclass(Buffer *out, const Relation *relation);
bool can_spell_names(Engine engine, const Event *event);
/* For an EVENT_SCHEMA: whether the stream's rows alone would leave a copy different. */
bool ddl_changes_rows(Engine engine, const Event *event);

#endif
