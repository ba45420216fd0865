/* Carries a statement out on a definition. What it shows of the earlier one is filled in there. */
#include "diff/ddl.h"

#include "base/token_reader.h"
#include "base/units.h"

typedef struct Edit {
    Arena *arena;
    Relation *before;
    Relation *after;
    bool knows_columns;
} Edit;

static uint32_t make_up_id(Slice name)
{
    return (uint32_t)slice_hash(name, 0) | FIRST_MADE_UP_ID;
}

static Relation copy_with_room(Arena *arena, const Relation *known, size_t room)
{
    Relation copy = *known;
    copy.is_defined = true;
    copy.columns_proven = false;
    copy.message = slice_of("");
    copy.columns = arena_alloc(arena, (known->column_count + room) * sizeof(Column));
    copy.parts = arena_alloc(arena, (known->part_count + room) * sizeof(Part));
    for (size_t i = 0; i < known->column_count; i++) {
        copy.columns[i] = known->columns[i];
        copy.columns[i].id = make_up_id(known->columns[i].name);
        if (!known->is_defined) {
            copy.columns[i].certainty = COLUMN_DETAILS_UNKNOWN;
            copy.columns[i].not_null = false;
        }
    }
    for (size_t i = 0; i < known->part_count; i++)
        copy.parts[i] = known->parts[i];
    return copy;
}

/* It was there before, even if nothing has shown it yet. */
static Column *require_column(Edit *edit, Slice name)
{
    Relation *after = edit->after;
    size_t index = relation_find_column(after, name, 0);
    if (index != SIZE_MAX)
        return &after->columns[index];
    Column column = {name, slice_of(""), .certainty = COLUMN_DETAILS_UNKNOWN,
                     .id = make_up_id(name)};
    edit->before->columns[edit->before->column_count++] = column;
    after->columns[after->column_count++] = column;
    return &after->columns[after->column_count - 1];
}

static Part *require_constraint(Edit *edit, Slice name)
{
    Relation *after = edit->after;
    if (!relation_find_part(after, PART_CONSTRAINT, name)) {
        Part part = {PART_CONSTRAINT, make_up_id(name), name};
        edit->before->parts[edit->before->part_count++] = part;
        after->parts[after->part_count++] = part;
    }
    return (Part *)relation_find_part(after, PART_CONSTRAINT, name);
}

/* Takes over the text. */
static void add_part(Edit *edit, PartKind kind, Slice name, Buffer *text)
{
    Relation *after = edit->after;
    if (!name.length)
        name = arena_copy(edit->arena,
                          slice_of(label_format("(unnamed %zu)", after->part_count + 1).text));
    if (!relation_find_part(after, kind, name))
        after->parts[after->part_count++] =
            (Part){kind, make_up_id(name), name, {arena_copy(edit->arena, buffer_slice(text))}};
    buffer_free(text);
}

static void mark_key(Edit *edit, TokenReader list)
{
    if (!reader_accept(&list, "("))
        return;
    do {
        size_t index = relation_find_column(edit->after, reader_take_name(&list), 0);
        if (index != SIZE_MAX)
            edit->after->columns[index].key = true;
    } while (reader_accept(&list, ","));
}

/* `column` is the one that it stands beside, or NULL. False if no constraint comes next. */
static bool add_constraint(Edit *edit, TokenReader reader, Slice name, Column *column)
{
    static const char *const kinds[] = {"PRIMARY KEY", "UNIQUE",      "REFERENCES",
                                        "CHECK",       "FOREIGN KEY", "EXCLUDE"};
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && !reader_accept(&reader, kinds[kind]))
        kind++;
    if (kind == COUNT_OF(kinds))
        return false;
    Buffer text = {0};
    if (column && strcmp(kinds[kind], "REFERENCES") == 0)
        buffer_printf(&text, "FOREIGN KEY (%s) ", column->name.data);
    buffer_add(&text, kinds[kind]);
    if (column && kind < 2)
        buffer_printf(&text, " (%s)", column->name.data);
    if (kind == 0 && column)
        column->key = column->not_null = true;
    else if (kind == 0)
        mark_key(edit, reader);
    Slice rest = reader_take_text(&reader);
    buffer_printf(&text, "%s%.*s", rest.length ? " " : "", SLICE_ARGS(rest));
    add_part(edit, PART_CONSTRAINT, name, &text);
    return true;
}

