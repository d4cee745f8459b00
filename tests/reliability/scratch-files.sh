#!/bin/sh
# A piped .mat file is copied to $TMPDIR, where not even kill -9 leaves it.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"

[ -x "$build/tests/reliability/write_mat" ] || skip "quern was built without matio"
ok "$build/tests/reliability/write_mat"
ok quern cnn import v5.mat -o expected.qrn
mkdir spill
export TMPDIR="$scratch/spill"
mkfifo pipe

for file in v*.mat; do
    # shellcheck disable=SC2002 # it must be a pipe
    cat "$file" | ok quern cnn import - -o got.qrn
    same got.qrn expected.qrn

    # More than a pipe holds, so that the copy is under way when head ends.
    quern cnn import pipe -o never.qrn &
    exec 3>pipe
    cat "$file" /dev/zero | head -c 2000000 >&3
    kill -9 $!
    wait $! || true
    exec 3>&-
    equal "$(ls -A spill)" ''
done

rmdir spill
# shellcheck disable=SC2002 # it must be a pipe
cat v5.mat | fails "cannot make a temporary file in $TMPDIR" quern cnn import - -o never.qrn
