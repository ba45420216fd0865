/* Which plugin reads the slot, and with what options. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"
#include "format/formats.h"

static bool check_operations(SlotSource *self, Error *error)
{
    StreamInfo *info = &self->source.info;
    char *names = publications_as_array(&info->publications);
    PGresult *result =
        connection_query(self->catalog_connection, error,
                         "SELECT pubname FROM pg_publication WHERE pubname = ANY (%s) AND NOT "
                         "(pubinsert AND pubupdate AND pubdelete AND pubtruncate)",
                         names);
    free(names);
    if (!result)
        return false;
    if (PQntuples(result))
        info->no_recall_reason =
            xformat("publication \"%s\" leaves out an operation", PQgetvalue(result, 0, 0));
    PQclear(result);
    return true;
}

static const WireFormat *choose_format(const SourceOptions *options, const SlotInfo *slot)
{
    if (options->plugin)
        return wire_format_named(options->plugin);
    if (options->needs_every_change)
        return wire_format_of(FORMAT_TEST_DECODING);
    if (options->publications)
        return wire_format_of(FORMAT_PGOUTPUT);
    const WireFormat *own = wire_format_named(slot ? slot->plugin : NULL);
    bool is_usable = own && own->is_plugin && (!own->loses_values || options->prefers_own_plugin);
    return is_usable ? own : wire_format_of(FORMAT_TEST_DECODING);
}

/* One that is younger than a pending change would fail the read. */
static bool find_complete_publication(SlotSource *self, const SlotInfo *slot, Error *error)
{
    char *name = sql_literal(slot ? slot->name : "");
    char *sql = xformat(
        "SELECT pubname FROM pg_publication p WHERE puballtables AND pubinsert AND pubupdate"
        " AND pubdelete AND pubtruncate AND NOT pubviaroot AND NOT EXISTS (SELECT FROM "
        "pg_replication_slots"
        " WHERE slot_name = %s AND age(catalog_xmin) >= age(p.xmin)) ORDER BY 1 LIMIT 1",
        name);
    bool listed =
        connection_list(self->catalog_connection, &self->source.info.publications, error, sql);
    free(sql);
    free(name);
    return listed;
}

bool plugin_choose(SlotSource *self, const SlotInfo *slot, Error *error)
{
    const SourceOptions *options = &self->source.options;
    StreamInfo *info = &self->source.info;
    bool reads_own = slot && options->needs_every_change && strcmp(slot->plugin, "pgoutput") == 0;
    bool is_free = !options->plugin && (reads_own || (!slot && !options->publications));
    if (is_free && !find_complete_publication(self, slot, error))
        return false;
    self->format =
        info->publications.count ? wire_format_of(FORMAT_PGOUTPUT) : choose_format(options, slot);
    info->plugin = xstrdup(self->format->name);
    info->slot_plugin = xstrdup(slot ? slot->plugin : info->plugin);
    info->has_empty_transactions = self->server_version < 150000;
    const char *chosen = options->publications ? options->publications : options->usual_publication;
    return !self->format->uses_publications || info->publications.count ||
           (publications_choose(self->catalog_connection, chosen, slot, &info->publications,
                                error) &&
            check_operations(self, error));
}

/* A peek with that option would make the user's own slot a two_phase one. */
bool plugin_can_prepare(const SlotSource *self)
{
    return self->format->uses_publications && self->server_version >= 150000 &&
           !self->source.options.direct;
}

typedef struct OptionList {
    Buffer text;
    bool for_walsender;
} OptionList;

/* The replication grammar knows no backslash escapes; SQL may. */
static void add_option(OptionList *list, const char *name, Slice value)
{
    buffer_printf(&list->text, list->for_walsender ? "%s\"%s\" " : "%s'%s', ",
                  list->text.length ? ", " : "", name);
    if (list->for_walsender)
        buffer_add_quoted(&list->text, value, '\'');
    else
        sql_add_literal(&list->text, value);
}

static void add_publications(OptionList *list, const StreamInfo *info)
{
    char *names = publications_as_list(&info->publications);
    Arena arena = {0};
    Charset *charset = charset_open_writer(info->encoding);
    add_option(list, "publication_names", charset_convert(charset, &arena, slice_of(names)));
    charset_close(charset);
    arena_free(&arena);
    free(names);
}

char *plugin_options(const SlotSource *self, bool for_walsender)
{
    const Source *source = &self->source;
    const Slice on = slice_of("on");
    OptionList list = {.for_walsender = for_walsender};
    if (self->format->id == FORMAT_WAL2JSON) {
        add_option(&list, "format-version", slice_of("2"));
        add_option(&list, "include-xids", on);
        add_option(&list, "include-timestamp", on);
        return buffer_take(&list.text);
    }
    if (!self->format->uses_publications) {
        add_option(&list, "include-timestamp", on);
        add_option(&list, "include-rewrites", source->options.with_rewrites ? on : slice_of("off"));
        return buffer_take(&list.text);
    }
    /* One call could send the PREPARE, and the next only the commit. */
    bool prepares = self->blocks.are_on && for_walsender && source->feed->interest.in_prepared &&
                    plugin_can_prepare(self);
    add_option(&list, "proto_version",
               slice_of(label_format("%d", 1 + self->blocks.are_on + prepares).text));
    add_option(&list, "messages", on);
    add_publications(&list, &source->info);
    if (self->blocks.are_on)
        add_option(&list, "streaming", on);
    if (prepares)
        add_option(&list, "two_phase", on);
    if (source->options.is_local_only && self->server_version >= 160000)
        add_option(&list, "origin", slice_of("none"));
    return buffer_take(&list.text);
}
