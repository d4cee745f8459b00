#!/bin/sh
# The collection of sample inputs that lies beside the repository, where there is one.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

need_shared
need_program python3
for feature in LIBARCHIVE JSON_C; do
    grep -q "define HAVE_$feature 1" "$build/config.h" || skip "built without $feature"
done
ok python3 "$shared/inputs/check" "$build/quern"
