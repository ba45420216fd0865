#include "diagnose/doctor/doctor_private.h"

void doctor_find(Doctor *doctor, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    /* Findings of one kind stand together, above their common fix. */
    if (doctor->report->count && ARRAY_LAST(*doctor->report).tone != TONE_WARNING)
        report_gap(doctor->report);
    report_add(doctor->report, TONE_WARNING, "%s", text);
    doctor->findings++;
    free(text);
}

bool doctor_report(const SourceOptions *options, Observer *observer, Report *report,
                   size_t *findings, Error *error)
{
    Doctor doctor = {.options = options, .observer = observer, .report = report, .error = error};
    bool examined =
        options->path ? doctor_examine_changelog(&doctor) : doctor_examine_server(&doctor);
    if (examined) {
        report_gap(report);
        for (size_t i = 0; i < doctor.notes.count; i++)
            report_add(report, TONE_NOTE, "%s", doctor.notes.items[i].text);
        report_gap(report);
        if (doctor.findings)
            report_add(report, TONE_HEADING, "%s found. Nothing was changed.",
                       label_plural(doctor.findings, "problem").text);
        else
            report_add(report, TONE_GOOD, "No problem found.");
    }
    *findings = doctor.findings;
    report_free(&doctor.notes);
    return examined;
}
