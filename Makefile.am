AM_CPPFLAGS = -include config.h -I$(srcdir)/src -I$(srcdir) \
	$(LIBPQ_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) $(TRE_CFLAGS) $(NCURSES_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
ARFLAGS = cr
CORE_LIBS = libcdcscope.a $(LIBPQ_LIBS) $(SQLITE_LIBS) $(JANSSON_LIBS) $(TRE_LIBS) $(ICONV_LIBS)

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
	tests/unit/store
FUZZERS = \
	tests/fuzz/capture \
	tests/fuzz/changelog \
	tests/fuzz/connector \
	tests/fuzz/debezium \
	tests/fuzz/filter \
	tests/fuzz/frame \
	tests/fuzz/json_text \
	tests/fuzz/lesson \
	tests/fuzz/own_json \
	tests/fuzz/pgoutput \
	tests/fuzz/subscriber_error \
	tests/fuzz/test_decoding \
	tests/fuzz/typed_values
EXTRA_PROGRAMS = $(FUZZERS)

EXTRA_DIST = NEWS.md bootstrap docs tests/bench tests/cases tests/e2e tests/fixtures tests/from-tarball tests/fuzz/run tests/fuzz/seeds \
	tests/on-postgres tests/picture.py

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

check-all: check
	$(srcdir)/tests/on-postgres 14 $(MAKE) $(AM_MAKEFLAGS) check-e2e check-libpq
	$(srcdir)/tests/on-postgres 18 $(MAKE) $(AM_MAKEFLAGS) check-e2e check-libpq
	$(MAKE) $(AM_MAKEFLAGS) check-threads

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

bench: cdcscope$(EXEEXT)
	@$(WITH_TEST_TOOLS) $(PYTHON) $(srcdir)/tests/bench/bench.py $(BENCH)

picture: cdcscope$(EXEEXT)
	$(WITH_TEST_TOOLS) $(PYTHON) $(srcdir)/tests/picture.py $(srcdir)/docs/screen.png

installcheck-local:
	cd / && '$(DESTDIR)$(bindir)/cdcscope' --version

dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .pytest_cache \) -prune -exec rm -rf {} +

distclean-local:
	rm -rf build-coverage build-fuzz build-threads

.PHONY: unit-tests check-unit check-e2e configure-variant check-all check-libpq check-threads \
	coverage fuzz bench picture

bin_PROGRAMS = cdcscope
cdcscope_LDADD = $(CORE_LIBS) $(NCURSES_LIBS)
cdcscope_DEPENDENCIES = libcdcscope.a
cdcscope_SOURCES = \
	src/cli/advance_command.c \
	src/cli/apply_command.c \
	src/cli/backlog_command.c \
	src/cli/capture_ddl_command.c \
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
	src/cli/record_command.c \
	src/cli/schema_command.c \
	src/cli/slots_command.c \
	src/cli/track_command.c \
	src/cli/view_command.c \
	src/cli/viewer_options.c \
	src/cli/viewer_options.h \
	ui/actions.c \
	ui/actions.h \
	ui/app.c \
	ui/app.h \
	ui/attachment.c \
	ui/attachment.h \
	ui/chrome.c \
	ui/chrome.h \
	ui/dispatch.c \
	ui/dispatch.h \
	ui/errand.c \
	ui/errand.h \
	ui/header.c \
	ui/header.h \
	ui/keys.h \
	ui/line.c \
	ui/line.h \
	ui/parts/definitions.c \
	ui/parts/definitions.h \
	ui/parts/detail.c \
	ui/parts/detail.h \
	ui/parts/event_line.c \
	ui/parts/event_line.h \
	ui/parts/excerpt.c \
	ui/parts/excerpt.h \
	ui/parts/lineage.c \
	ui/parts/lineage.h \
	ui/parts/outline.c \
	ui/parts/outline.h \
	ui/parts/remarks.c \
	ui/parts/remarks.h \
	ui/parts/row_line.c \
	ui/parts/row_line.h \
	ui/parts/seek.c \
	ui/parts/seek.h \
	ui/parts/stream_state.c \
	ui/parts/stream_state.h \
	ui/parts/timeline.c \
	ui/parts/timeline.h \
	ui/parts/value_layout.c \
	ui/parts/value_layout.h \
	ui/screen.c \
	ui/screen.h \
	ui/style.h \
	ui/terminal.c \
	ui/terminal.h \
	ui/tutor.c \
	ui/tutor.h \
	ui/viewer.c \
	ui/viewer.h \
	ui/views/advance.c \
	ui/views/advance.h \
	ui/views/attach.c \
	ui/views/attach.h \
	ui/views/help.c \
	ui/views/help.h \
	ui/views/history.c \
	ui/views/history.h \
	ui/views/pager.c \
	ui/views/pager.h \
	ui/views/raw.c \
	ui/views/raw.h \
	ui/views/replica.c \
	ui/views/replica.h \
	ui/views/reports.c \
	ui/views/reports.h \
	ui/views/schema.c \
	ui/views/schema.h \
	ui/views/stream.c \
	ui/views/stream.h \
	ui/views/value.c \
	ui/views/value.h \
	ui/widgets/editor.c \
	ui/widgets/editor.h \
	ui/widgets/hex.c \
	ui/widgets/hex.h \
	ui/widgets/list.c \
	ui/widgets/list.h \
	ui/widgets/prose.c \
	ui/widgets/prose.h \
	ui/widgets/sides.c \
	ui/widgets/sides.h \
	ui/widgets/value_text.c \
	ui/widgets/value_text.h

