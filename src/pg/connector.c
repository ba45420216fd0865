#include "pg/connector.h"

#include "filter/filter.h"
#include "pg/properties.h"

#include <ctype.h>
#include <jansson.h>
#include <strings.h>

static const struct {
    const char *key;
    const char *fallback;
    const char *instead;
} fields[CONNECTOR_FIELDS] = {
    [CONNECTOR_HOST] = {"database.hostname", NULL, "-h"},
    [CONNECTOR_PORT] = {"database.port", "5432", "-p"},
    [CONNECTOR_USER] = {"database.user", NULL, "-U"},
    [CONNECTOR_PASSWORD] = {"database.password", NULL, "-W or PGPASSWORD"},
    [CONNECTOR_DATABASE] = {"database.dbname", NULL, "-d"},
    [CONNECTOR_SSLMODE] = {"database.sslmode", NULL, "a connection string in -d"},
    [CONNECTOR_SSLROOTCERT] = {"database.sslrootcert", NULL, "a connection string in -d"},
    [CONNECTOR_SSLCERT] = {"database.sslcert", NULL, "a connection string in -d"},
    [CONNECTOR_SSLKEY] = {"database.sslkey", NULL, "a connection string in -d"},
    [CONNECTOR_SLOT] = {"slot.name", "debezium", "-S"},
    [CONNECTOR_PUBLICATION] = {"publication.name", "dbz_publication", "--publication"},
    [CONNECTOR_NAME] = {"topic.prefix"},
};

static json_t *load(Slice text, Error *error)
{
    Buffer json = {0};
    slice_skip(&text, "\xef\xbb\xbf");
    Slice start = slice_trim(text);
    json_t *properties =
        start.length && !strchr("{[/\"", start.data[0]) ? properties_parse(text) : NULL;
    if (properties)
        return properties;
    while (text.length) {
        size_t length = 0;
        while (length < text.length && text.data[length] != '\n' && text.data[length] != '\r')
            length++;
        if (!slice_starts(slice_trim(slice_head(text, length)), "//"))
            buffer_add_slice(&json, slice_head(text, length));
        text = slice_from(text, length);
        slice_skip(&text, "\r");
        slice_skip(&text, "\n");
        buffer_add_char(&json, '\n');
    }
    json_error_t mistake;
    json_t *root = json_loadb(buffer_slice(&json).data, json.length, 0, &mistake);
    if (!root) {
        /* jansson goes on to quote the text, which may be the password. */
        Slice reason = slice_of(mistake.text);
        error_set(error, ERROR_FAILED, "invalid JSON at line %d, column %d: %.*s", mistake.line,
                  mistake.column,
                  SLICE_ARGS(slice_head(reason, slice_find(reason, slice_of(" near ")))));
        error_hint(error, "The file must be a .properties file, or one JSON object in UTF-8 with "
                          "only whole-line // comments.");
    }
    buffer_free(&json);
    return root;
}

