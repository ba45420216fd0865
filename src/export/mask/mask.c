#include "export/mask/mask.h"

#include "base/json_text.h"
#include "export/mask/pseudonym.h"
#include "model/column_names.h"

#include <strings.h>

#define MASKED "(masked)"

typedef struct ColumnMask {
    Pseudonym *pseudonym; /* NULL where the value stays */
    bool is_array;
} ColumnMask;

typedef struct TableMask {
    const Relation *relation; /* the masked one */
    ColumnMask *columns;
} TableMask;

struct Masker {
    const MaskKey *key;
    const StreamInfo *source_info;
    const Filter *filter;
    StringList unmasked;
    bool *is_used; /* beside those */
    StreamInfo info;
    RelationSet *relations;
    ARRAY(TableMask) tables; /* by the original's id */
    Arena lasting;
    Arena arena;
    Buffer text;
    Event event;
};

Masker *masker_create(const MaskOptions *options, const StreamInfo *info, const Filter *filter)
{
    Masker *masker = xcalloc(1, sizeof *masker);
    *masker = (Masker){&options->key, info, filter, .relations = relation_set_create()};
    string_list_split(&masker->unmasked, options->unmasked ? options->unmasked : "");
    masker->is_used = arena_alloc(&masker->lasting, masker->unmasked.count * sizeof(bool));
    masker->info.is_masked = true;
    masker->info.database = xstrdup("masked");
    masker->info.plugin = xstrdup(info->plugin);
    masker->info.slot_plugin = xstrdup(info->plugin);
    masker->info.no_recall_reason =
        info->no_recall_reason ? xstrdup("the source left out some changes") : NULL;
    return masker;
}

const StreamInfo *masker_info(Masker *masker)
{
    masker->info.engine = masker->source_info->engine;
    masker->info.positions = masker->source_info->positions;
    return &masker->info;
}

RelationSet *masker_relations(Masker *masker)
{
    return masker->relations;
}

static Slice take_text(Masker *masker)
{
    Slice text = arena_copy(&masker->arena, buffer_slice(&masker->text));
    buffer_clear(&masker->text);
    return text;
}

static Slice mask_text(Masker *masker, Slice text)
{
    pseudonym_text(&masker->text, masker->key, text);
    return take_text(masker);
}

/* Two clauses still compare as they did. */
static Clause mask_clause(Masker *masker, Clause clause)
{
    static const char *const starts[] = {"DEFAULT", "GENERATED",   "PRIMARY KEY",
                                         "UNIQUE",  "FOREIGN KEY", "CHECK"};
    if (!clause.text.length)
        return (Clause){clause.text};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (slice_starts(clause.text, starts[i]))
            buffer_printf(&masker->text, "%s ", starts[i]);
    Draws draws = draws_for(
        masker->key,
        clause.digest ? (Slice){(const char *)&clause.digest, sizeof clause.digest} : clause.text);
    buffer_printf(&masker->text, "(masked %08x)", (unsigned)(draws_next(&draws) & UINT32_MAX));
    return (Clause){take_text(masker)};
}

static ColumnMask mask_column(Masker *masker, const Relation *relation, Column *column)
{
    size_t name = column_names_find(&masker->unmasked, relation, column);
    column->fallback = mask_clause(masker, column->fallback);
    if (name != SIZE_MAX) {
        masker->is_used[name] = true;
        return (ColumnMask){0};
    }
    if (masker->source_info->engine == ENGINE_SQLITE) {
        bool is_flag =
            column->type.length && strncasecmp(column->type.data, "bool", strlen("bool")) == 0;
        return (ColumnMask){is_flag ? pseudonym_boolean : pseudonym_text};
    }
    Slice element = column->type;
    bool is_array = type_take_element(&element);
    ColumnMask mask = {pseudonym_for_type(element), is_array};
    if (mask.pseudonym)
        return mask;
    /* No stand-in is known to be valid for an enum or a user's own type. */
    if (column->type.length) {
        column->type = slice_of("text");
        column->type_oid = 0;
    }
    return (ColumnMask){pseudonym_text};
}

static const TableMask *mask_table(Masker *masker, const Relation *relation)
{
    while (masker->tables.count <= relation->id)
        ARRAY_PUSH(masker->tables, (TableMask){0});
    TableMask *table = &masker->tables.items[relation->id];
    if (table->relation)
        return table;
    Relation *draft = relation_copy(&masker->arena, relation);
    draft->message = slice_of(relation->message.length ? "pgoutput" : "");
    if (relation->kind == RELATION_PUBLICATION)
        draft->name = mask_text(masker, relation->name);
    table->columns = arena_alloc(&masker->lasting, relation->column_count * sizeof *table->columns);
    for (size_t i = 0; i < relation->column_count; i++)
        table->columns[i] = mask_column(masker, relation, &draft->columns[i]);
    for (Part *part = draft->parts; part < draft->parts + draft->part_count; part++) {
        part->clause = mask_clause(masker, part->clause);
        if (part->kind != PART_CONSTRAINT && part->kind != PART_INDEX)
            part->name = mask_text(masker, part->name);
    }
    draft->table = relation_set_table(masker->relations, draft);
    table->relation = relation_set_intern(masker->relations, draft);
    return table;
}

