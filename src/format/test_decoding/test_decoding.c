#include "format/test_decoding/test_decoding.h"

enum {
    MAX_INDEX_COLUMNS = 32,
    /* Only a value longer than its TOAST pointer is ever moved out of line. */
    NEVER_OUT_OF_LINE = 20,
};

static inline void step(Slice *rest, size_t count)
{
    rest->data += count;
    rest->length -= count;
}

/* `rest` starts with the quote. */
static bool take_quoted(Codec *codec, Slice *rest, Slice *text)
{
    char quote = rest->data[0];
    const char *end = rest->data + rest->length;
    const char *at = rest->data + 1;
    size_t doubled = 0;
    for (;; at += 2, doubled++) {
        at = memchr(at, quote, (size_t)(end - at));
        if (!at)
            return false;
        if (at + 1 == end || at[1] != quote)
            break;
    }
    *text = (Slice){rest->data + 1, (size_t)(at - rest->data - 1)};
    step(rest, text->length + 2);
    if (doubled) {
        char *copy = arena_alloc(&codec->arena, text->length - doubled);
        for (size_t from = 0, to = 0; from < text->length; from += 1 + (text->data[from] == quote))
            copy[to++] = text->data[from];
        *text = (Slice){copy, text->length - doubled};
    }
    return true;
}

static inline bool take_identifier(Codec *codec, Slice *rest, Slice *name)
{
    if (rest->length && rest->data[0] == '"')
        return take_quoted(codec, rest, name);
    size_t length = 0;
    while (length < rest->length && ((rest->data[length] >= '_' && rest->data[length] <= 'z') ||
                                     (rest->data[length] >= '0' && rest->data[length] <= '9')))
        length++;
    *name = (Slice){rest->data, length};
    step(rest, length);
    return length > 0;
}

bool test_decoding_take_table(Codec *codec, Slice *rest, Slice *schema, Slice *name)
{
    return take_identifier(codec, rest, schema) && slice_skip(rest, ".") &&
           take_identifier(codec, rest, name);
}

static bool take_type(Slice *rest, Slice *type)
{
    bool quoted = false;
    for (size_t at = 0; at + 1 < rest->length; at++) {
        quoted ^= rest->data[at] == '"';
        if (rest->data[at] == ']' && rest->data[at + 1] == ':' && !quoted) {
            *type = (Slice){rest->data, at};
            step(rest, at + 2);
            return true;
        }
    }
    return false;
}

static bool take_value(Codec *codec, Slice *rest, Value *value)
{
    *value = (Value){.state = VALUE_SENT};
    if (slice_starts(*rest, "B'"))
        step(rest, 1);
    if (slice_starts(*rest, "'"))
        return take_quoted(codec, rest, &value->text);
    size_t length = 0;
    while (length < rest->length && rest->data[length] != ' ')
        length++;
    Slice word = {rest->data, length};
    step(rest, length);
    if (length && word.data[0] <= 'N')
        value->text = word; /* a number, NaN or Infinity */
    else if (slice_is(word, "null"))
        value->state = VALUE_NULL;
    else if (slice_is(word, "unchanged-toast-datum"))
        value->state = VALUE_UNCHANGED;
    else if (slice_is(word, "true") || slice_is(word, "false"))
        value->text = slice_head(word, 1);
    else
        return false;
    return true;
}

static bool take_columns(Codec *codec, Slice *rest, Fields *fields)
{
    if (slice_skip(rest, " (no-tuple-data)"))
        return true;
    fields->present = true;
    while (rest->length && !slice_starts(*rest, " new-tuple:")) {
        if (fields->list.count == MAX_COLUMNS)
            return false;
        /* Filled in place: copying a struct just after its members were written stalls the CPU. */
        ARRAY_PUSH(fields->list, (Field){0});
        Field *field = &ARRAY_LAST(fields->list);
        if (!slice_skip(rest, " ") || !take_identifier(codec, rest, &field->name) ||
            !slice_skip(rest, "[") || !take_type(rest, &field->type) ||
            !take_value(codec, rest, &field->value))
            return false;
    }
    return true;
}

