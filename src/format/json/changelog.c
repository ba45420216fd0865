#include "format/json/changelog.h"

#include "base/wire.h"
#include "format/json/row.h"

#include <strings.h>

static const char *const labels[CHANGELOG_FIELDS] = {"op",    "table", "before",
                                                     "after", "time",  "key"};

void changelog_write(Buffer *record, const Slice fields[CHANGELOG_FIELDS])
{
    buffer_clear(record);
    for (size_t i = 0; i < CHANGELOG_FIELDS; i++)
        wire_put_counted(record, fields[i]);
}

static bool split_record(Slice record, Slice fields[CHANGELOG_FIELDS])
{
    Wire wire = {.rest = record};
    for (size_t i = 0; i < CHANGELOG_FIELDS; i++)
        fields[i] = wire_counted(&wire);
    return !wire.overrun;
}

bool changelog_parse_op(Slice op, EventKind *kind)
{
    static const struct {
        const char *name;
        EventKind kind;
    } spellings[] = {
        {"c", EVENT_INSERT},       {"u", EVENT_UPDATE},       {"d", EVENT_DELETE},
        {"r", EVENT_READ},         {"i", EVENT_INSERT},       {"insert", EVENT_INSERT},
        {"update", EVENT_UPDATE},  {"delete", EVENT_DELETE},  {"create", EVENT_INSERT},
        {"read", EVENT_READ},      {"snapshot", EVENT_READ},  {"ins", EVENT_INSERT},
        {"upd", EVENT_UPDATE},     {"del", EVENT_DELETE},     {"inserted", EVENT_INSERT},
        {"created", EVENT_INSERT}, {"updated", EVENT_UPDATE}, {"deleted", EVENT_DELETE},
        {"put", EVENT_INSERT},     {"patch", EVENT_UPDATE},   {"upsert", EVENT_UPDATE},
    };
    op = slice_trim(op);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (op.length == strlen(spellings[i].name) &&
            strncasecmp(op.data, spellings[i].name, op.length) == 0) {
            *kind = spellings[i].kind;
            return true;
        }
    return false;
}

/* Text, a Julian day, or a count since 1970 whose size tells its unit. */
static Timestamp parse_time(Slice text)
{
    const uint64_t year_5138 = UINT64_C(100000000000); /* in seconds */
    Timestamp time = TIMESTAMP_NONE;
    uint64_t count;
    Slice rest = text;
    if (timestamp_parse(text, ZONE_UTC, &time) || !slice_take_number(&rest, &count) ||
        (rest.length && rest.data[0] != '.'))
        return time;
    double fraction = rest.length ? strtod(label_format("0%.*s", SLICE_ARGS(rest)).text, NULL) : 0;
    if (count > 2400000 && count < 2500000) /* the years 1858 to 2132 */
        return (Timestamp)(((double)count - 2400000 + MIN(fraction, 1)) * 86400000 + 0.5) * 1000 -
               (Timestamp)((2440587.5 - 2400000) * 86400) * MICROSECONDS;
    if (text.length == strlen("YYYYMMDDhhmmss") && !rest.length) {
        const char *at = text.data;
        timestamp_parse(slice_of(label_format("%.4s-%.2s-%.2s %.2s:%.2s:%.2s", at, at + 4, at + 6,
                                              at + 8, at + 10, at + 12)
                                     .text),
                        ZONE_UTC, &time);
        return time;
    }
    if (count < year_5138)
        return (Timestamp)count * MICROSECONDS + (Timestamp)(MIN(fraction, 1) * MICROSECONDS + 0.5);
    uint64_t microseconds = count / 1000;
    if (count < year_5138 * 1000)
        microseconds = count * 1000;
    else if (count < year_5138 * 1000000)
        microseconds = count;
    return (Timestamp)microseconds;
}

