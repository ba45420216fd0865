#!/bin/sh
# Usage: embed.sh NAME FILE...
# Prints C source that holds the files as the strings of the array NAME.
set -eu
echo '#include "learn/syllabus.h"'
echo "const char *const $1[] = {"
shift
for file; do
    echo '(const char[]){'
    od -An -v -to1 "$file" | sed "s/ *\([0-7]\{3\}\)/'\\\\\1',/g"
    echo '0},'
done
echo 'NULL};'
