#include "format/images.h"

#include "base/json_text.h"

enum {
    IS_JSON = 0x80
};

void row_image_write(Buffer *out, const Relation *relation, const Value *image)
{
    wire_put_number(out, image != NULL, 1);
    for (size_t i = 0; image && i < relation->column_count; i++) {
        wire_put_number(out, image[i].state | (image[i].is_json ? IS_JSON : 0), 1);
        if (image[i].state == VALUE_SENT)
            wire_put_counted(out, image[i].text);
    }
}

Value *row_image_read(Arena *arena, const Relation *relation, Wire *wire)
{
    if (!wire_number(wire, 1))
        return NULL;
    Value *image = arena_alloc(arena, relation->column_count * sizeof *image);
    for (size_t i = 0; i < relation->column_count; i++) {
        unsigned flags = (unsigned)wire_number(wire, 1);
        unsigned state = flags & ~(unsigned)IS_JSON;
        wire->overrun |= state > VALUE_PROBABLY_NULL;
        image[i].state = (ValueState)state;
        if (state != VALUE_SENT)
            continue;
        image[i].text = wire_counted(wire);
        image[i].is_json = flags & IS_JSON;
        wire->overrun |= image[i].is_json && !json_is_valid(image[i].text);
    }
    return wire->overrun ? NULL : image;
}

Frame images_frame_of(const Event *event, Buffer *bytes)
{
    Frame frame = frame_of(event, FORMAT_NONE, bytes);
    if (!event_is_row_change(event->kind))
        return frame;
    wire_put_number(bytes, (uint64_t)event->time, 8);
    row_image_write(bytes, event->relation, event->before);
    row_image_write(bytes, event->relation, event->after);
    return (Frame){event->kind,     FORMAT_IMAGES,       event->position,
                   event->relation, buffer_slice(bytes), {"", 0}};
}

bool images_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    Wire wire = {.rest = frame->raw};
    event->time = (Timestamp)wire_number(&wire, 8);
    event->before = row_image_read(&codec->arena, frame->relation, &wire);
    event->after = row_image_read(&codec->arena, frame->relation, &wire);
    return !wire.overrun && !wire.rest.length;
}
