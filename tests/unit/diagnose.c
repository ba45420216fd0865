/* Findings, verdicts from given evidence, and a subscriber's log. */
#include "tests/support/unit.h"

#include "diagnose/backlog/verdict.h"
#include "diagnose/explain/subscriber_error.h"

static void assert_report(Report *report, const char *expected)
{
    Buffer text = {0};
    for (size_t i = 0; i < report->count; i++)
        buffer_printf(&text, "%s|", report->items[i].text);
    report_free(report);
    assert_built(&text, expected);
}

static void add_problem(Findings *findings, const char *table, const char *hint, const char *sql)
{
    Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "id", table, "%s is bad", table);
    finding_add_fix(finding, xstrdup(sql), "%s", hint);
}

static void problems_stand_together_above_their_fix(void **state)
{
    Findings findings = {0};
    findings_add(&findings, SEVERITY_NOTE, "note", NULL, "by the way");
    add_problem(&findings, "a", "Run:", "ONE");
    add_problem(&findings, "b", "Run:", "TWO");
    add_problem(&findings, "c", "Run:", "ONE");
    add_problem(&findings, "d\x1b", "Wait.", NULL);
    Report report = {0};
    findings_render(&findings, &report);
    assert_report(&report,
                  "a is bad|b is bad|c is bad|Run:|ONE|TWO||d\\x1b is bad|Wait.||by the way|");
    assert_int_equal(findings_count(&findings, SEVERITY_PROBLEM), 4);
    findings_free(&findings);
}

static void a_finding_is_one_line_of_json(void **state)
{
    Findings findings = {0};
    add_problem(&findings, "a", "Run:", "ONE;\nTWO;");
    findings.items[0].fixes.items[0].run_on = RUN_ON_SUBSCRIBER;
    Buffer json = {0};
    findings_add_json(&findings, &json);
    assert_built(&json,
                 "{\"type\":\"finding\",\"id\":\"id\",\"severity\":\"problem\",\"object\":\"a\","
                 "\"message\":\"a is bad\",\"sql\":\"ONE;\\nTWO;\",\"run_on\":\"subscriber\","
                 "\"hint\":\"Run:\"}\n");
    findings_free(&findings);
}

static void a_slot_gets_the_verdict_that_its_evidence_bears_out(void **state)
{
    OpenTransaction old = {5, .database = "shop", .since = 1};
    const struct {
        SlotInfo slot;
        SlotWatch watch;
        const char *verdict;
    } cases[] = {
        {{0}, {.moved = false}, "no_consumer"},
        {{0}, {.retried = true}, "failing"},
        {{.holder_pid = 1, .sent = 150}, {.moved = false}, "not_reading"},
        {{.holder_pid = 1, .sent = 300}, {.moved = false}, "not_confirming"},
        {{.holder_pid = 1, .sent = 300}, {.moved = true}, "healthy"},
        {{.holder_pid = 1}, {.moved = true, .open = {&old, 1}}, "open_transaction"},
    };
    const BacklogStats stats = {.has_first = true, .first.position = 200, .last = 200};
    EACH (i, cases) {
        SlotInfo slot = cases[i].slot;
        slot.name = "s";
        slot.restart = slot.confirmed = 100;
        SlotWatch watch = cases[i].watch;
        watch.slot = &slot;
        Findings findings = {0};
        verdict_for_slot(&stats, &watch, &findings);
        assert_string_equal(verdict_id(&findings), cases[i].verdict);
        findings_free(&findings);
    }
}

static void a_changelog_that_records_no_consumer_gets_no_verdict(void **state)
{
    const StreamInfo info = {.no_advance_reason = "It has no flag."};
    Findings findings = {0};
    verdict_for_changelog(&(BacklogStats){.info = &info, .tally.changes = 1}, &findings);
    assert_null(verdict_id(&findings));
    findings_free(&findings);
}

static void the_last_error_of_a_log_counts(void **state)
{
    Buffer log = {0};
    for (int xid = 7; xid <= 8; xid++)
        buffer_printf(&log,
                      "ERROR:  duplicate key value violates unique constraint \"t_pkey\"\n"
                      "DETAIL:  Key (id)=(%d) already exists.\n"
                      "CONTEXT:  processing remote data for replication origin \"pg_1\" during "
                      "message type \"INSERT\" for replication target relation \"public.t\" in "
                      "transaction %d, finished at 0/A%d\n",
                      xid, xid, xid);
    SubscriberError parsed;
    assert_true(subscriber_error_parse(buffer_slice(&log), &parsed));
    assert_int_equal(parsed.xid, 8);
    assert_int_equal(parsed.commit_lsn, 0xA8);
    assert_string_equal(parsed.table, "public.t");
    subscriber_error_clear(&parsed);
    assert_false(subscriber_error_parse(slice_of("LOG:  checkpoint starting"), &parsed));
    buffer_free(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(problems_stand_together_above_their_fix),
        cmocka_unit_test(a_finding_is_one_line_of_json),
        cmocka_unit_test(a_slot_gets_the_verdict_that_its_evidence_bears_out),
        cmocka_unit_test(a_changelog_that_records_no_consumer_gets_no_verdict),
        cmocka_unit_test(the_last_error_of_a_log_counts),
    };
    return cmocka_run_group_tests_name("diagnose", tests, NULL, NULL);
}
