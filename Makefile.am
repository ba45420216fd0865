AM_CPPFLAGS = -include config.h -I$(srcdir)/src -I$(srcdir) \
	$(LIBPQ_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) $(SODIUM_CFLAGS) $(TRE_CFLAGS) $(NCURSES_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
ARFLAGS = cr
CORE_LIBS = libcdcscope.a $(LIBPQ_LIBS) $(SQLITE_LIBS) $(JANSSON_LIBS) $(SODIUM_LIBS) $(TRE_LIBS) $(ICONV_LIBS)

dist_man_MANS = docs/cdcscope.1

# Each shell finds a completion by the name of its file.
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
fishcompletiondir = $(datadir)/fish/vendor_completions.d
dist_fishcompletion_DATA = docs/completions/cdcscope.fish

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(bashcompletiondir)' '$(DESTDIR)$(zshcompletiondir)'
	$(INSTALL_DATA) $(srcdir)/docs/completions/cdcscope.bash '$(DESTDIR)$(bashcompletiondir)/cdcscope'
	$(INSTALL_DATA) $(srcdir)/docs/completions/cdcscope.zsh '$(DESTDIR)$(zshcompletiondir)/_cdcscope'

uninstall-local:
	rm -f '$(DESTDIR)$(bashcompletiondir)/cdcscope' '$(DESTDIR)$(zshcompletiondir)/_cdcscope'

# Tests. A program's source is the .c file of its name.
LDADD = tests/libsupport.a $(CORE_LIBS) $(CMOCKA_LIBS)
check_LIBRARIES = tests/libsupport.a
tests_libsupport_a_SOURCES = \
	tests/support/properties.c \
	tests/support/properties.h \
	tests/support/rig.c \
	tests/support/rig.h \
	tests/support/unit.h
check_PROGRAMS = \
	tests/unit/base \
	tests/unit/decode \
	tests/unit/filter \
	tests/unit/model \
	tests/unit/store \
	tests/unit/diagnose \
	tests/unit/source \
	tests/unit/ui
tests_unit_ui_LDADD = libcdcscope-ui.a $(LDADD) $(NCURSES_LIBS)
FUZZERS = \
	tests/fuzz/binary_values \
	tests/fuzz/capture \
	tests/fuzz/changelog \
	tests/fuzz/connector \
	tests/fuzz/ddl \
	tests/fuzz/debezium \
	tests/fuzz/filter \
	tests/fuzz/frame \
	tests/fuzz/json_text \
	tests/fuzz/lesson \
	tests/fuzz/own_json \
	tests/fuzz/pages \
	tests/fuzz/pgoutput \
	tests/fuzz/subscriber_error \
	tests/fuzz/test_decoding \
	tests/fuzz/typed_values \
	tests/fuzz/wal2json
EXTRA_PROGRAMS = $(FUZZERS)

EXTRA_DIST = NEWS.md bootstrap docs tests/bench tests/cases tests/e2e tests/fixtures tests/from-tarball tests/fuzz/run tests/fuzz/seeds \
	tests/interop tests/on-postgres tests/picture.py tests/portability

# E2E_TESTS, from the command line or the environment, holds arguments for pytest.
FUZZ_SECONDS = 10
BENCH =
FROM_TARBALL = MAKE='$(MAKE)' PYTHON='$(PYTHON)' $(srcdir)/tests/from-tarball $(distdir).tar.gz

# "all" runs a make of its own, which must not build the library at the same time.
unit-tests: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check-local: check-unit check-e2e

check-unit: $(check_PROGRAMS)
	@status=0; for test in $(check_PROGRAMS); do ./$$test 2>&1 || status=1; done; exit $$status

check-e2e: cdcscope$(EXEEXT) check-unit
	@cd $(srcdir)/tests/e2e && CDCSCOPE='$(abs_builddir)/cdcscope' PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest -q -n 4 -p no:cacheprovider $(E2E_TESTS)

# Builds with other flags go in build-NAME. They start from a copy of the sources, because configure
# refuses a second build of a tree that is configured in place.
configure-variant:
	$(MKDIR_P) build-$(NAME)
	$(MAKE) $(AM_MAKEFLAGS) distdir distdir=build-$(NAME)/source top_distdir=build-$(NAME)/source
	cd build-$(NAME) && source/configure -q $(FLAGS)

check-all:
	LONG_TESTS=1 $(MAKE) $(AM_MAKEFLAGS) check
	LONG_TESTS=1 $(srcdir)/tests/on-postgres 14 $(MAKE) $(AM_MAKEFLAGS) check-e2e check-libpq
	LONG_TESTS=1 $(srcdir)/tests/on-postgres 18 $(MAKE) $(AM_MAKEFLAGS) check-e2e check-libpq
	$(MAKE) $(AM_MAKEFLAGS) check-threads check-portability check-interop

objects: $(cdcscope_OBJECTS) $(libcdcscope_a_OBJECTS) $(libcdcscope_ui_a_OBJECTS)

check-portability:
	$(MKDIR_P) build-portability
	$(MAKE) $(AM_MAKEFLAGS) distdir distdir=build-portability/source top_distdir=build-portability/source
	+$(srcdir)/tests/portability build-portability/source

# Builds against the libpq that belongs to $PG_BINDIR.
check-libpq: dist
	+lib=$$("$$PG_BINDIR/pg_config" --libdir) && \
		$(FROM_TARBALL) --enable-werror PKG_CONFIG_PATH="$$lib/pkgconfig" LDFLAGS="-Wl,-rpath,$$lib"

check-threads:
	$(MAKE) $(AM_MAKEFLAGS) configure-variant NAME=threads FLAGS="CFLAGS='-O1 -g -fsanitize=thread'"
	$(MAKE) $(AM_MAKEFLAGS) -C build-threads check

coverage:
	$(MAKE) $(AM_MAKEFLAGS) configure-variant NAME=coverage \
		FLAGS="CFLAGS='-O0 -g --coverage -fprofile-update=atomic'"
	find build-coverage -name '*.gcda' -exec rm {} +
	$(MAKE) $(AM_MAKEFLAGS) -C build-coverage check
	cd build-coverage && gcovr -r source --exclude source/tests --print-summary --txt coverage.txt src ui
	@echo "Lines that never ran are listed in build-coverage/coverage.txt."

fuzz:
	$(MAKE) $(AM_MAKEFLAGS) configure-variant NAME=fuzz FLAGS="--enable-werror CC=clang CPPFLAGS=-DFUZZING \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'"
	$(MAKE) $(AM_MAKEFLAGS) -C build-fuzz all unit-tests
	$(MAKE) $(AM_MAKEFLAGS) -C build-fuzz LDFLAGS=-fsanitize=fuzzer $(FUZZERS)
	cd build-fuzz && source/tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

distcheck-hook:
	+$(FROM_TARBALL)

WITH_TEST_TOOLS = CDCSCOPE='$(abs_builddir)/cdcscope' PYTHONPATH='$(abs_srcdir)/tests/e2e' PYTHONDONTWRITEBYTECODE=1

check-interop: cdcscope$(EXEEXT)
	$(WITH_TEST_TOOLS) $(srcdir)/tests/interop/run $(PYTHON) $(E2E_TESTS)

bench: cdcscope$(EXEEXT)
	@$(WITH_TEST_TOOLS) $(PYTHON) $(srcdir)/tests/bench/bench.py $(BENCH)

picture: cdcscope$(EXEEXT)
	$(WITH_TEST_TOOLS) $(PYTHON) $(srcdir)/tests/picture.py $(srcdir)/docs/screen.gif

installcheck-local:
	cd / && '$(DESTDIR)$(bindir)/cdcscope' --version

dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .pytest_cache \) -prune -exec rm -rf {} +

