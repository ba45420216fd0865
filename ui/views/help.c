#include "ui/views/help.h"

#include "ui/views/pager.h"
#include "ui/views/views.h"

enum {
    KEYS_WIDTH = 14
};

static void add_entry(Report *report, int width, const char *term, const char *meaning)
{
    int padding = MAX(width - text_width(slice_of(term), width), 1);
    ReportLine *line = report_add(report, TONE_TEXT, "  %s%*s%s", term, padding, "", meaning);
    line->hanging = width;
}

static void add_keys(Report *report, unsigned absent)
{
    const char *section = NULL;
    for (size_t i = 0; binding_at(i); i++) {
        const Binding *binding = binding_at(i);
        section = binding->section ? binding->section : section;
        if (!(binding->contexts & ~absent))
            continue;
        if (section) {
            report_gap(report);
            report_add(report, TONE_HEADING, "%s", section);
            section = NULL;
        }
        Buffer keys = {0};
        for (size_t j = 0; j < COUNT_OF(binding->keys) && binding->keys[j]; j++)
            buffer_printf(&keys, "%s%s", j ? " " : "", key_name(binding->keys[j]).text);
        add_entry(report, KEYS_WIDTH, buffer_string(&keys), binding->help);
        buffer_free(&keys);
    }
}

static void add_views(Report *report, const App *app)
{
    report_gap(report);
    report_add(report, TONE_HEADING, "Views");
    for (size_t i = 0; view_kind_at(i); i++) {
        const ViewKind *kind = view_kind_at(i);
        if (view_kind_applies(kind, app))
            add_entry(report, KEYS_WIDTH, key_name(kind->key).text, kind->help);
    }
}

static void add_legend(Report *report)
{
    static const char *const entries[][2] = {
        {"Values"},
        {"NULL", "sent as NULL; the text would be 'NULL'"},
        {"''", "an empty string"},
        {"· not sent", "the source left it out"},
        {"· unchanged", "a large (TOAST) value that the update did not touch"},
        {"≈text", "not sent, but the last value seen for that row"},
        {"NULL?", "left out of an old row that was probably a full one"},
        {"* ~", "a key column; a changed column"},
        {"Filter: every term must hold"},
        {"table:ord*", "a table, with or without its schema"},
        {"op:u,d", "c, u, d or r; a comma gives alternatives"},
        {"xid:741", "a transaction"},
        {"since:10m", "and until:14:02"},
        {"lsn>0/1A2B", "a position"},
        {"is:schema", "or truncate, or message"},
        {"changed:note", "a column whose value changed"},
        {"status=paid", "on either side; also amount>1000 and note~REGEX"},
        {"\"two words\"", "found in any value"},
        {"!op:c", "the opposite"},
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (entries[i][1]) {
            add_entry(report, KEYS_WIDTH, entries[i][0], entries[i][1]);
        } else {
            report_gap(report);
            report_add(report, TONE_HEADING, "%s", entries[i][0]);
        }
}

View *help_view_create(App *app)
{
    const Panel *side_panel = app->options.side_panel;
    Report report = {0};
    add_keys(&report, (IN_DEMO | IN_LESSON) & ~(side_panel ? side_panel->context : 0));
    add_views(&report, app);
    add_legend(&report);
    return pager_create(app, "Help", report);
}
