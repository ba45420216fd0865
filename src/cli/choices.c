#include "cli/choices.h"

#include "diagnose/verify/output.h"
#include "export/export.h"
#include "format/formats.h"
#include "ui/views/views.h"

void list_formats(StringList *values, Output output)
{
    if (output == OUTPUT_REPORT)
        string_list_split(values, "text,json");
    for (size_t i = 0; output == OUTPUT_STREAM && export_format_at(i); i++)
        string_list_add(values, xstrdup(export_format_at(i)->name));
    for (size_t i = 0; output == OUTPUT_VERIFICATION && verify_format_at(i); i++)
        string_list_add(values, xstrdup(verify_format_at(i)->name));
}

void list_input_formats(StringList *values, Output output)
{
    for (size_t i = 0; wire_format_at(i); i++)
        if (wire_format_at(i)->framing != FRAMING_NONE)
            string_list_add(values, xstrdup(wire_format_at(i)->name));
}

void list_plugins(StringList *values, Output output)
{
    for (size_t i = 0; wire_format_at(i); i++)
        if (wire_format_at(i)->is_plugin)
            string_list_add(values, xstrdup(wire_format_at(i)->name));
}

void list_themes(StringList *values, Output output)
{
    for (Theme theme = 0; theme < THEME_COUNT; theme++)
        string_list_add(values, xstrdup(theme_name(theme)));
}

void list_views(StringList *values, Output output)
{
    for (size_t i = 0; view_kind_at(i); i++)
        string_list_add(values, xstrdup(view_kind_at(i)->name));
}

void list_scripts(StringList *values, Output output)
{
    string_list_split(values, "remove,skip");
}

void list_failures(StringList *values, Output output)
{
    string_list_split(values, "breaking");
}