distclean-local:
	rm -rf build-coverage build-fuzz build-interop build-portability build-threads

.PHONY: unit-tests check-unit check-e2e configure-variant check-all check-libpq check-threads \
	objects check-interop check-portability coverage fuzz bench picture

bin_PROGRAMS = cdcscope
cdcscope_LDADD = libcdcscope-ui.a $(CORE_LIBS) $(NCURSES_LIBS)
cdcscope_DEPENDENCIES = libcdcscope-ui.a libcdcscope.a
cdcscope_SOURCES = \
	src/cli/advance_command.c \
	src/cli/apply_command.c \
	src/cli/backlog_command.c \
	src/cli/capture_ddl_command.c \
	src/cli/child.c \
	src/cli/child.h \
	src/cli/choices.c \
	src/cli/choices.h \
	src/cli/commands.c \
	src/cli/commands.h \
	src/cli/console.c \
	src/cli/console.h \
	src/cli/consumer.c \
	src/cli/consumer.h \
	src/cli/demo_command.c \
	src/cli/doctor_command.c \
	src/cli/dump_command.c \
	src/cli/explain_command.c \
	src/cli/input.c \
	src/cli/input.h \
	src/cli/job_control.c \
	src/cli/job_control.h \
	src/cli/learn_command.c \
	src/cli/main.c \
	src/cli/open.c \
	src/cli/open.h \
	src/cli/options.c \
	src/cli/options.h \
	src/cli/password.c \
	src/cli/password.h \
	src/cli/record_command.c \
	src/cli/run_command.c \
	src/cli/schema_command.c \
	src/cli/slots_command.c \
	src/cli/track_command.c \
	src/cli/undo_command.c \
	src/cli/verify_command.c \
	src/cli/view_command.c \
	src/cli/viewer_options.c \
	src/cli/viewer_options.h

