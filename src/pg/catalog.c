#include "pg/catalog.h"

#include "base/sql_text.h"

#include <ctype.h>

/* A deferrable primary key cannot serve as the identity. */
static const char describe_sql[] =
    "SELECT c.oid, n.nspname, c.relname, CASE WHEN c.relreplident IN ('d', 'i') AND NOT "
    "i.indimmediate THEN 'n' ELSE c.relreplident END,"
    " a.attname, format_type(a.atttypid, CASE WHEN %s THEN a.atttypmod END), a.atttypid, "
    "a.atttypmod, a.attgenerated, a.attnotnull,"
    " a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1]), a.attidentity = 'a', "
    "c.relhassubclass AND c.relkind = 'r'"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " LEFT JOIN pg_index i ON i.indrelid = c.oid AND CASE c.relreplident WHEN 'i' THEN "
    "i.indisreplident ELSE i.indisprimary END"
    " LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped WHERE "
    "%s ORDER BY a.attnum";

Generated generated_of(char letter)
{
    if (!letter)
        return GENERATED_NO;
    return letter == 'v' ? GENERATED_VIRTUAL : GENERATED_STORED;
}

static Slice keep(Arena *arena, const PGresult *result, int row, int column)
{
    return arena_copy(arena, slice_of(cell_text(result, row, column)));
}

static Relation *read_relation(Arena *arena, const PGresult *result, const Relation *wanted,
                               bool as_pgoutput)
{
    Relation *relation = arena_alloc(arena, sizeof *relation);
    *relation =
        (Relation){.oid = (uint32_t)cell_number(result, 0, 0),
                   .schema = keep(arena, result, 0, 1),
                   .name = keep(arena, result, 0, 2),
                   .identity = (Identity)*PQgetvalue(result, 0, 3),
                   .has_children = cell_is_true(result, 0, 12),
                   .columns = arena_alloc(arena, (size_t)PQntuples(result) * sizeof(Column))};
    relation->catalog_identity = relation->identity;
    for (int row = 0; row < PQntuples(result) && cell_text(result, row, 4); row++) {
        char generated = *PQgetvalue(result, row, 8);
        Column column = {.name = keep(arena, result, row, 4),
                         .type = keep(arena, result, row, 5),
                         .not_null = cell_is_true(result, row, 9),
                         .key = cell_is_true(result, row, 10),
                         .always_identity = cell_is_true(result, row, 11),
                         .generated = generated_of(generated)};
        if (as_pgoutput) {
            column.type_oid = (uint32_t)cell_number(result, row, 6);
            column.type_modifier = (int32_t)strtol(PQgetvalue(result, row, 7), NULL, 10);
        }
        /* pgoutput sends a generated column only if the publication asks for it. */
        if (!as_pgoutput || !generated || column.key || !wanted->column_count ||
            relation_find_column(wanted, column.name, 0) != SIZE_MAX)
            relation->columns[relation->column_count++] = column;
    }
    return relation;
}

bool catalog_describe(Connection *connection, Arena *arena, const Relation *wanted,
                      bool as_pgoutput, Relation **relation, Error *error)
{
    Buffer condition = {0};
    if (wanted->oid) {
        buffer_printf(&condition, "c.oid = %u", wanted->oid);
    } else {
        buffer_add(&condition, "n.nspname = ");
        sql_add_literal(&condition, wanted->schema);
        buffer_add(&condition, " AND c.relname = ");
        sql_add_literal(&condition, wanted->name);
    }
    PGresult *result = connection_query(connection, error, describe_sql,
                                        as_pgoutput ? "true" : "false", buffer_string(&condition));
    buffer_free(&condition);
    if (!result)
        return false;
    *relation = PQntuples(result) ? read_relation(arena, result, wanted, as_pgoutput) : NULL;
    PQclear(result);
    return true;
}

bool catalog_list_tables(Connection *connection, RelationSet *relations, Error *error)
{
    PGresult *result = connection_query(
        connection, error,
        "SELECT nspname, relname, (SELECT string_agg(quote_ident(attname), ',') FROM pg_attribute"
        " WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)"
        " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p')"
        " AND relpersistence <> 't' AND nspname NOT IN ('pg_catalog', 'information_schema')");
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++) {
        StringList names = {0};
        publications_parse(&names, slice_of(cell_text(result, row, 2)), false);
        Relation draft = {.schema = slice_of(cell_text(result, row, 0)),
                          .name = slice_of(cell_text(result, row, 1)),
                          .column_count = names.count,
                          .columns = xcalloc(names.count, sizeof(Column))};
        for (size_t i = 0; i < names.count; i++)
            draft.columns[i].name = slice_of(names.items[i]);
        relation_set_intern(relations, &draft);
        free(draft.columns);
        string_list_free(&names);
    }
    PQclear(result);
    return true;
}

