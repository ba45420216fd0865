/* Runs a check that is only a query and its wording. */
#include "diagnose/doctor/doctor_private.h"

#include "base/sql_text.h"
#include "pg/connection.h"

static char *fill_in(const char *text, const PGresult *result, int row)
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

static void add_fixes(Doctor *doctor, const TableCheck *check, const PGresult *result)
{
    StringList fixes = {0};
    report_add(doctor->report, TONE_TEXT, "%s", check->reason);
    for (int row = 0; row < PQntuples(result); row++) {
        char *fix = fill_in(check->fix, result, row);
        if (!string_list_has(&fixes, fix))
            report_add_code(doctor->report, fix);
        string_list_add(&fixes, fix);
    }
    string_list_free(&fixes);
}

bool doctor_check(Doctor *doctor, Connection *connection, const char *common_tables,
                  const TableCheck *check)
{
    PGresult *result = connection_query(connection, doctor->error, "WITH %s %s ORDER BY 1, 2, 3",
                                        common_tables, check->query);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++) {
        char *problem = fill_in(check->problem, result, row);
        if (check->fix)
            doctor_find(doctor, "%s", problem);
        else
            report_add(&doctor->notes, TONE_NOTE, "%s", problem);
        free(problem);
    }
    if (check->fix && PQntuples(result))
        add_fixes(doctor, check, result);
    PQclear(result);
    return true;
}
