#include "diagnose/subscriber/remedy.h"

#include "base/sql_text.h"

static void add_once(StringList *list, const char *text)
{
    if (text && !string_list_has(list, text))
        string_list_add(list, xstrdup(text));
}

void remedy_add(Remedy *remedy, const char *table, char *statement)
{
    add_once(&remedy->tables, table);
    add_once(&remedy->statements, statement);
    free(statement);
}

void remedy_merge(Remedy *remedy, const Remedy *other)
{
    for (size_t i = 0; i < other->premises.count; i++)
        add_once(&remedy->premises, other->premises.items[i]);
    for (size_t i = 0; i < other->statements.count; i++)
        add_once(&remedy->statements, other->statements.items[i]);
    for (size_t i = 0; i < other->tables.count; i++)
        add_once(&remedy->tables, other->tables.items[i]);
    remedy->refreshes |= other->refreshes;
}

void script_add_subscription(Buffer *script, const ScriptTarget *target)
{
    buffer_add(script, "pg_subscription s JOIN pg_database d ON d.oid = subdbid AND datname = "
                       "current_database() WHERE subname = ");
    sql_add_literal(script, slice_of(target->subscription));
    if (target->slot) {
        buffer_add(script, " AND subslotname = ");
        sql_add_literal(script, slice_of(target->slot));
    }
}

void script_add_alter(Buffer *script, const ScriptTarget *target, const char *action)
{
    buffer_add(script, "ALTER SUBSCRIPTION ");
    sql_add_name(script, slice_of(target->subscription));
    buffer_printf(script, " %s;\n", action);
}

void script_begin(Buffer *script, const ScriptTarget *target, const StringList *premises)
{
    Buffer body = {0};
    buffer_add(&body, "DECLARE sub oid := (SELECT s.oid FROM ");
    script_add_subscription(&body, target);
    buffer_add(&body, ");\nBEGIN IF sub IS NULL THEN RAISE 'no subscription of that name reads the "
                      "slot'; END IF;");
    if (target->before)
        buffer_printf(
            &body,
            "\n  IF pg_replication_origin_progress('pg_' || sub, false) >= '%s' THEN RAISE "
            "'the subscriber is past this transaction'; END IF;",
            lsn_label(target->before).text);
    for (size_t i = 0; premises && i < premises->count; i++)
        buffer_printf(&body,
                      "\n  IF NOT %s THEN RAISE 'things have changed; ask cdcscope again'; END IF;",
                      premises->items[i]);
    Label tag = {"$guard$"};
    for (unsigned i = 0; strstr(buffer_string(&body), tag.text); i++)
        tag = label_format("$guard%u$", i);
    buffer_printf(script, "BEGIN;\nDO %s %s END %s;\n", tag.text, buffer_string(&body), tag.text);
    buffer_free(&body);
}

char *remedy_script(const Remedy *remedy, const ScriptTarget *target)
{
    Buffer script = {0};
    script_begin(&script, target, &remedy->premises);
    for (size_t i = 0; i < remedy->statements.count; i++)
        buffer_printf(&script, "%s\n", remedy->statements.items[i]);
    if (target->enables)
        script_add_alter(&script, target, "ENABLE");
    buffer_add(&script, "COMMIT;\n");
    if (remedy->refreshes)
        script_add_alter(&script, target, "REFRESH PUBLICATION");
    return buffer_take(&script);
}

char *remedy_list_tables(const Remedy *remedy)
{
    return remedy->tables.count ? string_list_in_words(&remedy->tables, "and") : NULL;
}

void remedy_free(Remedy *remedy)
{
    string_list_free(&remedy->premises);
    string_list_free(&remedy->statements);
    string_list_free(&remedy->tables);
    *remedy = (Remedy){0};
}
