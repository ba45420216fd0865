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

/* Those that apply in `wanted`, and in none of `unwanted`. */
static void add_keys(Report *report, unsigned wanted, unsigned unwanted, const char *remark)
{
    const char *section = NULL;
    for (size_t i = 0; binding_at(i); i++) {
        const Binding *binding = binding_at(i);
        section = binding->section ? binding->section : section;
        if (!(binding->contexts & wanted) || (binding->contexts & unwanted))
            continue;
        if (section) {
            report_gap(report);
            report_add(report, TONE_HEADING, "%s%s", section, remark);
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
        {"The header and the list"},
        {"PEEK", "looking consumes nothing; FILE is a stream with no consumer"},
        {"held", "the WAL that the slot retains; \"we hold\" is for our copy of it"},
        {"▾ ▸ ○", "a transaction that is unfolded; folded; empty"},
        {"+ ~ - =", "an insert; an update; a delete; a snapshot's row"},
        {"# \" @ !", "a schema change; a message; an origin; a TRUNCATE or a gap"},
        {"? x", "not committed, or undecodable; rolled back"},
        {"? → a=1, b=2", "an update whose old row was not sent, so any of these may be new"},
        {"…", "left out for lack of room"},
        {"Values"},
        {"NULL", "sent as NULL; the text would be 'NULL'"},
        {"''", "an empty string"},
        {"· not sent", "the source left it out"},
        {"· unchanged", "a large (TOAST) value that the update did not touch"},
        {"≈text", "not sent, but the last value seen for that row"},
        {"NULL?", "left out of an old row that was probably a full one"},
        {"(or not sent)", "Debezium may have made it up, to pad a delete"},
        {"\\x1b ␣", "a control character; a space that differs"},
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
    unsigned here = app_contexts(app);
    Report report = {0};
    add_keys(&report, here, 0, "");
    add_views(&report, app);
    add_legend(&report);
    add_keys(&report, ~(unsigned)(IN_DEMO | IN_LESSON), here, " (other views)");
    return pager_create(app, "Help", report);
}
