#include "sqlite/layout.h"

#include "sqlite/coverage.h"
#include "sqlite/row_json.h"
#include "sqlite/tables.h"
#include "sqlite/triggers.h"

#include <strings.h>

/* For each role: its name in --columns, then the columns that have it, the likeliest first. */
static const char *const spellings[ROLES] = {
    "seq,sequence,seq_no,seqno,change_id,log_id,event_id,audit_id,id,rowid,urutan",
    "op,operation,action,change_type,optype,op_type,operation_type,event_type,row_action,event,"
    "type,operasi,aksi",
    "before,sebelum,old,old_row,old_data,old_values,old_value,oldvals,old_json,before_json,before_"
    "data,before_image,previous_values,previous",
    "after,sesudah,new,new_row,new_data,new_values,new_value,newvals,new_json,after_json,after_"
    "data,after_image,updated_values,row_data,data,payload,changes,diff",
    "consumed,dipakai,processed,applied,acked,acknowledged,synced,published,delivered,sent,done,is_"
    "consumed,is_processed,is_applied,is_synced,consumed_at,processed_at,applied_at,synced_at,"
    "published_at",
    "table,table_name,tbl,tbl_name,source_table,entity,auditable_type,item_type,entity_type,object_"
    "type,model,tabel",
    "txid,xid,txn,txn_id,tx,transaction_id,change_txn_id",
    "time,ts,timestamp,changed_at,created_at,created,change_time,occurred_at,logged_at,at,ts_ms,"
    "waktu",
    "row_id,obj_id,object_id,record_id,entity_id,auditable_id,item_id,primary_key",
};

/* Letter case and underscores aside: newRow is new_row. */
static bool is_spelled(const char *column, Slice spelling)
{
    for (size_t i = 0;; i++, column++) {
        column += strspn(column, "_");
        i += i < spelling.length && spelling.data[i] == '_';
        if (i == spelling.length || (*column | 0x20) != spelling.data[i])
            return i == spelling.length && !*column;
    }
}

static bool is_taken(const Layout *layout, const char *column)
{
    for (size_t role = 0; role < ROLES; role++)
        if (layout->columns[role] && strcasecmp(layout->columns[role], column) == 0)
            return true;
    return false;
}

static Slice role_name(Role role)
{
    Slice rest = slice_of(spellings[role]);
    return slice_split(&rest, ',');
}

static const char *find_column(const Relation *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcasecmp(table->columns[i].name.data, name) == 0)
            return table->columns[i].name.data;
    return strcasecmp(name, "rowid") == 0 ? "rowid" : NULL;
}

/* `given` has a column for each role that --columns names; an empty one says that there is none. */
static bool parse_overrides(const char *text, char *given[ROLES], Error *error)
{
    for (Slice rest = slice_of(text); rest.length;) {
        Slice column = slice_split(&rest, ',');
        bool has_value = slice_find(column, slice_of("=")) != SIZE_MAX;
        char *name = slice_dup(slice_trim(slice_split(&column, '=')));
        Role role = 0;
        while (role < ROLES && !is_spelled(name, role_name(role)))
            role++;
        if (role < ROLES && has_value)
            replace_string(&given[role], slice_dup(slice_trim(column)));
        else
            error_set(error, ERROR_USAGE, "invalid entry \"%s\" in --columns", name);
        free(name);
        if (role == ROLES || !has_value) {
            error_hint(error, "Write ROLE=COLUMN, where the roles are seq, op, before, after, "
                              "consumed, table, txid, time and row_id.");
            return false;
        }
    }
    return true;
}

static void guess_role(Layout *layout, const Relation *table, Role role)
{
    for (Slice rest = slice_of(spellings[role]); rest.length && !layout->columns[role];) {
        Slice spelling = slice_split(&rest, ',');
        for (size_t i = 0; i < table->column_count && !layout->columns[role]; i++) {
            const Column *column = &table->columns[i];
            bool fits = role != ROLE_SEQ || !column->type.length ||
                        sqlite3_strlike("%INT%", column->type.data, 0) == 0;
            if (fits && is_spelled(column->name.data, spelling) &&
                !is_taken(layout, column->name.data))
                layout->columns[role] = xstrdup(column->name.data);
        }
    }
}

