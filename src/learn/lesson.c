#include "learn/lesson.h"

#include "base/buffer.h"
#include "base/text.h"

#include <strings.h>

typedef enum Keyword {
    KEY_TITLE,
    KEY_NEEDS,
    KEY_START,
    KEY_STEP,
    KEY_SQL,
    KEY_RUN,
    KEY_CHECK,
    KEY_WAIT,
    KEY_HINT,
    KEY_THEN,
    KEY_ASK,
    KEY_RIGHT,
    KEY_WRONG,
    KEY_MISS,
    KEY_FAULT,
    KEY_PROBE,
    KEY_COUNT
} Keyword;

static const char *const keywords[KEY_COUNT] = {"title", "needs", "start", "step", "sql", "run",
                                                "check", "wait",  "hint",  "then", "ask", "right",
                                                "wrong", "miss",  "fault", "probe"};
static const char *const seats[SEAT_COUNT] = {"source", "second", "sink", "replica", "subscriber"};
static const char *const engines[] = {[ENGINE_POSTGRES] = "postgres", [ENGINE_SQLITE] = "sqlite"};
static const char *const commands[] = {[TASK_APPLY] = "apply",
                                       [TASK_SNAPSHOT] = "snapshot",
                                       [TASK_ADVANCE_ONE] = "advance one",
                                       [TASK_ADVANCE_ALL] = "advance all"};

/* "keyword [qualifiers]: value", and the indented lines that continue it. */
typedef struct Entry {
    Keyword keyword;
    Seat seat;
    bool for_other_engine;
    const char *value;
    size_t line;
} Entry;

typedef struct Parser {
    Slice rest;
    size_t line;
    Lesson *lesson;
    bool past_header;
    bool skips_step;
    Error *error;
} Parser;

const char *seat_name(Seat seat)
{
    return seats[seat];
}

/* The word's index, or `count`. */
static size_t find_word(Slice word, const char *const *words, size_t count)
{
    size_t i = 0;
    while (i < count && !(words[i] && word.length == strlen(words[i]) &&
                          strncasecmp(word.data, words[i], word.length) == 0))
        i++;
    return i;
}

static bool refuse(Parser *parser, size_t line, const char *problem)
{
    return FAIL(parser->error, "line %zu: %s", line, problem);
}

static bool refuse_word(Parser *parser, size_t line, Slice word, const char *hint)
{
    enum {
        LONGEST_SHOWN = 40
    };
    error_set(parser->error, ERROR_FAILED, "line %zu: unrecognized \"%.*s\"", line,
              SLICE_ARGS(slice_head(word, LONGEST_SHOWN)));
    error_hint(parser->error, "%s", hint);
    return false;
}

static Slice take_line(Parser *parser)
{
    size_t length = 0;
    while (length < parser->rest.length && parser->rest.data[length] != '\n' &&
           parser->rest.data[length] != '\r')
        length++;
    Slice line = slice_head(parser->rest, length);
    parser->rest = slice_from(parser->rest, length);
    slice_skip(&parser->rest, "\r");
    slice_skip(&parser->rest, "\n");
    parser->line++;
    return line;
}

/* Steps over blank lines and comments. False at the end of the text. */
static bool find_content(Parser *parser)
{
    for (Parser ahead = *parser; ahead.rest.length; *parser = ahead) {
        Slice line = take_line(&ahead);
        if (slice_trim(line).length && !slice_starts(line, "#"))
            return true;
    }
    return false;
}

static const char *take_value(Parser *parser, Slice first, char separator)
{
    Buffer value = {0};
    buffer_add_slice(&value, slice_trim(first));
    while (find_content(parser) &&
           (slice_starts(parser->rest, " ") || slice_starts(parser->rest, "\t"))) {
        if (value.length)
            buffer_add_char(&value, separator);
        buffer_add_slice(&value, slice_trim(take_line(parser)));
    }
    const char *kept = arena_copy(&parser->lesson->arena, buffer_slice(&value)).data;
    buffer_free(&value);
    return kept;
}

