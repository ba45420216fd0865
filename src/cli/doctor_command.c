#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "cli/password.h"
#include "diagnose/doctor/doctor.h"

static void print_findings(const Findings *findings, bool json, bool is_complete)
{
    Buffer out = {0};
    Report report = {0};
    if (json)
        findings_add_json(findings, &out);
    else if (is_complete)
        doctor_render(findings, &report);
    else
        findings_render(findings, &report);
    fputs(buffer_string(&out), stdout);
    console_print_report(stdout, &report);
    buffer_free(&out);
    report_free(&report);
}

ExitStatus run_doctor(Arguments *arguments, Error *error)
{
    arguments->may_lack_publisher = true;
    if (!arguments_require_source(arguments, arguments_first_operand(arguments), error))
        return STATUS_FAILED;
    Observer observer = console_observer();
    Findings findings = {0};
    bool examined =
        doctor_examine(&arguments->source, !arguments->outcome_only, &observer, &findings, error);
    if (!examined && arguments_ask_password(arguments, error)) {
        findings_free(&findings);
        examined = doctor_examine(&arguments->source, !arguments->outcome_only, &observer,
                                  &findings, error);
    }
    print_findings(&findings, arguments_want_json(arguments), examined);
    size_t problems = findings_count(&findings, SEVERITY_PROBLEM);
    findings_free(&findings);
    return examined && problems ? STATUS_PROBLEM_FOUND : status_of(examined);
}
