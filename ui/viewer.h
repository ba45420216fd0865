/* The viewer, as the command line sees it. */
#ifndef CDCSCOPE_UI_VIEWER_H
#define CDCSCOPE_UI_VIEWER_H

#include "export/export.h"
#include "source/source.h"
#include "ui/term/style.h"

typedef struct Panel Panel;

/* It borrows its strings and the panel. */
typedef struct ViewerOptions {
    SourceOptions source;
    const char *filter;         /* valid, or NULL */
    const ExportFormat *format; /* for copying */
    uint64_t max_store;
    Theme theme;
    bool ascii;
    bool uses_mouse;
    bool read_only;
    bool follows;
    Panel *side_panel; /* may be NULL */
} ViewerOptions;

/* Takes ownership of `source`. That may be NULL where `error` asks the user to choose one.
 * Returns when the user quits, and fails if the source could never be read. */
bool viewer_run(const ViewerOptions *options, Source *source, Error *error);

#endif
