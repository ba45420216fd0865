#include "format/test_decoding/text_records.h"

#include "format/test_decoding/test_decoding.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MAX_CELL = 40,
    TAB_STOP = 8
};

typedef struct Row {
    Slice data;
    Position position;
    RowStyle style;
} Row;

static bool strip_end(Slice *data, const char *end)
{
    bool found =
        data->length >= strlen(end) && slice_is(slice_from(*data, data->length - strlen(end)), end);
    data->length -= found ? strlen(end) : 0;
    return found;
}

static Slice without_padding(Slice data)
{
    while (data.length && isspace((unsigned char)data.data[data.length - 1]))
        data.length--;
    return data;
}

static bool strip_frame(Slice *line)
{
    Slice inside = without_padding(*line);
    if (!(slice_skip(&inside, "|") && strip_end(&inside, "|")) &&
        !(slice_skip(&inside, "│") && strip_end(&inside, "│")))
        return false;
    *line = inside;
    return true;
}

/* Takes a short cell and the separator after it. The cell has no padding or quotes. */
static bool take_cell(Slice *rest, Slice *cell)
{
    for (size_t at = 0; at < MIN(rest->length, (size_t)MAX_CELL); at++) {
        Slice after = slice_from(*rest, at);
        if (!slice_skip(&after, "|") && !slice_skip(&after, "│") && !slice_skip(&after, ",") &&
            !slice_skip(&after, ";") && !slice_skip(&after, "\t"))
            continue;
        *cell = slice_trim(slice_head(*rest, at));
        if (slice_skip(cell, "\""))
            strip_end(cell, "\"");
        *rest = after;
        return true;
    }
    return false;
}

static Row split_row(Slice line)
{
    Row row = {.data = line};
    row.style.framed = strip_frame(&row.data);
    Slice cell;
    /* In psql's expanded layout, the data follows its column's name. */
    for (Slice rest = row.data; !slice_starts(rest, "table ") && take_cell(&rest, &cell);
         row.data = rest) {
        Position number = 0;
        if (!position_parse(cell, &number) && !slice_is(cell, "data"))
            break;
        if (slice_find(cell, slice_of("/")) != SIZE_MAX)
            row.position = number;
        row.style.has_columns = true;
    }
    row.style.aligned = row.style.indented = slice_skip(&row.data, " ");
    row.style.quoted = slice_skip(&row.data, "\"");
    return row;
}

/* psql ends a line that a value continues past with a mark, after padding. */
static bool strip_mark(Slice *data)
{
    Slice unmarked = without_padding(*data);
    if (!strip_end(&unmarked, "↵") && !strip_end(&unmarked, "+"))
        return false;
    *data = without_padding(unmarked);
    return true;
}

static bool starts_record(Row row)
{
    if (row.style.quoted)
        strip_end(&row.data, "\"");
    return test_decoding_starts_record(without_padding(row.data));
}

bool text_records_recognise(Slice line)
{
    static const char *const operations[] = {": INSERT:", ": UPDATE:", ": DELETE:", ": TRUNCATE:"};
    Row row = split_row(line);
    /* A sentence can start with "table" too. */
    bool is_plausible = !slice_starts(row.data, "table ");
    for (size_t i = 0; i < COUNT_OF(operations) && !is_plausible; i++)
        is_plausible = slice_find(row.data, slice_of(operations[i])) != SIZE_MAX;
    return is_plausible && starts_record(row);
}

