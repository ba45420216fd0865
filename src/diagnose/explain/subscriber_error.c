#include "diagnose/explain/subscriber_error.h"

#include "base/text.h"

#include <ctype.h>

enum {
    MAX_ENTRY_BYTES = 1 << 20,
    MAX_MESSAGE_BYTES = 500
};

/* Steps to just after `marker`. */
static bool skip_past(Slice *rest, const char *marker)
{
    size_t at = slice_find(*rest, slice_of(marker));
    if (at != SIZE_MAX)
        *rest = slice_from(*rest, at + strlen(marker));
    return at != SIZE_MAX;
}

static bool contains(Slice text, const char *marker)
{
    return skip_past(&text, marker);
}

static char *between(Slice text, const char *opener, const char *closer)
{
    size_t length = skip_past(&text, opener) ? slice_find(text, slice_of(closer)) : SIZE_MAX;
    return length == SIZE_MAX ? NULL : slice_dup(slice_head(text, length));
}

/* What jsonlog or csvlog puts before a quote; 0 for a plain log. */
static char escape_of(Slice first_line)
{
    if (contains(first_line, "\"error_severity\""))
        return '\\';
    return (char)(contains(first_line, ",ERROR,") ? '"' : '\0');
}

/* One entry on one line, since a mail or a terminal may have wrapped it anywhere, and without the
 * quoting of csvlog and jsonlog. */
static void flatten(Buffer *out, Slice entry, char escape)
{
    for (size_t i = 0; i < entry.length; i++) {
        char byte = entry.data[i];
        if (byte == '\n' || byte == '\r') {
            while (i + 1 < entry.length && isspace((unsigned char)entry.data[i + 1]))
                i++;
            byte = ' ';
            if (out->length && out->data[out->length - 1] == ' ')
                continue;
        } else if (slice_starts(slice_from(entry, i), "\xc2\xa0")) { /* a web page's space */
            byte = ' ';
            i++;
        } else if (escape && byte == escape && i + 1 < entry.length &&
                   (entry.data[i + 1] == '"' || entry.data[i + 1] == escape)) {
            byte = entry.data[++i];
        }
        if (byte)
            buffer_add_char(out, byte);
    }
}

static Slice take_line(Slice *rest)
{
    size_t length = 0;
    while (length < rest->length && rest->data[length] != '\n' && rest->data[length] != '\r')
        length++;
    Slice line = slice_head(*rest, length);
    *rest = slice_from(*rest, length + 1);
    return line;
}

typedef enum Severity {
    SEVERITY_NONE, /* the line goes on with an entry */
    SEVERITY_LOG,
    SEVERITY_ERROR
} Severity;

/* The first marker counts, since row data can follow it. */
static Severity severity_of(Slice line)
{
    static const struct {
        const char *text;
        Severity severity;
    } markers[] = {{"ERROR:", SEVERITY_ERROR},
                   {",ERROR,", SEVERITY_ERROR},
                   {"severity\":\"ERROR\"", SEVERITY_ERROR},
                   {"LOG:", SEVERITY_LOG},
                   {",LOG,", SEVERITY_LOG},
                   {"severity\":\"LOG\"", SEVERITY_LOG},
                   {"DETAIL:", SEVERITY_NONE},
                   {"Key (", SEVERITY_NONE}};
    Severity severity = SEVERITY_NONE;
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        size_t at = slice_find(line, slice_of(markers[i].text));
        severity = at < first ? markers[i].severity : severity;
        first = MIN(first, at);
    }
    return severity;
}

static Slice take_entry(Slice *rest)
{
    Slice entry = *rest;
    take_line(rest);
    for (Slice ahead = *rest; rest->length && severity_of(take_line(&ahead)) == SEVERITY_NONE;)
        *rest = ahead;
    return slice_head(entry, MIN(entry.length - rest->length, (size_t)MAX_ENTRY_BYTES));
}

