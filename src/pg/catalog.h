/* Tables and publications as the database has them today. */
#ifndef CDCSCOPE_PG_CATALOG_H
#define CDCSCOPE_PG_CATALOG_H

#include "model/relation_set.h"
#include "pg/connection.h"
#include "pg/slots.h"

/* From pg_attribute.attgenerated. */
Generated generated_of(char letter);
/* Finds the table by OID, or by name where that is 0, and spells it as the plugin would. The
 * relation lives in `arena`, and is NULL if there is no such table. */
bool catalog_describe(Connection *connection, Arena *arena, const Relation *wanted,
                      bool as_pgoutput, Relation **relation, Error *error);
/* Adds every table of the database, with the names of its columns and nothing else. */
bool catalog_list_tables(Connection *connection, RelationSet *relations, Error *error);

/* Adds the names in `list`, which are separated by commas and may be in double quotes. */
void publications_parse(StringList *names, Slice list, bool fold_case);
/* The user's choice, else the consumer's, else the only one. `slot` may be NULL. */
bool publications_choose(Connection *connection, const char *chosen, const SlotInfo *slot,
                         StringList *names, Error *error);
/* What publications_parse() reads. The caller frees it. */
NEVER_NULL char *publications_as_list(const StringList *names);
/* ARRAY['a', 'b']::name[]. The caller frees it. */
NEVER_NULL char *publications_as_array(const StringList *names);

#endif
