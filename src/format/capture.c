#include "format/capture.h"

#include "base/json_text.h"
#include "format/formats.h"
#include "format/json/debezium.h"
#include "format/pgoutput/pgoutput.h"
#include "format/test_decoding/text_records.h"

enum {
    MAX_PREAMBLE = 1 << 20, /* before the first record */
    MAX_RECORD = 1 << 30,
    BINARY_PROBE = 10,
};

struct Capture {
    const char *name;
    const WireFormat *stated;
    RelationSet *relations;
    Sink *sink;
    Catalog *catalog;
    Scanner *scanner; /* NULL until the format is known */
    TextRecords text;
    Buffer pending;
    Buffer held;     /* lines whose meaning depends on those that follow */
    size_t searched; /* bytes of `pending` that hold no line break */
    size_t preamble;
    const char *likely_cause; /* of a refusal */
    bool data_is_not_last;
    bool started;
    bool crlf;
    StringList remarks;
};

Capture *capture_create(const char *name, const WireFormat *stated, RelationSet *relations,
                        Sink *sink, Catalog *catalog)
{
    Capture *capture = xcalloc(1, sizeof *capture);
    *capture = (Capture){
        .name = name, .stated = stated, .relations = relations, .sink = sink, .catalog = catalog};
    capture->text.remarks = &capture->remarks;
    return capture;
}

void capture_free(Capture *capture)
{
    scanner_free(capture->scanner);
    text_records_free(&capture->text);
    buffer_free(&capture->pending);
    buffer_free(&capture->held);
    string_list_free(&capture->remarks);
    free(capture);
}

static bool is_candidate(const Capture *capture, const WireFormat *format)
{
    return capture->stated ? format == capture->stated : format->framing != FRAMING_NONE;
}

static bool refuse(const Capture *capture, Error *error)
{
    StringList names = {0};
    for (size_t i = 0; wire_format_at(i); i++)
        if (is_candidate(capture, wire_format_at(i)))
            string_list_add(&names, xstrdup(wire_format_at(i)->name));
    char *formats = string_list_in_words(&names, "or");
    error_set(error, ERROR_FAILED, "\"%s\" is not %sa capture in the format %s%s", capture->name,
              capture->stated ? "" : "a SQLite database, a recording, or ", formats,
              capture->likely_cause ? capture->likely_cause : "");
    free(formats);
    string_list_free(&names);
    return false;
}

static void choose(Capture *capture, const WireFormat *format)
{
    capture->scanner =
        scanner_create(format, capture->relations, NULL, capture->sink, capture->catalog);
    capture->text.scanner = capture->scanner;
}

static bool has_framing(const Capture *capture, Framing framing)
{
    return capture->scanner && capture->scanner->format->framing == framing;
}

static bool is_json(const Capture *capture)
{
    return has_framing(capture, FRAMING_JSON_LINES);
}

static bool is_binary(const Capture *capture)
{
    return has_framing(capture, FRAMING_MESSAGES);
}

static bool fits(const Capture *capture, const WireFormat *format, Slice line)
{
    if (!is_candidate(capture, format) || !format->recognises)
        return false;
    if (format->framing != FRAMING_JSON_LINES)
        return format->recognises(line);
    Slice trimmed = slice_trim(line);
    return format->recognises(trimmed) || (capture->stated && slice_starts(trimmed, "{"));
}

static void recognise(Capture *capture, Slice line)
{
    PsqlHeader header = text_records_read_header(line);
    capture->data_is_not_last |= header == HEADER_DATA_NOT_LAST;
    if (capture->data_is_not_last || header == HEADER_DATA_LAST)
        return;
    const WireFormat *found = NULL;
    for (size_t i = 0; wire_format_at(i); i++)
        if (fits(capture, wire_format_at(i), line))
            found = wire_format_at(i);
    if (found)
        choose(capture, found);
    else
        capture->preamble += slice_trim(line).length;
}

static void note_likely_cause(Capture *capture, Slice start)
{
    start = slice_trim(start);
    if (slice_find(start, slice_of("\r")) != SIZE_MAX &&
        slice_find(start, slice_of("\n")) == SIZE_MAX)
        capture->likely_cause = ": its lines end in a carriage return alone";
    else if (slice_skip(&start, "[") && slice_starts(slice_trim(start), "{"))
        capture->likely_cause = ": it is a JSON array, which jq -c '.[]' turns into lines";
}