# Everything that needs no terminal, shared with the unit tests and the fuzzers.
noinst_LIBRARIES = libcdcscope.a
libcdcscope_a_SOURCES = \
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
	src/base/job.c \
	src/base/job.h \
	src/base/json_text.c \
	src/base/json_text.h \
	src/base/map.c \
	src/base/map.h \
	src/base/private_file.c \
	src/base/private_file.h \
	src/base/report.c \
	src/base/report.h \
	src/base/signals.c \
	src/base/signals.h \
	src/base/slice.c \
	src/base/slice.h \
	src/base/sql_text.c \
	src/base/sql_text.h \
	src/base/string_list.c \
	src/base/string_list.h \
	src/base/suspension.c \
	src/base/suspension.h \
	src/base/text.c \
	src/base/text.h \
	src/base/timestamp.c \
	src/base/timestamp.h \
	src/base/units.c \
	src/base/units.h \
	src/base/wakeup.c \
	src/base/wakeup.h \
	src/base/wire.h \
	src/decode/capture.c \
	src/decode/capture.h \
	src/decode/changelog.c \
	src/decode/changelog.h \
	src/decode/connector.c \
	src/decode/connector.h \
	src/decode/debezium.c \
	src/decode/debezium.h \
	src/decode/debezium_types.c \
	src/decode/frame.c \
	src/decode/frame.h \
	src/decode/json_row.c \
	src/decode/json_row.h \
	src/decode/own_json.c \
	src/decode/own_json.h \
	src/decode/pg_types.c \
	src/decode/pg_types.h \
	src/decode/pgoutput.c \
	src/decode/pgoutput.h \
	src/decode/pgoutput_fields.c \
	src/decode/scanner.c \
	src/decode/scanner.h \
	src/decode/subscriber_error.c \
	src/decode/subscriber_error.h \
	src/decode/test_decoding.c \
	src/decode/test_decoding.h \
	src/decode/test_decoding_scan.c \
	src/decode/text_records.c \
	src/decode/text_records.h \
	src/export/debezium.c \
	src/export/export.c \
	src/export/export.h \
	src/export/json.c \
	src/export/sql.c \
	src/export/text.c \
	src/learn/guide.c \
	src/learn/guide.h \
	src/learn/lab.c \
	src/learn/lab.h \
	src/learn/lesson.c \
	src/learn/lesson.h \
	src/learn/mirror.c \
	src/learn/mirror.h \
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
	src/model/change.c \
	src/model/change.h \
	src/model/comparison.c \
	src/model/comparison.h \
	src/model/comparison_json.c \
	src/model/decimal.c \
	src/model/decimal.h \
	src/model/definition.c \
	src/model/definition.h \
	src/model/drift.c \
	src/model/drift.h \
	src/model/drift_baseline.c \
	src/model/event.c \
	src/model/event.h \
	src/model/filter.h \
	src/model/filter_judge.c \
	src/model/filter_names.c \
	src/model/filter_parse.c \
	src/model/filter_terms.h \
	src/model/pattern.c \
	src/model/pattern.h \
	src/model/position.c \
	src/model/position.h \
	src/model/relation.c \
	src/model/relation.h \
	src/model/relation_set.c \
	src/model/relation_set.h \
	src/model/schema_diff.c \
	src/model/schema_diff.h \
	src/model/schema_impact.c \
	src/model/schema_impact.h \
	src/model/sequence_diff.c \
	src/model/sequence_diff.h \
	src/model/stream_info.c \
	src/model/stream_info.h \
	src/model/tally.c \
	src/model/tally.h \
	src/model/transaction.h \
	src/ops/advance.c \
	src/ops/advance.h \
	src/ops/advance_preview.c \
	src/ops/backlog.c \
	src/ops/backlog.h \
	src/ops/capture_ddl.c \
	src/ops/capture_ddl.h \
	src/ops/census.c \
	src/ops/census.h \
	src/ops/doctor.c \
	src/ops/doctor.h \
	src/ops/doctor_changelog.c \
	src/ops/doctor_check.c \
	src/ops/doctor_private.h \
	src/ops/doctor_server.c \
	src/ops/doctor_subscriber.c \
	src/ops/doctor_tables.c \
	src/ops/dump.c \
	src/ops/dump.h \
	src/ops/explain.c \
	src/ops/explain.h \
	src/ops/grid.c \
	src/ops/grid.h \
	src/ops/guard.c \
	src/ops/guard.h \
	src/ops/guard_examine.c \
	src/ops/guard_private.h \
	src/ops/guard_route.c \
	src/ops/guard_tables.c \
	src/ops/incident.c \
	src/ops/incident.h \
	src/ops/json_line.c \
	src/ops/json_line.h \
	src/ops/name_check.c \
	src/ops/name_check.h \
	src/ops/repair.c \
	src/ops/repair.h \
	src/ops/slot_health.c \
	src/ops/slot_health.h \
	src/ops/slot_watch.c \
	src/ops/slot_watch.h \
	src/ops/sql_guard.c \
	src/ops/sql_guard.h \
	src/ops/track.c \
	src/ops/track.h \
	src/ops/verdict.c \
	src/ops/verdict.h \
	src/ops/wal_evidence.c \
	src/ops/wal_evidence.h \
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
	src/replica/shape.c \
	src/replica/tables.c \
	src/source/capture_source.c \
	src/source/capture_source.h \
	src/source/observer.c \
	src/source/observer.h \
	src/source/options.h \
	src/source/postgres/catalog.c \
	src/source/postgres/catalog.h \
	src/source/postgres/catch_up.c \
	src/source/postgres/connecting.c \
	src/source/postgres/connection.c \
	src/source/postgres/connection.h \
	src/source/postgres/peek.c \
	src/source/postgres/renewal.c \
	src/source/postgres/server_errors.c \
	src/source/postgres/server_errors.h \
	src/source/postgres/server_list.c \
	src/source/postgres/server_list.h \
	src/source/postgres/slot_advance.c \
	src/source/postgres/slot_copy.c \
	src/source/postgres/slot_private.h \
	src/source/postgres/slot_reader.c \
	src/source/postgres/slot_source.c \
	src/source/postgres/slot_source.h \
	src/source/postgres/slots.c \
	src/source/postgres/slots.h \
	src/source/postgres/snapshot.c \
	src/source/postgres/streaming.c \
	src/source/postgres/subscription.c \
	src/source/postgres/subscription.h \
	src/source/postgres/survey.c \
	src/source/recording_source.c \
	src/source/recording_source.h \
	src/source/source.c \
	src/source/source.h \
	src/source/sqlite/changelog_continuity.c \
	src/source/sqlite/changelog_file.c \
	src/source/sqlite/changelog_logging.c \
	src/source/sqlite/changelog_private.h \
	src/source/sqlite/changelog_reader.c \
	src/source/sqlite/changelog_source.c \
	src/source/sqlite/changelog_source.h \
	src/source/sqlite/changelog_watch.c \
	src/source/sqlite/layout.c \
	src/source/sqlite/layout.h \
	src/source/sqlite/table_snapshot.c \
	src/source/sqlite/tables.c \
	src/source/sqlite/tables.h \
	src/source/sqlite/triggers.c \
	src/source/sqlite/triggers.h \
	src/store/cursor.c \
	src/store/cursor.h \
	src/store/database.c \
	src/store/database.h \
	src/store/history.c \
	src/store/history.h \
	src/store/intake.c \
	src/store/matches.c \
	src/store/matches.h \
	src/store/recall.c \
	src/store/recall.h \
	src/store/recording.c \
	src/store/recording.h \
	src/store/row_index.c \
	src/store/row_index.h \
	src/store/sieve.c \
	src/store/sieve.h \
	src/store/spool.c \
	src/store/spool.h \
	src/store/store.c \
	src/store/store.h \
	src/store/store_private.h \
	src/store/table_track.c \
	src/stream/stream.c \
	src/stream/stream.h \
	src/stream/walk.c \
	src/stream/walk.h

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
	src/learn/lessons/10-subscription.lesson
dist_noinst_DATA = $(LESSONS) src/learn/embed.sh
nodist_libcdcscope_a_SOURCES = lesson_texts.c
MOSTLYCLEANFILES = lesson_texts.c
lesson_texts.c: src/learn/embed.sh $(LESSONS)
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) src/learn/embed.sh $(LESSONS)) > $@.tmp && mv $@.tmp $@