/* NULL where it is absent or empty. */
static char *text_of(json_t *config, const char *key, bool trim)
{
    json_t *value = json_object_get(config, key);
    if (json_is_integer(value))
        return xformat("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    Slice text = slice_of(json_string_value(value));
    text = trim ? slice_trim(text) : text;
    return text.length ? slice_dup(text) : NULL;
}

/* Debezium would ignore such a key and use its default, which is seldom what was meant. */
static bool check_spelling(json_t *config, const char *key, Error *error)
{
    for (void *at = json_object_iter(config); at; at = json_object_iter_next(config, at)) {
        const char *written = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        Slice bare = slice_trim(slice_of(written));
        if (bare.length != strlen(key) || strncasecmp(bare.data, key, bare.length) != 0)
            continue;
        if (strcmp(written, key) != 0)
            return FAIL(error, "property \"%s\" must be spelled \"%s\"", written, key);
        if (!json_is_string(value) && !json_is_integer(value) && !json_is_null(value))
            return FAIL(error, "property \"%s\" must be a string", key);
    }
    return true;
}

static Slice placeholder_in(const char *value)
{
    const char *start = value ? strstr(value, "${") : NULL;
    const char *end = start ? strchr(start, '}') : NULL;
    return end ? (Slice){start, (size_t)(end + 1 - start)} : slice_of("");
}

static bool refuse_placeholder(const char *key, Slice placeholder, Error *error)
{
    error_set(error, ERROR_FAILED, "property \"%s\" has the unresolved placeholder %.*s", key,
              SLICE_ARGS(placeholder));
    error_hint(error,
               "Only Kafka Connect can fill it in. Write the value into a copy of the file.");
    return false;
}

bool connector_check_resolved(const Connector *connector, ConnectorField field, Error *error)
{
    const char *value = connector->values[field];
    Slice placeholder = placeholder_in(value);
    /* A real password may have these characters in it. */
    if (!placeholder.length || (field == CONNECTOR_PASSWORD && !slice_is(placeholder, value)))
        return true;
    refuse_placeholder(fields[field].key, placeholder, error);
    error_hint(error, "Only Kafka Connect can fill it in. Give the value with %s.",
               fields[field].instead);
    return false;
}

/* Takes one Java pattern off a list, as a POSIX one. False for what POSIX cannot say. */
static bool take_pattern(Slice *list, Buffer *pattern)
{
    bool in_class = false;
    bool in_count = false;
    *list = slice_trim(*list);
    while (list->length && (in_class || in_count || !slice_skip(list, ","))) {
        size_t length = list->data[0] == '\\' ? 2 : 1;
        if (slice_skip(list, "\\d"))
            buffer_add(pattern, in_class ? "0-9" : "[0-9]");
        else if (slice_skip(list, "\\w"))
            buffer_add(pattern, in_class ? "[:alnum:]_" : "[[:alnum:]_]");
        else if (slice_skip(list, "\\,"))
            buffer_add_char(pattern, ',');
        else if (slice_skip(list, "(?:"))
            buffer_add_char(pattern, '(');
        else if (slice_starts(*list, "(?") ||
                 (length == 2 && list->length > 1 && isalnum((unsigned char)list->data[1])))
            return false;
        else {
            in_class = list->data[0] == '[' || (in_class && list->data[0] != ']');
            in_count = list->data[0] == '{' || (in_count && list->data[0] != '}');
            buffer_add_slice(pattern, slice_head(*list, length));
            *list = slice_from(*list, length);
        }
    }
    return true;
}

typedef struct NameList {
    const char *key;
    const char *old_key;
    const char *term;
    const char *ending;
} NameList;

static bool add_patterns(Buffer *filter, const NameList *list, const char *patterns)
{
    bool translated = true;
    size_t count = 0;
    for (Slice rest = slice_of(patterns); translated && rest.length;) {
        Buffer pattern = {0};
        translated = take_pattern(&rest, &pattern);
        Slice bare = slice_trim(buffer_slice(&pattern));
        /* Each is anchored anyway, and a schema's end is not the end of the name. */
        if (bare.length > 1 && bare.data[bare.length - 1] == '$' &&
            bare.data[bare.length - 2] != '\\')
            bare.length--;
        if (bare.length) {
            char *regex = xformat("~^(%.*s)%s", SLICE_ARGS(bare), list->ending);
            buffer_printf(filter, "%s%s",
                          count            ? ","
                          : filter->length ? " "
                                           : "",
                          count ? "" : list->term);
            buffer_add_quoted(filter, slice_of(regex), '"');
            free(regex);
            count++;
        }
        buffer_free(&pattern);
    }
    return translated;
}

static bool add_list(json_t *config, const NameList *list, Buffer *filter, Error *error)
{
    const char *key = json_object_get(config, list->old_key) && !json_object_get(config, list->key)
                          ? list->old_key
                          : list->key;
    char *patterns = text_of(config, key, true);
    Slice placeholder = placeholder_in(patterns);
    bool added = check_spelling(config, key, error) &&
                 (!placeholder.length || refuse_placeholder(key, placeholder, error)) &&
                 (add_patterns(filter, list, patterns) ||
                  FAIL(error,
                       "property \"%s\" uses Java's own regular expression syntax, which cdcscope "
                       "does not have",
                       key));
    Filter *trial = added ? filter_parse(buffer_string(filter), NULL, error) : NULL;
    bool valid = trial != NULL;
    if (added && !valid)
        error_set(error, ERROR_FAILED, "property \"%s\": %s", key, error->message);
    filter_free(trial);
    free(patterns);
    return valid;
}

static bool read_lists(json_t *config, Connector *connector, Error *error)
{
    static const NameList lists[] = {
        {"schema.include.list", "schema.whitelist", "table:", "\\."},
        {"schema.exclude.list", "schema.blacklist", "!table:", "\\."},
        {"table.include.list", "table.whitelist", "table:", "$"},
        {"table.exclude.list", "table.blacklist", "!table:", "$"},
    };
    Buffer filter = {0};
    bool read = true;
    for (size_t i = 0; read && i < COUNT_OF(lists); i++)
        read = add_list(config, &lists[i], &filter, error);
    connector->filter = filter.length ? buffer_take(&filter) : NULL;
    buffer_free(&filter);
    return read;
}

static bool read_config(json_t *config, Connector *connector, Error *error)
{
    const char *class = json_string_value(json_object_get(config, "connector.class"));
    if (class && !strcasestr(class, "postgres"))
        return FAIL(error, "connector class \"%s\" is not one for PostgreSQL", class);
    for (ConnectorField i = 0; i < CONNECTOR_FIELDS; i++) {
        if (!check_spelling(config, fields[i].key, error))
            return false;
        connector->values[i] = text_of(config, fields[i].key, i != CONNECTOR_PASSWORD);
        if (!connector->values[i])
            connector->values[i] = xstrdup(fields[i].fallback);
    }
    if (!class && !connector->values[CONNECTOR_HOST] && !connector->values[CONNECTOR_DATABASE])
        return FAIL(error, "found none of \"connector.class\", \"database.hostname\" and "
                           "\"database.dbname\", at the top or under \"config\"");
    return read_lists(config, connector, error);
}

bool connector_parse(Slice text, Connector *connector, Error *error)
{
    json_t *root = load(text, error);
    json_t *wrapped = json_object_get(root, "config");
    bool parsed = root && read_config(json_is_object(wrapped) ? wrapped : root, connector, error);
    json_decref(root);
    return parsed;
}

void connector_free(Connector *connector)
{
    for (size_t i = 0; i < CONNECTOR_FIELDS; i++)
        free(connector->values[i]);
    free(connector->filter);
    *connector = (Connector){0};
}