PsqlHeader text_records_read_header(Slice line)
{
    bool has_position = false;
    bool has_data = false;
    strip_frame(&line);
    for (Slice more = {0}; line.length;) {
        line = slice_trim(line);
        if (slice_is(line, "data"))
            return HEADER_DATA_LAST;
        bool is_data = slice_skip(&line, "data");
        if (!is_data && !slice_skip(&line, "lsn") && !slice_skip(&line, "xid"))
            break;
        line = slice_trim(line);
        if (line.length && (!take_cell(&line, &more) || more.length))
            break;
        has_data |= is_data;
        has_position |= !is_data;
    }
    return has_data && has_position ? HEADER_DATA_NOT_LAST : HEADER_NONE;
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

/* Whether the text inside quotes has a space that may end at a tab stop, or one of psql's escapes.
 */
static bool may_be_altered(Slice piece, bool in_value)
{
    bool column_is_known = true;
    for (size_t i = 0; i < piece.length; i++) {
        Slice rest = slice_from(piece, i);
        in_value ^= piece.data[i] == '\'';
        column_is_known &= isascii(piece.data[i]) != 0;
        if (in_value && piece.data[i] == ' ' && (!column_is_known || (i + 1) % TAB_STOP == 0))
            return true;
        Slice before = slice_head(piece, i);
        if (in_value && (slice_starts(rest, "\\r") || slice_starts(rest, "\\u00") ||
                         (slice_starts(rest, "\\x") && !strip_end(&before, "[bytea]:'"))))
            return true;
    }
    return false;
}

static void warn_of_alignment(TextRecords *text)
{
    string_list_add(
        text->remarks,
        xformat("values may differ from line %" PRIu64 " on: psql's aligned format turns tabs "
                "into spaces, escapes control characters and hides spaces before a line "
                "break; psql -At keeps them",
                text->line_number));
    text->warned_of_alignment = true;
}

static void add_quoted_piece(TextRecords *text, Slice piece)
{
    for (size_t quote; (quote = slice_find(piece, slice_of("\""))) != SIZE_MAX;) {
        buffer_add_slice(&text->record, slice_head(piece, quote));
        piece = slice_from(piece, quote + 1);
        if (!slice_skip(&piece, "\"")) {
            hand_on(text);
            return;
        }
        buffer_add_char(&text->record, '"');
    }
    buffer_add_slice(&text->record, piece);
    buffer_add_char(&text->record, '\n');
}

static void add_piece(TextRecords *text, Slice piece)
{
    if (text->style.quoted) {
        add_quoted_piece(text, piece);
        return;
    }
    bool aligned = text->style.aligned;
    bool in_value = text->open_quote == '\'';
    size_t start = text->record.length;
    buffer_add_slice(&text->record, piece);
    Slice record = buffer_slice(&text->record);
    for (size_t i = 0; i < piece.length && !is_message(record); i++)
        if (text->open_quote ? piece.data[i] == text->open_quote
                             : piece.data[i] == '\'' || piece.data[i] == '"')
            text->open_quote = (char)(text->open_quote ? '\0' : piece.data[i]);

    bool open = is_message(record) ? missing_content(record) != 0 : text->open_quote != '\0';
    bool marked = aligned && open && strip_mark(&piece);
    if (marked)
        text->record.length = start + piece.length;
    if (aligned && !text->warned_of_alignment && (marked || may_be_altered(piece, in_value)))
        warn_of_alignment(text);
    if (aligned ? marked : open && (!is_message(record) || missing_content(record) > 0))
        buffer_add_char(&text->record, '\n');
    else
        hand_on(text);
}

static Slice continuation(RowStyle style, Slice line)
{
    if (style.framed)
        strip_frame(&line);
    Slice cell;
    for (Slice rest = line;
         style.aligned && style.has_columns && take_cell(&rest, &cell) && !cell.length;) {
        line = rest;
        /* One space after the bar belongs to psql; a second cell is wider than that. */
        if (!slice_starts(rest, "  "))
            break;
    }
    if (style.indented)
        slice_skip(&line, " ");
    return line;
}

static bool is_rule(Slice line)
{
    line = slice_head(line, 80);
    return slice_find(line, slice_of("---")) != SIZE_MAX ||
           slice_find(line, slice_of("───")) != SIZE_MAX;
}

static bool is_psql_furniture(Slice line)
{
    static const char *const signs[] = {"=# ", "=> ", "-# ", "-> ", "=*# ", "-[ RECORD", "Time: "};
    strip_frame(&line);
    line = slice_trim(line);
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (slice_find(slice_head(line, 80), slice_of(signs[i])) != SIZE_MAX)
            return true;
    slice_skip(&line, "\"");
    strip_end(&line, "\"");
    return is_rule(line) || strip_end(&line, "=#") || strip_end(&line, "=>") ||
           slice_starts(line, "lsn") || slice_starts(line, "xid") || slice_is(line, "data") ||
           (slice_starts(line, "(") && strip_end(&line, ")"));
}

static void take_other_line(TextRecords *text, Slice line, Row row)
{
    Slice rest = line;
    Slice cell;
    strip_frame(&rest);
    if (take_cell(&rest, &cell) && slice_is(cell, "lsn"))
        position_parse(rest, &text->position);
    text->saw_psql |= slice_is(slice_trim(line), "(0 rows)");
    if (!slice_trim(line).length)
        return;
    if (!is_rule(line))
        text->under_aligned_header = slice_starts(line, " ") && slice_is(slice_trim(line), "data");
    if (is_psql_furniture(line))
        return;
    text->saw_psql = false;
    if (text->scanner && (text->scanner->in_transaction || row.position))
        scanner_feed(text->scanner, row.position, row.data);
    else
        text->skipped_lines++;
}

Slice text_records_unwrap_json(Slice line, Buffer *unquoted, Position *position)
{
    Row row = split_row(line);
    Slice data = slice_trim(row.data);
    if (!slice_starts(data, "{"))
        return is_psql_furniture(line) ? slice_of("") : line;
    *position = row.position;
    if (!row.style.quoted)
        return data;
    strip_end(&data, "\"");
    buffer_clear(unquoted);
    for (size_t i = 0; i < data.length; i += 1 + (data.data[i] == '"'))
        buffer_add_char(unquoted, data.data[i]);
    return buffer_slice(unquoted);
}

void text_records_take_line(TextRecords *text, Slice line)
{
    Row row = split_row(line);
    /* psql cuts a message at a zero byte, so it may never reach its size. */
    if (text->record.length && !text->style.quoted && is_message(buffer_slice(&text->record)) &&
        row.position && starts_record(row)) {
        text->record.length--;
        hand_on(text);
    }
    if (text->record.length) {
        add_piece(text, continuation(text->style, line));
        return;
    }
    /* A bare BEGIN or COMMIT is psql's answer to a typed command, if the records look otherwise. */
    bool is_tag = (slice_is(line, "BEGIN") || slice_is(line, "COMMIT")) &&
                  ((text->style.aligned && text->style.indented) || text->style.has_columns);
    if (!starts_record(row) || is_tag || !text->scanner) {
        take_other_line(text, line, row);
        return;
    }
    strip_frame(&line);
    if (!slice_starts(slice_trim(line), "data"))
        text->position = row.position;
    text->style = row.style;
    text->style.aligned |= text->under_aligned_header;
    add_piece(text, row.data);
}

bool text_records_could_end_with(const TextRecords *text, Slice line)
{
    /* A number or an xid that lost its last digits would still parse. */
    Row row = split_row(line);
    Slice data = without_padding(row.data);
    if (text->record.length || (row.style.quoted && !strip_end(&data, "\"")))
        return false;
    Slice commit = data;
    uint64_t xid;
    if (slice_skip(&commit, "COMMIT ") && slice_to_number(commit, &xid))
        return xid == text->scanner->boundary.boundary.xid;
    if (slice_is(data, "COMMIT"))
        return !text->scanner->boundary.boundary.has_xid;
    if (slice_starts(data, "COMMIT "))
        return test_decoding_starts_record(data) &&
               (slice_starts(data, "COMMIT PREPARED ") || strip_end(&data, ")"));
    return !slice_trim(line).length ||
           (is_message(data) ? missing_content(row.data) == 0 || row.style.quoted
                             : !starts_record(row) && is_psql_furniture(line));
}

void text_records_finish(TextRecords *text)
{
    if (text->record.length)
        scanner_put_undecodable(text->scanner, text->position, buffer_slice(&text->record),
                                "the capture is cut off in this record");
    text->record.length = 0;
    if (text->skipped_lines)
        string_list_add(text->remarks, xformat("skipped %s that held no record",
                                               label_plural(text->skipped_lines, "line").text));
    text->skipped_lines = 0;
}

void text_records_free(TextRecords *text)
{
    buffer_free(&text->record);
}
