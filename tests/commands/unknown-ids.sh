#!/bin/sh
# Ids whose counts are all 0 are unknown, and `similar` can skip unknown ids.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 40 30 >counts.csv
printf 'idle,i1,0\nidle,i2,0\n' >>counts.csv
seq 0 39 | sed 's/.*/u&,ignored,0/' >>counts.csv
printf 'user,item,count\nlate,i1,0\nu1,stale,0\nkeen,i1,2\n' >day.csv
printf 'user,item,count\nidle,i1,3\nu1,ignored,1\n' >awake.csv

# unknown MODEL USER ITEM
unknown() {
    quern recommend "$1" stranger -n 99 --quiet | cut -f 2,3 >overall
    equal "$(lines overall)" 30
    ok quern recommend "$1" "$2" -n 99
    has err "the user '$2' is unknown"
    cut -f 2,3 out | same - overall
    ok quern recommend "$1" --all -n 99
    lacks out "$3"
    fails "knows nothing about the item '$3'" quern similar "$1" "$3"
    fails "knows nothing about the user '$2'" quern similar "$1" --users "$2"
}

for loss in confidence bpr; do
    ok quern train counts.csv --implicit --loss $loss --rank 4 --epochs 2 -o model.qrn
    unknown model.qrn idle ignored
    ok quern fold-in model.qrn day.csv --implicit -o next.qrn
    unknown next.qrn late stale
    ok quern recommend next.qrn keen
    lacks err unknown
    ok quern train counts.csv --implicit --from next.qrn --epochs 1 -o again.qrn
    unknown again.qrn idle stale

    ok quern eval model.qrn awake.csv --implicit
    has err '1 of 2 users are unknown'
    has err '1 of 2 relevant pairs have an unknown item'
    ok quern fold-in model.qrn awake.csv --implicit -o next.qrn
    ok quern recommend next.qrn idle -n 99
    lacks err unknown
    has out ignored
done

quern similar model.qrn i1 i2 >known
fails "no item 'what'" quern similar model.qrn i1 what i2
ok quern similar model.qrn i1 what ignored i2 --skip-unknown
same out known
has err "the item 'what' is unknown, and gets no list"

# eval and predict agree on which rows are unknown: here a's, who has only a count of 0.
printf 'a,x,0\nb,x,2\nb,y,1\nc,y,3\n' >zeros.csv
ok quern train zeros.csv --implicit -o zeros.qrn
ok quern predict zeros.qrn zeros.csv
has err '1 of 4 rows have an unknown user (1)'
ok quern eval zeros.qrn zeros.csv --implicit
equal "$(value unknown)" 1
