#!/bin/sh
# Runs that replace one file take turns, and one that could not replace it does no work.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"

ratings 30 20 >r.csv
ok quern train r.csv -o base.qrn --rank 2 --no-search
printf 'second,i1,4\nsecond,i2,2\n' >second.csv
printf 'first,i1,4\nsecond,i1,4\n' >pairs.csv
mkfifo slow
ln -s m.qrn link.qrn

# Starts a run that holds m.qrn until `release` gives it the ratings.
hold() {
    cp base.qrn m.qrn
    quern "$@" 2>first.err &
    first=$!
    exec 3>slow
}

release() {
    { cat r.csv && echo first,i1,4; } >&3
    exec 3>&-
    wait $first || fail 'the first run failed'
}

# Starts a run that reads the file $1, and returns once that run is waiting.
queue() {
    input=$1
    shift
    : >err
    quern "$@" <"$input" 2>err 3>&- &
    second=$!
    until grep -q waiting err; do
        kill -0 $second 2>/dev/null || fail 'the second run did not wait'
        sleep 0.02
    done
}

for holder in 'fold-in m.qrn slow -o m.qrn' 'train slow --from m.qrn -o link.qrn --epochs 1' \
    'train slow -o m.qrn --epochs 1 --no-search'; do
    # shellcheck disable=SC2086 # several words
    hold $holder
    ok quern predict m.qrn r.csv # a reader never waits
    queue /dev/null fold-in m.qrn second.csv -o m.qrn
    release
    wait $second || fail 'the second run failed'
    ok quern predict m.qrn pairs.csv --header no --strict
done

# A run that was handed the old file cannot read the new one.
hold fold-in m.qrn slow -o m.qrn
queue m.qrn fold-in - second.csv -o m.qrn
release
if wait $second; then fail 'a stale model was written'; fi
has err 'another run has replaced m.qrn'

# A waiting run can be stopped, and a killed one leaves no lock.
hold fold-in m.qrn slow -o m.qrn
queue /dev/null train r.csv -o m.qrn
kill -TERM $second
wait $second || true
has err 'no file was written'
kill -KILL $first
wait $first || true
exec 3>&-
ok quern fold-in m.qrn second.csv -o m.qrn
lacks err waiting

# Only root can set up another user's file.
as_nobody() {
    setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}
chmod 1777 .
chmod 666 m.qrn
chmod 644 r.csv
cp "$build/quern" quern
as_nobody ./quern --version >/dev/null 2>&1 || exit 0
fails 'its directory is sticky' as_nobody ./quern train r.csv -o m.qrn
lacks err epoch
ok as_nobody ./quern train r.csv -o own.qrn --epochs 1
ok as_nobody ./quern train r.csv -o own.qrn --epochs 1
chown 65534 .
ok as_nobody ./quern train r.csv -o m.qrn --epochs 1
