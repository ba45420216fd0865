#include "format/capture.h"

#include "base/json_text.h"
#include "format/formats.h"
#include "format/json/debezium.h"
#include "format/json/documents.h"
#include "format/json/wal2json.h"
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
    Documents documents;
    Buffer held; /* a line whose meaning depends on the next */
    Buffer unquoted;
    size_t searched; /* bytes of `pending` that hold no line break */
    size_t preamble;
    const char *likely_cause; /* of a refusal */
    bool data_is_not_last;
    bool started;
    bool crlf;
    StringList remarks;
};

static void take_record(void *owner, Slice line);

Capture *capture_create(const char *name, const WireFormat *stated, RelationSet *relations,
                        Sink *sink, Catalog *catalog)
{
    Capture *capture = xcalloc(1, sizeof *capture);
    *capture = (Capture){
        .name = name, .stated = stated, .relations = relations, .sink = sink, .catalog = catalog};
    capture->text.remarks = &capture->remarks;
    capture->documents = (Documents){take_record, capture};
    return capture;
}

void capture_free(Capture *capture)
{
    scanner_free(capture->scanner);
    text_records_free(&capture->text);
    buffer_free(&capture->pending);
    buffer_free(&capture->held);
    buffer_free(&capture->documents.held);
    buffer_free(&capture->unquoted);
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

static bool fits(Capture *capture, const WireFormat *format, Slice line)
{
    if (!is_candidate(capture, format) || !format->recognises)
        return false;
    if (format->framing != FRAMING_JSON_LINES)
        return format->recognises(line);
    Slice trimmed = slice_trim(
        format->is_plugin ? text_records_unwrap_json(line, &capture->unquoted, &(Position){0})
                          : line);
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
    else if (slice_starts(start, "{"))
        capture->likely_cause = ": its JSON is invalid or names no operation, for which a "
                                "flattened event needs add.fields=op,table";
}

/* kcat's own reports start with a percent sign, and a pasted capture has fences. */
static bool is_remark(Slice text)
{
    return !text.length || slice_starts(text, "% ") || slice_starts(text, "```") ||
           slice_starts(text, "Processed a total of ");
}

static void take_record_line(Capture *capture, Slice line)
{
    if (!capture->scanner)
        recognise(capture, line);
    bool is_text = capture->scanner && !is_json(capture);
    if (!is_text && is_remark(slice_trim(line)))
        return;
    if (!capture->scanner || is_text) {
        text_records_take_line(&capture->text, line);
        return;
    }
    Position position = 0;
    if (capture->scanner->format->is_plugin)
        line = text_records_unwrap_json(line, &capture->unquoted, &position);
    capture->scanner->line = capture->text.line_number;
    /* A tombstone may be a key and a tab. */
    if (line.length)
        scanner_feed(capture->scanner, position,
                     line.data[line.length - 1] == '\t' ? line : slice_trim(line));
}

static void release_held(Capture *capture)
{
    take_record_line(capture, buffer_slice(&capture->held));
    buffer_clear(&capture->held);
}

static bool holds_key(const Capture *capture)
{
    return capture->held.length && !slice_is(slice_trim(buffer_slice(&capture->held)), "BEGIN");
}

/* A message's key may have a line of its own, before the value. */
static void take_record(void *owner, Slice line)
{
    enum {
        LONGEST_KEY = 4096
    };
    Capture *capture = owner;
    Slice text = slice_trim(line);
    if (holds_key(capture) && (slice_is(text, "null") || debezium_recognises(text))) {
        buffer_add_char(&capture->held, '\t');
        buffer_add_slice(&capture->held, text);
        release_held(capture);
        return;
    }
    if (holds_key(capture)) {
        capture->text.line_number--;
        release_held(capture);
        capture->text.line_number++;
    }
    const WireFormat *format = capture->scanner ? capture->scanner->format : NULL;
    bool may_be_key = text.length < LONGEST_KEY && (!format || format->id == FORMAT_DEBEZIUM) &&
                      debezium_may_be_key(line);
    for (size_t i = 0; may_be_key && !format && wire_format_at(i); i++)
        may_be_key = !wire_format_at(i)->recognises || !wire_format_at(i)->recognises(text);
    if (may_be_key)
        buffer_add_slice(&capture->held, text);
    else
        take_record_line(capture, line);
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
    bool may_be_json = !capture->scanner || is_json(capture);
    if (take_bare_begin(capture, line) ||
        (may_be_json && documents_take_line(&capture->documents, line)))
        return;
    take_record(capture, line);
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

/* A schema registry's framing starts with a zero, and then names the schema by a number. */
static bool refuse_binary(const Capture *capture, bool is_container, Error *error)
{
    error_set(error, ERROR_FAILED, "\"%s\" seems to be %s", capture->name,
              is_container ? "an Avro container file"
                           : "binary Avro or Protobuf, whose schemas are in a registry");
    error_hint(
        error, "%s",
        is_container
            ? "Convert it with: avro-tools tojson FILE | cdcscope -"
            : "Read Avro with: kcat -C -u -b BROKER -t TOPIC -s avro -r REGISTRY_URL | cdcscope -\n"
              "Read Protobuf with: kafka-protobuf-console-consumer --bootstrap-server BROKER "
              "--topic TOPIC | cdcscope -");
    return false;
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
    bool names_schema = rest->length > 4 && !rest->data[0] && !rest->data[1] &&
                        (rest->data[2] || rest->data[3] || rest->data[4]);
    if ((names_schema && !capture->stated) || slice_starts(*rest, "Obj\1"))
        return refuse_binary(capture, rest->data[0], error);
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
    bool may_be_record =
        slice_find(start, slice_of("{\"")) != SIZE_MAX || text_records_recognise(start);
    size_t unknown = capture->preamble + (may_be_record ? 0 : rest.length);
    if (!capture->scanner && unknown > MAX_PREAMBLE)
        return refuse(capture, error);
    if (rest.length + capture->documents.held.length + capture->text.record.length > MAX_RECORD)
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
        return capture->documents.held.length || capture->documents.in_array ||
               !memchr(rest.data, '{', rest.length) || json_is_valid(slice_trim(rest)) ||
               debezium_recognises(rest) || wal2json_recognises(slice_trim(rest));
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
    if (holds_key(capture))
        release_held(capture);
    Buffer *cut = capture->documents.held.length ? &capture->documents.held : &capture->held;
    capture->preamble += cut->length;
    if (!capture->text.line_number && !capture->scanner)
        string_list_add(&capture->remarks, xformat("\"%s\" is empty", capture->name));
    if (!capture->scanner)
        return capture_may_go_on(capture, error);
    if (cut->length)
        mark_cut(capture, buffer_slice(cut));
    buffer_clear(cut);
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
