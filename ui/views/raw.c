#include "ui/views/raw.h"

#include "base/text.h"
#include "diff/comparison.h"
#include "export/export.h"
#include "format/formats.h"
#include "model/change.h"
#include "ui/views/pager.h"

enum {
    LONGEST_PART = 2 << 20,
    LARGEST_EVENT = 1 << 20,
    LONGEST_MEANING = 200,
    WIDEST_LABEL = 30,
    WIDE = 130
};

static void add_cut_note(Report *report, Slice whole)
{
    if (whole.length > LONGEST_PART)
        report_add(report, TONE_NOTE, "… and %s more. Enter on the change opens a value whole.",
                   label_size(whole.length - LONGEST_PART).text);
}

static void add_field(Report *report, const RawField *field, size_t offset, size_t row_length,
                      int label_width)
{
    Slice bytes = slice_head(field->bytes, LONGEST_PART);
    for (size_t at = 0; at == 0 || at < bytes.length; at += row_length) {
        Buffer row = {0};
        buffer_printf(&row, "%04zx  ", offset + at);
        for (size_t i = at; i < at + row_length; i++)
            buffer_printf(&row, i < bytes.length ? "%02x " : "   ",
                          i < bytes.length ? (unsigned char)bytes.data[i] : 0);
        if (at == 0) {
            buffer_add_char(&row, ' ');
            text_add_visible(&row, field->label);
            buffer_printf(&row, "%*s", label_width + 2 - text_width(field->label, label_width), "");
            text_add_visible(&row, utf8_head(field->meaning, LONGEST_MEANING));
            buffer_add(&row, field->meaning.length > LONGEST_MEANING ? "…" : "");
        }
        report_add(report, TONE_ROW, "%s", buffer_string(&row));
        buffer_free(&row);
    }
    add_cut_note(report, field->bytes);
}

static void add_hex_fields(Report *report, const RawFields *fields, int width)
{
    int label_width = 0;
    for (size_t i = 0; i < fields->count; i++)
        label_width = MAX(label_width, text_width(fields->items[i].label, WIDEST_LABEL));
    for (size_t i = 0, offset = 0; i < fields->count; offset += fields->items[i++].bytes.length)
        add_field(report, &fields->items[i], offset,
                  width >= WIDE       ? 16
                  : width >= WIDE / 2 ? 8
                                      : 4,
                  label_width);
}

static void add_text(Report *report, Slice label, Slice text)
{
    Buffer line = {0};
    text_add_visible(&line, label);
    buffer_add(&line, label.length ? ": " : "");
    text_add_visible(&line, utf8_head(text, LONGEST_PART));
    report_add(report, TONE_CODE, "%s", buffer_string(&line));
    add_cut_note(report, text);
    buffer_free(&line);
}

static void add_bytes(Report *report, const Frame *frame, int width)
{
    if (!frame->raw.length) {
        report_add(report, TONE_TEXT, "No bytes arrived for this row: cdcscope worked it out.");
        return;
    }
    Arena arena = {0};
    RawFields fields = frame_fields(&arena, frame);
    if (fields.count && wire_format_of(frame->format)->has_text_fields) {
        report_add(report, TONE_HEADING, "The changelog's row");
        for (size_t i = 0; i < fields.count; i++)
            add_text(report, fields.items[i].label, fields.items[i].meaning);
    } else {
        report_add(report, TONE_HEADING, "As it arrived: %s",
                   label_plural(frame->raw.length, "byte").text);
        add_hex_fields(report, &fields, width);
        if (!fields.count)
            add_text(report, slice_of(""), frame->raw);
    }
    free(fields.items);
    arena_free(&arena);
}

static void add_debezium(Report *report, const StreamInfo *info, const Transaction *transaction,
                         Cursor *cursor)
{
    if (cursor->frame.raw.length > LARGEST_EVENT) {
        report_add(report, TONE_NOTE, "Too large to show as a Debezium event. w writes one.");
        return;
    }
    Exporter exporter = {.info = info};
    Transaction previous;
    if (transaction->number && store_transaction(cursor->store, transaction->number - 1, &previous))
        exporter.last_commit = previous.position;
    export_debezium(&exporter, transaction, cursor_event(cursor));
    for (Slice rest = buffer_slice(&exporter.out); rest.length;) {
        Slice event = slice_split(&rest, '\n');
        Comparison pretty = compare_json(NULL, &event);
        report_gap(report);
        report_add(report, TONE_HEADING, "As a Debezium event");
        for (size_t i = 0; i < pretty.pairs.count; i++) {
            Span span = pretty.pairs.items[i].lines[SIDE_AFTER];
            report_add(report, TONE_CODE, "%.*s", (int)(span.end - span.start),
                       pretty.texts[SIDE_AFTER].data + span.start);
        }
        comparison_free(&pretty);
    }
    exporter_free(&exporter);
}

View *raw_view_create(App *app, Attachment *attachment, StoreOffset offset)
{
    Report report = {0};
    Cursor *cursor = cursor_open(attachment->store);
    Transaction transaction;
    if (cursor_seek(cursor, offset) &&
        store_transaction(cursor->store, cursor->transaction, &transaction)) {
        add_bytes(&report, cursor_frame(cursor), app->status.limit);
        add_debezium(&report, attachment->info, &transaction, cursor);
    }
    cursor_close(cursor);
    return pager_create(app, "Raw", report);
}
