#include "ui/views/stream/filtering.h"

#include "base/text.h"
#include "model/change.h"

#include <strings.h>

enum {
    MOST_LISTED = 40
};

typedef struct Completion {
    Slice typed;
    StringList found;
} Completion;

static void offer(Completion *completion, const char *word)
{
    Slice typed = completion->typed;
    if (*word && strncasecmp(word, typed.data, typed.length) == 0 &&
        !string_list_has(&completion->found, word))
        string_list_add(&completion->found, xstrdup(word));
}

static void offer_name(Completion *completion, Slice name)
{
    char *word = slice_dup(name);
    offer(completion, word);
    free(word);
}

static void find_candidates(Completion *completion, Slice keyword, RelationSet *relations)
{
    static const char *const words[][9] = {
        {"", "table:", "op:", "changed:", "xid:", "since:", "until:", "is:", "lsn"},
        {"op", "c", "u", "d", "r"},
        {"is", "schema", "truncate", "message"}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        for (size_t j = 1; slice_is(keyword, words[i][0]) && j < COUNT_OF(words[i]) && words[i][j];
             j++)
            offer(completion, words[i][j]);
    bool wants_column =
        slice_is(keyword, "changed") || (!keyword.length && completion->typed.length);
    for (uint32_t id = 1; id <= relation_set_count(relations); id++) {
        const Relation *relation = relation_set_get(relations, id);
        if (slice_is(keyword, "table") && relation->kind == RELATION_TABLE)
            offer_name(completion, relation->name);
        for (size_t i = 0; wants_column && i < relation->column_count; i++)
            offer_name(completion, relation->columns[i].name);
    }
}

static Slice shared_start(const StringList *words)
{
    Slice start = slice_of(words->items[0]);
    for (size_t i = 1; i < words->count; i++)
        while (strncasecmp(start.data, words->items[i], start.length) != 0)
            start.length = utf8_floor(start, start.length - 1);
    return start;
}

/* The end of `text` that has none of `stops`. */
static Slice last_word(Slice text, const char *stops)
{
    size_t start = text.length;
    while (start && !strchr(stops, text.data[start - 1]))
        start--;
    return slice_from(text, start);
}

void filtering_complete(App *app, RelationSet *relations)
{
    Editor *editor = &app->editor;
    Slice term = last_word((Slice){buffer_string(&editor->text), editor->cursor}, " !");
    size_t colon = slice_find(term, slice_of(":"));
    Completion completion = {last_word(term, ":,")};
    find_candidates(&completion, slice_head(term, colon == SIZE_MAX ? 0 : colon), relations);
    size_t count = completion.found.count;
    if (count) {
        size_t start = editor->cursor - completion.typed.length;
        while (editor->cursor > start)
            editor_press(editor, PRESS_BACKSPACE);
        Buffer word = {0};
        Slice shared = shared_start(&completion.found);
        if (count == 1 && !slice_is(slice_from(shared, shared.length - 1), ":"))
            filter_add_word(&word, shared);
        else
            buffer_add_slice(&word, count == 1 ? shared : slice_split(&shared, ' '));
        editor_insert(editor, buffer_slice(&word));
        buffer_free(&word);
    }
    Buffer list = {0};
    for (size_t i = 0; i < MIN(count, (size_t)MOST_LISTED); i++)
        buffer_printf(&list, "%s  ", completion.found.items[i]);
    if (count != 1)
        app_say(app, TONE_TEXT, "%s%s",
                count ? buffer_string(&list) : "Nothing in the stream starts so.",
                count > MOST_LISTED ? "…" : "");
    buffer_free(&list);
    string_list_free(&completion.found);
}

static void add_key_terms(Buffer *filter, const Event *change, Side side)
{
    for (size_t i = 0; i < change->relation->column_count; i++)
        if (change->relation->columns[i].key) {
            buffer_add_char(filter, ' ');
            filter_add_word(filter, change->relation->columns[i].name);
            buffer_add_char(filter, '=');
            Value value = change_key_value(change, i, side);
            /* In quotes it matches no other spelling of a number. */
            if (value.is_json || type_is_integer(change->relation->columns[i].type))
                filter_add_word(filter, value.text);
            else
                buffer_add_quoted(filter, value.text, '"');
        }
}

/* In quotes, so that the letter case counts. */
static void add_table_term(Buffer *filter, const char *term)
{
    Slice name = slice_from(slice_of(term), strlen("table:"));
    const char *quote = slice_starts(name, "\"") ? "" : "\"";
    buffer_printf(filter, "table:%s%.*s%s", quote, SLICE_ARGS(name), quote);
}

void filtering_narrow(View *view, const Event *event, Action action)
{
    Side side = event->kind == EVENT_DELETE ? SIDE_BEFORE : SIDE_AFTER;
    if (!event_is_row_change(event->kind) ||
        (action == ACTION_ONLY_ROW && !change_has_key(event, side))) {
        app_say(view->app, TONE_TEXT, "Select a change to a row%s first.",
                action == ACTION_ONLY_ROW ? " that has a key" : "");
        return;
    }
    const char *earlier = view->attachment->filter;
    char *table = filter_term_for_table(event->relation);
    Buffer filter = {0};
    if (action == ACTION_HIDE_TABLE)
        buffer_printf(&filter, "%s%s!", earlier ? earlier : "", earlier ? " " : "");
    add_table_term(&filter, table);
    if (action == ACTION_ONLY_ROW)
        add_key_terms(&filter, event, side);
    Error error = {0};
    filter_free(filter_parse(buffer_string(&filter), NULL, &error));
    if (error.message)
        app_complain(view->app, &error);
    else
        app_filter(view->app, buffer_string(&filter));
    error_clear(&error);
    buffer_free(&filter);
    free(table);
}
