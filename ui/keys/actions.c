#include "ui/keys/actions.h"

enum {
    IN_PAGES = IN_TEXT | IN_REPORT | IN_CHOICE | IN_PICKER | IN_SLOTS,
    IN_CHANGES = IN_STREAM | IN_HISTORY,
    IN_PANES = IN_CHANGES | IN_SCHEMA | IN_VERIFY,
    BEHIND_STREAM = IN_HISTORY | IN_VALUE | IN_SCHEMA | IN_PAGES | IN_VERIFY | IN_UNDO,
    IN_VIEWS = IN_STREAM | BEHIND_STREAM,
    IN_ALL = IN_VIEWS | IN_DIALOG,
    IN_LAB = IN_DEMO | IN_LESSON,
};

/* clang-format off */
static const Binding bindings[] = {
    {"Move", ACTION_DOWN, {'j', PRESS_DOWN}, IN_ALL, "down"},
    {NULL, ACTION_UP, {'k', PRESS_UP}, IN_ALL, "up"},
    {NULL, ACTION_PAGE_DOWN, {PRESS_PAGE_DOWN, CONTROL('F')}, IN_ALL, "down a page"},
    {NULL, ACTION_PAGE_UP, {PRESS_PAGE_UP, CONTROL('B')}, IN_ALL, "up a page"},
    {NULL, ACTION_FIRST, {'g', PRESS_HOME}, IN_ALL, "to the top"},
    {NULL, ACTION_LAST, {'G', PRESS_END}, IN_ALL, "to the bottom"},
    {NULL, ACTION_NEXT_CHANGE, {'J'}, IN_CHANGES, "next row change"},
    {NULL, ACTION_PREVIOUS_CHANGE, {'K'}, IN_CHANGES, "previous row change"},
    {NULL, ACTION_NEXT_TRANSACTION, {']'}, IN_STREAM, "next transaction"},
    {NULL, ACTION_PREVIOUS_TRANSACTION, {'['}, IN_STREAM, "previous transaction"},
    {NULL, ACTION_SWITCH_PANE, {PRESS_TAB}, IN_PANES, "to the other pane", "pane", 8},
    {NULL, ACTION_FOLLOW, {'F'}, IN_STREAM, "follow new changes, or stop", "follow", 5},
    {NULL, ACTION_FOLLOW, {'F'}, IN_SLOTS, "watch the database from now on, with no slot", "watch without a slot", 5},
    {NULL, ACTION_LEFT, {PRESS_LEFT}, IN_PAGES, "scroll a wide table left"},
    {NULL, ACTION_RIGHT, {PRESS_RIGHT}, IN_PAGES, "scroll a wide table right"},

    {"Look", ACTION_OPEN, {PRESS_ENTER}, IN_PANES | IN_CHOICE | IN_PICKER | IN_SLOTS, "open the selected value, or go where the row leads", "open", 3},
    {NULL, ACTION_FOLD, {' '}, IN_STREAM, "fold or unfold the transaction", "fold", 9},
    {NULL, ACTION_FOLD_ALL, {'z'}, IN_STREAM, "fold every transaction, or go back", "fold all", 6},
    {NULL, ACTION_HIDE_UNCHANGED, {'u'}, IN_PANES, "hide unchanged columns, or show them"},
    {NULL, ACTION_ZOOM, {'O'}, IN_PANES, "give the screen to the pane in focus, or go back"},
    {NULL, ACTION_GROW, {'+'}, IN_PANES, "enlarge the detail"},
    {NULL, ACTION_SHRINK, {'-'}, IN_PANES, "enlarge the list"},
    {NULL, ACTION_SORT, {'t'}, IN_SLOTS, "sort the slots by name, retained WAL, lag or growth", "sort", 4},
    {NULL, ACTION_HISTORY, {'h'}, IN_STREAM | IN_VERIFY, "every version of the row", "history", 4},
    {NULL, ACTION_ARRIVAL, {'v'}, IN_STREAM, "did this arrive? The row in the target now"},
    {NULL, ACTION_RAW, {'r'}, IN_CHANGES, "the raw bytes, and the change as a Debezium event", "raw", 9},
    {NULL, ACTION_SHOW_CONSUMED, {'c'}, IN_STREAM, "show a changelog's consumed rows too, or stop"},

    {"Find", ACTION_SEARCH, {'/'}, IN_VIEWS, "search", "search", 6},
    {NULL, ACTION_SEARCH_NEXT, {'n'}, IN_VIEWS, "next match"},
    {NULL, ACTION_SEARCH_PREVIOUS, {'N'}, IN_VIEWS, "previous match"},
    {NULL, ACTION_FILTER, {'f'}, IN_STREAM, "filter the stream; Tab completes", "filter", 4},
    {NULL, ACTION_ONLY_TABLE, {'t'}, IN_STREAM, "only the selected table"},
    {NULL, ACTION_HIDE_TABLE, {'T'}, IN_STREAM, "hide the selected table"},
    {NULL, ACTION_ONLY_ROW, {'='}, IN_STREAM, "only the selected row"},
    {NULL, ACTION_GO_TO, {':'}, IN_STREAM, "go to an xid, a position, a time or a subscriber's pasted error", "go to", 9},

    {"Keep or consume", ACTION_COPY, {'y'}, IN_CHANGES | IN_VALUE, "copy the value, the change or the transaction", "copy", 9},
    {NULL, ACTION_COPY, {'y'}, IN_PAGES | IN_SCHEMA, "in a report, copy its SQL, or else its text", "copy", 9},
    {NULL, ACTION_COPY, {'y'}, IN_VERIFY, "in Verify, copy the repair of the row or the table", "copy repair", 5},
    {NULL, ACTION_COPY_STREAM, {'Y'}, IN_STREAM, "copy the filtered stream"},
    {NULL, ACTION_WRITE, {'w'}, IN_CHANGES | IN_VALUE, "write any of those to a file, or make a recording", "write", 9},
    {NULL, ACTION_UNDO, {'U'}, IN_STREAM, "the SQL that takes the change or the transaction back", "undo", 9},
    {NULL, ACTION_ADVANCE, {'a'}, IN_STREAM, "advance through the transaction, after a preview", "advance to here", 9},

    {"Read on", ACTION_RETRY, {'R'}, IN_STREAM, "try again to read"},
    {NULL, ACTION_RETRY, {'R'}, IN_REPORT | IN_CHOICE | IN_SLOTS | IN_SCHEMA | IN_VERIFY, "in a report, look again", "refresh", 8},
    {NULL, ACTION_DROP_OLDEST, {'X'}, IN_STREAM, "when the store is full, drop the oldest transactions and follow"},

    {"In a value", ACTION_NEXT_CHANGE, {'J', ']'}, IN_VALUE, "next difference", "next difference", 4},
    {NULL, ACTION_PREVIOUS_CHANGE, {'K', '['}, IN_VALUE, "previous difference"},
    {NULL, ACTION_RIGHT, {PRESS_TAB, PRESS_RIGHT}, IN_VALUE, "next column", "next column", 5},
    {NULL, ACTION_LEFT, {PRESS_LEFT}, IN_VALUE, "previous column"},
    {NULL, ACTION_HEX, {'x'}, IN_VALUE, "as JSON, as text or as hex", "form", 6},

    {"In undo", ACTION_SCOPE, {PRESS_TAB}, IN_UNDO, "the change, its transaction or the filtered stream", "more", 4},
    {NULL, ACTION_COPY, {'y'}, IN_UNDO, "copy the script", "copy", 2},
    {NULL, ACTION_WRITE, {'w'}, IN_UNDO, "write the script to a file", "write", 3},
    {NULL, ACTION_RECALL, {'c'}, IN_UNDO, "accept recalled values, or stop", "recalled values", 5},
    {NULL, ACTION_PARTIAL, {'P'}, IN_UNDO, "restore only what can be, or stop", "partly", 6},

    {"In the schema", ACTION_MARK, {' '}, IN_SCHEMA, "compare the other versions with this one", "compare with this", 4},
    {NULL, ACTION_GROUP, {'t'}, IN_SCHEMA, "group by table, or by transaction", "by table", 3},

    {"In the demo and lessons", ACTION_PAUSE, {'p'}, IN_DEMO, "pause the traffic, or resume it", "pause", 2},
    {NULL, ACTION_STEP, {'.'}, IN_DEMO, "commit one transaction", "step", 2},
    {NULL, ACTION_STEP, {'.'}, IN_LESSON, "run the lesson's step, answer its question, or go on", "go on", 2},
    {NULL, ACTION_STEP_BACK, {','}, IN_LESSON, "take the step back, and do it again"},
    {NULL, ACTION_SQL, {'s'}, IN_LAB, "run your own SQL", "SQL", 2},
    {NULL, ACTION_APPLY, {'A'}, IN_LAB, "apply the stream to the replica"},
    {NULL, ACTION_SNAPSHOT, {'S'}, IN_LAB, "make the replica anew, from a snapshot"},
    {NULL, ACTION_HINT, {'H'}, IN_LESSON, "a hint, and after the last the solution", "hint", 2},
    {NULL, ACTION_PANEL, {'o'}, IN_LAB, "the panel's text on the whole screen"},
    {NULL, ACTION_NEXT_LESSON, {'>'}, IN_LESSON, "next lesson", "next lesson", 7},
    {NULL, ACTION_PREVIOUS_LESSON, {'<'}, IN_LESSON, "previous lesson"},
    {NULL, ACTION_RESET_LESSON, {CONTROL('R')}, IN_LESSON, "start the lesson again"},

    {"General", ACTION_HELP, {'?'}, IN_VIEWS, "this help", "help", 0},
    {NULL, ACTION_MOUSE, {'m'}, IN_VIEWS, "leave the mouse to the terminal, or take it back"},
    {NULL, ACTION_REPAINT, {CONTROL('L')}, IN_ALL, "repaint"},
    {NULL, ACTION_BACK, {PRESS_ESCAPE}, IN_ALL, "cancel, go back, or clear the search and then the filter"},
    {NULL, ACTION_CLOSE, {'q'}, BEHIND_STREAM | IN_DIALOG, "close the view", "close", 1},
    {NULL, ACTION_CLOSE, {'q'}, IN_STREAM, "in the stream, quit", "quit", 1},
    {NULL, ACTION_INTERRUPT, {CONTROL('C')}, IN_ALL, "cancel what is running, or else quit"},
    {NULL, ACTION_QUIT, {'Q'}, IN_ALL, "quit from anywhere"},
};
/* clang-format on */

const Binding *binding_at(size_t index)
{
    return index < COUNT_OF(bindings) ? &bindings[index] : NULL;
}

Action action_for_key(int key, unsigned contexts)
{
    for (const Binding *binding = bindings; key && binding < bindings + COUNT_OF(bindings);
         binding++)
        for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
            if (binding->keys[i] == key && (binding->contexts & contexts))
                return binding->action;
    return ACTION_NONE;
}

Label key_name(int key)
{
    static const struct {
        int key;
        const char *name;
    } names[] = {{' ', "Space"},          {PRESS_TAB, "Tab"},
                 {PRESS_ENTER, "Enter"},  {PRESS_ESCAPE, "Esc"},
                 {PRESS_UP, "Up"},        {PRESS_DOWN, "Down"},
                 {PRESS_LEFT, "Left"},    {PRESS_RIGHT, "Right"},
                 {PRESS_PAGE_UP, "PgUp"}, {PRESS_PAGE_DOWN, "PgDn"},
                 {PRESS_HOME, "Home"},    {PRESS_END, "End"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].key == key)
            return label_format("%s", names[i].name);
    return key < ' ' ? label_format("Ctrl-%c", key + '@') : label_format("%c", key);
}