static void take_record_line(Capture *capture, Slice line)
{
    if (!capture->scanner)
        recognise(capture, line);
    Slice trimmed = slice_trim(line);
    bool is_text = capture->scanner && !is_json(capture);
    /* kcat's own reports start with a percent sign, and a pasted capture has fences. */
    if (!is_text &&
        (!trimmed.length || slice_starts(trimmed, "% ") || slice_starts(trimmed, "```")))
        return;
    if (!is_json(capture))
        text_records_take_line(&capture->text, line);
    else /* A tombstone may be a key and a tab. */
        scanner_feed(capture->scanner, 0,
                     slice_is(slice_from(line, line.length - 1), "\t") ? line : trimmed);
}

static void release_held(Capture *capture)
{
    take_record_line(capture, buffer_slice(&capture->held));
    buffer_clear(&capture->held);
}

/* An event as jq prints it, between two braces that have a line each. */
static bool take_document_line(Capture *capture, Slice line)
{
    bool inside = slice_starts(buffer_slice(&capture->held), "{");
    if (inside && slice_starts(line, "{")) {
        release_held(capture);
        inside = false;
    }
    bool opens = slice_starts(line, "{") && slice_trim(line).length == 1 &&
                 (!capture->scanner || is_json(capture));
    if (!inside && !opens)
        return false;
    buffer_add_slice(&capture->held, slice_trim(line));
    if (slice_starts(line, "}"))
        release_held(capture);
    return true;
}

/* Many a script has a line that says BEGIN. It starts a capture only if a record follows. */
static bool take_bare_begin(Capture *capture, Slice line)
{
    if (capture->held.length && slice_is(slice_trim(buffer_slice(&capture->held)), "BEGIN")) {
        if (!slice_trim(line).length)
            return true;
        if (text_records_recognise(line))
            release_held(capture);
        buffer_clear(&capture->held);
    }
    if (capture->scanner || capture->held.length || !slice_is(slice_trim(line), "BEGIN"))
        return false;
    capture->preamble += line.length;
    buffer_add_slice(&capture->held, line);
    return true;
}

static void take_line(Capture *capture, Slice line)
{
    /* Only a file whose first line ends so has had its line ends converted. */
    bool has_return = line.length && line.data[line.length - 1] == '\r';
    capture->crlf = capture->text.line_number++ ? capture->crlf : has_return;
    line.length -= capture->crlf && has_return;
    if (!take_bare_begin(capture, line) && !take_document_line(capture, line))
        take_record_line(capture, line);
}

static Slice take_lines(Capture *capture, Slice rest)
{
    for (const char *end;
         capture->searched < rest.length &&
         (end = memchr(rest.data + capture->searched, '\n', rest.length - capture->searched));) {
        Slice line = slice_head(rest, (size_t)(end - rest.data));
        take_line(capture, line);
        rest = slice_from(rest, line.length + 1);
        capture->searched = 0;
    }
    capture->searched = rest.length;
    return rest;
}

/* pg_recvlogical writes a line break after each message, and no length. */
static Slice take_messages(Capture *capture, Slice rest)
{
    while (rest.length) {
        size_t length = pgoutput_measure(rest, capture->scanner->streamed);
        if (length == 0 || length == rest.length)
            break;
        if (length != SIZE_MAX && rest.data[length] == '\n') {
            scanner_feed(capture->scanner, 0, slice_head(rest, length));
        } else {
            length = slice_find(rest, (Slice){"\nB\0", 3});
            if (length == SIZE_MAX)
                break;
            scanner_put_undecodable(capture->scanner, 0, slice_head(rest, length),
                                    "invalid pgoutput message");
        }
        rest = slice_from(rest, length + 1);
    }
    return rest;
}

static bool look_at_start(Capture *capture, Slice *rest, Error *error)
{
    capture->started = true;
    slice_skip(rest, "\xef\xbb\xbf");
    if (slice_starts(*rest, "\xff\xfe") || slice_starts(*rest, "\xfe\xff")) {
        error_set(error, ERROR_FAILED, "\"%s\" is encoded in UTF-16", capture->name);
        error_hint(error, "Convert it with: iconv -f UTF-16 -t UTF-8");
        return false;
    }
    if (slice_starts(*rest, "SQLite format 3")) {
        error_set(error, ERROR_FAILED, "\"%s\" is a SQLite file, which cannot be read as a stream",
                  capture->name);
        error_hint(error, "Open the whole file by its name.");
        return false;
    }
    note_likely_cause(capture, *rest);
    if (capture->stated && capture->stated->framing != FRAMING_MESSAGES)
        return true;
    /* The first message has an LSN or an xid, whose high byte is zero. */
    bool is_text = slice_find(slice_head(*rest, BINARY_PROBE), (Slice){"", 1}) == SIZE_MAX;
    if (!rest->length || (is_text && !capture->stated))
        return true;
    size_t length = pgoutput_measure(*rest, false);
    if (length == SIZE_MAX || (!capture->stated && !strchr("BMSAcpbKr", rest->data[0])) ||
        (length && length < rest->length && rest->data[length] != '\n'))
        return refuse(capture, error);
    choose(capture, wire_format_of(FORMAT_PGOUTPUT));
    return true;
}

