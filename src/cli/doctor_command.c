#include "cli/commands.h"
#include "cli/console.h"
#include "cli/open.h"
#include "diagnose/doctor/doctor.h"

ExitStatus run_doctor(Arguments *arguments, Error *error)
{
    Observer observer = console_observer();
    Report report = {0};
    size_t findings = 0;
    bool examined =
        arguments_require_source(arguments, arguments_first_operand(arguments), error) &&
        (doctor_report(&arguments->source, &observer, &report, &findings, error) ||
         (arguments_ask_password(arguments, error) &&
          doctor_report(&arguments->source, &observer, &report, &findings, error)));
    console_print_report(stdout, &report);
    report_free(&report);
    return examined && findings ? STATUS_PROBLEM_FOUND : status_of(examined);
}
