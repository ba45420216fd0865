/* The notices so far. */
#include "ui/views/pager.h"

static View *create(App *app, Attachment *attachment)
{
    Report notices = {0};
    report_add_all(&notices, &app->notices);
    if (!notices.count)
        report_add(&notices, TONE_NOTE, "There have been none.");
    return pager_create(app, "Notices", notices);
}

const ViewKind notices_view = {"notices", 'L', "the notices so far", .create = create};
