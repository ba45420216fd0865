#include "ui/views/views.h"

#define VIEW_KINDS(VIEW)                                                                           \
    VIEW(stream)                                                                                   \
    VIEW(schema)                                                                                   \
    VIEW(backlog)                                                                                  \
    VIEW(slots)                                                                                    \
    VIEW(verify)                                                                                   \
    VIEW(doctor)                                                                                   \
    VIEW(notices)

#define DECLARE(name) extern const ViewKind name##_view;
VIEW_KINDS(DECLARE)

#define ADDRESS(name) &name##_view,
static const ViewKind *const kinds[] = {VIEW_KINDS(ADDRESS)};

const ViewKind *view_kind_at(size_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index] : NULL;
}

const ViewKind *view_kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i]->name, name) == 0)
            return kinds[i];
    return NULL;
}

const ViewKind *view_kind_for_key(int key)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i]->key == key)
            return kinds[i];
    return NULL;
}

bool view_kind_applies(const ViewKind *kind, const App *app)
{
    return !kind->objection || !kind->objection(app);
}

void view_kind_open(const ViewKind *kind, App *app)
{
    if (!view_kind_applies(kind, app)) {
        app_say(app, TONE_TEXT, "%s", kind->objection(app));
        return;
    }
    if (kind->needs_stream && !app->attachment) {
        app_say(app, TONE_TEXT, "Nothing is attached yet. Choose a row and press Enter.");
        return;
    }
    if (kind->tab)
        app_go_home(app);
    if (kind->tab && app->views.count && app->views.items[0]->kind == kind)
        return;
    View *view = kind->create(app, app->attachment);
    view->kind = kind;
    app_open(app, view);
}