static void add_key(Codec *codec, Slice key, const Relation *relation, Fields *image)
{
    JsonMembers members = json_members(key);
    Slice name;
    Slice value;
    while (members.closer == '}' && json_next_member(&members, &name, &value)) {
        Field field = {.name = json_unquote(&codec->arena, name),
                       .value = json_row_value(&codec->arena, value)};
        if (!field.name.length && relation && relation_sole_key(relation))
            field.name = relation_sole_key(relation)->name;
        if (!field.name.length || field.value.state == VALUE_NULL ||
            json_row_find(image, field.name))
            continue;
        ARRAY_PUSH(image->list, field);
        memmove(image->list.items + 1, image->list.items, (image->list.count - 1) * sizeof field);
        image->list.items[0] = field;
        image->present = true;
    }
}

static void restore_text(Codec *codec, Fields *image)
{
    Slice hex;
    for (size_t i = 0; i < image->list.count; i++)
        if (slice_starts(image->list.items[i].value.text, "{") &&
            value_holds_hex(image->list.items[i].value, "text_hex", &hex))
            image->list.items[i].value =
                (Value){.state = VALUE_SENT, .text = arena_unhex(&codec->arena, hex)};
}

/* Before version 3.42, json_object() writes an infinity as a bare Inf, which is no JSON. */
static Slice with_valid_infinities(Arena *arena, Slice json)
{
    Buffer repaired = {0};
    for (Slice string; json.length;) {
        if (slice_skip(&json, "Inf")) {
            buffer_add(&repaired, "9e999");
            continue;
        }
        Slice rest = json;
        size_t length = json.length;
        if (json.data[0] != '"')
            length = 1;
        else if (json_take_value(&rest, &string))
            length = string.length;
        buffer_add_slice(&repaired, slice_head(json, length));
        json = slice_from(json, length);
    }
    json = arena_copy(arena, buffer_slice(&repaired));
    buffer_free(&repaired);
    return json;
}

static bool parse_image(Codec *codec, Slice json, Fields *image)
{
    if (json_row_parse(codec, json, image))
        return true;
    image->list.count = 0;
    return json_row_parse(codec, with_valid_infinities(&codec->arena, json), image);
}

static bool lacks_large_value(const Fields *image)
{
    for (size_t i = 0; i < image->list.count; i++)
        if (image->list.items[i].value.is_json &&
            slice_starts(image->list.items[i].value.text, "{\"too_large\":"))
            return true;
    return false;
}

static bool has_value(Slice image)
{
    JsonMembers members = json_members(image);
    for (Slice name, value; json_next_member(&members, &name, &value);)
        if (!slice_is(value, "null"))
            return true;
    return false;
}

const char *changelog_parse_row(Codec *codec, const Slice fields[CHANGELOG_FIELDS],
                                const Relation *keyed, Event *event)
{
    if (slice_is(fields[CHANGELOG_OP], CHANGELOG_BLIND_OP))
        return "the table's triggers were missing or stale, so changes to it may be missing before "
               "this";
    if (slice_is(fields[CHANGELOG_OP], CHANGELOG_AMBIGUOUS_OP))
        return "nothing says whether its arrays are values, or each an old and a new value";
    if (!changelog_parse_op(fields[CHANGELOG_OP], &event->kind))
        return "unrecognized operation";
    /* Then the letter means something else in this log. */
    if ((event->kind == EVENT_INSERT || event->kind == EVENT_READ) &&
        has_value(fields[CHANGELOG_BEFORE]))
        return "the operation is read as an insert, but the row has old values";
    /* A log with one data column keeps a deleted row there. */
    bool deletes = event->kind == EVENT_DELETE;
    Slice before = deletes && !fields[CHANGELOG_BEFORE].length ? fields[CHANGELOG_AFTER]
                                                               : fields[CHANGELOG_BEFORE];
    if ((deletes || event->kind == EVENT_UPDATE) && !parse_image(codec, before, &codec->before))
        return "the before image is not a valid JSON object";
    if (!deletes && !parse_image(codec, fields[CHANGELOG_AFTER], &codec->after))
        return "the after image is not a valid JSON object";
    if (lacks_large_value(&codec->before) || lacks_large_value(&codec->after))
        return "a value was too large to be logged";
    if (fields[CHANGELOG_KEY].length)
        add_key(codec, fields[CHANGELOG_KEY], keyed, deletes ? &codec->before : &codec->after);
    restore_text(codec, &codec->before);
    restore_text(codec, &codec->after);
    event->time =
        fields[CHANGELOG_TIME].length ? parse_time(fields[CHANGELOG_TIME]) : TIMESTAMP_NONE;
    return NULL;
}

