#!/bin/sh
# A list of ids means the same however it was saved, and a fault in it is placed.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"

printf 'ann,tea,1\nzo\303\253,tea,5\nbo,jam,2\n' | ok quern train - --epochs 1 -o model.qrn
ok quern recommend model.qrn ann "$(printf 'zo\303\253')"
mv out expected

# reads BYTES
reads() {
    printf '%b' "$1" >ids.txt
    ok quern recommend model.qrn --ids ids.txt
    same out expected
}
reads 'ann\rzo\0303\0253\r'
reads 'ann\r\nzo\0303\0253\r\n\032'
reads '\0357\0273\0277ann\n\0357\0273\0277"zo\0303\0253"\n'
reads '\0377\0376a\0n\0n\0\r\0\n\0z\0o\0\0353\0'
reads '\0376\0377\0a\0n\0n\0\n\0z\0o\0\0353'

printf '\377\376a\0n' >ids.txt
fails 'UTF-16 at byte 4' quern recommend model.qrn --ids ids.txt
printf 'ann\r"a\r\nb"\r"bo\r' >ids.txt
fails 'ids.txt:4' quern recommend model.qrn --ids ids.txt
