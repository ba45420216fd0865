#include "decode/text_records.h"

#include "decode/test_decoding.h"

#include <ctype.h>

enum {
    MAX_CELL = 40
};

typedef struct Row {
    Slice data;
    Position position;
    bool aligned;
    bool has_columns;
} Row;

/* Takes a short cell and the bar after it. */
static bool take_cell(Slice *rest, Slice *cell)
{
    Slice head = slice_head(*rest, MAX_CELL);
    size_t bar = slice_find(head, slice_of("|"));
    size_t at = MIN(bar, slice_find(head, slice_of("│")));
    if (at == SIZE_MAX)
        return false;
    *cell = slice_head(*rest, at);
    *rest = slice_from(*rest, at + (at == bar ? 1 : strlen("│")));
    return true;
}

static Row split_row(Slice line)
{
    Row row = {.data = line};
    Slice cell;
    for (Slice rest = line; take_cell(&rest, &cell); row.data = rest) {
        Slice value = slice_trim(cell);
        Position number;
        if (!position_parse(value, &number) && !slice_is(value, "data"))
            break;
        if (slice_find(value, slice_of("/")) != SIZE_MAX)
            row.position = number;
        row.has_columns = true;
    }
    row.aligned = slice_skip(&row.data, " ");
    return row;
}

/* psql ends a line that a value continues past with a mark, after padding. */
static bool strip_mark(Slice *data)
{
    size_t mark = slice_is(slice_from(*data, data->length - MIN(data->length, strlen("↵"))), "↵")
                      ? strlen("↵")
                      : data->length && data->data[data->length - 1] == '+';
    if (!mark)
        return false;
    data->length -= mark;
    while (data->length && data->data[data->length - 1] == ' ')
        data->length--;
    return true;
}

static Slice without_padding(Slice data)
{
    while (data.length && isspace((unsigned char)data.data[data.length - 1]))
        data.length--;
    return data;
}

static bool starts_record(Row row)
{
    return test_decoding_starts_record(without_padding(row.data));
}

bool text_records_recognise(Slice line)
{
    return starts_record(split_row(line));
}

/* Bytes that a message still lacks of its stated size; negative if it has more. */
static int64_t missing_content(Slice record)
{
    int64_t missing = 1;
    for (size_t at = 0, found;
         missing && (found = slice_find(slice_from(record, at), slice_of(", sz: "))) != SIZE_MAX;
         at += found + 1) {
        Slice rest = slice_from(record, at + found + strlen(", sz: "));
        uint64_t size;
        if (slice_take_number(&rest, &size) && size < INT32_MAX && slice_skip(&rest, " content:") &&
            (at == 0 || size == rest.length))
            missing = (int64_t)size - (int64_t)rest.length;
    }
    return missing;
}

static bool is_message(Slice record)
{
    return slice_starts(record, "message: ");
}

static void hand_on(TextRecords *text)
{
    Slice record = buffer_slice(&text->record);
    Slice trimmed = without_padding(record);
    bool keeps_spaces = is_message(record) && missing_content(trimmed) != 0;
    scanner_feed(text->scanner, text->position, keeps_spaces ? record : trimmed);
    buffer_clear(&text->record);
    text->open_quote = '\0';
}

static void warn_of_alignment(TextRecords *text)
{
    if (!text->warned_of_alignment)
        string_list_add(text->remarks,
                        xstrdup("psql's aligned format turns tabs into spaces, escapes control "
                                "characters and hides spaces before a line break, so such values "
                                "may differ; psql -At keeps them"));
    text->warned_of_alignment = true;
}

static void add_piece(TextRecords *text, Slice piece)
{
    size_t start = text->record.length;
    buffer_add_slice(&text->record, piece);
    Slice record = buffer_slice(&text->record);
    for (size_t i = 0; i < piece.length && !is_message(record); i++)
        if (text->open_quote ? piece.data[i] == text->open_quote
                             : piece.data[i] == '\'' || piece.data[i] == '"')
            text->open_quote = (char)(text->open_quote ? '\0' : piece.data[i]);

    bool open = is_message(record) ? missing_content(record) != 0 : text->open_quote != '\0';
    bool marked = text->aligned && open && strip_mark(&piece);
    if (marked)
        text->record.length = start + piece.length;
    if (text->aligned && (marked || slice_find(slice_trim(piece), slice_of("  ")) != SIZE_MAX ||
                          slice_find(piece, slice_of("\\r")) != SIZE_MAX))
        warn_of_alignment(text);
    if (text->aligned ? marked : open && (!is_message(record) || missing_content(record) > 0))
        buffer_add_char(&text->record, '\n');
    else
        hand_on(text);
}