# The unit tests and the fuzzers share these two.
noinst_LIBRARIES = libcdcscope.a libcdcscope-ui.a
libcdcscope_ui_a_SOURCES = \
	ui/app/app.c \
	ui/app/app.h \
	ui/app/attachment.c \
	ui/app/attachment.h \
	ui/app/options.h \
	ui/app/task.c \
	ui/app/task.h \
	ui/app/verifier.c \
	ui/app/verifier.h \
	ui/chrome.c \
	ui/chrome.h \
	ui/dispatch.c \
	ui/dispatch.h \
	ui/event/definitions.c \
	ui/event/definitions.h \
	ui/event/event_line.c \
	ui/event/event_line.h \
	ui/event/remarks.c \
	ui/event/remarks.h \
	ui/header.c \
	ui/header.h \
	ui/keys/actions.c \
	ui/keys/actions.h \
	ui/term/keys.h \
	ui/term/line.c \
	ui/term/line.h \
	ui/term/screen.c \
	ui/term/screen.h \
	ui/term/style.c \
	ui/term/style.h \
	ui/term/terminal.c \
	ui/term/terminal.h \
	ui/tutor.c \
	ui/tutor.h \
	ui/viewer.c \
	ui/viewer.h \
	ui/views/advance.c \
	ui/views/advance.h \
	ui/views/attach.c \
	ui/views/attach.h \
	ui/views/detail.c \
	ui/views/detail.h \
	ui/views/excerpt.c \
	ui/views/excerpt.h \
	ui/views/help.c \
	ui/views/help.h \
	ui/views/history.c \
	ui/views/history.h \
	ui/views/notices.c \
	ui/views/pager.c \
	ui/views/pager.h \
	ui/views/panes.c \
	ui/views/panes.h \
	ui/views/raw.c \
	ui/views/raw.h \
	ui/views/reports.c \
	ui/views/reports.h \
	ui/views/schema/lineage.c \
	ui/views/schema/lineage.h \
	ui/views/schema/schema.c \
	ui/views/stream/filtering.c \
	ui/views/stream/filtering.h \
	ui/views/stream/open_pane.c \
	ui/views/stream/open_pane.h \
	ui/views/stream/outline.c \
	ui/views/stream/outline.h \
	ui/views/stream/row_line.c \
	ui/views/stream/row_line.h \
	ui/views/stream/seek.c \
	ui/views/stream/seek.h \
	ui/views/stream/state.c \
	ui/views/stream/state.h \
	ui/views/stream/stream.c \
	ui/views/stream/timeline.c \
	ui/views/stream/timeline.h \
	ui/views/stream/uncommitted.c \
	ui/views/stream/uncommitted.h \
	ui/views/undo.c \
	ui/views/undo.h \
	ui/views/value/layout.c \
	ui/views/value/layout.h \
	ui/views/value/value.c \
	ui/views/value/value.h \
	ui/views/verify/items.c \
	ui/views/verify/items.h \
	ui/views/verify/verify.c \
	ui/views/verify/verify.h \
	ui/views/views.c \
	ui/views/views.h \
	ui/widgets/editor.c \
	ui/widgets/editor.h \
	ui/widgets/hex.c \
	ui/widgets/hex.h \
	ui/widgets/list.c \
	ui/widgets/list.h \
	ui/widgets/name_text.c \
	ui/widgets/name_text.h \
	ui/widgets/prose.c \
	ui/widgets/prose.h \
	ui/widgets/sides.c \
	ui/widgets/sides.h \
	ui/widgets/value_text.c \
	ui/widgets/value_text.h

