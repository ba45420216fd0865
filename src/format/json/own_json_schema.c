/* Reads a schema event back from our own JSON, so that its two versions compare as they did. */
#include "format/json/own_json.h"

#include "format/json/row.h"

typedef struct Object {
    Arena *arena;
    Slice text;
} Object;

static Slice member_of(Object object, const char *name)
{
    Slice value = {0};
    json_pick(object.text, &name, &value, 1);
    return value;
}

static Slice text_of(Object object, const char *name)
{
    return json_text_of(object.arena, member_of(object, name));
}

static bool flag_of(Object object, const char *name)
{
    return slice_is(member_of(object, name), "true");
}

static uint32_t number_of(Object object, const char *name)
{
    uint64_t number = 0;
    return slice_to_number(member_of(object, name), &number) ? (uint32_t)number : 0;
}

static Column read_column(Object object)
{
    Column column = {text_of(object, "name"),
                     text_of(object, "type"),
                     number_of(object, "type_oid"),
                     (int32_t)(number_of(object, "type_modifier") - 1),
                     .key = flag_of(object, "key"),
                     .not_null = flag_of(object, "not_null"),
                     .is_withheld = flag_of(object, "withheld"),
                     .id = number_of(object, "id"),
                     .fallback = {text_of(object, "default"), number_of(object, "digest")}};
    Slice certainty = text_of(object, "certainty");
    for (Certainty each = 0; each <= COLUMN_MAY_BE_OLDER; each++)
        if (slice_is(certainty, certainty_name(each)))
            column.certainty = each;
    return column;
}

static Part read_part(Object object)
{
    Part part = {PART_OPTION,
                 number_of(object, "id"),
                 text_of(object, "name"),
                 {text_of(object, "definition"), number_of(object, "digest")}};
    Slice kind = text_of(object, "kind");
    for (PartKind each = 0; each < PART_KINDS; each++)
        if (slice_is(kind, part_kind_name(each)))
            part.kind = each;
    return part;
}

static const Relation *read_definition(Scanner *scanner, Slice text, RelationKind kind)
{
    Arena *arena = &scanner->codec.arena;
    Object object = {arena, text};
    Slice columns = member_of(object, "columns");
    Slice parts = member_of(object, "parts");
    if (!columns.length || json_count_members(columns) > MAX_COLUMNS)
        return NULL;
    Slice definer = text_of(object, "defined_by");
    Relation draft = {.schema = text_of(object, "schema"),
                      .name = text_of(object, "table"),
                      .oid = number_of(object, "oid"),
                      .columns_proven = !slice_is(definer, "statement"),
                      .is_defined = definer.length,
                      .is_absent = flag_of(object, "absent"),
                      .is_unpublished = flag_of(object, "unpublished"),
                      .kind = kind};
    Slice identity = text_of(object, "identity");
    for (const char *letter = "dnfik"; *letter; letter++)
        if (slice_is(identity, identity_name((Identity)*letter)))
            draft.identity = (Identity)*letter;
    draft.message = text_of(object, "plugin");
    draft.identity_proven = draft.message.length || draft.is_defined;
    draft.catalog_identity = draft.identity;
    draft.columns = arena_alloc(arena, json_count_members(columns) * sizeof *draft.columns);
    draft.parts = arena_alloc(arena, json_count_members(parts) * sizeof *draft.parts);
    JsonMembers members = json_members(columns);
    for (Slice unused, column; json_next_member(&members, &unused, &column);)
        draft.columns[draft.column_count++] = read_column((Object){arena, column});
    members = json_members(parts);
    for (Slice unused, part; json_next_member(&members, &unused, &part);)
        draft.parts[draft.part_count++] = read_part((Object){arena, part});
    draft.table = relation_set_table(scanner->codec.relations, &draft);
    return relation_set_intern(scanner->codec.relations, &draft);
}

static Provenance read_provenance(Object line)
{
    Provenance provenance = {.rewrites_rows = flag_of(line, "rewrites_rows"),
                             .fills_rows = flag_of(line, "fills_rows"),
                             .may_be_confirmed = flag_of(line, "may_be_confirmed"),
                             .is_confirmed = flag_of(line, "confirmed")};
    if (number_of(line, "first_xid"))
        provenance.xids = (XidRange){number_of(line, "first_xid"), number_of(line, "last_xid") + 1};
    Slice source = text_of(line, "source");
    if (flag_of(line, "read_afterwards"))
        provenance.evidence = EVIDENCE_LATE_CATALOG;
    else if (provenance.xids.first || slice_is(source, "catalog"))
        provenance.evidence = EVIDENCE_CATALOG;
    else if (slice_is(source, "statement"))
        provenance.evidence = EVIDENCE_STATEMENT;
    return provenance;
}

bool own_json_scan_schema(Scanner *scanner, Event *event)
{
    Object line = {&scanner->codec.arena, event->raw};
    Object definitions = {line.arena, member_of(line, "definitions")};
    RelationKind kind = RELATION_TABLE;
    for (RelationKind each = 0; each <= RELATION_PUBLICATION; each++)
        if (slice_is(text_of(line, "object"), relation_kind_name(each)))
            kind = each;
    event->kind = EVENT_SCHEMA;
    event->text = text_of(line, "statement");
    event->provenance = read_provenance(line);
    event->previous_relation = read_definition(scanner, member_of(definitions, "before"), kind);
    event->relation = read_definition(scanner, member_of(definitions, "after"), kind);
    const Relation *relation = event->relation;
    if (!event->previous_relation || !relation)
        return false;
    /* A definition can hold columns that rows lack, and come before the last of the old rows. */
    bool describes_rows = !relation->is_defined || scanner->uses_sequence;
    scanner_table(scanner, 0, relation->schema, relation->name)->relation =
        describes_rows ? relation : NULL;
    return true;
}
