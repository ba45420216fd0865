#include "filter/terms.h"

#include <ctype.h>
#include <strings.h>

enum {
    MAX_FILTER_LENGTH = 64 << 10
};

typedef struct Parser {
    Filter *filter;
    const char *at;
    const char *mistake;
    Error *error;
} Parser;

/* Text up to a space or one of `stops`, with double quotes taken off. */
static bool take_text(Parser *parser, const char *stops, bool is_regex, Operand *operand)
{
    Buffer text = {0};
    bool in_quotes = false;
    int brackets = 0;
    parser->mistake = parser->at;
    for (; *parser->at; parser->at++) {
        char byte = *parser->at;
        if (byte == '"' && !(in_quotes && parser->at[1] == '"')) {
            in_quotes = !in_quotes;
            operand->quoted = true;
            continue;
        }
        if (!in_quotes && (isspace((unsigned char)byte) || (!brackets && strchr(stops, byte))))
            break;
        if (is_regex)
            brackets =
                MAX(0, brackets + (byte == '{' || byte == '[') - (byte == '}' || byte == ']'));
        parser->at += byte == '"';
        buffer_add_char(&text, byte);
    }
    operand->text = arena_copy(&parser->filter->arena, buffer_slice(&text));
    buffer_free(&text);
    return !in_quotes || FAIL(parser->error, "unterminated quoted string");
}

static bool compile(Parser *parser, Operand *operand, const char *pattern, bool ignores_case)
{
    operand->pattern = pattern_compile(slice_of(pattern), ignores_case, parser->error);
    return operand->pattern;
}

/* As in amount>>5, amount=>5 or amount>=<5. */
static bool check_no_second_operator(Parser *parser, const Operand *operand)
{
    if (!strchr("<>=", *parser->mistake))
        return true;
    error_set(parser->error, ERROR_FAILED, "unrecognized operator before \"%s\"",
              operand->text.data + strspn(operand->text.data, "<>="));
    error_hint(parser->error, "The operators are = != < <= > >= and ~. Put a value that starts "
                              "with such a sign in double quotes.");
    return false;
}

static bool read_kind(Parser *parser, Operand *operand)
{
    static const struct {
        const char *name;
        EventKind kind;
    } names[] = {
        {"c", EVENT_INSERT}, {"i", EVENT_INSERT}, {"create", EVENT_INSERT}, {"u", EVENT_UPDATE},
        {"d", EVENT_DELETE}, {"r", EVENT_READ},   {"t", EVENT_TRUNCATE},    {"m", EVENT_MESSAGE},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(operand->text.data, names[i].name) == 0)
            operand->number = 1U << names[i].kind;
    for (EventKind kind = EVENT_INSERT; kind <= EVENT_CONTROL; kind++)
        if (strcasecmp(operand->text.data, event_name(kind)) == 0)
            operand->number = 1U << kind;
    if (operand->number)
        return true;
    error_set(parser->error, ERROR_FAILED, "unrecognized kind of event \"%s\"", operand->text.data);
    error_hint(parser->error, "Use op:c,u,d,r or is:schema,truncate,message.");
    return false;
}

static bool read_time(Parser *parser, Operand *operand)
{
    Timestamp time = 0;
    if (!timestamp_parse_typed(operand->text, timestamp_now(), &time)) {
        error_set(parser->error, ERROR_FAILED, "invalid time \"%s\"", operand->text.data);
        error_hint(parser->error, "Write 10m, 2h, 14:02 or 2026-08-14T14:02:11.");
        return false;
    }
    operand->number = (uint64_t)time;
    return true;
}

static bool read_operand(Parser *parser, const Term *term, Operand *operand)
{
    const char *text = operand->text.data;
    if (!*text && !operand->quoted)
        return FAIL(parser->error, "a value is missing");
    switch (term->kind) {
    case TERM_TABLE:
        return *text != '~' || compile(parser, operand, text + 1, true);
    case TERM_KIND:
        return read_kind(parser, operand);
    case TERM_XID:
        return slice_to_number(operand->text, &operand->number) ||
               FAIL(parser->error, "invalid transaction ID \"%s\"", text);
    case TERM_SINCE:
    case TERM_UNTIL:
        return read_time(parser, operand);
    case TERM_POSITION:
        return position_parse(operand->text, &operand->number) ||
               FAIL(parser->error, "invalid position \"%s\"", text);
    case TERM_REGEX:
        return compile(parser, operand, text, false);
    case TERM_COMPARE:
        operand->is_null = !operand->quoted && strcasecmp(text, "null") == 0;
        operand->is_decimal = !operand->quoted && decimal_parse(operand->text, &operand->decimal);
        return check_no_second_operator(parser, operand);
    default:
        return true;
    }
}

static bool read_keyword(Parser *parser, Term *term, const char *name)
{
    static const struct {
        const char *name;
        TermKind kind;
    } keywords[] = {
        {"table", TERM_TABLE},     {"op", TERM_KIND},      {"is", TERM_KIND},
        {"xid", TERM_XID},         {"since", TERM_SINCE},  {"until", TERM_UNTIL},
        {"changed", TERM_CHANGED}, {"lsn", TERM_POSITION}, {"seq", TERM_POSITION},
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strcasecmp(name, keywords[i].name) == 0) {
            term->kind = keywords[i].kind;
            term->orders = ORDER_EQUAL;
            parser->at++;
            return true;
        }
    error_set(parser->error, ERROR_FAILED, "unrecognized filter keyword \"%s\"", name);
    error_hint(parser->error, "The keywords are table, op, xid, since, until, is and changed. Put "
                              "other text that has a colon in double quotes.");
    return false;
}