static bool take_pending(Capture *capture, Error *error)
{
    Slice rest = buffer_slice(&capture->pending);
    if (!capture->started && !look_at_start(capture, &rest, error))
        return false;
    rest = is_binary(capture) ? take_messages(capture, rest) : take_lines(capture, rest);
    if (rest.length && rest.length != capture->pending.length)
        memmove(capture->pending.data, rest.data, rest.length);
    capture->pending.length = rest.length;

    if (capture->data_is_not_last) {
        error_set(error, ERROR_FAILED, "\"%s\" has a column after \"data\"", capture->name);
        error_hint(error, "Select lsn, xid and data, with data last.");
        return false;
    }
    Slice start = slice_trim(slice_head(buffer_slice(&capture->pending), 200));
    bool may_be_record = slice_starts(start, "{\"") || text_records_recognise(start);
    size_t unknown = capture->preamble + capture->held.length + (may_be_record ? 0 : rest.length);
    if (!capture->scanner && unknown > MAX_PREAMBLE)
        return refuse(capture, error);
    if (rest.length + capture->held.length + capture->text.record.length > MAX_RECORD)
        return FAIL(error, "\"%s\" holds a record larger than %s", capture->name,
                    label_size(MAX_RECORD).text);
    return true;
}

bool capture_feed(Capture *capture, Slice bytes, Error *error)
{
    buffer_add_slice(&capture->pending, bytes);
    bool too_short = !capture->started && capture->pending.length < BINARY_PROBE &&
                     slice_find(buffer_slice(&capture->pending), slice_of("\n")) == SIZE_MAX;
    return too_short || take_pending(capture, error);
}

bool capture_may_go_on(const Capture *capture, Error *error)
{
    return capture->scanner || !capture->preamble || capture->text.saw_psql ||
           refuse(capture, error);
}

void capture_pause(Capture *capture)
{
    if (capture->scanner && capture->scanner->format->lacks_commits && !capture->pending.length)
        scanner_close_group(capture->scanner, TRANSACTION_COMMITTED);
}

/* Whether bytes that no line break follows are a whole record, as far as can be told. */
static bool is_whole(const Capture *capture, Slice rest)
{
    if (is_binary(capture))
        return pgoutput_measure(rest, capture->scanner->streamed) == rest.length;
    if (is_json(capture))
        return capture->held.length || !slice_trim(rest).length ||
               json_is_valid(slice_trim(rest)) || debezium_recognises(rest);
    return !capture->scanner || text_records_could_end_with(&capture->text, rest);
}

static void mark_cut(Capture *capture, Slice rest)
{
    text_records_finish(&capture->text);
    scanner_put_undecodable(capture->scanner, 0, rest, "the capture is cut off in this record");
    string_list_add(&capture->remarks,
                    xformat("the last record of \"%s\" is cut off", capture->name));
}

static void take_last_bytes(Capture *capture, Slice rest)
{
    if (!is_whole(capture, rest)) {
        mark_cut(capture, rest);
    } else if (is_binary(capture)) {
        scanner_feed(capture->scanner, 0, rest);
    } else {
        take_line(capture, rest);
    }
}

bool capture_finish(Capture *capture, Error *error)
{
    if (!take_pending(capture, error))
        return false;
    if (capture->pending.length)
        take_last_bytes(capture, buffer_slice(&capture->pending));
    capture->pending.length = capture->searched = 0;
    capture->preamble += capture->held.length;
    if (!capture->text.line_number && !capture->scanner)
        string_list_add(&capture->remarks, xformat("\"%s\" is empty", capture->name));
    if (!capture->scanner)
        return capture_may_go_on(capture, error);
    if (capture->held.length)
        mark_cut(capture, buffer_slice(&capture->held));
    buffer_clear(&capture->held);
    text_records_finish(&capture->text);
    if (capture->scanner->in_transaction && !capture->scanner->format->lacks_commits)
        string_list_add(&capture->remarks,
                        xformat("\"%s\" is cut off inside a transaction", capture->name));
    scanner_finish(capture->scanner);
    return true;
}

char *capture_take_remark(Capture *capture)
{
    return capture->remarks.count ? capture->remarks.items[--capture->remarks.count] : NULL;
}

bool capture_uses_sequence(const Capture *capture)
{
    return capture->scanner && capture->scanner->uses_sequence;
}

bool capture_is_masked(const Capture *capture)
{
    return capture->scanner && capture->scanner->is_masked;
}
