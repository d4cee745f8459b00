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

# This runs thousands of commands, so it starts few others. It also makes each file anew: ext4 waits
# for the disk when one that was truncated is closed.

# Runs quern with these words, and sets $status and $said.
attempt() {
    status=0
    said=$(exec quern "$@" -q 2>&1 >>result </dev/null) || status=$?
}

# Runs the command in $line on it.qrn. If it succeeds, $outcome stands for all that it produced.
attempt_line() {
    # shellcheck disable=SC2086 # the line is a list of words
    attempt ${line%%FILE*}it.qrn${line#*FILE}
    if [ $status = 0 ]; then
        outcome=$(find result made -type f -exec cksum {} + | sort)
        rm -r result made
        mkdir made
    elif [ -s result ]; then
        rm result
    fi
}

# refused WHO
refused() {
    [ $status = 1 ] || fail "$sample, $harm: $1 exited with $status: $said"
    case $said in *it.qrn*) ;; *) fail "$sample, $harm: $1 did not name the file: $said" ;; esac
    for left in made/* made/.[!.]*; do
        [ ! -e "$left" ] || fail "$sample, $harm: $1 left $left behind"
    done
}

check() {
    echo "$sample, $harm"
    attempt verify it.qrn
    refused verify
    number=0
    while read -r line; do
        number=$((number + 1))
        attempt_line
        if [ $status = 0 ]; then
            echo "$outcome" | cmp -s - sound-$number || fail "$sample, $harm: $line gave another result"
        else
            refused "$line"
        fi
    done <commands
    rm it.qrn
}

try_sample() {
    mkdir "$sample.d" "$sample.d/made"
    cp ./*.qrn net.config "$sample.d"
    cd "$sample.d"
    commands_for "$sample" >commands
    cp "$sample" it.qrn
    ok quern verify it.qrn
    number=0
    while read -r line; do
        number=$((number + 1))
        attempt_line
        [ $status = 0 ] || fail "$line fails on the sound $sample: $said"
        echo "$outcome" >sound-$number
    done <commands
    rm it.qrn

    size=$(wc -c <"$sample")
    head -c $((size - 1)) "$sample" >it.qrn
    harm="cut by a byte"
    check
    at=$((stride / 12))
    while [ $at -lt "$size" ]; do
        cp "$sample" it.qrn
        byte=$(od -An -tu1 -j $at -N 1 it.qrn)
        printf '%b' "\\0$(printf %o $((byte ^ 4)))" | dd of=it.qrn bs=1 seek=$at conv=notrunc 2>>dd.log
        harm="byte $at flipped"
        check
        at=$((at + stride))
    done
}

make_samples 12 10
ok quern train ratings.qrn --for lists --repeats --rank 3 -o blend.qrn
jobs=
for sample in *.qrn; do
    try_sample &
    jobs="$jobs $!"
done
failures=0
for job in $jobs; do
    wait "$job" || failures=$((failures + 1))
done
equal $failures 0