static Slice continuation(const TextRecords *text, Slice line)
{
    Slice cell;
    for (Slice rest = line; text->aligned && text->has_columns && take_cell(&rest, &cell) &&
                            !slice_trim(cell).length;) {
        line = rest;
        /* One space after the bar belongs to psql; a second cell is wider than that. */
        if (!slice_starts(rest, "  "))
            break;
    }
    if (text->aligned)
        slice_skip(&line, " ");
    return line;
}

static bool is_psql_furniture(Slice line)
{
    static const char *const signs[] = {"=# ", "=> ", "-# ",       "-> ",   "=*# ",
                                        "---", "───", "-[ RECORD", "Time: "};
    line = slice_trim(line);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (slice_find(slice_head(line, 80), slice_of(signs[i])) != SIZE_MAX)
            return true;
    Slice end = slice_from(line, line.length - MIN(line.length, 2));
    return slice_is(end, "=#") || slice_is(end, "=>") || slice_starts(line, "lsn") ||
           slice_starts(line, "xid") || slice_is(line, "data") ||
           (slice_starts(line, "(") && end.data[end.length - 1] == ')');
}

static void take_other_line(TextRecords *text, Slice line, Row row)
{
    Slice rest = line;
    Slice cell;
    if (take_cell(&rest, &cell) && slice_is(slice_trim(cell), "lsn"))
        position_parse(rest, &text->position);
    text->saw_psql |= slice_is(slice_trim(line), "(0 rows)");
    if (!text->scanner || !slice_trim(line).length || is_psql_furniture(line))
        return;
    if (text->scanner->in_transaction || row.position)
        scanner_feed(text->scanner, row.position, row.data);
    else
        text->skipped_lines++;
}

void text_records_take_line(TextRecords *text, Slice line)
{
    Row row = split_row(line);
    /* psql cuts a message at a zero byte, so it may never reach its size. */
    if (text->record.length && is_message(buffer_slice(&text->record)) && row.position &&
        starts_record(row)) {
        text->record.length--;
        hand_on(text);
    }
    if (text->record.length) {
        add_piece(text, continuation(text, line));
        return;
    }
    /* A bare BEGIN or COMMIT is psql's answer to a typed command, if the records look otherwise. */
    bool is_tag = (slice_is(line, "BEGIN") || slice_is(line, "COMMIT")) &&
                  (text->aligned || text->has_columns);
    if (!starts_record(row) || is_tag || !text->scanner) {
        take_other_line(text, line, row);
        return;
    }
    if (!slice_starts(line, "data"))
        text->position = row.position;
    text->aligned = row.aligned;
    text->has_columns = row.has_columns;
    add_piece(text, row.data);
}

bool text_records_could_end_with(const TextRecords *text, Slice line)
{
    /* A number or an xid that lost its last digits would still parse. */
    Slice data = without_padding(split_row(line).data);
    Slice commit = data;
    uint64_t xid;
    if (slice_skip(&commit, "COMMIT ") && slice_to_number(commit, &xid))
        return xid == text->scanner->boundary.boundary.xid;
    return !text->record.length &&
           (!text->scanner->in_transaction || slice_is(data, "COMMIT") ||
            (slice_starts(data, "COMMIT ") && test_decoding_starts_record(data)));
}

void text_records_finish(TextRecords *text)
{
    if (text->record.length)
        scanner_put_undecodable(text->scanner, text->position, buffer_slice(&text->record),
                                "the capture is cut off in this record");
    text->record.length = 0;
    if (text->skipped_lines)
        string_list_add(text->remarks,
                        xformat("skipped %s between transactions that held no record",
                                label_plural(text->skipped_lines, "line").text));
    text->skipped_lines = 0;
}

void text_records_free(TextRecords *text)
{
    buffer_free(&text->record);
}