static bool take_operator(Parser *parser, Term *term)
{
    static const struct {
        const char *sign;
        unsigned orders;
    } operators[] = {
        {"<=", ORDER_BELOW | ORDER_EQUAL},
        {">=", ORDER_ABOVE | ORDER_EQUAL},
        {"!=", ORDER_BELOW | ORDER_ABOVE},
        {"<>", ORDER_BELOW | ORDER_ABOVE},
        {"==", ORDER_EQUAL},
        {"<", ORDER_BELOW},
        {">", ORDER_ABOVE},
        {"=", ORDER_EQUAL},
        {"~", 0},
    };
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (slice_starts(slice_of(parser->at), operators[i].sign)) {
            parser->at += strlen(operators[i].sign);
            term->orders = operators[i].orders;
            term->kind = term->orders ? TERM_COMPARE : TERM_REGEX;
            return true;
        }
    return false;
}

/* Reads what stands before the operands, if anything does. */
static bool take_subject(Parser *parser, Term *term)
{
    const char *start = parser->at;
    Operand name = {0};
    if (!take_text(parser, ":=<>~!,", false, &name))
        return false;
    if (*parser->at == ':' && !name.quoted && isalpha((unsigned char)*start))
        return read_keyword(parser, term, name.text.data);
    if (!take_operator(parser, term)) {
        term->kind = TERM_WORD;
        parser->at = start;
        return true;
    }
    if (name.text.length == 0) {
        error_set(parser->error, ERROR_FAILED, "a column name is missing");
        error_hint(parser->error, "Write a comparison without spaces, as in amount>1000.");
        return false;
    }
    term->column = name.text;
    if (term->kind == TERM_COMPARE && !name.quoted &&
        (strcasecmp(name.text.data, "lsn") == 0 || strcasecmp(name.text.data, "seq") == 0))
        term->kind = TERM_POSITION;
    return true;
}

static bool take_term(Parser *parser, Term *term)
{
    term->negated = *parser->at == '!' && parser->at[1] != '=';
    parser->at += term->negated;
    if (!take_subject(parser, term))
        return false;
    for (;; parser->at++) {
        ARRAY_PUSH(term->operands, (Operand){0});
        Operand *operand = &ARRAY_LAST(term->operands);
        if (!take_text(parser, ",", term->kind == TERM_REGEX, operand) ||
            !read_operand(parser, term, operand))
            return false;
        if (*parser->at != ',')
            return true;
    }
}

static bool take_terms(Parser *parser)
{
    if (strlen(parser->at) > MAX_FILTER_LENGTH)
        return FAIL(parser->error, "filter is longer than %s", label_size(MAX_FILTER_LENGTH).text);
    for (;;) {
        while (isspace((unsigned char)*parser->at))
            parser->at++;
        if (!*parser->at)
            return true;
        ARRAY_PUSH(parser->filter->terms, (Term){0});
        if (!take_term(parser, &ARRAY_LAST(parser->filter->terms)))
            return false;
    }
}

Filter *filter_parse(const char *text, size_t *mistake_at, Error *error)
{
    Parser parser = {
        .filter = xcalloc(1, sizeof(Filter)), .at = text, .mistake = text, .error = error};
    if (take_terms(&parser))
        return parser.filter;
    if (mistake_at)
        *mistake_at = (size_t)(parser.mistake - text);
    filter_free(parser.filter);
    return NULL;
}

void filter_free(Filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->terms.count; i++) {
        Term *term = &filter->terms.items[i];
        for (size_t j = 0; j < term->operands.count; j++)
            pattern_free(term->operands.items[j].pattern);
        free(term->operands.items);
        free(term->by_relation.items);
    }
    free(filter->terms.items);
    arena_free(&filter->arena);
    free(filter);
}

char *filter_term_for_table(const Relation *relation)
{
    char *name = relation_name(relation);
    Buffer glob = {0};
    for (const char *at = name; *at; at++)
        buffer_printf(&glob, "%s%c", strchr("*?[\\~", *at) ? "\\" : "", *at);
    Buffer term = {0};
    buffer_add(&term, "table:");
    if (strpbrk(name, "\", \t\n\r\v\f"))
        buffer_add_quoted(&term, buffer_slice(&glob), '"');
    else
        buffer_add_slice(&term, buffer_slice(&glob));
    buffer_free(&glob);
    free(name);
    return buffer_take(&term);
}

void filter_add_word(Buffer *out, Slice word)
{
    bool is_plain = word.length && !(word.length == strlen("null") &&
                                     strncasecmp(word.data, "null", word.length) == 0);
    for (size_t i = 0; is_plain && i < word.length; i++)
        is_plain = isalnum((unsigned char)word.data[i]) || word.data[i] & 0x80 ||
                   (word.data[i] && strchr("_-.", word.data[i]));
    if (is_plain)
        buffer_add_slice(out, word);
    else
        buffer_add_quoted(out, word, '"');
}
