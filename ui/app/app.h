/* The running viewer: what its views share, and what they may ask of it. The app owns everything
 * in it, and only the main thread touches it. */
#ifndef CDCSCOPE_UI_APP_APP_H
#define CDCSCOPE_UI_APP_APP_H

#include "filter/pattern.h"
#include "ui/app/attachment.h"
#include "ui/app/options.h"
#include "ui/app/task.h"
#include "ui/app/verifier.h"
#include "ui/widgets/editor.h"
#include "ui/widgets/list.h"
#include "ui/widgets/prose.h"

typedef struct App App;
typedef struct View View;

/* All but `draw` and `close` may be NULL. */
typedef struct ViewOps {
    void (*draw)(View *view, Rect area);
    /* False leaves the action to the app, which moves and searches in `list`. */
    bool (*act)(View *view, Action action);
    /* Gives the focus to what is at that point, and with `selects` selects it. */
    void (*point)(View *view, int y, int x, bool selects);
    /* Before each frame, in sight or not. True if it has more to do after the deadline. */
    bool (*work)(View *view, int64_t deadline);
    void (*close)(View *view);
    /* The oldest offset that the user is reading; OFFSET_NONE if none. */
    StoreOffset (*reads_from)(View *view);
    /* For the first view: selects the offset; applies a valid filter. */
    void (*reveal)(View *view, StoreOffset offset);
    void (*filter)(View *view, const char *filter);
} ViewOps;

/* A view that a key opens from anywhere. Each is defined as NAME_view. */
typedef struct ViewKind {
    const char *name;
    int key;
    const char *help;
    const char *tab; /* its title among the tabs; without one it opens over the view in front */
    View *(*create)(App *app, Attachment *attachment);
    bool needs_stream;
    /* Why it is of no use with this source, or NULL. It may be NULL itself. */
    const char *(*objection)(const App *app);
} ViewKind;

/* Each view's struct starts with this. */
struct View {
    const ViewOps *ops;
    App *app;
    Attachment *attachment; /* the stream that it shows; borrowed, and NULL before there is one */
    Context context;
    const ViewKind *kind; /* may be NULL */
    List *list;           /* the one with the focus; may be NULL */
    bool borrows_store;   /* a task of its own is reading it, so nothing may be dropped */
    bool is_finished;     /* set by `work`, to be closed before the next frame */
};

/* A panel beside the views, with keys of its own: the demo or a lesson. */
struct Panel {
    Context context;
    void (*start)(Panel *side_panel, App *app);
    /* Takes its room from `area`. */
    void (*draw)(Panel *side_panel, Rect *area);
    bool (*act)(Panel *side_panel, Action action);
    void (*stop)(Panel *side_panel);
};

typedef enum Topic {
    TOPIC_NONE, /* keeps no history */
    TOPIC_SEARCH,
    TOPIC_FILTER,
    TOPIC_GO_TO,
    TOPIC_FILE,
    TOPIC_SQL,
    TOPIC_COUNT
} Topic;

/* A question in the footer. It borrows `owner` and its strings. */
typedef struct Prompt {
    const char *label;
    const char *hint; /* shown above it; may be NULL */
    Topic topic;
    void *owner;
    /* False keeps the prompt open. It may move the editor's cursor to a mistake. */
    bool (*submit)(App *app, void *owner, const char *text, Error *error);
    void (*cancel)(App *app, void *owner); /* these two may be NULL */
    void (*tab)(App *app, void *owner);
} Prompt;

/* A task that belongs to no view. Its struct starts with this, and the app frees it. */
typedef struct AppTask {
    ViewTask task;
    const char *doing;
    /* Releases what the task holds. `app` is NULL if it was cancelled. */
    void (*finish)(struct AppTask *app_task, App *app);
    bool writes_file; /* so quitting waits for it, and no other task takes its place */
} AppTask;

struct App {
    ViewerOptions options;
    StringList kept; /* strings that the options borrow */
    Screen screen;
    const SourceKind *source_kind;
    Attachment *attachment; /* NULL until a source has been chosen */
    ARRAY(View *) views;    /* the last is in front; the first is the stream, if there is one */
    AppTask *task;
    Verifier *verifier; /* goes on behind other tabs; NULL until it is first wanted */
    Wakeup wakeup;
    Interruption by_user; /* for work on this thread that cannot be cut into slices */
    int64_t wake_at;      /* on clock_ms(); 0 for never */
    int64_t last_input;

    Prompt prompt; /* open if it has a label */
    Editor editor;
    bool points_at_mistake;
    StringList histories[TOPIC_COUNT];

    Prose message;  /* shown until the next key */
    Report notices; /* all so far */
    Line status;    /* what the view in front says beside the tabs, in this frame */
    char *progress; /* what is taking long, in this frame */

    char *search;
    bool hides_unchanged;
    bool is_zoomed;
    int pane_steps; /* by which the user has enlarged the detail */
    bool is_quitting;
};

NEVER_NULL void *view_allocate(size_t size, const ViewOps *ops, App *app, Attachment *attachment,
                               Context context);
/* Takes ownership of the view, and puts it in front. */
void app_open(App *app, View *view);
/* Frees the view in front. */
void app_close_view(App *app);
/* Closes all but the first view. */
void app_go_home(App *app);
/* These two go home, to the stream. `filter` must be valid. */
void app_reveal(App *app, StoreOffset offset);
void app_filter(App *app, const char *filter);
/* The contexts whose keys apply now. */
unsigned app_contexts(const App *app);
/* The oldest offset that must not be dropped from the store now. */
StoreOffset app_keeps_from(App *app);
bool app_borrows_store(const App *app);

void app_say(App *app, Tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
void app_complain(App *app, const Error *error);
/* Shows that something has been running since then, once that is long enough to notice. */
void app_show_progress(App *app, int64_t since, const char *doing);
void app_wake_in(App *app, int64_t milliseconds);

void app_ask(App *app, Prompt prompt, const char *text);
void app_close_prompt(App *app);

/* Takes ownership of the task. It replaces any other, but is refused while a file is written. */
void app_start_task(App *app, AppTask *app_task, bool (*work)(ViewTask *task));
void app_cancel_task(App *app);
bool app_is_over(const App *app);

/* A copy that lasts as long as the app. */
const char *app_keep(App *app, const char *text);

#endif
