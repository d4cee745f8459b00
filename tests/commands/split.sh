#!/bin/sh
# split by each method, from text and from .qrn.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# Splits, and leaves the sets as text in train.tsv and test.tsv, which must hold everything.
split_by() {
    ok quern split "$@" --train train.qrn --test test.qrn
    quern dump train.qrn >train.tsv
    quern dump test.qrn >test.tsv
    sort train.tsv test.tsv | cmp - all || fail "the sets do not add up to the data"
}

ratings 60 40 | awk 'NR == 1 { print $0 ",timestamp" } NR > 1 && NR <= 1001 { print $0 "," NR * 7 % 1009 }' >data.csv
ok quern convert data.csv -o data.qrn
quern dump data.qrn | sort >all

split_by data.qrn
has err 'test.qrn: 100 ratings (10.0%)'
equal "$(lines test.tsv)" 100
mv test.qrn first.qrn
split_by data.csv --threads 3 --memory 1M
same test.qrn first.qrn
split_by data.qrn --seed 2
if cmp -s test.qrn first.qrn; then fail "the seed makes no difference"; fi

split_by data.qrn --by time --fraction 0.25 --json
has out 250
holds "$(cut -f 4 train.tsv | sort -n | tail -n 1) < $(cut -f 4 test.tsv | sort -n | head -n 1)"

split_by data.qrn --by leave-one-out
sort -k 1,1 -k 4,4nr all | awk '$1 != user { print } { user = $1 }' | sort >latest
sort test.tsv | cmp - latest || fail "the test set is not each user's latest rating"

# A device or a pipe takes a set too.
quern split data.qrn --train /dev/null --test /dev/stdout | cmp - first.qrn || fail "piped set differs"
ok quern convert data.csv -o /dev/stdout
same out data.qrn

cp test.qrn before.qrn
ratings 5 5 >timeless.csv
fails 'no times' quern split timeless.csv --by time --train a.qrn --test test.qrn
absent a.qrn
same test.qrn before.qrn
misused fraction quern split data.qrn --fraction 1 --train a.qrn --test b.qrn
misused leave-one-out quern split data.qrn --by leave-one-out --fraction 0.2 --train a.qrn --test b.qrn
misused test quern split data.qrn --train a.qrn

