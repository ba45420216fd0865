/* Choosing a source, and keeping on reading it. */
#ifndef CDCSCOPE_UI_VIEWS_ATTACH_H
#define CDCSCOPE_UI_VIEWS_ATTACH_H

#include "ui/app/app.h"

/* Takes ownership of the source, and replaces every view with its stream. */
void attach_source(App *app, Source *source);
/* Lets the user settle what source_open() could not. */
void attach_offer_choices(App *app, const SourceOptions *options, const Error *choice);
/* Another slot of the same server. `name` must last as long as the app. */
/* With no `name`, it watches the database from now on. */
void attach_slot(App *app, const char *name);
/* The actions that concern the view's stream. False for any other. */
bool attach_act(View *view, Action action);

#endif