static void add_json_value(Masker *masker, ColumnMask mask, Value value)
{
    Buffer *out = &masker->text;
    Slice hex;
    bool is_flag = mask.pseudonym == pseudonym_boolean &&
                   (slice_is(value.text, "0") || slice_is(value.text, "1"));
    if (value_holds_hex(value, "hex", &hex)) {
        buffer_add(out, "{\"hex\":\"");
        pseudonym_hex(out, masker->key, hex);
        buffer_add(out, "\"}");
    } else if (is_flag) {
        buffer_add_number(out, cipher_permute(masker->key, slice_is(value.text, "1"), 2));
    } else {
        pseudonym_json(out, masker->key, value.text);
    }
}

/* SQLite keeps JSON as text. */
static bool holds_json(const Masker *masker, Slice text)
{
    bool is_container = slice_starts(text, "{") || slice_starts(text, "[");
    return masker->source_info->engine == ENGINE_SQLITE && is_container && json_is_valid(text);
}

static Value mask_value(Masker *masker, ColumnMask mask, Value value)
{
    if (value.state != VALUE_SENT)
        return (Value){.state = value.state, .recalled = value.recalled};
    if (!mask.pseudonym)
        return value;
    if (value.is_json)
        add_json_value(masker, mask, value);
    else if (holds_json(masker, value.text))
        pseudonym_json(&masker->text, masker->key, value.text);
    else if (masker->source_info->engine == ENGINE_SQLITE)
        pseudonym_text(&masker->text, masker->key, value.text);
    else if (mask.is_array)
        pseudonym_array(&masker->text, masker->key, value.text, mask.pseudonym);
    else
        mask.pseudonym(&masker->text, masker->key, value.text);
    value.text = take_text(masker);
    return value;
}

static Value *mask_image(Masker *masker, const TableMask *table, const Value *image)
{
    if (!image)
        return NULL;
    Value *masked = arena_alloc(&masker->arena, table->relation->column_count * sizeof *masked);
    for (size_t i = 0; i < table->relation->column_count; i++)
        masked[i] = mask_value(masker, table->columns[i], image[i]);
    return masked;
}

static void mask_truncate(Masker *masker, const Event *event, Event *masked)
{
    masked->truncate = event->truncate;
    masked->truncate.tables =
        arena_alloc(&masker->arena, event->truncate.count * sizeof(Relation *));
    masked->truncate.count = 0;
    for (size_t i = 0; i < event->truncate.count; i++) {
        const Relation *table = event->truncate.tables[i];
        if (filter_admits_table(masker->filter, table->schema, table->name))
            masked->truncate.tables[masked->truncate.count++] = mask_table(masker, table)->relation;
    }
}

static void mask_message(Masker *masker, const Event *event, Event *masked)
{
    bool is_ddl = event_holds_ddl(event);
    masked->message.transactional = event->message.transactional;
    masked->message.prefix =
        is_ddl ? event->message.prefix : mask_text(masker, event->message.prefix);
    masked->message.content =
        is_ddl ? slice_of("-- " MASKED) : mask_text(masker, event->message.content);
}

const Event *masker_mask(Masker *masker, const Event *event)
{
    arena_reset(&masker->arena);
    masker_info(masker);
    Event *masked = &masker->event;
    *masked = (Event){event->kind, event->position, event->time, .raw = {"", 0}, .text = {"", 0}};
    if (event_is_row_change(event->kind)) {
        const TableMask *table = mask_table(masker, event->relation);
        masked->relation = table->relation;
        masked->hides_row = event->hides_row;
        masked->before = mask_image(masker, table, event->before);
        masked->after = mask_image(masker, table, event->after);
        masked->recalled = mask_image(masker, table, event->recalled);
    } else if (event->kind == EVENT_BEGIN || event->kind == EVENT_COMMIT) {
        masked->boundary = event->boundary;
        masked->text = mask_text(masker, event->text);
    } else if (event->kind == EVENT_TRUNCATE) {
        mask_truncate(masker, event, masked);
    } else if (event->kind == EVENT_MESSAGE) {
        mask_message(masker, event, masked);
    } else if (event->kind == EVENT_SCHEMA) {
        masked->previous_relation = mask_table(masker, event->previous_relation)->relation;
        masked->relation = mask_table(masker, event->relation)->relation;
        masked->provenance = event->provenance;
        masked->text = slice_of(event->text.length ? "-- " MASKED : "");
    } else {
        masked->gap_from = event->kind == EVENT_GAP ? event->gap_from : 0;
        masked->text = slice_of(MASKED);
    }
    return masked;
}

size_t masker_count_unused_names(const Masker *masker)
{
    size_t count = 0;
    for (size_t i = 0; i < masker->unmasked.count; i++)
        count += !masker->is_used[i];
    return count;
}

void masker_free(Masker *masker)
{
    if (!masker)
        return;
    string_list_free(&masker->unmasked);
    stream_info_free(&masker->info);
    relation_set_free(masker->relations);
    free(masker->tables.items);
    arena_free(&masker->lasting);
    arena_free(&masker->arena);
    buffer_free(&masker->text);
    free(masker);
}
