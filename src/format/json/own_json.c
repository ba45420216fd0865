#include "format/json/own_json.h"

#include "format/json/row.h"

enum {
    TYPE,
    OP,
    XID,
    LSN,
    SEQ,
    SCHEMA,
    TABLE,
    KEY,
    BEFORE,
    AFTER,
    UNCHANGED,
    PROBABLY_NULL,
    INVALID_UTF8,
    POSITION,
    COMMIT_LSN,
    TIME,
    GROUPING,
    TABLES,
    CASCADE,
    RESTART_IDENTITY,
    TRANSACTIONAL,
    PREFIX,
    CONTENT,
    CONTENT_HEX,
    FROM,
    TO,
    REASON,
    RAW_HEX,
    NAME,
    TEXT,
    COMMITS,
    STATE,
    GID,
    MASKED,
    MEMBERS
};

typedef struct Line {
    Slice members[MEMBERS];
    Arena *arena;
} Line;

static bool read_line(Arena *arena, Slice text, Line *line)
{
    static const char *const names[MEMBERS] = {
        "type",          "op",       "xid",        "lsn",
        "seq",           "schema",   "table",      "key",
        "before",        "after",    "unchanged",  "probably_null",
        "invalid_utf8",  "position", "commit_lsn", "time",
        "grouping",      "tables",   "cascade",    "restart_identity",
        "transactional", "prefix",   "content",    "content_hex",
        "from",          "to",       "reason",     "raw_hex",
        "name",          "text",     "commits",    "state",
        "gid",           "masked"};
    line->arena = arena;
    return json_pick(text, names, line->members, MEMBERS);
}

static Slice text_of(const Line *line, int member)
{
    return json_text_of(line->arena, line->members[member]);
}

static bool flag_of(const Line *line, int member)
{
    return slice_is(line->members[member], "true");
}

static Position position_of(const Line *line, int member)
{
    Position position = 0;
    return position_parse(member == SEQ ? line->members[SEQ] : text_of(line, member), &position)
               ? position
               : 0;
}

bool own_json_recognises(Slice text)
{
    /* Other programs' JSON has these types too, but not with these members. */
    static const struct {
        const char *type;
        int member;
    } kinds[] = {{"begin", TYPE},      {"change", OP},          {"commit", TYPE},
                 {"message", PREFIX},  {"gap", REASON},         {"schema", TABLE},
                 {"truncate", TABLES}, {"undecodable", REASON}, {"control", TEXT}};
    Arena arena = {0};
    Line line;
    bool valid = read_line(&arena, text, &line);
    bool found = false;
    for (size_t i = 0; valid && i < COUNT_OF(kinds); i++)
        found |=
            slice_is(text_of(&line, TYPE), kinds[i].type) && line.members[kinds[i].member].length;
    arena_free(&arena);
    return found;
}

static void add_named(Codec *codec, Slice names, ValueState state, Fields *fields)
{
    JsonMembers members = json_members(names);
    Slice unused;
    for (Slice name; fields->present && fields->list.count < MAX_COLUMNS &&
                     json_next_member(&members, &unused, &name);)
        ARRAY_PUSH(fields->list,
                   (Field){.name = json_text_of(&codec->arena, name), .value.state = state});
}

static void restore_bytes(Codec *codec, Slice hex_by_name, Fields *fields)
{
    JsonMembers members = json_members(hex_by_name);
    Slice name;
    for (Slice hex; json_next_member(&members, &name, &hex);) {
        Field *field = json_row_find(fields, json_text_of(&codec->arena, name));
        if (field && !field->value.is_json)
            field->value.text = arena_unhex(&codec->arena, json_text_of(&codec->arena, hex));
    }
}

static bool parse_row(Codec *codec, const Line *line, Event *event)
{
    static const char ops[] = "cudr";
    Slice op = text_of(line, OP);
    const char *found = op.length == 1 && op.data[0] ? strchr(ops, op.data[0]) : NULL;
    if (!found || !json_row_parse(codec, line->members[BEFORE], &codec->before) ||
        !json_row_parse(codec, line->members[AFTER], &codec->after))
        return false;
    event->kind = (EventKind)(EVENT_INSERT + (found - ops));
    timestamp_parse(text_of(line, TIME), ZONE_UTC, &event->time);
    add_named(codec, line->members[UNCHANGED], VALUE_UNCHANGED, &codec->after);
    add_named(codec, line->members[PROBABLY_NULL], VALUE_PROBABLY_NULL, &codec->before);
    Slice sides[2];
    json_pick(line->members[INVALID_UTF8], (const char *const[]){"before", "after"}, sides, 2);
    restore_bytes(codec, sides[0], &codec->before);
    restore_bytes(codec, sides[1], &codec->after);
    return true;
}

bool own_json_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    Line line;
    return read_line(&codec->arena, event->raw, &line) && parse_row(codec, &line, event) &&
           codec_fill_images(codec, event);
}

/* Each line names its own key, which stands in for a catalog. */
static void learn_key(TableState *table, Slice key)
{
    if (table->facts && slice_equal(table->facts->message, key))
        return;
    Arena *arena = &table->facts_arena;
    arena_reset(arena);
    Relation *facts = arena_alloc(arena, sizeof *facts);
    facts->message = arena_copy(arena, key);
    facts->columns = arena_alloc(arena, json_count_members(key) * sizeof *facts->columns);
    JsonMembers members = json_members(facts->message);
    for (Slice unused, name; json_next_member(&members, &unused, &name);)
        facts->columns[facts->column_count++] =
            (Column){.name = json_text_of(arena, name), .key = true};
    table->facts = facts;
    table->facts_are_new = true;
}

