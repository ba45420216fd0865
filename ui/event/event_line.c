#include "ui/event/event_line.h"

#include "base/text.h"
#include "export/export.h"
#include "ui/widgets/value_text.h"

#include <inttypes.h>

enum {
    ROOMY = 60,
    WIDE = 80,
    KIND_WIDTH = 10,
    KEY_WIDTH = 8,
    SHORTEST_VALUE = 14,
    MESSAGE_SHOWN = 2000,
    MEASURED_RELATIONS = 200
};

static const struct {
    char sign;
    Style style;
} looks[] = {[EVENT_BEGIN] = {' ', STYLE_TITLE},      [EVENT_COMMIT] = {' ', STYLE_TITLE},
             [EVENT_INSERT] = {'+', STYLE_INSERT},    [EVENT_UPDATE] = {'~', STYLE_UPDATE},
             [EVENT_DELETE] = {'-', STYLE_DELETE},    [EVENT_READ] = {'=', STYLE_NAME},
             [EVENT_TRUNCATE] = {'!', STYLE_WARNING}, [EVENT_MESSAGE] = {'"', STYLE_NAME},
             [EVENT_ORIGIN] = {'@', STYLE_QUIET},     [EVENT_SCHEMA] = {'#', STYLE_SCHEMA},
             [EVENT_GAP] = {'!', STYLE_WARNING},      [EVENT_UNDECODABLE] = {'?', STYLE_WARNING},
             [EVENT_CONTROL] = {'@', STYLE_QUIET}};

Style event_style(EventKind kind)
{
    return looks[kind].style;
}

void event_line_add_kind(Line *line, EventKind kind)
{
    int start = line->width;
    line_add(line, looks[kind].style, "%c ", looks[kind].sign);
    if (line->limit < ROOMY && event_is_row_change(kind))
        return;
    line_add(line, looks[kind].style, "%s ", event_name(kind));
    line_pad(line, start + KIND_WIDTH);
}

void event_line_add_table(Line *line, const Relation *relation, bool with_schema)
{
    if (with_schema && relation->schema.length) {
        line_add_data(line, STYLE_QUIET, relation->schema);
        line_add(line, STYLE_QUIET, ".");
    }
    line_add_data(line, STYLE_NAME, relation->name);
}

static void add_column(Line *line, const Column *column, ColumnDiff diff, Side side)
{
    int width = MAX(line->limit / 5, SHORTEST_VALUE);
    ValuePair pair = value_pair(diff);
    line_add_data(line, STYLE_QUIET, column->name);
    line_add(line, STYLE_QUIET, diff.difference == DIFFERENCE_CHANGED ? " " : "=");
    if (diff.difference == DIFFERENCE_CHANGED) {
        value_text_add(line, &pair, SIDE_BEFORE, width);
        line_add(line, STYLE_QUIET, " → ");
    }
    value_text_add(line, &pair, side, width);
}

static Side telling_side(const Event *change)
{
    return change->kind == EVENT_DELETE ? SIDE_BEFORE : SIDE_AFTER;
}

void event_line_add_key(Line *line, const Event *change)
{
    for (size_t i = 0, added = 0; i < change->relation->column_count; i++)
        if (change->relation->columns[i].key) {
            line_add(line, STYLE_QUIET, added++ ? ", " : "");
            add_column(line, &change->relation->columns[i], change_column(change, i),
                       telling_side(change));
        }
}

void event_line_add_values(Line *line, const Event *change)
{
    int start = line->width;
    event_line_add_key(line, change);
    if (line->width > start)
        line_pad(line, MAX(line->width + 2, line->limit < ROOMY ? 0 : start + KEY_WIDTH));
    Side side = telling_side(change);
    size_t added = 0;
    bool is_same = change->kind == EVENT_UPDATE;
    bool is_certain = true;
    for (size_t i = 0; i < change->relation->column_count && !line->is_cut; i++) {
        ColumnDiff diff = change_column(change, i);
        is_same &= diff.difference == DIFFERENCE_NONE;
        is_certain &= !diff.before.recalled;
        if (change->relation->columns[i].key || diff.difference == DIFFERENCE_NONE ||
            !value_is_known(side == SIDE_BEFORE ? diff.before : diff.after))
            continue;
        line_add(line, STYLE_QUIET, added++ ? ", " : "");
        add_column(line, &change->relation->columns[i], diff, side);
    }
    if (is_same)
        line_add(line, STYLE_ABSENT, is_certain ? "no value changed" : "≈ no value changed");
}