static bool holds_new_values(const char *column)
{
    static const char *const starts[] = {"new%", "after%", "updated%", "sesudah"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (sqlite3_strlike(starts[i], column, 0) == 0)
            return true;
    return false;
}

static Dialect dialect_of(const Relation *table, const Layout *layout)
{
    const char *after = layout->columns[ROLE_AFTER];
    size_t index = relation_find_column(table, slice_of(after), 0);
    if (changelog_is_own(layout->changelog))
        return DIALECT_OWN;
    if (find_column(table, "change_id") && find_column(table, "change_type") &&
        find_column(table, "id") && index != SIZE_MAX &&
        sqlite3_stricmp(table->columns[index].type.data, "BLOB") == 0)
        return DIALECT_RECORDS;
    if (layout->columns[ROLE_BEFORE] || !after)
        return DIALECT_JSON;
    if (strcasecmp(after, "updated_values") == 0)
        return DIALECT_MARKED_NULLS;
    return holds_new_values(after) ? DIALECT_JSON : DIALECT_PAIRS;
}

/* Fills in what it can, and says whether that makes a changelog. */
static bool recognise(const Relation *table, char *const given[ROLES], Layout *layout)
{
    bool found = true;
    layout->changelog = xstrdup(table->name.data);
    for (Role role = 0; role < ROLES; role++) {
        layout->columns[role] = xstrdup(given[role] ? find_column(table, given[role]) : NULL);
        found &= !given[role] || !*given[role] || layout->columns[role];
    }
    const Column *alias = table_rowid_alias(table);
    for (Role role = 0; role < ROLES; role++)
        if (!given[role])
            guess_role(layout, table, role);
    /* Unless it is the log's own key, "id" is the changed row's. */
    const Column *key = relation_sole_key(table);
    const char *guessed = layout->columns[ROLE_SEQ];
    bool is_of_row =
        guessed && strcasecmp(guessed, "id") == 0 && !(key && slice_is(key->name, guessed));
    if (!given[ROLE_SEQ] && (!guessed || is_of_row))
        replace_string(&layout->columns[ROLE_SEQ], xstrdup(alias ? alias->name.data : "rowid"));
    layout->dialect = dialect_of(table, layout);
    size_t flag = relation_find_column(table, slice_of(layout->columns[ROLE_CONSUMED]), 0);
    layout->flag_is_integer =
        flag != SIZE_MAX && sqlite3_strlike("%INT%", table->columns[flag].type.data, 0) == 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (strncasecmp(table->columns[i].name.data, "pk_", 3) == 0)
            string_list_add(&layout->key_columns, xstrdup(table->columns[i].name.data));
    Slice seq = slice_of(layout->columns[ROLE_SEQ]);
    layout->seq_is_rowid = slice_is(seq, "rowid") || (alias && slice_equal(seq, alias->name));
    return found && seq.length && layout->columns[ROLE_OP] &&
           (layout->columns[ROLE_BEFORE] || layout->columns[ROLE_AFTER]);
}

/* "type" and "data" alone describe many an ordinary table. */
static bool is_convincing(const Layout *layout)
{
    bool named_so = false;
    static const char *const hints[] = {"%log%",   "%change%", "%histor%",
                                        "%audit%", "%cdc%",    "%outbox%"};
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        named_so |= sqlite3_strlike(hints[i], layout->changelog, 0) == 0;
    return named_so || layout->columns[ROLE_BEFORE] || layout->columns[ROLE_TABLE] ||
           strncasecmp(layout->columns[ROLE_OP], "op", 2) == 0;
}

static void add_columns_found(Buffer *out, const Relation *table)
{
    buffer_printf(out, "%s%s(", out->length ? ", " : "", table->name.data);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", table->columns[i].name.data);
    buffer_add_char(out, ')');
}

static bool name_only_table(sqlite3 *database, Layout *layout, Error *error)
{
    static const char *const suffixes[] = {"_changelog", "_change_log", "_changes", "_history",
                                           "_audit",     "_cdc",        "_log"};
    static const char *const prefixes[] = {"_history_json_", "changelog_", "audit_", "cdc_", "_"};
    StringList feeding = {0};
    bool listed = tables_feeding(database, layout->changelog, &feeding, error);
    Slice name = slice_of(layout->changelog);
    size_t whole = name.length;
    for (size_t i = 0; i < COUNT_OF(suffixes) && name.length == whole; i++)
        if (whole > strlen(suffixes[i]) &&
            strcasecmp(name.data + whole - strlen(suffixes[i]), suffixes[i]) == 0)
            name.length -= strlen(suffixes[i]);
    for (size_t i = 0; i < COUNT_OF(prefixes) && name.length == whole; i++)
        if (whole > strlen(prefixes[i]))
            slice_skip(&name, prefixes[i]);
    layout->only_table = feeding.count == 1 ? xstrdup(feeding.items[0]) : slice_dup(name);
    string_list_free(&feeding);
    return listed;
}

static void explain_failure(const LayoutHints *hints, const char *unknown_column, const char *found,
                            Error *error)
{
    StringList choices = error->choices;
    error->choices = (StringList){0};
    if (choices.count) {
        error_set(error, ERROR_NEEDS_CHOICE, "file \"%s\" has several changelogs", hints->path);
        error->subject = "changelog";
        error->choices = choices;
        error_list_choices(error, "They are");
        error_hint(error, "Choose one with --changelog.");
        return;
    }
    if (unknown_column && *found)
        error_set(error, ERROR_FAILED, "column \"%s\" named in --columns does not exist",
                  unknown_column);
    else if (hints->changelog)
        error_set(error, ERROR_FAILED,
                  *found ? "table \"%s\" is not recognized as a changelog"
                         : "table \"%s\" does not exist",
                  hints->changelog);
    else
        error_set(error, ERROR_FAILED, "file \"%s\" has no changelog table", hints->path);
    if (!hints->changelog && !hints->columns)
        error->subject = "changelog";
    if (*found)
        error_detail(error, "Found %s.", found);
    error_hint(error, "Name the columns with --changelog TABLE --columns "
                      "seq=A,op=B,before=C,after=D. " LAYOUT_OFFER);
}

bool layout_find(sqlite3 *database, const LayoutHints *hints, Layout *layout, Error *error)
{
    enum {
        TABLES_SHOWN = 8
    };
    char *given[ROLES] = {0};
    StringList names = {0};
    StringList migration = {0};
    Buffer found = {0};
    bool exists[ROLES] = {0};
    bool sound = parse_overrides(hints->columns, given, error) &&
                 tables_list(database, hints->changelog, &names, error);
    for (size_t i = 0; sound && i < names.count; i++) {
        Arena arena = {0};
        Relation *table = NULL;
        Layout candidate = {0};
        sound = table_describe(database, &arena, slice_of(names.items[i]), &table, error);
        if (table && recognise(table, given, &candidate) &&
            (hints->changelog || hints->columns || is_convincing(&candidate))) {
            string_list_add(&migration, xstrdup(candidate.changelog));
            layout_free(layout);
            *layout = candidate;
        } else {
            layout_free(&candidate);
        }
        for (Role role = 0; table && role < ROLES; role++)
            exists[role] |= given[role] && find_column(table, given[role]);
        if (table && i < TABLES_SHOWN)
            add_columns_found(&found, table);
        arena_free(&arena);
    }
    if (sound && migration.count != 1) {
        error_clear(error);
        string_list_add_all(&error->choices, &migration);
        const char *unknown = NULL;
        for (Role role = 0; role < ROLES; role++)
            if (given[role] && *given[role] && !exists[role])
                unknown = given[role];
        explain_failure(hints, unknown, buffer_string(&found), error);
        sound = false;
    }
    for (Role role = 0; role < ROLES; role++)
        free(given[role]);
    string_list_free(&names);
    string_list_free(&migration);
    buffer_free(&found);
    return sound && (layout->columns[ROLE_TABLE] || name_only_table(database, layout, error));
}

bool layout_is_absent(const Error *error)
{
    return error->kind == ERROR_FAILED && slice_is(slice_of(error->subject), "changelog");
}

void layout_free(Layout *layout)
{
    free(layout->changelog);
    for (Role role = 0; role < ROLES; role++)
        free(layout->columns[role]);
    string_list_free(&layout->key_columns);
    free(layout->only_table);
    *layout = (Layout){0};
}

static void add_role(Buffer *sql, const Layout *layout, Role role)
{
    if (layout->columns[role])
        buffer_add_quoted(sql, slice_of(layout->columns[role]), '"');
    else if (role == ROLE_TABLE)
        buffer_add_quoted(sql, slice_of(layout->only_table), '\'');
    else
        buffer_add(sql, "NULL");
}

char *layout_consumed_test(const Layout *layout)
{
    Buffer flag = {0};
    add_role(&flag, layout, ROLE_CONSUMED);
    const char *name = buffer_string(&flag);
    char *test = xformat("CASE WHEN %s IS NULL OR %s = 0 THEN 0 ELSE lower(%s) NOT IN ('0', '', "
                         "'f', 'false', 'n', 'no', 'pending') END",
                         name, name, name);
    buffer_free(&flag);
    return test;
}

/* The consumer may look for its own word, in its own letter case. */
char *layout_consumed_value(const Layout *layout)
{
    static const char *const words[][2] = {
        {"f", "t"}, {"F", "T"}, {"false", "true"}, {"False", "True"}, {"FALSE", "TRUE"},
        {"n", "y"}, {"N", "Y"}, {"no", "yes"},     {"No", "Yes"},     {"NO", "YES"}};
    if (sqlite3_strlike("%\\_at", layout->columns[ROLE_CONSUMED], '\\') == 0)
        return xstrdup(layout->flag_is_integer ? "unixepoch()" : "datetime('now')");
    Buffer sql = {0};
    buffer_add(&sql, "CASE ");
    add_role(&sql, layout, ROLE_CONSUMED);
    buffer_add(&sql, " COLLATE BINARY");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        buffer_printf(&sql, " WHEN '%s' THEN '%s'", words[i][0], words[i][1]);
    buffer_add(&sql, " ELSE 1 END");
    return buffer_take(&sql);
}

static void add_key_object(Buffer *sql, const Layout *layout)
{
    size_t count = layout->key_columns.count ? layout->key_columns.count
                                             : layout->columns[ROLE_ROW_ID] != NULL;
    Column *columns = xcalloc(count, sizeof *columns);
    Slice *keys = xcalloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        columns[i].name = slice_of(layout->key_columns.count ? layout->key_columns.items[i]
                                                             : layout->columns[ROLE_ROW_ID]);
        keys[i] =
            layout->key_columns.count ? slice_from(columns[i].name, strlen("pk_")) : slice_of("");
    }
    if (count)
        row_json_add(sql,
                     &(RowJson){.table = &(Relation){.columns = columns, .column_count = count},
                                .prefix = "",
                                .keys = keys,
                                .uses_json_quote = true});
    else
        buffer_add(sql, "NULL");
    free(columns);
    free(keys);
}

char *layout_select_list(const Layout *layout)
{
    static const Role fields[] = {ROLE_OP, ROLE_TABLE, ROLE_BEFORE, ROLE_AFTER, ROLE_TIME};
    Buffer sql = {0};
    add_role(&sql, layout, ROLE_SEQ);
    buffer_add(&sql, ", ");
    add_role(&sql, layout, ROLE_TXID);
    char *test = layout_consumed_test(layout);
    buffer_printf(&sql, ", %s, ", test);
    free(test);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        add_role(&sql, layout, fields[i]);
        buffer_add(&sql, ", ");
    }
    add_key_object(&sql, layout);
    if (layout->dialect == DIALECT_OWN)
        buffer_add(&sql, ", *");
    else if (layout->dialect == DIALECT_RECORDS)
        buffer_add(&sql, ", id");
    return buffer_take(&sql);
}
