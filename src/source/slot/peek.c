/* One bounded peek at the user's slot itself, for a server that has no room for a copy. The slot
 * is in use until the server has gathered the result, however slowly that is then read. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"

enum {
    MAX_RECORDS = 100000,
    MAX_SECONDS = 10
};

bool peek_check(const SourceOptions *options, Error *error)
{
    if (!options->temporary && !options->follow && !options->snapshot)
        return true;
    error_set(error, ERROR_USAGE,
              "cannot use --direct together with --temporary, --follow or --snapshot");
    error_detail(error, "It is a single peek at what a slot holds now.");
    return false;
}

static bool check_slot(const SlotSource *self, const SlotInfo *slot, Error *error)
{
    if (strcmp(slot->plugin, self->source.info.plugin) != 0) {
        error_set(error, ERROR_FAILED, "cannot read replication slot \"%s\" directly as %s",
                  slot->name, self->source.info.plugin);
        error_detail(error, "Its plugin is %s, and only a copy can have another.", slot->plugin);
        return false;
    }
    if (!slot->holder_pid)
        return true;
    char *holder = slot_describe_holder(slot);
    error_set(error, ERROR_FAILED,
              "cannot read replication slot \"%s\" directly, because it is in use by %s",
              slot->name, holder);
    error_hint(error, "Stop that consumer first, or make room for a copy and leave --direct out.");
    free(holder);
    return false;
}

bool peek_start(SlotSource *self, const SlotInfo *slot, Error *error)
{
    Source *source = &self->source;
    if (!check_slot(self, slot, error))
        return false;
    if (self->has_position && source->status.read_upto != slot->confirmed) {
        error_set(error, ERROR_FAILED, "the peek was interrupted");
        error_hint(error, "Run the command again.");
        return false;
    }
    self->phase = PHASE_PEEK;
    self->has_position = true;
    slot_reached(self, slot->confirmed);
    self->catch_up = (CatchUp){.limit = MAX_RECORDS, .upto = self->backlog_end};
    self->copy = (SlotCopy){connection_open(&source->options.connection, &self->target, ROLE_RAW,
                                            source->cancel, error)};
    if (!self->copy.connection || !slot_copy_configure(self, &self->copy, error))
        return false;
    char *name = sql_literal(slot->name);
    char *options = plugin_options(self, false);
    char *sql = xformat("SET LOCAL statement_timeout = '%ds'; COPY (SELECT lsn, data FROM "
                        "pg_logical_slot_peek_binary_changes(%s, '%s', %d, %s)) TO STDOUT (FORMAT "
                        "binary)",
                        MAX_SECONDS, name, lsn_label(self->backlog_end).text, MAX_RECORDS, options);
    bool sent = connection_send(self->copy.connection, sql, error);
    free(sql);
    free(options);
    free(name);
    return sent;
}

bool peek_read(SlotSource *self, Error *error)
{
    SourceStatus *status = &self->source.status;
    bool is_over = false;
    if (!catch_up_take_rows(self, &is_over, error)) {
        if (error_has_code(error, "57014") || error_has_code(error, "53400")) {
            error_detail(error,
                         "A direct peek may take %d s, and a temporary file of limited size.",
                         MAX_SECONDS);
            error_hint(error, "Make room for a copy, which has neither limit.");
        }
        return false;
    }
    if (!is_over)
        return true;
    status->is_partial = self->catch_up.rows >= MAX_RECORDS && !self->past_backlog;
    if (status->is_partial)
        source_notice(&self->source, "the peek ended at %s, after %s; more may be pending",
                      lsn_label(status->read_upto).text,
                      label_plural(self->catch_up.rows, "record").text);
    else
        slot_reached(self, self->backlog_end);
    status->caught_up = true;
    return true;
}
