/* The actions table, from which key dispatch, the help and the footer all derive. */
#ifndef CDCSCOPE_UI_KEYS_ACTIONS_H
#define CDCSCOPE_UI_KEYS_ACTIONS_H

#include "base/units.h"
#include "ui/term/keys.h"

typedef enum Action {
    ACTION_NONE,
    ACTION_DOWN,
    ACTION_UP,
    ACTION_PAGE_DOWN,
    ACTION_PAGE_UP,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_NEXT_CHANGE,
    ACTION_PREVIOUS_CHANGE,
    ACTION_NEXT_TRANSACTION,
    ACTION_PREVIOUS_TRANSACTION,
    ACTION_SWITCH_PANE,
    ACTION_ZOOM,
    ACTION_GROW,
    ACTION_SHRINK,
    ACTION_SORT,
    ACTION_ONLY_TABLE,
    ACTION_HIDE_TABLE,
    ACTION_ONLY_ROW,
    ACTION_FOLLOW,
    ACTION_OPEN,
    ACTION_FOLD,
    ACTION_FOLD_ALL,
    ACTION_MARK,
    ACTION_GROUP,
    ACTION_HIDE_UNCHANGED,
    ACTION_HISTORY,
    ACTION_ARRIVAL,
    ACTION_RAW,
    ACTION_HEX,
    ACTION_SHOW_CONSUMED,
    ACTION_SEARCH,
    ACTION_SEARCH_NEXT,
    ACTION_SEARCH_PREVIOUS,
    ACTION_FILTER,
    ACTION_GO_TO,
    ACTION_COPY,
    ACTION_COPY_STREAM,
    ACTION_WRITE,
    ACTION_UNDO,
    ACTION_SCOPE,
    ACTION_RECALL,
    ACTION_PARTIAL,
    ACTION_ADVANCE,
    ACTION_RETRY,
    ACTION_DROP_OLDEST,
    ACTION_STEP,
    ACTION_STEP_BACK,
    ACTION_PAUSE,
    ACTION_SQL,
    ACTION_APPLY,
    ACTION_SNAPSHOT,
    ACTION_HINT,
    ACTION_PANEL,
    ACTION_NEXT_LESSON,
    ACTION_PREVIOUS_LESSON,
    ACTION_RESET_LESSON,
    ACTION_HELP,
    ACTION_MOUSE,
    ACTION_REPAINT,
    ACTION_BACK,
    ACTION_CLOSE,
    ACTION_INTERRUPT,
    ACTION_QUIT,
} Action;

/* Where a key applies: the view in front, and beside it the demo or a lesson. */
typedef enum Context {
    IN_STREAM = 1 << 0,
    IN_HISTORY = 1 << 1,
    IN_VALUE = 1 << 2,
    IN_SCHEMA = 1 << 3,
    IN_TEXT = 1 << 4,
    IN_REPORT = 1 << 5, /* text that can be made again */
    IN_CHOICE = 1 << 6, /* a report whose rows lead somewhere */
    IN_DIALOG = 1 << 7,
    IN_VERIFY = 1 << 8,
    IN_DEMO = 1 << 9,
    IN_LESSON = 1 << 10,
    IN_PICKER = 1 << 11,
    IN_UNDO = 1 << 12,
    IN_SLOTS = 1 << 13,
} Context;

typedef struct Binding {
    const char *section; /* set where a new one starts */
    Action action;
    int keys[3];
    unsigned contexts;
    const char *help;
    const char *hint; /* for the footer; may be NULL */
    int rank;         /* hints stand in this order, and the last give way first */
} Binding;

/* NULL past the last. */
const Binding *binding_at(size_t index);
Action action_for_key(int key, unsigned contexts);
Label key_name(int key);

#endif
