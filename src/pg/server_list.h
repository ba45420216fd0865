/* The servers that a connection string names, as in host=a,b port=5432,5433. */
#ifndef CDCSCOPE_PG_SERVER_LIST_H
#define CDCSCOPE_PG_SERVER_LIST_H

#include "pg/connection.h"

/* A copy of an option's value, or NULL. Frees the list. */
char *conninfo_take(PQconninfoOption *list, const char *keyword);
size_t server_list_count(PGconn *handle);
/* Sets `site` to the handle's servers without the address being tried. False if none is left. */
bool server_list_skip(PGconn *handle, ResolvedTarget *target);

#endif