static bool shows_schema(const Relation *relation, int width)
{
    return width >= WIDE || !slice_is(relation->schema, "public");
}

static void add_statement(Line *line, Slice sql)
{
    int start = line->width;
    line_add(line, STYLE_SCHEMA, "# DDL");
    line_pad(line, start + KIND_WIDTH);
    Buffer text = {0};
    text_add_on_one_line(&text, slice_trim(utf8_head(sql, MESSAGE_SHOWN)));
    line_add_data(line, STYLE_CODE, buffer_slice(&text));
    buffer_free(&text);
}

void event_line_add(Line *line, const StreamInfo *info, const Event *event, int name_width)
{
    if (event_holds_ddl(event)) {
        add_statement(line, event->message.content);
        return;
    }
    event_line_add_kind(line, event->kind);
    if (event_is_row_change(event->kind)) {
        int start = line->width;
        event_line_add_table(line, event->relation, shows_schema(event->relation, line->limit));
        line_pad(line, MAX(line->width, start + name_width) + 2);
        event_line_add_values(line, event);
        return;
    }
    Event brief = *event;
    if (event->kind == EVENT_MESSAGE)
        brief.message.content = slice_head(event->message.content, MESSAGE_SHOWN);
    Buffer text = {0};
    export_describe(&text, info, &brief);
    line_add_data(line, STYLE_PLAIN, buffer_slice(&text));
    buffer_free(&text);
}

int event_line_name_width(RelationSet *relations, int width)
{
    int widest = 0;
    for (uint32_t id = MIN(relation_set_count(relations), MEASURED_RELATIONS); id; id--) {
        const Relation *relation = relation_set_get(relations, id);
        Line line = line_start(width / 4);
        event_line_add_table(&line, relation, shows_schema(relation, width));
        widest = MAX(widest, line.width);
        line_free(&line);
    }
    return width < ROOMY ? 0 : widest;
}

Label transaction_name(const Transaction *transaction)
{
    if (transaction->has_xid)
        return label_format("%" PRIu64, transaction->xid);
    if (transaction->grouping == GROUPING_NET_CHANGE)
        return net_change_label(transaction);
    return label_format("%s", grouping_name(transaction->grouping));
}

void transaction_line_add_head(Line *line, const Transaction *transaction)
{
    line_add(line, STYLE_TITLE, "%s", transaction_name(transaction).text);
    if (transaction->time)
        line_add(line, STYLE_QUIET, "  %.*s", line->limit < ROOMY ? 8 : 12,
                 timestamp_clock(transaction->time).text);
}

void transaction_line_add_tables(Line *line, RelationSet *relations, const Transaction *transaction)
{
    for (const TableSummary *table = transaction->tables;
         table < transaction->tables + SUMMARY_TABLES && table->relation; table++) {
        line_pad(line, line->width + 2);
        event_line_add_table(line, relation_set_get(relations, table->relation), false);
        const uint32_t counts[] = {table->inserts, table->updates, table->deletes};
        for (int i = 0; i < 3; i++)
            if (counts[i])
                line_add(line, looks[EVENT_INSERT + i].style, " %c%s", looks[EVENT_INSERT + i].sign,
                         label_count(counts[i]).text);
    }
    line_add(line, STYLE_QUIET, transaction->more_tables ? "  and more" : "");
    for (int kind = EVENT_TRUNCATE; kind <= EVENT_CONTROL; kind++)
        if (transaction_holds(transaction, (EventKind)kind))
            line_add(line, looks[kind].style, "  %s", event_name((EventKind)kind));
}