/* Takes a column's type, or one of the clauses after that. */
static TokenReader take_clause(TokenReader *reader)
{
    static const char *const starts[] = {"CONSTRAINT", "NOT NULL", "NULL",  "DEFAULT",
                                         "PRIMARY",    "UNIQUE",   "CHECK", "REFERENCES",
                                         "GENERATED",  "COLLATE",  "USING"};
    static const char *const leads[] = {"SET", "BY", "DEFAULT", "NOT"};
    TokenReader clause = *reader;
    for (reader->at += reader->at != reader->end; reader->at != reader->end; reader->at++) {
        bool starts_next = false;
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            starts_next |= reader->at->depth == clause.at->depth && reader_sees(reader, starts[i]);
        for (size_t i = 0; i < COUNT_OF(leads); i++)
            starts_next &= !token_is(reader->at - 1, slice_of(leads[i]));
        if (starts_next)
            break;
    }
    clause.end = reader->at;
    return clause;
}

static Slice take_type(TokenReader *reader)
{
    TokenReader type = take_clause(reader);
    return reader_take_text(&type);
}

static bool add_column(Edit *edit, TokenReader reader)
{
    Relation *after = edit->after;
    bool is_conditional = reader_accept(&reader, "IF NOT EXISTS");
    Slice name = reader_take_name(&reader);
    if (relation_find_column(after, name, 0) != SIZE_MAX)
        return is_conditional;
    bool may_be_there = is_conditional && !edit->knows_columns;
    if (may_be_there || !name.length || after->column_count >= MAX_COLUMNS)
        return false;
    Column *column = &after->columns[after->column_count++];
    *column = (Column){name, take_type(&reader), .id = make_up_id(name)};
    for (Slice constraint = {0}; reader.at != reader.end;) {
        TokenReader clause = take_clause(&reader);
        if (reader_accept(&clause, "CONSTRAINT"))
            constraint = reader_take_name(&clause);
        else if (reader_sees(&clause, "DEFAULT") || reader_sees(&clause, "GENERATED"))
            column->fallback.text = reader_take_text(&clause);
        else if (reader_sees(&clause, "NOT NULL"))
            column->not_null = true;
        else if (add_constraint(edit, clause, constraint, column))
            constraint = slice_of("");
    }
    return true;
}

static bool add_item(Edit *edit, TokenReader reader)
{
    if (reader_accept(&reader, "CONSTRAINT")) {
        Slice name = reader_take_name(&reader);
        return add_constraint(edit, reader, name, NULL);
    }
    if (reader_accept(&reader, "COLUMN"))
        return add_column(edit, reader);
    return add_constraint(edit, reader, slice_of(""), NULL) ||
           (!reader_sees(&reader, "LIKE") && add_column(edit, reader));
}

static bool drop_item(Edit *edit, TokenReader reader)
{
    Relation *after = edit->after;
    bool is_constraint = reader_accept(&reader, "CONSTRAINT");
    reader_accept(&reader, "COLUMN");
    bool is_conditional = reader_accept(&reader, "IF EXISTS");
    Slice name = reader_take_name(&reader);
    bool is_known = is_constraint ? relation_find_part(after, PART_CONSTRAINT, name) != NULL
                                  : relation_find_column(after, name, 0) != SIZE_MAX;
    if (is_conditional && !is_known)
        return false;
    if (is_constraint) {
        Part *part = require_constraint(edit, name);
        *part = after->parts[--after->part_count];
        return true;
    }
    Column *column = require_column(edit, name);
    after->column_count--;
    memmove(column, column + 1,
            (size_t)(after->columns + after->column_count - column) * sizeof *column);
    return true;
}

static bool alter_column(Edit *edit, TokenReader reader)
{
    if (reader_sees(&reader, "CONSTRAINT"))
        return false;
    reader_accept(&reader, "COLUMN");
    Column *column = require_column(edit, reader_take_name(&reader));
    Column *earlier = (Column *)relation_column_by_id(edit->before, column->id);
    Column unused = {0};
    if (!earlier || earlier->certainty == COLUMN_KNOWN)
        earlier = &unused;
    if (reader_accept(&reader, "TYPE") || reader_accept(&reader, "SET DATA TYPE")) {
        column->type = take_type(&reader);
        column->type_oid = 0;
        earlier->type = earlier->type.length ? earlier->type : slice_of("?");
    } else if (reader_sees(&reader, "SET DEFAULT")) {
        reader.at++;
        column->fallback = (Clause){reader_take_text(&reader)};
    } else if (reader_accept(&reader, "DROP DEFAULT")) {
        column->fallback = (Clause){0};
        earlier->fallback.text = slice_of("DEFAULT ?");
    } else if (reader_sees(&reader, "SET NOT NULL") || reader_sees(&reader, "DROP NOT NULL")) {
        column->not_null = reader_sees(&reader, "SET");
        earlier->not_null = !column->not_null;
    } else {
        return false;
    }
    return true;
}

