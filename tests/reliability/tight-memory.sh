#!/bin/sh
# The commands that use BLIS, around the tightest `ulimit -v` that they accept. None may abort.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"

# within KILOBYTES ARGUMENT...
within() (
    # shellcheck disable=SC3045 # dash and bash have it
    ulimit -v "$1"
    shift
    exec quern "$@" >out 2>err
)

ample=1000000
within $ample --version || skip 'this build cannot start under a limit on memory'

# search ARGUMENT...: halves the gap between a limit that is refused and one that is enough.
search() {
    refused=$least enough=$ample
    ok quern "$@"
    while [ $((enough - refused)) -gt 1000 ]; do
        limit=$(((refused + enough) / 2)) status=0
        within $limit "$@" || status=$?
        case $status in
        0) enough=$limit ;;
        1) refused=$limit && cp err refusal ;;
        *) fail "quern $* exited with $status within $limit kB" ;;
        esac
    done
    has refusal 'matrix products need'
    rm refusal
}

least=10000
until within $least --version; do least=$((least + 10000)); done

ratings 30 30 >ratings.csv
ok quern convert ratings.csv --implicit -o ratings.qrn
striped_images 12 1 >images.csv
striped_config >net.config
ok quern cnn import images.csv --shape 1x6x8 -o images.qrn
ok quern cnn init net.config -o net.qrn

search train ratings.qrn --solver als --epochs 1 --threads 1 -o model.qrn
search recommend model.qrn --all --threads 2
search eval model.qrn ratings.qrn --threads 2
search cnn predict net.qrn images.qrn --threads 2