libcdcscope_a_SOURCES = \
	src/admin/advance.c \
	src/admin/advance.h \
	src/admin/advance_preview.c \
	src/admin/capture_ddl.c \
	src/admin/capture_ddl.h \
	src/admin/track.c \
	src/admin/track.h \
	src/base/alloc.c \
	src/base/alloc.h \
	src/base/arena.c \
	src/base/arena.h \
	src/base/base64.c \
	src/base/base64.h \
	src/base/buffer.c \
	src/base/buffer.h \
	src/base/charset.c \
	src/base/charset.h \
	src/base/error.c \
	src/base/error.h \
	src/base/file_status.c \
	src/base/file_status.h \
	src/base/hash_set.c \
	src/base/hash_set.h \
	src/base/json_text.c \
	src/base/json_text.h \
	src/base/map.c \
	src/base/map.h \
	src/base/observer.c \
	src/base/observer.h \
	src/base/pg_text.c \
	src/base/pg_text.h \
	src/base/private_file.c \
	src/base/private_file.h \
	src/base/signals.c \
	src/base/signals.h \
	src/base/slice.c \
	src/base/slice.h \
	src/base/sql_text.c \
	src/base/sql_text.h \
	src/base/sql_tokens.c \
	src/base/sql_tokens.h \
	src/base/string_list.c \
	src/base/string_list.h \
	src/base/suspension.c \
	src/base/suspension.h \
	src/base/text.c \
	src/base/text.h \
	src/base/thread.c \
	src/base/thread.h \
	src/base/timestamp.c \
	src/base/timestamp.h \
	src/base/token_reader.c \
	src/base/token_reader.h \
	src/base/units.c \
	src/base/units.h \
	src/base/wakeup.c \
	src/base/wakeup.h \
	src/base/wire.h \
	src/diagnose/backlog/backlog.c \
	src/diagnose/backlog/backlog.h \
	src/diagnose/backlog/slot_watch.c \
	src/diagnose/backlog/slot_watch.h \
	src/diagnose/backlog/stats.c \
	src/diagnose/backlog/stats.h \
	src/diagnose/backlog/verdict.c \
	src/diagnose/backlog/verdict.h \
	src/diagnose/doctor/changelog.c \
	src/diagnose/doctor/check.c \
	src/diagnose/doctor/consumer.c \
	src/diagnose/doctor/doctor.c \
	src/diagnose/doctor/doctor.h \
	src/diagnose/doctor/doctor_private.h \
	src/diagnose/doctor/server.c \
	src/diagnose/doctor/tables.c \
	src/diagnose/doctor/triggers.c \
	src/diagnose/explain/explain.c \
	src/diagnose/explain/explain.h \
	src/diagnose/explain/incident.c \
	src/diagnose/explain/incident.h \
	src/diagnose/explain/log_trace.c \
	src/diagnose/explain/log_trace.h \
	src/diagnose/explain/rehearse.c \
	src/diagnose/explain/rehearse.h \
	src/diagnose/explain/repair.c \
	src/diagnose/explain/repair.h \
	src/diagnose/explain/subscriber_error.c \
	src/diagnose/explain/subscriber_error.h \
	src/diagnose/open_report.c \
	src/diagnose/open_report.h \
	src/diagnose/slot_health.c \
	src/diagnose/slot_health.h \
	src/diagnose/standby.c \
	src/diagnose/standby.h \
	src/diagnose/subscriber/arrivals.c \
	src/diagnose/subscriber/columns.c \
	src/diagnose/subscriber/flow.c \
	src/diagnose/subscriber/remedy.c \
	src/diagnose/subscriber/remedy.h \
	src/diagnose/subscriber/rows.c \
	src/diagnose/subscriber/sample.c \
	src/diagnose/subscriber/sample.h \
	src/diagnose/subscriber/servers.c \
	src/diagnose/subscriber/shape.c \
	src/diagnose/subscriber/subscriber.c \
	src/diagnose/subscriber/subscriber.h \
	src/diagnose/subscriber/subscriber_private.h \
	src/diagnose/subscriber/subscriber_schema.c \
	src/diagnose/subscriber/subscriber_schema.h \
	src/diagnose/verify/address.c \
	src/diagnose/verify/address.h \
	src/diagnose/verify/changes.c \
	src/diagnose/verify/changes.h \
	src/diagnose/verify/columns.c \
	src/diagnose/verify/columns.h \
	src/diagnose/verify/compare.c \
	src/diagnose/verify/compare.h \
	src/diagnose/verify/consumer.c \
	src/diagnose/verify/consumer.h \
	src/diagnose/verify/converter.c \
	src/diagnose/verify/converter.h \
	src/diagnose/verify/encoding.c \
	src/diagnose/verify/encoding.h \
	src/diagnose/verify/endpoint.c \
	src/diagnose/verify/endpoint.h \
	src/diagnose/verify/judge.c \
	src/diagnose/verify/judge.h \
	src/diagnose/verify/lag.c \
	src/diagnose/verify/lag.h \
	src/diagnose/verify/listing.c \
	src/diagnose/verify/listing.h \
	src/diagnose/verify/options.h \
	src/diagnose/verify/output.c \
	src/diagnose/verify/output.h \
	src/diagnose/verify/pair.c \
	src/diagnose/verify/pair.h \
	src/diagnose/verify/pass.c \
	src/diagnose/verify/pass.h \
	src/diagnose/verify/plan.c \
	src/diagnose/verify/plan.h \
	src/diagnose/verify/postgres/convert.c \
	src/diagnose/verify/postgres/describe.c \
	src/diagnose/verify/postgres/postgres.c \
	src/diagnose/verify/postgres/postgres.h \
	src/diagnose/verify/postgres/read.c \
	src/diagnose/verify/repair.c \
	src/diagnose/verify/repair.h \
	src/diagnose/verify/review.c \
	src/diagnose/verify/review.h \
	src/diagnose/verify/scan.c \
	src/diagnose/verify/scan.h \
	src/diagnose/verify/sqlite/read.c \
	src/diagnose/verify/sqlite/sqlite.c \
	src/diagnose/verify/sqlite/sqlite.h \
	src/diagnose/verify/sqlite/values.c \
	src/diagnose/verify/text.c \
	src/diagnose/verify/verify.c \
	src/diagnose/verify/verify.h \
	src/diagnose/verify/workspace.c \
	src/diagnose/verify/workspace.h \
	src/diagnose/wording.c \
	src/diagnose/wording.h \
	src/diff/comparison.c \
	src/diff/comparison.h \
	src/diff/comparison_json.c \
	src/diff/ddl.h \
	src/diff/ddl_apply.c \
	src/diff/ddl_find.c \
	src/diff/past_version.c \
	src/diff/past_version.h \
	src/diff/schema_diff.c \
	src/diff/schema_diff.h \
	src/diff/schema_impact.c \
	src/diff/schema_impact.h \
	src/diff/schema_judge.c \
	src/diff/schema_judge.h \
	src/diff/schema_report.c \
	src/diff/schema_report.h \
	src/diff/schema_sql.c \
	src/diff/schema_sql.h \
	src/diff/schema_summary.c \
	src/diff/schema_summary.h \
	src/diff/sequence_diff.c \
	src/diff/sequence_diff.h \
	src/diff/shape.c \
	src/diff/shape.h \
	src/export/debezium.c \
	src/export/debezium_values.c \
	src/export/debezium_values.h \
	src/export/dump.c \
	src/export/dump.h \
	src/export/expectation.c \
	src/export/expectation.h \
	src/export/export.c \
	src/export/export.h \
	src/export/json.c \
	src/export/json_private.h \
	src/export/json_schema.c \
	src/export/mask/cipher.c \
	src/export/mask/cipher.h \
	src/export/mask/mask.c \
	src/export/mask/mask.h \
	src/export/mask/nested.c \
	src/export/mask/pseudonym.c \
	src/export/mask/pseudonym.h \
	src/export/mask/text.c \
	src/export/sql.c \
	src/export/sql_guard.c \
	src/export/sql_guard.h \
	src/export/sql_terms.c \
	src/export/sql_terms.h \
	src/export/text.c \
	src/export/undo/dialect.h \
	src/export/undo/inverse.c \
	src/export/undo/inverse.h \
	src/export/undo/postgres.c \
	src/export/undo/script.c \
	src/export/undo/script.h \
	src/export/undo/sqlite.c \
	src/export/undo/undo.c \
	src/export/undo/undo.h \
	src/filter/filter.h \
	src/filter/judge.c \
	src/filter/names.c \
	src/filter/parse.c \
	src/filter/pattern.c \
	src/filter/pattern.h \
	src/filter/terms.h \
	src/format/capture.c \
	src/format/capture.h \
	src/format/formats.c \
	src/format/formats.h \
	src/format/frame.c \
	src/format/frame.h \
	src/format/images.c \
	src/format/images.h \
	src/format/json/changelog.c \
	src/format/json/changelog.h \
	src/format/json/connect_types.c \
	src/format/json/connect_types.h \
	src/format/json/debezium.c \
	src/format/json/debezium.h \
	src/format/json/documents.c \
	src/format/json/documents.h \
	src/format/json/envelope.c \
	src/format/json/envelope.h \
	src/format/json/own_json.c \
	src/format/json/own_json.h \
	src/format/json/own_json_schema.c \
	src/format/json/row.c \
	src/format/json/row.h \
	src/format/json/wal2json.c \
	src/format/json/wal2json.h \
	src/format/marker.h \
	src/format/pgoutput/binary.c \
	src/format/pgoutput/binary.h \
	src/format/pgoutput/layout.c \
	src/format/pgoutput/marker.c \
	src/format/pgoutput/pgoutput.c \
	src/format/pgoutput/pgoutput.h \
	src/format/pgoutput/types.c \
	src/format/pgoutput/types.h \
	src/format/scanner.c \
	src/format/scanner.h \
	src/format/test_decoding/marker.c \
	src/format/test_decoding/scan.c \
	src/format/test_decoding/test_decoding.c \
	src/format/test_decoding/test_decoding.h \
	src/format/test_decoding/text_records.c \
	src/format/test_decoding/text_records.h \
	src/format/wire_format.h \
	src/guard/drift.c \
	src/guard/drift.h \
	src/guard/drift_baseline.c \
	src/guard/examine.c \
	src/guard/guard.c \
	src/guard/guard.h \
	src/guard/guard_private.h \
	src/guard/route.c \
	src/guard/tables.c \
	src/guard/wal_evidence.c \
	src/guard/wal_evidence.h \
	src/learn/guide.c \
	src/learn/guide.h \
	src/learn/lab.c \
	src/learn/lab.h \
	src/learn/lesson.c \
	src/learn/lesson.h \
	src/learn/player.c \
	src/learn/player.h \
	src/learn/rows.c \
	src/learn/rows.h \
	src/learn/sandbox.c \
	src/learn/sandbox.h \
	src/learn/server.c \
	src/learn/server.h \
	src/learn/session.h \
	src/learn/session_postgres.c \
	src/learn/session_sqlite.c \
	src/learn/shop.c \
	src/learn/shop.h \
	src/learn/syllabus.c \
	src/learn/syllabus.h \
	src/model/catalog_entry.c \
	src/model/catalog_entry.h \
	src/model/change.c \
	src/model/change.h \
	src/model/column_names.c \
	src/model/column_names.h \
	src/model/decimal.c \
	src/model/decimal.h \
	src/model/definition.c \
	src/model/definition.h \
	src/model/event.c \
	src/model/event.h \
	src/model/open_transaction.c \
	src/model/open_transaction.h \
	src/model/position.c \
	src/model/position.h \
	src/model/relation.c \
	src/model/relation.h \
	src/model/relation_set.c \
	src/model/relation_set.h \
	src/model/schema_step.h \
	src/model/stream_info.c \
	src/model/stream_info.h \
	src/model/tally.c \
	src/model/tally.h \
	src/model/transaction.h \
	src/model/xid.c \
	src/model/xid.h \
	src/pg/backlog_start.c \
	src/pg/backlog_start.h \
	src/pg/catalog.c \
	src/pg/catalog.h \
	src/pg/cells.h \
	src/pg/connecting.c \
	src/pg/connection.c \
	src/pg/connection.h \
	src/pg/connector.c \
	src/pg/connector.h \
	src/pg/entries.c \
	src/pg/entries.h \
	src/pg/open_transactions.c \
	src/pg/open_transactions.h \
	src/pg/options.h \
	src/pg/properties.c \
	src/pg/properties.h \
	src/pg/published.c \
	src/pg/published.h \
	src/pg/server_errors.c \
	src/pg/server_errors.h \
	src/pg/server_list.c \
	src/pg/server_list.h \
	src/pg/slots.c \
	src/pg/slots.h \
	src/pg/subscription.c \
	src/pg/subscription.h \
	src/pg/wal_end.c \
	src/pg/wal_end.h \
	src/replica/apply.c \
	src/replica/apply.h \
	src/replica/apply_private.h \
	src/replica/audit.c \
	src/replica/changes.c \
	src/replica/keeper.c \
	src/replica/origin.c \
	src/replica/replica.c \
	src/replica/replica.h \
	src/replica/replica_private.h \
	src/replica/resync.c \
	src/replica/rows.c \
	src/replica/schema_events.c \
	src/replica/shape.c \
	src/replica/tables.c \
	src/report/finding.c \
	src/report/finding.h \
	src/report/grid.c \
	src/report/grid.h \
	src/report/json_line.c \
	src/report/json_line.h \
	src/report/report.c \
	src/report/report.h \
	src/source/changelog/advance.c \
	src/source/changelog/changelog.c \
	src/source/changelog/changelog.h \
	src/source/changelog/changelog_private.h \
	src/source/changelog/continuity.c \
	src/source/changelog/fields.c \
	src/source/changelog/file.c \
	src/source/changelog/logging.c \
	src/source/changelog/reader.c \
	src/source/changelog/records.c \
	src/source/changelog/schema.c \
	src/source/changelog/snapshot.c \
	src/source/changelog/trial.c \
	src/source/file/capture.c \
	src/source/file/capture.h \
	src/source/file/recording.c \
	src/source/file/recording.h \
	src/source/kinds.c \
	src/source/kinds.h \
	src/source/name_check.c \
	src/source/name_check.h \
	src/source/net/net.c \
	src/source/net/net.h \
	src/source/net/rows.c \
	src/source/net/rows.h \
	src/source/options.h \
	src/source/slot/advance.c \
	src/source/slot/blocks.c \
	src/source/slot/catch_up.c \
	src/source/slot/consumer.c \
	src/source/slot/consumer.h \
	src/source/slot/copy.c \
	src/source/slot/looks.c \
	src/source/slot/open.c \
	src/source/slot/peek.c \
	src/source/slot/plugin.c \
	src/source/slot/reader.c \
	src/source/slot/renewal.c \
	src/source/slot/slot.c \
	src/source/slot/slot.h \
	src/source/slot/slot_private.h \
	src/source/slot/snapshot.c \
	src/source/slot/steps.c \
	src/source/slot/steps.h \
	src/source/slot/streaming.c \
	src/source/slot/survey.c \
	src/source/source.c \
	src/source/source.h \
	src/source/stream.c \
	src/source/stream.h \
	src/source/walk.c \
	src/source/walk.h \
	src/source/watch/commit.c \
	src/source/watch/commit.h \
	src/source/watch/frame_log.c \
	src/source/watch/frame_log.h \
	src/source/watch/image.c \
	src/source/watch/image.h \
	src/source/watch/locks.c \
	src/source/watch/locks.h \
	src/source/watch/notifier.c \
	src/source/watch/notifier.h \
	src/source/watch/objects.c \
	src/source/watch/objects.h \
	src/source/watch/page.c \
	src/source/watch/page.h \
	src/source/watch/pairing.c \
	src/source/watch/pairing.h \
	src/source/watch/rescan.c \
	src/source/watch/rescan.h \
	src/source/watch/row_diff.c \
	src/source/watch/row_diff.h \
	src/source/watch/tail.c \
	src/source/watch/tail.h \
	src/source/watch/tree.c \
	src/source/watch/tree.h \
	src/source/watch/wal.c \
	src/source/watch/wal.h \
	src/source/watch/watch.c \
	src/source/watch/watch.h \
	src/sqlite/coverage.c \
	src/sqlite/coverage.h \
	src/sqlite/database.c \
	src/sqlite/database.h \
	src/sqlite/layout.c \
	src/sqlite/layout.h \
	src/sqlite/record.c \
	src/sqlite/record.h \
	src/sqlite/row_json.c \
	src/sqlite/row_json.h \
	src/sqlite/stored_table.c \
	src/sqlite/stored_table.h \
	src/sqlite/tables.c \
	src/sqlite/tables.h \
	src/sqlite/tracking.c \
	src/sqlite/tracking.h \
	src/sqlite/triggers.c \
	src/sqlite/triggers.h \
	src/sqlite/values.c \
	src/sqlite/values.h \
	src/store/assembler.c \
	src/store/assembler.h \
	src/store/cursor.c \
	src/store/cursor.h \
	src/store/history.c \
	src/store/history.h \
	src/store/matches.c \
	src/store/matches.h \
	src/store/offset_list.c \
	src/store/offset_list.h \
	src/store/pending.c \
	src/store/pending.h \
	src/store/recall.c \
	src/store/recall.h \
	src/store/recording.c \
	src/store/recording.h \
	src/store/row_index.c \
	src/store/row_index.h \
	src/store/spool.c \
	src/store/spool.h \
	src/store/statements.c \
	src/store/steps.c \
	src/store/store.c \
	src/store/store.h \
	src/store/store_filter.c \
	src/store/store_filter.h \
	src/store/store_private.h \
	src/store/table_track.c \
	src/store/writer.c