void publications_parse(StringList *names, Slice list, bool fold_case)
{
    while ((list = slice_trim(list)).length) {
        Buffer name = {0};
        if (slice_skip(&list, "\"")) {
            buffer_add_slice(&name, slice_split(&list, '"'));
            while (slice_skip(&list, "\"")) {
                Slice part = slice_split(&list, '"');
                buffer_printf(&name, "\"%.*s", SLICE_ARGS(part));
            }
            slice_split(&list, ',');
        } else {
            buffer_add_slice(&name, slice_trim(slice_split(&list, ',')));
            for (size_t i = 0; fold_case && i < name.length; i++)
                name.data[i] = (char)tolower((unsigned char)name.data[i]);
        }
        if (name.length)
            string_list_add(names, buffer_take(&name));
    }
}

/* Adds those that the slot's connected consumer asked for, if the role may see that. */
static void publications_of_consumer(StringList *names, const SlotInfo *slot)
{
    const char *option =
        slot && slot->holder_query ? strstr(slot->holder_query, "publication_names") : NULL;
    const char *at = option ? strchr(option, '\'') : NULL;
    if (!at)
        return;
    Buffer list = {0};
    for (at++; *at && (*at != '\'' || at[1] == '\''); at += 1 + (*at == '\''))
        buffer_add_char(&list, *at);
    /* pg_stat_activity cuts a long command short. */
    if (*at)
        publications_parse(names, buffer_slice(&list), true);
    buffer_free(&list);
}

static bool refuse_choice(StringList *existing, Error *error)
{
    error->choices = *existing;
    *existing = (StringList){0};
    if (error->choices.count)
        error_list_choices(error, "The publications are");
    else
        error_detail(
            error,
            "The database has no publication. One created now would not reveal earlier changes.");
    error_hint(
        error,
        "Name the consumer's with --publication, or see every table with --plugin test_decoding.");
    return false;
}

static bool check_exist(StringList *names, StringList *existing, Error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        StringList folded = {0};
        publications_parse(&folded, slice_of(names->items[i]), true);
        if (!string_list_has(existing, names->items[i]) && folded.count == 1 &&
            string_list_has(existing, folded.items[0]))
            replace_string(&names->items[i], xstrdup(folded.items[0]));
        string_list_free(&folded);
        if (!string_list_has(existing, names->items[i])) {
            error_set(error, ERROR_FAILED, "publication \"%s\" does not exist", names->items[i]);
            return refuse_choice(existing, error);
        }
    }
    return true;
}

bool publications_choose(Connection *connection, const char *chosen, const SlotInfo *slot,
                         StringList *names, Error *error)
{
    StringList existing = {0};
    if (!connection_list(connection, &existing, error,
                         "SELECT pubname FROM pg_publication ORDER BY 1"))
        return false;
    if (chosen)
        publications_parse(names, slice_of(chosen), false);
    else
        publications_of_consumer(names, slot);
    if (!names->count && existing.count == 1)
        string_list_add_all(names, &existing);
    if (!names->count) {
        error_set(error, ERROR_NEEDS_CHOICE, "cannot tell which publication to read the slot with");
        error->subject = "publication";
    }
    bool settled =
        names->count ? check_exist(names, &existing, error) : refuse_choice(&existing, error);
    string_list_free(&existing);
    return settled;
}

char *publications_as_array(const StringList *names)
{
    Buffer sql = {0};
    buffer_add(&sql, "ARRAY[");
    for (size_t i = 0; i < names->count; i++) {
        buffer_add(&sql, i ? ", " : "");
        sql_add_literal(&sql, slice_of(names->items[i]));
    }
    buffer_add(&sql, "]::name[]");
    return buffer_take(&sql);
}

char *publications_as_list(const StringList *names)
{
    Buffer list = {0};
    for (size_t i = 0; i < names->count; i++) {
        buffer_add(&list, i ? "," : "");
        buffer_add_quoted(&list, slice_of(names->items[i]), '"');
    }
    return buffer_take(&list);
}