static bool holds_sql(Keyword keyword)
{
    return keyword == KEY_SQL || keyword == KEY_CHECK || keyword == KEY_WAIT || keyword >= KEY_MISS;
}

static bool read_qualifiers(Parser *parser, Slice words, Entry *entry)
{
    while ((words = slice_trim(words)).length) {
        Slice word = slice_split(&words, ' ');
        size_t seat = find_word(word, seats, SEAT_COUNT);
        size_t engine = find_word(word, engines, COUNT_OF(engines));
        if (seat < SEAT_COUNT && holds_sql(entry->keyword))
            entry->seat = (Seat)seat;
        else if (engine < COUNT_OF(engines) && entry->keyword >= KEY_STEP)
            entry->for_other_engine = engine != parser->lesson->engine;
        else
            return refuse_word(parser, entry->line, word,
                               "Before the colon may stand postgres or sqlite, and for SQL also "
                               "source, second, sink, replica or subscriber.");
    }
    return true;
}

static bool read_entry(Parser *parser, Entry *entry)
{
    Slice rest = take_line(parser);
    bool has_colon = slice_find(rest, slice_of(":")) != SIZE_MAX;
    Slice words = slice_trim(slice_split(&rest, ':'));
    Slice first = slice_split(&words, ' ');
    *entry = (Entry){(Keyword)find_word(first, keywords, KEY_COUNT), .line = parser->line};
    if (entry->keyword == KEY_COUNT || !has_colon)
        return refuse_word(parser, entry->line, first,
                           "A line starts with title:, needs:, start:, step:, sql:, run:, check:, "
                           "wait:, miss:, hint:, "
                           "ask:, right:, wrong:, fault:, probe: or then:. Indent a line that "
                           "continues the one before, and start a comment with #.");
    entry->value = take_value(parser, rest, holds_sql(entry->keyword) ? '\n' : ' ');
    return read_qualifiers(parser, words, entry) &&
           (*entry->value || refuse(parser, entry->line, "nothing follows the colon"));
}

static bool set_once(Parser *parser, const Entry *entry, const char **member)
{
    if (*member)
        return FAIL(parser->error, "line %zu: one \"%s:\" too many", entry->line,
                    keywords[entry->keyword]);
    *member = entry->value;
    return true;
}

static bool take_header(Parser *parser, const Entry *entry)
{
    Lesson *lesson = parser->lesson;
    if (parser->past_header)
        return refuse(parser, entry->line,
                      "title:, needs: and start: must come before everything else");
    if (entry->keyword == KEY_TITLE)
        return set_once(parser, entry, &lesson->title);
    bool needs = entry->keyword == KEY_NEEDS;
    if (strcasecmp(entry->value, needs ? "postgres" : "snapshot") != 0)
        return refuse_word(parser, entry->line, slice_of(entry->value),
                           needs ? "Write \"needs: postgres\", or leave the line out."
                                 : "Write \"start: snapshot\", or leave the line out.");
    lesson->needs_postgres |= needs;
    lesson->starts_with_snapshot |= !needs;
    lesson->engine = needs ? ENGINE_POSTGRES : lesson->engine;
    return true;
}

