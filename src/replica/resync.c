/* Takes tables afresh from a snapshot of their own. They are then ahead of the rest of the replica,
 * and their changes are left out until the stream has come as far. */
#include "replica/apply_private.h"

#include "pg/catalog.h"
#include "source/kinds.h"

#include <strings.h>

static char *quote_publications(const StringList *names)
{
    Buffer list = {0};
    for (size_t i = 0; i < names->count; i++) {
        buffer_add(&list, i ? "," : "");
        buffer_add_quoted(&list, slice_of(names->items[i]), '"');
    }
    return list.length ? buffer_take(&list) : NULL;
}

static bool handle_rows(Apply *apply, Walk *walk, RowHandler *handle, Error *error)
{
    while (walk_next_event(walk)) {
        const Event *event = cursor_event(walk->cursor);
        if (event->kind == EVENT_UNDECODABLE)
            return FAIL(error, "could not read a row of the snapshot: %.*s",
                        SLICE_ARGS(event->text));
        if (event->kind == EVENT_READ && !handle(apply, event, error))
            return false;
    }
    return true;
}

bool apply_read_tables(Apply *apply, const StringList *tables, RowHandler *handle,
                       Position *position, Error *error)
{
    const StreamInfo *info = &apply->source->info;
    SourceOptions options = apply->source->options;
    char *publications = quote_publications(&info->publications);
    options.snapshot = options.snapshot_yields = true;
    options.snapshot_tables = tables;
    options.follow = options.resumes = false;
    if (info->engine == ENGINE_POSTGRES) {
        options.plugin = info->plugin;
        options.publications = publications;
        options.temporary = true;
    }
    Source *source = source_open(&options, apply->observer.cancel, error);
    bool read = source != NULL;
    if (source) {
        Walk walk = walk_start(source, apply->options->stream, apply->caller);
        bool has_come = walk_next_transaction(&walk);
        stream_halt(walk.stream);
        *position = walk.transaction.position;
        read = has_come && handle_rows(apply, &walk, handle, error);
        replica_forget_relations(apply->replica);
        if (apply->guard)
            guard_forget_routes(apply->guard);
        read = walk_finish(&walk, error) && read;
    }
    free(publications);
    return read;
}

static bool write_row(Apply *apply, const Event *row, Error *error)
{
    bool is_applied = false;
    if (!apply_change(apply, row, &is_applied, error))
        return false;
    apply->counted.changes += is_applied;
    return true;
}

static bool answers_to(const StringList *names, Slice schema, Slice name)
{
    char *spellings[] = {replica_name_for(schema, name),
                         relation_name(&(Relation){.schema = schema, .name = name})};
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        for (size_t j = 0; j < names->count; j++)
            found |= strcasecmp(names->items[j], spellings[i]) == 0;
        free(spellings[i]);
    }
    return found;
}

static bool is_named(const StringList *names, const TableDefinition *table)
{
    return table && answers_to(names, table->schema, table->name);
}

/* A table that was renamed goes under both its names, and so does whichever has either now. */
static void add_other_names(const Apply *apply, StringList *names)
{
    for (size_t known = 0; known != names->count;) {
        known = names->count;
        const GuardedTable *table = NULL;
        for (size_t i = 0; (table = guard_table_at(apply->guard, i)); i++) {
            bool by_old_name = is_named(names, table->baseline);
            if (table->now && by_old_name != is_named(names, table->now))
                string_list_add(names, definition_name(by_old_name ? table->now : table->baseline));
        }
    }
}

static void tell_unknown_names(const Apply *apply, const StringList *names)
{
    const Survey *survey = guard_survey(apply->guard);
    for (size_t i = 0; i < names->count; i++) {
        const StringList one = {&names->items[i], 1};
        bool is_known = false;
        for (size_t j = 0; !is_known && j < survey->tables.count; j++)
            is_known = is_named(&one, &survey->tables.items[j]);
        if (!is_known)
            observer_notice(apply->caller,
                            "the source sends no table \"%s\", so the replica has none either",
                            names->items[i]);
    }
}

static bool drop_guarded(Apply *apply, const StringList *names, Error *error)
{
    GuardedTable *table = NULL;
    for (size_t i = 0; (table = guard_table_at(apply->guard, i)); i++) {
        const ReplicaTable *kept = table->kept;
        if (!is_named(names, table->baseline))
            continue;
        guard_remove(apply->guard, table);
        if (kept && !replica_drop_table(apply->replica, kept->name, error))
            return false;
    }
    return true;
}

static bool resync_guarded(Apply *apply, StringList *names, Error *error)
{
    const Survey *survey = guard_survey(apply->guard);
    tell_unknown_names(apply, names);
    add_other_names(apply, names);
    bool sound = drop_guarded(apply, names, error);
    StringList taken = {0};
    ARRAY(GuardedTable *) tables = {0};
    for (size_t i = 0; sound && i < survey->tables.count; i++) {
        const TableDefinition *now = &survey->tables.items[i];
        if (!is_named(names, now) || !filter_admits_table(apply->filter, now->schema, now->name))
            continue;
        GuardedTable *table = guard_adopt(apply->guard, now, error);
        sound = table;
        ARRAY_PUSH(tables, table);
        string_list_add(&taken, definition_name(now));
    }
    Position position = 0;
    sound =
        sound && (!taken.count || apply_read_tables(apply, &taken, write_row, &position, error));
    for (size_t i = 0; sound && i < tables.count; i++) {
        tables.items[i]->joins_at = position;
        sound = !tables.items[i]->kept || keeper_save(apply, tables.items[i], error);
    }
    string_list_free(&taken);
    free(tables.items);
    return sound;
}

static bool resync_logged(Apply *apply, StringList *names, Error *error)
{
    const Logging *logging = &apply->audit.logging;
    bool sound = true;
    for (size_t i = 0; sound && i < names->count; i++) {
        for (size_t j = 0; j < logging->tables.count; j++)
            if (strcasecmp(logging->tables.items[j].name.data, names->items[i]) == 0)
                replace_string(&names->items[i], slice_dup(logging->tables.items[j].name));
        replica_table(apply->replica, names->items[i])->joins_at = 0;
        sound = replica_drop_table(apply->replica, names->items[i], error);
    }
    Position position = 0;
    sound = sound && apply_read_tables(apply, names, write_row, &position, error);
    for (size_t i = 0; sound && i < names->count; i++) {
        replica_table(apply->replica, names->items[i])->joins_at = position;
        sound =
            database_run(apply->replica->database, error,
                         "REPLACE INTO cdcscope_replica_checks (name, joins_at) VALUES (%Q, %lld)",
                         names->items[i], (long long)position);
    }
    return sound;
}

/* A replica that stopped before its first transaction starts where the source is. */
static bool find_position(Apply *apply, Error *error)
{
    ConsumerState consumer = {0};
    if (!apply->source->ops->locate(apply->source, &consumer, error))
        return false;
    free(consumer.holder);
    apply->state.position = consumer.confirmed;
    apply->has_position = true;
    return true;
}

bool apply_resync(Apply *apply, Error *error)
{
    StringList names = {0};
    publications_parse(&names, slice_of(apply->options->resync), false);
    bool done = (apply->has_position || find_position(apply, error)) &&
                (apply->guard ? resync_guarded : resync_logged)(apply, &names, error);
    apply->uncommitted = done;
    string_list_free(&names);
    return done;
}
