#!/bin/sh
# What every command does about its paths, its standard streams and a terminal.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 400 300 >r.csv
cp r.csv original
ok quern convert r.csv -o r.qrn

# No output may destroy an input, by any name.
ln r.csv hard
ln -s r.csv soft
for output in r.csv ./r.csv hard soft; do
    fails 'would overwrite the input' quern convert r.csv -o $output
done
fails 'would overwrite the input' quern convert - -o hard <r.csv
fails 'would overwrite the input' quern train r.csv -o m.qrn --log soft
same r.csv original
misused 'the same file' quern split r.qrn --train a.qrn --test ./a.qrn
fails 'is a directory' quern train r.qrn -o .
fails 'nowhere/m.qrn' quern train r.qrn -o nowhere/m.qrn
equal "$(lines err)" 1
ok quern train r.qrn -o m.qrn --rank 2 --epochs 1 --quiet
is err ''
ln -s m.qrn current
fails 'current is a .qrn file' quern train r.qrn --from m.qrn -o n.qrn --log current
ok quern verify m.qrn

# A closed pipe ends quietly; a full disk and a closed stream do not.
quern dump r.qrn 2>err | head -n 1 >out
is err ''
equal "$(lines out)" 1
for words in 'dump r.qrn' 'info r.qrn' --help --version 'train --help'; do
    fails 'No space left' sh -c "quern $words >/dev/full"
done
fails 'standard output' sh -c 'quern dump r.qrn >&-'
ok sh -c 'quern convert r.csv -o closed.qrn 2>&-'
same closed.qrn r.qrn

# The reader of a pipe takes one line, which leaves the command stalled in the middle of its work.
mkfifo pipe
stall() {
    quern dump "$1" >pipe 2>err &
    exec 3<pipe
    read -r _ <&3
    status=0
}

stall r.qrn
kill -TERM $!
wait $! 2>/dev/null || status=$?
equal $status 143
exec 3<&-

ratings 1500 600 | quern convert - -o cut.qrn --quiet
stall cut.qrn
: >cut.qrn
cat <&3 >/dev/null
wait $! 2>/dev/null || status=$?
equal $status 1
has err 'cut.qrn was truncated'

# The bar and the curve appear on a terminal only.
ok quern train r.qrn -o m.qrn --rank 2 --epochs 3
lacks err "$(printf '\r')"
need_program script
endless='quern train r.qrn -o m.qrn --rank 512 --epochs 100000 --time-budget 1'
ok env TERM=xterm script -qec "$endless" /dev/null </dev/null
has out '% '
has out "$(printf '\r\033[K')"
