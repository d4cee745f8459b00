#!/bin/sh
# A split by time cuts the events first, and then merges the repeats within each set.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# sets TRAIN TEST OPTION...: each set is its sorted dump, with commas for tabs.
sets() {
    expected="$1/$2"
    shift 2
    ok quern split "$@" --train train.qrn --test test.qrn
    equal "$(rows train.qrn)/$(rows test.qrn)" "$expected"
}

rows() {
    quern dump "$1" --quiet | sort | tr '\t' , | paste -s -d ' ' -
}

printf '%s\n' user,item,date a,x,2024-01-01 a,x,2024-01-02 a,y,2024-01-03 b,y,2024-01-01 \
    a,x,2024-01-04 b,x,2024-01-05 b,x,2024-01-06 c,z,2024-01-01 c,z,2024-01-02 >log.csv
d1=1704067200 d2=1704153600 d3=1704240000 d4=1704326400 d5=1704412800 d6=1704499200

early="a,x,2,$d2 a,y,1,$d3 b,y,1,$d1" late="a,x,1,$d4 b,x,2,$d6"
sets "$early c,z,2,$d2" "$late" log.csv --at 2024-01-04 --quiet
is err ''
sets "$early c,z,2,$d2" "$late" log.csv --by time --fraction 0.33
sets "a,x,2,$d2 a,y,1,$d3 b,x,1,$d5 b,y,1,$d1 c,z,1,$d1" "a,x,1,$d4 b,x,1,$d6 c,z,1,$d2" \
    log.csv --by leave-one-out

# The minimum counts are of pairs, so c's two events of one item are too few.
sets "$early" "$late" log.csv --at 2024-01-04 --min-user-ratings 2

ok quern convert log.csv --duplicates keep -o events.qrn
sets "$early c,z,2,$d2" "$late" events.qrn --at 2024-01-04 --duplicates sum --quiet
is err ''
sets "$early" "$late" events.qrn --at 2024-01-04 --duplicates sum --min-user-ratings 2
ok quern split events.qrn --at 2024-01-04 --train train.qrn --test test.qrn
equal "$(rows test.qrn)" "a,x,1,$d4 b,x,1,$d5 b,x,1,$d6"

ok quern convert log.csv -o merged.qrn
ok quern convert merged.qrn --since 2024-01-02 -o recent.qrn
for file in merged.qrn recent.qrn; do
    ok quern split "$file" --by time --train train.qrn --test test.qrn --quiet
    has err 'were merged'
done
ok quern split merged.qrn --train train.qrn --test test.qrn --quiet
is err ''

fails 'no rating is earlier' quern split log.csv --at 2024-01-01 --train a.qrn --test b.qrn
fails 'every rating is earlier' quern split log.csv --at 2024-01-07 --train a.qrn --test b.qrn
fails "of item 'x'" quern split log.csv --at 2024-01-04 --duplicates error --train a.qrn --test b.qrn
misused --at quern split log.csv --at soon --train a.qrn --test b.qrn
misused --fraction quern split log.csv --at 2024-01-04 --fraction 0.5 --train a.qrn --test b.qrn
misused --by quern split log.csv --at 2024-01-04 --by random --train a.qrn --test b.qrn
absent a.qrn
