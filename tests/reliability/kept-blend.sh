#!/bin/sh
# The blend in blend/ must give the lists beside it for ever. `kept-blend.sh --write` made both, and
# must not be run again: if this fails, mend the reader.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"

kept=$top/tests/reliability/blend

# Every pair's score is compared, so that rounding cannot change which items are listed.
print_lists() {
    printf 'i3\ni4\n' >cart.txt
    {
        quern recommend "$kept/model.qrn" u0 u1 described stranger -n 99 -q
        quern recommend "$kept/model.qrn" --basket cart.txt -n 99 -q
    } | sort
}

# Data this small gets the usual weights, and so every part.
if [ "${1-}" = --write ]; then
    awk 'BEGIN { print "user,item,plays,timestamp"
        for (u = 0; u < 24; u++) for (k = 0; k < 6; k++)
            print "u" u ",i" (u * u + k * (1 + u % 3)) % 16 "," 1 + (u + k) % 4 "," 1700000000 + 9000 * u + 7000 * k }' >plays.csv
    seq 0 17 | awk 'BEGIN { print "item,genre" } { print "i" $1 ",g" $1 % 3 }' >items.csv
    seq 0 23 | awk 'BEGIN { print "user,town\ndescribed,t0" } { print "u" $1 ",t" $1 % 2 }' >users.csv
    mkdir -p "$kept"
    quern train plays.csv --implicit --for lists --repeats --rank 4 \
        --item-features items.csv --user-features users.csv -o "$kept/model.qrn"
    print_lists >"$kept/lists.txt"
fi

ok quern verify "$kept/model.qrn"
print_lists >lists.txt
equal "$(cut -f1,2 lists.txt)" "$(cut -f1,2 "$kept/lists.txt")"
paste lists.txt "$kept/lists.txt" | awk -F '\t' '($3 - $6) ^ 2 > 1e-8 * (1 + $6 ^ 2)' >out
is out ''

printf 'user,item,plays,timestamp\nu0,i16,1,1700300000\n' >later.csv
ok quern fold-in "$kept/model.qrn" later.csv --implicit -o further.qrn
ok quern verify further.qrn