static bool scan_row(Scanner *scanner, const Line *line, Event *event)
{
    Codec *codec = &scanner->codec;
    if (!parse_row(codec, line, event))
        return false;
    TableState *table = scanner_table(scanner, 0, text_of(line, SCHEMA), text_of(line, TABLE));
    learn_key(table, line->members[KEY]);
    bool complete = codec->after.present && !line->members[UNCHANGED].length &&
                    (event->kind != EVENT_UPDATE || !scanner->uses_sequence);
    event->relation = json_row_relation(scanner, table, complete);
    return event->relation && codec_fill_images(codec, event);
}

static void scan_truncate(Scanner *scanner, const Line *line, Event *event)
{
    event->kind = EVENT_TRUNCATE;
    event->truncate.cascade = flag_of(line, CASCADE);
    event->truncate.restart_identity = flag_of(line, RESTART_IDENTITY);
    event->truncate.tables =
        arena_alloc(line->arena, json_count_members(line->members[TABLES]) * sizeof(Relation *));
    JsonMembers members = json_members(line->members[TABLES]);
    for (Slice unused, table; json_next_member(&members, &unused, &table);) {
        Slice parts[2];
        json_pick(table, (const char *const[]){"schema", "table"}, parts, 2);
        event->truncate.tables[event->truncate.count++] = scanner_named_relation(
            scanner, json_text_of(line->arena, parts[0]), json_text_of(line->arena, parts[1]));
    }
}

static void scan_boundary(const Line *line, Event *event)
{
    Slice grouping = text_of(line, GROUPING);
    event->boundary.has_xid = slice_to_number(line->members[XID], &event->boundary.xid);
    event->boundary.grouping = GROUPING_TRANSACTION;
    for (Grouping other = GROUPING_BATCH; other <= GROUPING_NET_CHANGE; other++)
        if (other != GROUPING_LONE && slice_is(grouping, grouping_name(other)))
            event->boundary.grouping = other;
    if (event->boundary.grouping == GROUPING_NET_CHANGE && !event->boundary.has_xid)
        slice_to_number(line->members[COMMITS], &event->boundary.xid);
    /* A state that a later version adds is no commit either. */
    if (line->members[STATE].length)
        event->boundary.state =
            slice_is(text_of(line, STATE), "prepared") ? TRANSACTION_PREPARED : TRANSACTION_OPEN;
    event->text = text_of(line, GID);
    event->boundary.commit_lsn = position_of(line, COMMIT_LSN);
    event->position = position_of(line, POSITION);
    timestamp_parse(text_of(line, TIME), ZONE_UTC, &event->time);
}

const char *own_json_scan(Scanner *scanner, Event *event)
{
    Line line;
    if (!read_line(&scanner->codec.arena, event->raw, &line))
        return "the line is not a valid JSON object";
    Slice type = text_of(&line, TYPE);
    scanner->uses_sequence |=
        line.members[SEQ].length ||
        (line.members[GROUPING].length && !slice_is(text_of(&line, GROUPING), "snapshot"));
    event->position = position_of(&line, line.members[SEQ].length ? SEQ : LSN);
    if (slice_is(type, "begin") || slice_is(type, "commit")) {
        event->kind = slice_is(type, "begin") ? EVENT_BEGIN : EVENT_COMMIT;
        scanner->is_masked |= flag_of(&line, MASKED);
        scan_boundary(&line, event);
    } else if (slice_is(type, "change")) {
        if (!scan_row(scanner, &line, event))
            return "malformed change";
    } else if (slice_is(type, "schema")) {
        if (!own_json_scan_schema(scanner, event))
            return "the schema event has no definitions";
    } else if (slice_is(type, "truncate")) {
        scan_truncate(scanner, &line, event);
    } else if (slice_is(type, "message")) {
        event->kind = EVENT_MESSAGE;
        event->message.transactional = flag_of(&line, TRANSACTIONAL);
        event->message.prefix = text_of(&line, PREFIX);
        event->message.content = line.members[CONTENT].length
                                     ? text_of(&line, CONTENT)
                                     : arena_unhex(line.arena, text_of(&line, CONTENT_HEX));
    } else if (slice_is(type, "gap")) {
        *event = (Event){.kind = EVENT_GAP,
                         .raw = event->raw,
                         .gap_from = position_of(&line, FROM),
                         .position = position_of(&line, TO),
                         .text = text_of(&line, REASON)};
    } else if (slice_is(type, "undecodable")) {
        *event = (Event){.kind = EVENT_UNDECODABLE,
                         .position = event->position,
                         .raw = arena_unhex(line.arena, text_of(&line, RAW_HEX)),
                         .text = text_of(&line, REASON)};
    } else if (slice_is(type, "origin") || slice_is(type, "control")) {
        event->kind = slice_is(type, "origin") ? EVENT_ORIGIN : EVENT_CONTROL;
        event->text = text_of(&line, event->kind == EVENT_ORIGIN ? NAME : TEXT);
    } else {
        return type.length ? NULL : "the line has no type";
    }
    scanner_put(scanner, event);
    return NULL;
}
