# shellcheck shell=sh
# Helpers for the command tests. A test starts with
#
#     # shellcheck source=tests/commands/common.sh
#     . "$(dirname "$0")/common.sh"
#
# and is then in an empty directory of its own, with quern on the PATH. The first failure ends it.
# To run one alone: QUERN=build/quern tests/commands/NAME.sh
set -eu

top=$(cd "$(dirname "$0")/../.." && pwd)
shared=${QUERN_SHARED:-$top/../shared}
build=$(cd "$(dirname "${QUERN:-./quern}")" && pwd)
PATH=$build:$PATH
LC_ALL=C
export LC_ALL
# shellcheck disable=SC2034 # for the tests
tab=$(printf '\t')

scratch=$(mktemp -d)
trap 'cd / && rm -rf "$scratch"' EXIT
trap 'exit 99' HUP INT TERM
cd "$scratch"

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    for stream in out err; do
        if [ -s "$stream" ]; then head -n 20 "$stream" | sed "s/^/$stream: /" >&2; fi
    done
    exit 1
}

skip() {
    printf 'skipped: %s\n' "$*"
    exit 77
}

need_shared() {
    [ -d "$shared" ] || skip "$shared is absent"
}

need_program() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

# exits STATUS COMMAND...: runs it, leaving its output in the files `out` and `err`.
exits() {
    expected_status=$1
    shift
    printf '+ %s\n' "$*"
    actual_status=0
    "$@" >out 2>err || actual_status=$?
    [ "$actual_status" = "$expected_status" ] ||
        fail "$* exited with $actual_status, not $expected_status"
}

ok() {
    exits 0 "$@"
}

# fails TEXT COMMAND...: it must exit with 1 and say TEXT.
fails() {
    expected_text=$1
    shift
    exits 1 "$@"
    has err "$expected_text"
}

# misused TEXT COMMAND...: it must exit with 2 and say TEXT.
misused() {
    expected_text=$1
    shift
    exits 2 "$@"
    has err "$expected_text"
}

# has FILE TEXT, lacks FILE TEXT: plain text, not a pattern.
has() {
    grep -aqF -e "$2" "$1" || fail "$1 lacks '$2'"
}

lacks() {
    if grep -aqF -e "$2" "$1"; then fail "$1 has '$2'"; fi
}

# is FILE TEXT: the whole file, with \t and \n as in printf.
is() {
    printf '%b' "$2" | cmp -s - "$1" || fail "$1 is not '$2'"
}

same() {
    cmp "$1" "$2" || fail "$1 and $2 differ"
}

equal() {
    [ "$1" = "$2" ] || fail "'$1' is not '$2'"
}

absent() {
    [ ! -e "$1" ] || fail "$1 exists"
}

# holds 'A < B': a comparison of real numbers, in awk's syntax.
holds() {
    awk "BEGIN { exit !($1) }" || fail "not true: $1"
}

lines() {
    awk 'END { print NR }' "$1"
}

# value NAME: its value among the name/value lines in `out`.
value() {
    awk -F '\t' -v name="$1" '$1 == name { print $2; found = 1 } END { exit !found }' out ||
        fail "no value named $1"
}

# ratings USERS ITEMS: CSV with a header, in which about half of all pairs have a rating of 1 to 5
# that a model of rank 2 can learn. Users are u0, u1, ... and items i0, i1, ...
ratings() {
    awk -v users="$1" -v items="$2" 'BEGIN {
        print "user,item,rating"
        state = 1
        for (u = 0; u < users; u++)
            for (i = 0; i < items; i++) {
                state = state * 16807 % 2147483647
                if (state % 100 >= 50) continue
                score = 3 + 1.2 * sin(u) * sin(2 * i) + 0.8 * cos(3 * u) * cos(5 * i) + 0.4 * sin(i)
                printf "u%d,i%d,%d\n", u, i, (score < 1 ? 1 : score > 5 ? 5 : score + 0.5)
            }
    }'
}

# Sets $python to an interpreter that has NumPy, or skips the test.
need_numpy() {
    for python in "${PYTHON:-python3}" /usr/bin/python3; do
        if "$python" -c 'import numpy' 2>/dev/null; then return; fi
    done
    skip "NumPy is not installed"
}

# striped_images COUNT SEED: CSV of noisy 6x8 images, labelled -5 if their stripes lie, 7 if they
# stand and 30 if there are none. striped_config is a network that can learn them.
striped_images() {
    awk -v count="$1" -v state="$2" 'BEGIN {
        for (i = 0; i < count; i++) {
            printf "%d", (i % 3 == 0 ? -5 : i % 3 == 1 ? 7 : 30)
            for (p = 0; p < 48; p++) {
                state = state * 16807 % 2147483647
                bright = i % 3 == 0 ? int(p / 8) % 2 : i % 3 == 1 ? p % 2 : 0
                printf ",%d", 150 * bright + int(state % 100 / 50) * 60
            }
            print ""
        }
    }'
}

striped_config() {
    printf '%s;\n' 'L = 2' 'LC = 1' 'LF = 1' 'wd_input = [8]' 'ht_input = [6]' 'ch_input = [1,4]' \
        'wd_pad_added = [1]' 'wd_filter = [3]' 'strides = [1]' 'wd_subimage_pool = [2]' \
        'full_neurons = [3]'
}