/* DETAIL may name a local transaction too, and may quote row data; CONTEXT comes after it. */
static void read_context(Slice entry, SubscriberError *parsed)
{
    Slice context = entry;
    bool found = false;
    while (skip_past(&context, "processing remote data "))
        found = true;
    if (!found && !contains(entry, "finished at "))
        return;
    parsed->operation = between(context, "message type \"", "\"");
    parsed->table = between(context, "target relation \"", "\"");
    for (Slice rest = context; skip_past(&rest, "in transaction ");)
        parsed->has_xid = slice_take_number(&rest, &parsed->xid);
    if (!skip_past(&context, "finished at "))
        return;
    size_t length = 0;
    while (length < context.length &&
           (isxdigit((unsigned char)context.data[length]) || context.data[length] == '/'))
        length++;
    Slice lsn = slice_head(context, length);
    if (!contains(lsn, "/") || !position_parse(lsn, &parsed->commit_lsn))
        parsed->commit_lsn = 0;
}

static void read_key(Slice entry, SubscriberError *parsed)
{
    if (!contains(entry, "already exists") ||
        !(skip_past(&entry, "Key (") || skip_past(&entry, " key (")))
        return;
    size_t length = slice_find(entry, slice_of(")=("));
    if (length == SIZE_MAX)
        return;
    parsed->key_columns = slice_dup(slice_head(entry, length));
    parsed->key_values = slice_dup(slice_from(entry, length + strlen(")=")));
}

static char *message_of(Slice line, Slice flat)
{
    Slice message = line;
    const char *closer = "DETAIL:";
    if (escape_of(line) && (skip_past(&flat, "\"message\":\"") ||
                            (skip_past(&flat, ",ERROR,") && skip_past(&flat, ",\"")))) {
        message = flat;
        closer = "\",\"";
    } else if (!skip_past(&message, "ERROR:")) {
        return NULL;
    }
    message = slice_head(message, slice_find(message, slice_of(closer)));
    return slice_dup(slice_trim(utf8_head(message, MAX_MESSAGE_BYTES)));
}

static void read_entry(Slice entry, SubscriberError *parsed)
{
    /* Newer servers log conflicts that stop nothing, with the same context, at level LOG. A text
     * that has lost its line breaks may still hold an error. */
    Slice line = take_line(&(Slice){entry.data, entry.length});
    if (severity_of(line) == SEVERITY_LOG && !contains(line, "ERROR:"))
        return;
    Buffer flat = {0};
    flatten(&flat, entry, escape_of(line));
    Slice text = buffer_slice(&flat);
    read_context(text, parsed);
    read_key(text, parsed);
    parsed->index = between(text, "unique constraint \"", "\"");
    parsed->message = message_of(line, text);
    buffer_free(&flat);
}

static int worth_of(const SubscriberError *parsed)
{
    return parsed->has_xid || parsed->commit_lsn ? 2 : parsed->key_columns != NULL;
}

static char *sole_subscription(Slice text)
{
    Slice name = {"", 0};
    while (skip_past(&text, "apply worker for subscription \"")) {
        Slice next = slice_split(&text, '"');
        if (name.length && !slice_equal(name, next))
            return NULL;
        name = next;
    }
    return name.length ? slice_dup(name) : NULL;
}

bool subscriber_error_parse(Slice text, SubscriberError *parsed)
{
    *parsed = (SubscriberError){0};
    for (Slice rest = text; rest.length;) {
        SubscriberError candidate = {0};
        read_entry(take_entry(&rest), &candidate);
        bool is_better = worth_of(&candidate) && worth_of(&candidate) >= worth_of(parsed);
        subscriber_error_clear(is_better ? parsed : &candidate);
        if (is_better)
            *parsed = candidate;
    }
    if (worth_of(parsed))
        parsed->subscription = sole_subscription(text);
    return worth_of(parsed);
}

void subscriber_error_add_value(Buffer *out, Slice value)
{
    flatten(out, value, '\0');
}

void subscriber_error_clear(SubscriberError *parsed)
{
    free(parsed->message);
    free(parsed->table);
    free(parsed->operation);
    free(parsed->index);
    free(parsed->key_columns);
    free(parsed->key_values);
    free(parsed->subscription);
    *parsed = (SubscriberError){0};
}
