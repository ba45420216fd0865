/* Copying a part of the stream, or writing it to a file. An excerpt owns nothing. */
#ifndef CDCSCOPE_UI_VIEWS_EXCERPT_H
#define CDCSCOPE_UI_VIEWS_EXCERPT_H

#include "ui/app/app.h"

typedef enum Scope {
    SCOPE_VALUE,
    SCOPE_CHANGE,
    SCOPE_TRANSACTION,
    SCOPE_STREAM, /* as filtered */
} Scope;

typedef struct Excerpt {
    Attachment *attachment;
    Scope narrowest; /* that the selection allows */
    Scope scope;
    StoreOffset offset;
    size_t column;
    uint64_t transaction;
} Excerpt;

/* Of the event that the cursor is on. `column` is SIZE_MAX unless a value is selected. */
Excerpt excerpt_at(Attachment *attachment, const Cursor *cursor, size_t column);
void excerpt_copy(App *app, Excerpt excerpt);
/* Asks for the file. The prompt borrows `excerpt`. */
void excerpt_write(App *app, Excerpt *excerpt);

/* Says so if it may not. */
bool may_leave_unmasked(App *app);
/* For text that no mask has seen. `what` completes "Copied …". */
void copy_to_clipboard(App *app, Slice text, const char *what);
/* A typed file name with "~/" expanded. The caller frees it. */
NEVER_NULL char *typed_path(const char *text);

#endif
