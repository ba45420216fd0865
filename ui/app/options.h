/* How the viewer was started. */
#ifndef CDCSCOPE_UI_APP_OPTIONS_H
#define CDCSCOPE_UI_APP_OPTIONS_H

#include "diagnose/verify/options.h"
#include "export/export.h"
#include "export/mask/mask.h"
#include "source/source.h"
#include "ui/term/style.h"

typedef struct Panel Panel;

/* It borrows its strings and the panel. */
typedef struct ViewerOptions {
    SourceOptions source;
    const char *filter;         /* valid, or NULL */
    const ExportFormat *format; /* for copying */
    const char *view;           /* the name of the one to start in, or NULL */
    VerifyOptions verify;       /* with no source */
    MaskOptions mask;           /* for what is copied and written */
    uint64_t max_store;
    Theme theme;
    bool ascii;
    bool uses_mouse;
    bool read_only;
    bool uncommitted;
    bool follows;
    Panel *side_panel; /* may be NULL */
} ViewerOptions;

#endif
