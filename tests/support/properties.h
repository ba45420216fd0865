/* What must hold whatever the input. A check that fails aborts, which is how libFuzzer hears. */
#ifndef CDCSCOPE_TESTS_SUPPORT_PROPERTIES_H
#define CDCSCOPE_TESTS_SUPPORT_PROPERTIES_H

#include "tests/support/rig.h"

#define REQUIRE(condition) ((condition) ? (void)0 : property_failed(__FILE__, __LINE__, #condition))
_Noreturn void property_failed(const char *file, int line, const char *condition);

int LLVMFuzzerTestOneInput(const char *data, size_t size);

/* Valid UTF-8 that gives a terminal no command but tabs and line breaks. */
bool is_safe_text(Slice text);
/* SQLite's opinion, as one that is independent of ours. */
bool sqlite_accepts_json(Slice text);

/* The store agrees with itself, and every export of it is well formed. */
void require_sound_stream(Rig *rig);
/* The same, after scanning the records that stand between the separators. */
void require_sound_records(Format format, Slice records, const char *separator);

#endif
