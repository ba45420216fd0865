#include "diagnose/doctor/doctor_private.h"

#include "source/kinds.h"

bool doctor_examine(const SourceOptions *options, Observer *observer, Findings *findings,
                    Error *error)
{
    const SourceKind *kind = source_kind_of(options, error);
    if (!kind)
        return false;
    if (!kind->has_tables) {
        error_set(error, ERROR_FAILED, "cannot examine %s", kind->noun);
        error_hint(error, "Name the slot or the SQLite database that it came from.");
        return false;
    }
    Doctor doctor = {options, observer, findings, error};
    return kind->is_server ? doctor_examine_server(&doctor) : doctor_examine_changelog(&doctor);
}

void doctor_render(const Findings *findings, Report *report)
{
    size_t problems = findings_count(findings, SEVERITY_PROBLEM);
    findings_render(findings, report);
    report_gap(report);
    if (problems)
        report_add(report, TONE_HEADING, "%s found. Nothing was changed.",
                   label_plural(problems, "problem").text);
    else
        report_add(report, TONE_GOOD, "No problem found.");
}
