#include "decode/capture.h"

#include "decode/debezium.h"
#include "decode/own_json.h"
#include "decode/pgoutput.h"
#include "decode/text_records.h"

enum {
    MAX_PREAMBLE = 1 << 20, /* before the first record */
    MAX_RECORD = 1 << 30,
    BINARY_PROBE = 10,
};

struct Capture {
    const char *name;
    RelationSet *relations;
    Sink *sink;
    Catalog *catalog;
    Scanner *scanner; /* NULL until the format is known */
    TextRecords text;
    Buffer pending;
    size_t searched; /* bytes of `pending` that hold no line break */
    size_t preamble;
    bool started;
    bool has_lines;
    bool crlf;
    StringList remarks;
};

Capture *capture_create(const char *name, RelationSet *relations, Sink *sink, Catalog *catalog)
{
    Capture *capture = xcalloc(1, sizeof *capture);
    *capture = (Capture){.name = name, .relations = relations, .sink = sink, .catalog = catalog};
    capture->text.remarks = &capture->remarks;
    return capture;
}

void capture_free(Capture *capture)
{
    scanner_free(capture->scanner);
    text_records_free(&capture->text);
    buffer_free(&capture->pending);
    string_list_free(&capture->remarks);
    free(capture);
}

static bool refuse(const Capture *capture, Error *error)
{
    return FAIL(error,
                "\"%s\" is not a SQLite database, a recording, or a capture of test_decoding, "
                "pgoutput, Debezium or cdcscope output",
                capture->name);
}

static void choose(Capture *capture, Format format)
{
    capture->scanner =
        scanner_create(format, capture->relations, NULL, capture->sink, capture->catalog);
    capture->text.scanner = capture->scanner;
}

static void take_line(Capture *capture, Slice line)
{
    /* Only a file whose first line ends so has had its line ends converted. */
    bool has_return = line.length && line.data[line.length - 1] == '\r';
    capture->crlf = capture->has_lines ? capture->crlf : has_return;
    capture->has_lines = true;
    line.length -= capture->crlf && has_return;
    Slice trimmed = slice_trim(line);
    if (!capture->scanner) {
        if (own_json_recognises(trimmed))
            choose(capture, FORMAT_OWN_JSON);
        else if (debezium_recognises(trimmed))
            choose(capture, FORMAT_DEBEZIUM);
        else if (text_records_recognise(line))
            choose(capture, FORMAT_TEST_DECODING);
        else
            capture->preamble += trimmed.length;
    }
    if (capture->scanner && capture->scanner->format != FORMAT_TEST_DECODING) {
        /* kcat's own reports start with a percent sign. */
        if (trimmed.length && !slice_starts(trimmed, "% "))
            scanner_feed(capture->scanner, 0,
                         slice_is(slice_from(line, line.length - 1), "\t") ? line : trimmed);
    } else {
        text_records_take_line(&capture->text, line);
    }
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
                                    "these bytes are no pgoutput messages");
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
    /* The first message has an LSN or an xid, whose high byte is zero. */
    if (slice_find(slice_head(*rest, BINARY_PROBE), (Slice){"", 1}) == SIZE_MAX)
        return true;
    size_t length = pgoutput_measure(*rest, false);
    if (length == SIZE_MAX || !strchr("BMSbKr", rest->data[0]) ||
        (length && length < rest->length && rest->data[length] != '\n'))
        return refuse(capture, error);
    choose(capture, FORMAT_PGOUTPUT);
    return true;
}

static bool is_binary(const Capture *capture)
{
    return capture->scanner && capture->scanner->format == FORMAT_PGOUTPUT;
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

    Slice start = slice_trim(slice_head(buffer_slice(&capture->pending), 200));
    bool may_be_record = slice_starts(start, "{\"") || text_records_recognise(start);
    if (!capture->scanner && capture->preamble + (may_be_record ? 0 : rest.length) > MAX_PREAMBLE)
        return refuse(capture, error);
    if (rest.length + capture->text.record.length > MAX_RECORD)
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

static void take_last_bytes(Capture *capture, Slice rest)
{
    bool is_json =
        capture->scanner && !is_binary(capture) && capture->scanner->format != FORMAT_TEST_DECODING;
    bool whole = is_binary(capture)
                     ? pgoutput_measure(rest, capture->scanner->streamed) == rest.length
                 : is_json ? own_json_recognises(rest) || debezium_recognises(rest) ||
                                 slice_is(slice_trim(rest), "null") || !slice_trim(rest).length
                           : !capture->scanner || text_records_could_end_with(&capture->text, rest);
    if (!whole) {
        text_records_finish(&capture->text);
        scanner_put_undecodable(capture->scanner, 0, rest, "the capture is cut off in this record");
        string_list_add(&capture->remarks,
                        xformat("the last record of \"%s\" is cut off", capture->name));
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
    if (!capture->scanner)
        return capture_may_go_on(capture, error);
    text_records_finish(&capture->text);
    if (capture->scanner->in_transaction && capture->scanner->format != FORMAT_DEBEZIUM)
        string_list_add(
            &capture->remarks,
            xformat("\"%s\" is cut off inside a transaction, which is shown without a commit",
                    capture->name));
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