# The lessons are compiled in, so that the program runs from any directory.
LESSONS = \
	src/learn/lessons/01-events.lesson \
	src/learn/lessons/02-transactions.lesson \
	src/learn/lessons/03-polling.lesson \
	src/learn/lessons/04-offsets.lesson \
	src/learn/lessons/05-identity.lesson \
	src/learn/lessons/06-disk.lesson \
	src/learn/lessons/07-duplicates.lesson \
	src/learn/lessons/08-snapshot.lesson \
	src/learn/lessons/09-schema.lesson \
	src/learn/lessons/10-subscription.lesson \
	src/learn/lessons/11-drift.lesson \
	src/learn/lessons/12-uncommitted.lesson \
	src/learn/lessons/13-formats.lesson \
	src/learn/lessons/14-outbox.lesson
INCIDENTS = \
	src/learn/incidents/0-common.lesson \
	src/learn/incidents/1-conflict.lesson \
	src/learn/incidents/2-column.lesson \
	src/learn/incidents/3-disabled.lesson \
	src/learn/incidents/4-no-updates.lesson \
	src/learn/incidents/5-check.lesson \
	src/learn/incidents/6-drift.lesson \
	src/learn/incidents/7-trigger.lesson
dist_noinst_DATA = $(LESSONS) $(INCIDENTS) src/learn/embed.sh
nodist_libcdcscope_a_SOURCES = lesson_texts.c
MOSTLYCLEANFILES = lesson_texts.c
lesson_texts.c: src/learn/embed.sh $(LESSONS) $(INCIDENTS)
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) src/learn/embed.sh lesson_texts $(LESSONS) && \
		$(SHELL) src/learn/embed.sh incident_texts $(INCIDENTS)) > $@.tmp && mv $@.tmp $@
