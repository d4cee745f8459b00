#!/bin/sh
# The collection of sample inputs that lies beside the repository, where there is one.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

need_shared
need_program python3
grep -q 'define HAVE_LIBARCHIVE 1' "$build/config.h" || skip "built without libarchive"
ok python3 "$shared/inputs/check" "$build/quern"
ok python3 "$shared/inputs/check" "$build/quern" "$shared/reported"