static bool rename_item(Edit *edit, TokenReader reader)
{
    Slice *name = &edit->after->name;
    if (reader_accept(&reader, "CONSTRAINT")) {
        name = &require_constraint(edit, reader_take_name(&reader))->name;
    } else if (!reader_sees(&reader, "TO")) {
        reader_accept(&reader, "COLUMN");
        name = &require_column(edit, reader_take_name(&reader))->name;
    }
    reader_accept(&reader, "TO");
    *name = reader_take_name(&reader);
    return name->length;
}

static bool set_identity(Edit *edit, TokenReader reader)
{
    Identity identity = IDENTITY_INDEX;
    for (const char *letter = "dfn"; *letter; letter++)
        if (reader_sees(&reader, identity_name((Identity)*letter)))
            identity = (Identity)*letter;
    edit->after->identity = identity;
    edit->before->identity_proven = edit->after->identity_proven = true;
    return edit->before->identity;
}

static bool alter_table(Edit *edit, TokenReader action)
{
    if (reader_accept(&action, "ADD"))
        return add_item(edit, action);
    if (reader_accept(&action, "DROP"))
        return drop_item(edit, action);
    if (reader_accept(&action, "ALTER"))
        return alter_column(edit, action);
    if (reader_accept(&action, "RENAME"))
        return rename_item(edit, action);
    if (reader_accept(&action, "REPLICA IDENTITY"))
        return set_identity(edit, action);
    if (!reader_accept(&action, "SET SCHEMA"))
        return false;
    edit->after->schema = reader_take_name(&action);
    return true;
}

static bool apply_each(Edit *edit, TokenReader list, bool (*apply)(Edit *, TokenReader))
{
    while (list.at != list.end)
        if (!apply(edit, reader_split(&list, ",")))
            return false;
    return true;
}

static bool create_table(Edit *edit, TokenReader reader)
{
    if (!reader_accept(&reader, "("))
        return false;
    TokenReader items = reader;
    while (reader.at != reader.end && reader.at->depth)
        reader.at++;
    items.end = reader.at;
    return reader_accept(&reader, ")") && !reader_sees(&reader, "INHERITS") &&
           !reader_sees(&reader, "AS") && apply_each(edit, items, add_item);
}

bool ddl_apply(Arena *arena, const Ddl *ddl, const Relation *known, Relation *before,
               Relation *after)
{
    enum {
        MOST_TOKENS = 20000
    };
    TokenReader reader = {arena, ddl->rest, ddl->end};
    size_t room = (size_t)(ddl->end - ddl->rest) + 1;
    bool is_known = known->column_count;
    /* A conditional statement may have done nothing. */
    if (room > MOST_TOKENS || (ddl->is_conditional && (ddl->verb == DDL_CREATE_TABLE || !is_known)))
        return false;
    Relation start = ddl->verb == DDL_CREATE_TABLE ? relation_absent(known) : *known;
    start.oid = ddl->verb == DDL_CREATE_TABLE ? 0 : start.oid;
    *before = copy_with_room(arena, &start, room);
    *after = copy_with_room(arena, &start, room);
    after->is_absent = false;
    Edit edit = {arena, before, after, is_known};
    if (ddl->verb == DDL_CREATE_TABLE)
        return create_table(&edit, reader);
    if (ddl->verb == DDL_ALTER_TABLE)
        return apply_each(&edit, reader, alter_table);
    if (ddl->verb == DDL_DROP_TABLE) {
        *after = relation_absent(before);
        return true;
    }
    Buffer text = {0};
    buffer_add(&text, ddl->is_unique ? "UNIQUE " : "");
    buffer_add_slice(&text, reader_take_text(&reader));
    add_part(&edit, PART_INDEX, ddl->index, &text);
    return true;
}
