/* The table of the views that a key opens from anywhere. The tabs, the help and --open derive from
 * it. */
#ifndef CDCSCOPE_UI_VIEWS_VIEWS_H
#define CDCSCOPE_UI_VIEWS_VIEWS_H

#include "ui/app/app.h"

/* Each gives NULL where there is none. */
const ViewKind *view_kind_at(size_t index);
const ViewKind *view_kind_named(const char *name);
const ViewKind *view_kind_for_key(int key);

bool view_kind_applies(const ViewKind *kind, const App *app);
/* Puts one in front, or says why not. */
void view_kind_open(const ViewKind *kind, App *app);

#endif
