/* Runs a check that is only a query and its wording. */
#include "diagnose/doctor/doctor_private.h"

#include "diagnose/wording.h"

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
    char *problem = wording_fill_in(check->problem, result, row);
    Severity severity = check->reason ? SEVERITY_PROBLEM : SEVERITY_NOTE;
    Finding *finding = findings_add(doctor->findings, severity, check->id, object, "%s", problem);
    if (check->reason) {
        char *sql = check->fix ? wording_fill_in(check->fix, result, row) : NULL;
        finding_add_fix(finding, sql, "%s", check->reason);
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