static bool take_part(Parser *parser, const Entry *entry)
{
    Lesson *lesson = parser->lesson;
    Step *step = lesson->steps.count ? &ARRAY_LAST(lesson->steps) : &lesson->setup;
    Task task = {TASK_SQL, entry->seat, entry->value};
    if (!lesson->steps.count && entry->keyword != KEY_SQL)
        return refuse(parser, entry->line, "only sql: may come before the first step:");
    if ((entry->seat == SEAT_SUBSCRIBER || entry->keyword == KEY_PROBE) &&
        lesson->engine != ENGINE_POSTGRES)
        return refuse(parser, entry->line, "a subscriber takes \"needs: postgres\"");
    switch (entry->keyword) {
    case KEY_THEN:
        return set_once(parser, entry, &step->conclusion);
    case KEY_ASK:
        return set_once(parser, entry, &step->question);
    case KEY_RIGHT:
    case KEY_WRONG:
        ARRAY_PUSH(step->choices, entry->value);
        return entry->keyword == KEY_WRONG || set_once(parser, entry, &step->right_choice);
    case KEY_HINT:
        ARRAY_PUSH(step->hints, entry->value);
        return true;
    case KEY_MISS:
        ARRAY_PUSH(step->misses, task);
        return true;
    case KEY_FAULT:
        ARRAY_PUSH(step->faults, task);
        return true;
    case KEY_PROBE:
        step->waits = true;
        return set_once(parser, entry, &step->probe);
    case KEY_CHECK:
    case KEY_WAIT:
        step->check.seat = entry->seat;
        step->waits = entry->keyword == KEY_WAIT;
        return set_once(parser, entry, &step->check.sql);
    case KEY_RUN:
        task = (Task){(TaskKind)find_word(slice_of(entry->value), commands, COUNT_OF(commands))};
        if ((size_t)task.kind == COUNT_OF(commands))
            return refuse_word(parser, entry->line, slice_of(entry->value),
                               "A lesson can run apply, snapshot, advance one and advance all.");
        break;
    default:
        break;
    }
    ARRAY_PUSH(step->tasks, task);
    return true;
}

static bool take_entry(Parser *parser, const Entry *entry)
{
    if (entry->keyword < KEY_STEP)
        return take_header(parser, entry);
    parser->past_header = true;
    if (entry->keyword != KEY_STEP)
        return parser->skips_step || entry->for_other_engine || take_part(parser, entry);
    parser->skips_step = entry->for_other_engine;
    if (!parser->skips_step)
        ARRAY_PUSH(parser->lesson->steps, (Step){.text = entry->value, .line = entry->line});
    return true;
}

static bool check_whole(Parser *parser)
{
    const Lesson *lesson = parser->lesson;
    if (!lesson->title || !lesson->steps.count)
        return FAIL(parser->error, "a lesson needs a \"title:\" and at least one \"step:\"");
    for (size_t i = 0; i < lesson->steps.count; i++) {
        const Step *step = &lesson->steps.items[i];
        if (step->waits && (!step->hints.count || !step->tasks.count))
            return refuse(parser, step->line,
                          "a step that waits needs a hint:, and sql: or run: as its solution");
        bool has_choices =
            step->right_choice && step->choices.count > 1 && step->choices.count <= MAX_CHOICES;
        if (step->question ? !has_choices || step->waits : step->choices.count > 0)
            return refuse(parser, step->line,
                          "a question needs ask:, right: and up to eight wrong:, in a step that "
                          "does not wait");
    }
    return true;
}

bool lesson_parse(Slice text, Engine engine, Lesson *lesson, Error *error)
{
    *lesson = (Lesson){.engine = engine};
    if (text.length > MAX_LESSON_SIZE)
        return FAIL(error, "a lesson may be at most 1 MB long");
    if (!utf8_valid(text) || slice_find(text, (Slice){"", 1}) != SIZE_MAX) {
        error_set(error, ERROR_FAILED, "the text is not UTF-8");
        error_hint(error, "Save the file as UTF-8, not as UTF-16 or in a code page.");
        return false;
    }
    slice_skip(&text, "\xef\xbb\xbf");
    Parser parser = {text, .lesson = lesson, .error = error};
    for (Entry entry; find_content(&parser);)
        if (!read_entry(&parser, &entry) || !take_entry(&parser, &entry))
            return false;
    return check_whole(&parser);
}

void lesson_free(Lesson *lesson)
{
    for (size_t i = 0; i < lesson->steps.count; i++) {
        Step *step = &lesson->steps.items[i];
        free(step->choices.items);
        free(step->hints.items);
        free(step->faults.items);
        free(step->tasks.items);
        free(step->misses.items);
    }
    free(lesson->steps.items);
    free(lesson->setup.tasks.items);
    arena_free(&lesson->arena);
    *lesson = (Lesson){0};
}
