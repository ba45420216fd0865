#!/bin/sh
# Prints C source that holds the given files as the strings of `lesson_texts`.
set -eu
echo '#include "learn/syllabus.h"'
echo 'const char *const lesson_texts[] = {'
for file; do
    echo '(const char[]){'
    od -An -v -to1 "$file" | sed "s/ *\([0-7]\{3\}\)/'\\\\\1',/g"
    echo '0},'
done
echo 'NULL};'
