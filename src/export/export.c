#include "export/export.h"

#include <strings.h>

#define EXPORT_FORMATS(FORMAT)                                                                     \
    FORMAT(text)                                                                                   \
    FORMAT(json)                                                                                   \
    FORMAT(debezium)                                                                               \
    FORMAT(sql)

#define DECLARE(name) extern const ExportFormat name##_format;
EXPORT_FORMATS(DECLARE)

#define ADDRESS(name) &name##_format,
static const ExportFormat *const formats[] = {EXPORT_FORMATS(ADDRESS)};

const ExportFormat *export_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}

const ExportFormat *export_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

void exporter_free(Exporter *exporter)
{
    for (size_t i = 0; i < exporter->json_names.count; i++)
        free(exporter->json_names.items[i]);
    free(exporter->json_names.items);
    free(exporter->has_type_check.items);
    free(exporter->origin);
    buffer_free(&exporter->out);
}

const ExportFormat *export_format_for_path(const char *path, const ExportFormat *usual)
{
    const ExportFormat *found = usual;
    size_t longest = 0;
    size_t length = strlen(path);
    if (length > 4 && strcasecmp(path + length - 4, ".cdc") == 0)
        return NULL;
    for (size_t i = 0; export_format_at(i); i++) {
        const char *ending = export_format_at(i)->extension;
        if (strlen(ending) > longest && strlen(ending) < length &&
            strcasecmp(path + length - strlen(ending), ending) == 0) {
            found = export_format_at(i);
            longest = strlen(ending);
        }
    }
    return found;
}