bool changelog_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    Slice fields[CHANGELOG_FIELDS];
    return split_record(event->raw, fields) &&
           !changelog_parse_row(codec, fields, event->relation, event) &&
           codec_fill_images(codec, event);
}

/* An update may hold only what changed. It holds everything if it repeats a value beside the key.
 */
static bool is_complete(const Codec *codec, const TableState *table, EventKind kind)
{
    const Fields *row = kind == EVENT_DELETE ? &codec->before : &codec->after;
    if (kind == EVENT_INSERT || kind == EVENT_READ)
        return row->present;
    size_t repeated = 0;
    size_t known = 0;
    size_t keys = table->facts && relation_has_key(table->facts) ? 0 : 1;
    for (size_t i = 0; i < row->list.count; i++) {
        const Field *field = &row->list.items[i];
        const Field *old = kind == EVENT_UPDATE && codec->before.list.count == row->list.count
                               ? &codec->before.list.items[i]
                               : NULL;
        size_t column =
            table->facts ? relation_find_column(table->facts, field->name, i) : SIZE_MAX;
        known += column != SIZE_MAX;
        keys += column != SIZE_MAX && table->facts->columns[column].key;
        repeated +=
            old && slice_equal(old->name, field->name) && value_equal(old->value, field->value);
    }
    return repeated > keys ||
           (table->facts && table->facts->columns_proven && known == table->facts->column_count);
}

/* The record's own bytes have binary lengths in them. */
static void put_undecodable(Scanner *scanner, Position position,
                            const Slice fields[CHANGELOG_FIELDS], const char *reason)
{
    Buffer text = {0};
    for (size_t i = 0; i < CHANGELOG_FIELDS; i++)
        if (fields[i].length) {
            buffer_printf(&text, "%s%s=", text.length ? " " : "", labels[i]);
            buffer_add_slice(&text, fields[i]);
        }
    scanner_put_undecodable(scanner, position, buffer_slice(&text), reason);
    buffer_free(&text);
}

const char *changelog_scan(Scanner *scanner, Event *event)
{
    Codec *codec = &scanner->codec;
    Slice fields[CHANGELOG_FIELDS];
    if (!split_record(event->raw, fields))
        return "malformed changelog record";
    TableState *table = scanner_table(scanner, 0, slice_of(""), fields[CHANGELOG_TABLE]);
    scanner_consult(scanner, table, false);
    const char *failure = changelog_parse_row(codec, fields, table->facts, event);
    if (!failure) {
        /* An insert that lists old values lists only those that it changed from NULL. */
        bool lists_changes =
            event->kind == EVENT_INSERT && json_count_members(fields[CHANGELOG_BEFORE]);
        event->relation = json_row_relation(
            scanner, table, !lists_changes && is_complete(codec, table, event->kind));
        if (!event->relation || !codec_fill_images(codec, event))
            failure = "the row has too many columns";
    }
    if (failure)
        put_undecodable(scanner, event->position, fields, failure);
    else
        scanner_put(scanner, event);
    return NULL;
}

void changelog_fields(Arena *arena, const Frame *frame, RawFields *fields)
{
    Slice values[CHANGELOG_FIELDS];
    bool valid = split_record(frame->raw, values);
    for (size_t i = 0; valid && i < CHANGELOG_FIELDS; i++)
        if (values[i].length)
            ARRAY_PUSH(*fields, (RawField){.label = slice_of(labels[i]), .meaning = values[i]});
}
