/* How the tables and rows of a verification are drawn. */
#ifndef CDCSCOPE_UI_VIEWS_VERIFY_ITEMS_H
#define CDCSCOPE_UI_VIEWS_VERIFY_ITEMS_H

#include "ui/app/verifier.h"
#include "ui/widgets/sides.h"

/* Table names are padded to `name_width`. */
void item_add_line(Line *line, const VerifiedItem *item, int name_width);
/* Fills a pane that was just started. */
void item_show(Sides *sides, const Verified *verified, const VerifiedItem *item);

#endif
