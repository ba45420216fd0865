#include "ui/views/reports.h"

#include "diagnose/backlog/backlog.h"
#include "diagnose/doctor/doctor.h"
#include "diagnose/explain/explain.h"
#include "diagnose/slot_health.h"
#include "ui/views/attach.h"
#include "ui/views/pager.h"

typedef struct ReportKind {
    const char *title;
    const char *doing;
    Context context;
    bool (*make)(ViewTask *task);
    void (*follow_link)(App *app, const char *link);
    bool reads_store;
    int interval_ms; /* 0 unless it refreshes itself */
} ReportKind;

typedef struct ReportView {
    Pager pager;
    const ReportKind *kind;
    int64_t due; /* 0 for never */
    bool is_asked;
    SlotOrder wanted_order;

    /* The task's while it runs. */
    ViewTask task;
    Report fresh;
    SourceOptions source;
    Stream *stream;
    bool ascii;
    SlotMonitor *monitor;
    SlotOrder order;
    char *log;
} ReportView;

static void name_server(ReportView *self)
{
    static const char *const orders[SLOT_ORDERS] = {"name", "retained WAL", "lag", "growth"};
    char *server = slot_monitor_server(self->monitor);
    if (server)
        replace_string(&self->pager.title,
                       xformat("Slots · Enter attaches · by %s · %s", orders[self->order], server));
    free(server);
}

static bool work(View *view, int64_t deadline)
{
    ReportView *self = (ReportView *)view;
    App *app = view->app;
    if (task_collect(&self->task)) {
        if (!self->task.succeeded)
            report_add_error(&self->fresh, &self->task.error);
        pager_show(&self->pager, self->fresh);
        self->fresh = (Report){0};
        if (self->monitor)
            name_server(self);
        self->is_asked = view->borrows_store = false;
        self->due = self->kind->interval_ms ? clock_ms() + self->kind->interval_ms : 0;
    }
    bool waits = self->kind->reads_store && attachment_is_loading(view->attachment);
    if (self->due && clock_ms() >= self->due && !waits) {
        self->due = 0;
        self->order = self->wanted_order;
        view->borrows_store = self->kind->reads_store;
        task_start(&self->task, self->kind->make, &app->wakeup);
    } else if (self->due && !waits) {
        app_wake_in(app, self->due - clock_ms());
    }
    if (self->is_asked)
        app_show_progress(app, self->due ? self->due : self->task.started,
                          self->due ? "reading the stream first" : self->kind->doing);
    return false;
}

static bool act(View *view, Action action)
{
    ReportView *self = (ReportView *)view;
    const char *link = pager_link(&self->pager);
    if (action == ACTION_RETRY || action == ACTION_SORT) {
        self->wanted_order = (self->wanted_order + (action == ACTION_SORT)) % SLOT_ORDERS;
        self->is_asked = true;
        self->due = self->task.thread ? 0 : clock_ms();
    } else if (action == ACTION_FOLLOW) {
        attach_slot(view->app, NULL);
    } else if (action == ACTION_OPEN && link) {
        self->kind->follow_link(view->app, app_keep(view->app, link));
    } else if (action == ACTION_OPEN) {
        app_say(view->app, TONE_TEXT, "That line leads nowhere.");
    } else {
        return pager_act(view, action);
    }
    return true;
}

static void close_view(View *view)
{
    ReportView *self = (ReportView *)view;
    task_cancel(&self->task);
    report_free(&self->fresh);
    slot_monitor_free(self->monitor);
    free(self->log);
    pager_close(view);
}

static ReportView *create(App *app, Attachment *attachment, const ReportKind *kind)
{
    static const ViewOps ops = {pager_draw, act, .work = work, .close = close_view};
    ReportView *self =
        pager_allocate(sizeof *self, &ops, app, attachment, kind->context, kind->title);
    self->kind = kind;
    self->due = clock_ms();
    self->is_asked = true;
    self->source = attachment ? attachment->source->options : app->options.source;
    self->stream = attachment ? attachment->stream : NULL;
    self->ascii = app->screen.ascii;
    return self;
}

static bool make_backlog(ViewTask *task)
{
    ReportView *self = CONTAINER_OF(task, ReportView, task);
    return backlog_report(&self->source, self->stream, self->ascii, &task->observer, &self->fresh,
                          &(bool){false}, &task->error);
}

static View *create_backlog(App *app, Attachment *attachment)
{
    static const ReportKind kind = {"Backlog",  "counting, and watching the consumer",
                                    IN_CHOICE,  make_backlog,
                                    app_filter, .reads_store = true};
    return &create(app, attachment, &kind)->pager.view;
}

const ViewKind backlog_view = {
    "backlog", '3', "what is pending, and why", "Backlog", create_backlog, .needs_stream = true};

static bool make_slots(ViewTask *task)
{
    ReportView *self = CONTAINER_OF(task, ReportView, task);
    return slot_monitor_report(self->monitor, self->order, self->ascii, task->observer.cancel,
                               &self->fresh, &task->error);
}

static View *create_slots(App *app, Attachment *attachment)
{
    static const ReportKind kind = {
        "Slots · Enter attaches", "asking the server", IN_SLOTS, make_slots, attach_slot,
        .interval_ms = 1000};
    ReportView *self = create(app, attachment, &kind);
    self->monitor = slot_monitor_create(&self->source.connection);
    self->pager.wanted_link = xstrdup(self->source.slot);
    return &self->pager.view;
}

static const char *object_to_slots(const App *app)
{
    if (app->source_kind->is_server)
        return NULL;
    return "Only a PostgreSQL server has slots, and this source is a file.";
}

const ViewKind slots_view = {"slots", '4',          "the server's slots",
                             "Slots", create_slots, .objection = object_to_slots};

static bool make_doctor(ViewTask *task)
{
    ReportView *self = CONTAINER_OF(task, ReportView, task);
    Findings findings = {0};
    bool examined = doctor_examine(&self->source, true, &task->observer, &findings, &task->error);
    if (examined)
        doctor_render(&findings, &self->fresh);
    else
        findings_render(&findings, &self->fresh);
    findings_free(&findings);
    return examined;
}

static View *create_doctor(App *app, Attachment *attachment)
{
    static const ReportKind kind = {"Findings", "watching, and examining", IN_CHOICE, make_doctor,
                                    app_filter};
    return &create(app, attachment, &kind)->pager.view;
}

static const char *object_to_doctor(const App *app)
{
    if (app->source_kind->has_tables)
        return NULL;
    return "The doctor examines a database, and this is only a file of changes.";
}

const ViewKind doctor_view = {
    "doctor",   'D',           "the doctor: what stops changes from arriving",
    "Findings", create_doctor, .objection = object_to_doctor};

static bool make_explanation(ViewTask *task)
{
    ReportView *self = CONTAINER_OF(task, ReportView, task);
    return explain(&self->source, &(ExplainOptions){self->log}, &task->observer, &self->fresh, NULL,
                   &task->error);
}

View *explain_view_create(App *app, Attachment *attachment, const char *log)
{
    static const ReportKind kind = {"What stopped the subscriber", "reading the transaction",
                                    IN_CHOICE, .make = make_explanation, app_filter};
    ReportView *self = create(app, attachment, &kind);
    self->log = xstrdup(log);
    return &self->pager.view;
}
