#include "diagnose/wording.h"

#include "base/sql_text.h"

char *wording_fill_in(const char *text, const PGresult *result, int row)
{
    Buffer out = {0};
    for (; *text; text++)
        if (*text != '$')
            buffer_add_char(&out, *text);
        else if (*++text == 't')
            sql_add_table(&out, slice_of(cell_text(result, row, 0)),
                          slice_of(cell_text(result, row, 1)));
        else if (*text == 'n')
            sql_add_name(&out, slice_of(cell_text(result, row, 2)));
        else
            buffer_add(&out, PQgetvalue(result, row, 3));
    return buffer_take(&out);
}