bool test_decoding_parse_row(Codec *codec, Slice rest, EventKind *kind)
{
    if (slice_skip(&rest, ": INSERT:"))
        *kind = EVENT_INSERT;
    else if (slice_skip(&rest, ": UPDATE:"))
        *kind = EVENT_UPDATE;
    else if (slice_skip(&rest, ": DELETE:"))
        *kind = EVENT_DELETE;
    else
        return false;
    if (*kind == EVENT_UPDATE && slice_skip(&rest, " old-key:") &&
        !(take_columns(codec, &rest, &codec->before) && slice_skip(&rest, " new-tuple:")))
        return false;
    return take_columns(codec, &rest, *kind == EVENT_DELETE ? &codec->before : &codec->after) &&
           rest.length == 0;
}

static bool is_never_out_of_line(const Field *field)
{
    static const char *const fixed_length[] = {"uuid", "timestamp with time zone",
                                               "timestamp without time zone", "name"};
    for (size_t i = 0; i < COUNT_OF(fixed_length); i++)
        if (slice_is(field->type, fixed_length[i]))
            return true;
    return field->value.text.length <= NEVER_OUT_OF_LINE &&
           !memchr(field->type.data, '[', field->type.length);
}

/* An old key has 1 to 32 columns that cannot be NULL, and an update logs it only if it changed or
 * lies out of line. What breaks one of these rules is a full row. */
bool test_decoding_proves_full(const Codec *codec)
{
    const Fields *old = &codec->before;
    const Fields *new = &codec->after;
    if (!old->present || old->list.count == 0 || old->list.count > MAX_INDEX_COLUMNS)
        return old->present;
    bool could_be_key = !new->present;
    for (size_t i = 0, j = 0; i < old->list.count && new->present; i++) {
        const Field *field = &old->list.items[i];
        while (j < new->list.count && !slice_equal(new->list.items[j].name, field->name))
            j++;
        if (j == new->list.count)
            return false;
        if (new->list.items[j].value.state == VALUE_NULL)
            return true;
        could_be_key |=
            !value_equal(field->value, new->list.items[j].value) || !is_never_out_of_line(field);
    }
    return !could_be_key;
}

static ValueState state_of_missing(const Codec *codec, const Event *event)
{
    if (test_decoding_proves_full(codec))
        return VALUE_NULL;
    Identity today = event->relation->catalog_identity;
    if (event->relation->identity != IDENTITY_FULL || (today && today != IDENTITY_FULL))
        return VALUE_NOT_SENT;
    for (size_t i = 0; i < event->relation->column_count; i++)
        if (event->before[i].state == VALUE_NOT_SENT && event->relation->columns[i].not_null)
            return VALUE_NOT_SENT;
    return VALUE_PROBABLY_NULL;
}

bool test_decoding_fill_row(Codec *codec, Event *event)
{
    const Relation *relation = event->relation;
    if (!codec_fill_images(codec, event))
        return false;
    ValueState missing = event->before && codec->before.list.count < relation->column_count
                             ? state_of_missing(codec, event)
                             : VALUE_NOT_SENT;
    for (size_t i = 0; i < relation->column_count; i++) {
        bool is_virtual = relation->columns[i].generated == GENERATED_VIRTUAL;
        if (event->before && event->before[i].state == VALUE_NOT_SENT && !is_virtual)
            event->before[i].state = missing;
        if (event->after && event->after[i].state == VALUE_NULL && is_virtual)
            event->after[i].state = VALUE_NOT_SENT;
    }
    return true;
}

Slice test_decoding_body(Codec *codec, Slice record)
{
    return charset_convert(codec->charset, &codec->arena, slice_from(record, strlen("table ")));
}

bool test_decoding_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    Slice rest = test_decoding_body(codec, event->raw);
    Slice schema;
    Slice name;
    return rest.length && test_decoding_take_table(codec, &rest, &schema, &name) &&
           test_decoding_parse_row(codec, rest, &event->kind) &&
           test_decoding_fill_row(codec, event);
}
