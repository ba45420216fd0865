#include "diagnose/explain/subscriber_error.h"

#include "base/text.h"

#include <ctype.h>

enum {
    MAX_ENTRY_BYTES = 1 << 20,
    MAX_ERRORS = 100,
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

typedef enum LogLevel {
    LEVEL_NONE, /* the line goes on with an entry */
    LEVEL_LOG,
    LEVEL_ERROR
} LogLevel;

/* The first marker counts, since row data can follow it. */
static LogLevel severity_of(Slice line)
{
    static const struct {
        const char *text;
        LogLevel severity;
    } markers[] = {
        {"ERROR:", LEVEL_ERROR}, {",ERROR,", LEVEL_ERROR}, {"severity\":\"ERROR\"", LEVEL_ERROR},
        {"LOG:", LEVEL_LOG},     {",LOG,", LEVEL_LOG},     {"severity\":\"LOG\"", LEVEL_LOG},
        {"DETAIL:", LEVEL_NONE}, {"Key (", LEVEL_NONE}};
    LogLevel severity = LEVEL_NONE;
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
    for (Slice ahead = *rest; rest->length && severity_of(take_line(&ahead)) == LEVEL_NONE;)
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
    parsed->origin = between(context, "replication origin \"", "\"");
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
    if (severity_of(line) == LEVEL_LOG && !contains(line, "ERROR:"))
        return;
    Buffer flat = {0};
    flatten(&flat, entry, escape_of(line));
    Slice text = buffer_slice(&flat);
    read_context(text, parsed);
    read_key(text, parsed);
    parsed->is_of_copy = !parsed->has_xid && contains(text, ", line ") &&
                         (contains(text, " COPY ") || contains(text, "\"COPY "));
    if (parsed->is_of_copy)
        replace_string(&parsed->table, between(text, "COPY ", ", line "));
    parsed->index = between(text, "unique constraint \"", "\"");
    parsed->message = message_of(line, text);
    buffer_free(&flat);
}

static int worth_of(const SubscriberError *parsed)
{
    return parsed->has_xid || parsed->commit_lsn ? 2 : parsed->key_columns || parsed->is_of_copy;
}

static char *sole_subscription(Slice text)
{
    Slice name = {"", 0};
    while (skip_past(&text, "apply worker for subscription ")) {
        /* jsonlog and csvlog escape the quotes. */
        bool is_escaped = slice_skip(&text, "\\");
        if (!slice_skip(&text, "\"\"") && !slice_skip(&text, "\""))
            continue;
        Slice next = slice_split(&text, is_escaped ? '\\' : '"');
        if (name.length && !slice_equal(name, next))
            return NULL;
        name = next;
    }
    return name.length ? slice_dup(name) : NULL;
}

static void remove_error(SubscriberErrors *errors, size_t index)
{
    subscriber_error_clear(&errors->items[index]);
    errors->count--;
    memmove(&errors->items[index], &errors->items[index + 1],
            (errors->count - index) * sizeof *errors->items);
}

static void take_over(char **to, char **from)
{
    replace_string(to, *from);
    *from = NULL;
}

/* A parallel worker logs the error with its key, and then its leader logs that it has ended. */
static void join_with_earlier(SubscriberError *error, SubscriberError *earlier)
{
    error->commit_lsn = error->commit_lsn ? error->commit_lsn : earlier->commit_lsn;
    if (!contains(slice_of(error->message), "parallel apply worker"))
        return;
    take_over(&error->message, &earlier->message);
    take_over(&error->index, &earlier->index);
    take_over(&error->key_columns, &earlier->key_columns);
    take_over(&error->key_values, &earlier->key_values);
    take_over(&error->table, &earlier->table);
    take_over(&error->operation, &earlier->operation);
}

static void add_error(SubscriberErrors *errors, SubscriberError error)
{
    for (size_t i = 0; error.has_xid && i < errors->count; i++) {
        SubscriberError *earlier = &errors->items[i];
        if (earlier->has_xid && earlier->xid == error.xid &&
            slice_equal(slice_of(earlier->origin), slice_of(error.origin))) {
            join_with_earlier(&error, earlier);
            remove_error(errors, i);
            break;
        }
    }
    if (errors->count == MAX_ERRORS)
        remove_error(errors, 0);
    ARRAY_PUSH(*errors, error);
}

void subscriber_errors_parse(Slice text, SubscriberErrors *errors)
{
    for (Slice rest = text; rest.length;) {
        SubscriberError error = {0};
        read_entry(take_entry(&rest), &error);
        if (worth_of(&error))
            add_error(errors, error);
        else
            subscriber_error_clear(&error);
    }
    Buffer flat = {0};
    flatten(&flat, text, '\0');
    char *subscription = sole_subscription(buffer_slice(&flat));
    buffer_free(&flat);
    for (size_t i = 0; i < errors->count; i++)
        errors->items[i].subscription = xstrdup(subscription);
    free(subscription);
}

void subscriber_errors_free(SubscriberErrors *errors)
{
    for (size_t i = 0; i < errors->count; i++)
        subscriber_error_clear(&errors->items[i]);
    free(errors->items);
    *errors = (SubscriberErrors){0};
}

bool subscriber_error_parse(Slice text, SubscriberError *parsed)
{
    SubscriberErrors errors = {0};
    subscriber_errors_parse(text, &errors);
    size_t best = 0;
    for (size_t i = 0; i < errors.count; i++)
        if (worth_of(&errors.items[i]) >= worth_of(&errors.items[best]))
            best = i;
    *parsed = (SubscriberError){0};
    if (errors.count) {
        *parsed = errors.items[best];
        errors.items[best] = (SubscriberError){0};
    }
    subscriber_errors_free(&errors);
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
    free(parsed->origin);
    free(parsed->subscription);
    *parsed = (SubscriberError){0};
}
