/* How each row of an outline reads. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_ROW_LINE_H
#define CDCSCOPE_UI_VIEWS_STREAM_ROW_LINE_H

#include "store/recall.h"
#include "ui/event/event_line.h"
#include "ui/views/stream/outline.h"

void row_line_add(Line *line, Outline *outline, Recall *recall, const Row *row, int name_width);
/* "slot is at 0/1A2B0F0 · everything below is unconsumed" */
void row_line_add_position(Line *line, const Attachment *attachment);
/* What the store no longer holds. */
void row_line_add_dropped(Line *line, const Attachment *attachment);
bool row_is_consumed(const Row *row, const Attachment *attachment);

#endif
