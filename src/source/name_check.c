#include "source/name_check.h"

#include "filter/filter.h"

void name_check_report(const char *text, RelationSet *seen, Source *source, Observer *observer)
{
    Error error = {0};
    Filter *filter = filter_parse(text, NULL, &error);
    RelationSet *known = relation_set_create();
    for (uint32_t id = 1; seen && id <= relation_set_count(seen); id++)
        relation_set_intern(known, relation_set_get(seen, id));
    StringList unknown = {0};
    if (filter)
        filter_find_unknown_names(filter, known, &unknown);
    bool is_listed = unknown.count && source->ops->list_tables &&
                     source->ops->list_tables(source, known, &error);
    if (is_listed) {
        string_list_free(&unknown);
        filter_find_unknown_names(filter, known, &unknown);
    }
    for (size_t i = 0; i < unknown.count; i++)
        observer_notice(observer, "the %s has %s", is_listed ? "source" : "stream",
                        unknown.items[i]);
    string_list_free(&unknown);
    relation_set_free(known);
    filter_free(filter);
    error_clear(&error);
}

void name_check_after_walk(const char *filter, Walk *walk)
{
    if (walk->error.message)
        return;
    Source *source = stream_halt(walk->stream);
    name_check_report(filter, source->relations, source, walk->observer);
}
