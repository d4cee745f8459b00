#!/bin/sh
# Given a cut file or a flipped byte, verify fails, and every other command either refuses the file
# by name and writes nothing, or gives the undamaged result. damage.c tries every byte through the
# library; here QUERN_TEST_STRIDE says how far apart they are.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"
# shellcheck source=tests/reliability/samples.sh
. "$top/tests/reliability/samples.sh"

if [ "${QUERN_TEST_FULL:-0}" = 1 ]; then stride=37; else stride=1201; fi
stride=${QUERN_TEST_STRIDE:-$stride}

# Runs the command in $line on it.qrn. Sets $status, and leaves all that it produced in `result`.
attempt() {
    rm -rf made
    mkdir made
    status=0
    # shellcheck disable=SC2086 # the line is a list of words
    quern ${line%%FILE*}it.qrn${line#*FILE} -q >result 2>err </dev/null || status=$?
    if [ $status = 0 ]; then find made -type f -exec cksum {} + | sort >>result; fi
}

# check HARM
check() {
    echo "$sample, $1"
    fails it.qrn quern verify it.qrn
    number=0
    while read -r line; do
        number=$((number + 1))
        attempt
        case $status in
        0) cmp -s result sound-$number || fail "$line gave another result" ;;
        1) has err it.qrn && { rmdir made || fail "$line left output behind"; } ;;
        *) fail "$line exited with $status" ;;
        esac
    done <commands
}

make_samples 12 10
for sample in *.qrn; do
    commands_for "$sample" >commands
    cp "$sample" it.qrn
    ok quern verify it.qrn
    number=0
    while read -r line; do
        number=$((number + 1))
        attempt
        [ $status = 0 ] || fail "$line fails on the sound $sample"
        mv result sound-$number
    done <commands

    size=$(wc -c <"$sample")
    head -c $((size - 1)) "$sample" >it.qrn
    check "cut by a byte"
    at=$((stride / 12))
    while [ $at -lt "$size" ]; do
        cp "$sample" it.qrn
        byte=$(od -An -tu1 -j $at -N 1 it.qrn)
        printf '%b' "\\0$(printf %o $((byte ^ 4)))" | dd of=it.qrn bs=1 seek=$at conv=notrunc 2>err
        check "byte $at flipped"
        at=$((at + stride))
    done
done
