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

/* The table if the row has one, and otherwise the name. */
static char *object_of(const PGresult *result, int row)
{
    if (*PQgetvalue(result, row, 1))
        return xformat("%s.%s", PQgetvalue(result, row, 0), PQgetvalue(result, row, 1));
    return xstrdup(PQgetvalue(result, row, 2));
}

static void add_finding(Doctor *doctor, const TableCheck *check, const PGresult *result, int row)
{
    char *object = object_of(result, row);
    char *problem = fill_in(check->problem, result, row);
    Severity severity = check->fix ? SEVERITY_PROBLEM : SEVERITY_NOTE;
    Finding *finding = findings_add(doctor->findings, severity, check->id, object, "%s", problem);
    if (check->fix) {
        Fix *fix = finding_add_fix(finding, fill_in(check->fix, result, row), "%s", check->reason);
        fix->run_on = check->run_on;
    }
    free(problem);
    free(object);
}

bool doctor_check(Doctor *doctor, Connection *connection, const char *common_tables,
                  const TableCheck *check)
{
    PGresult *result = connection_query(connection, doctor->error, "WITH %s %s ORDER BY 1, 2, 3",
                                        common_tables, check->query);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++)
        add_finding(doctor, check, result, row);
    PQclear(result);
    return true;
}
