#include "format/json/row.h"

/* In place, as copying a struct just after its members were written stalls the CPU. */
static inline void fill_zeroed_value(Arena *arena, Slice json, Value *value)
{
    value->state = json.data[0] == 'n' ? VALUE_NULL : VALUE_SENT;
    if (value->state == VALUE_NULL)
        return;
    value->is_json = json.data[0] != '"';
    value->text = value->is_json ? json : json_unquote(arena, json);
}

Value json_row_value(Arena *arena, Slice json)
{
    Value value = {0};
    fill_zeroed_value(arena, json, &value);
    return value;
}

bool json_row_parse(Codec *codec, Slice object, Fields *fields)
{
    object = slice_trim(object);
    if (object.length == 0 || slice_is(object, "null"))
        return true;
    fields->present = true;
    JsonMembers members = json_members(object);
    Slice name;
    Slice value;
    while (members.closer == '}' && fields->list.count <= MAX_COLUMNS &&
           json_next_member(&members, &name, &value)) {
        ARRAY_PUSH(fields->list, (Field){0});
        ARRAY_LAST(fields->list).name = json_unquote(&codec->arena, name);
        fill_zeroed_value(&codec->arena, value, &ARRAY_LAST(fields->list).value);
    }
    return members.closer == '}' && !members.invalid && members.rest.length == 0;
}

Field *json_row_find(const Fields *fields, Slice name)
{
    for (size_t i = 0; i < fields->list.count; i++)
        if (slice_equal(fields->list.items[i].name, name))
            return &fields->list.items[i];
    return NULL;
}

bool json_pick(Slice object, const char *const *names, Slice *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = slice_of("");
    JsonMembers members = json_members(object);
    Slice name;
    Slice value;
    while (members.closer == '}' && json_next_member(&members, &name, &value))
        for (size_t i = 0; i < count; i++)
            if (slice_is((Slice){name.data + 1, name.length - 2}, names[i]) &&
                !slice_is(value, "null"))
                values[i] = value;
    return members.closer == '}' && !members.invalid && slice_trim(members.rest).length == 0;
}

Slice json_text_of(Arena *arena, Slice json)
{
    return slice_starts(json, "\"") ? json_unquote(arena, json) : slice_of("");
}

static bool is_within(const Fields *fields, const Relation *relation)
{
    for (size_t i = 0; i < fields->list.count; i++)
        if (relation_find_column(relation, fields->list.items[i].name, i) == SIZE_MAX)
            return false;
    return true;
}

static const Column *known_column(const TableState *table, Slice name)
{
    size_t index = table->facts ? relation_find_column(table->facts, name, 0) : SIZE_MAX;
    return index == SIZE_MAX ? NULL : &table->facts->columns[index];
}

static void add_column(Relation *draft, const TableState *table, Slice name)
{
    if (relation_find_column(draft, name, 0) != SIZE_MAX)
        return;
    const Column *known = known_column(table, name);
    Column *column = &draft->columns[draft->column_count++];
    *column = known ? *known : (Column){0};
    column->name = name;
    column->key = false;
}

static void add_fields(Relation *draft, const TableState *table, const Fields *fields)
{
    for (size_t i = 0; i < fields->list.count; i++)
        add_column(draft, table, fields->list.items[i].name);
}

static bool spells_out_nulls(const Fields *row)
{
    for (size_t i = 0; i < row->list.count; i++)
        if (row->list.items[i].value.state == VALUE_NULL)
            return true;
    return false;
}

/* From a writer that may leave NULLs out, a column that the table still has was not dropped. */
static bool loses_column(const TableState *table, const Fields *row)
{
    const Relation *current = table->relation;
    for (size_t i = 0; current && i < current->column_count; i++)
        if (!json_row_find(row, current->columns[i].name) &&
            (!known_column(table, current->columns[i].name) || spells_out_nulls(row)))
            return true;
    return false;
}

const Relation *json_row_relation(Scanner *scanner, TableState *table, bool complete)
{
    const Codec *codec = &scanner->codec;
    const Relation *current = table->relation;
    const Fields *row = codec->after.present ? &codec->after : &codec->before;
    bool within =
        current && is_within(&codec->before, current) && is_within(&codec->after, current);
    bool replaces = complete && !(within && row->list.count == current->column_count) &&
                    loses_column(table, row);
    if (within && !replaces && !table->facts_are_new && (current->columns_proven || !complete))
        return current;

    size_t kept =
        current && !replaces && (current->columns_proven || !complete) ? current->column_count : 0;
    Relation draft =
        scanner_draft(scanner, table, kept + codec->before.list.count + codec->after.list.count);
    for (size_t i = 0; i < kept; i++)
        add_column(&draft, table, current->columns[i].name);
    add_fields(&draft, table, row);
    add_fields(&draft, table, &codec->before);
    if (draft.column_count > MAX_COLUMNS)
        return NULL;
    draft.columns_proven = complete || (current && current->columns_proven);
    draft.identity = table->name.identity;
    draft_take_key(&draft, table->facts);
    return scanner_adopt(scanner, table, &draft);
}
