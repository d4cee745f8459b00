#!/bin/sh
# Options that name files: given twice, matching nothing, and without end.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 40 30 | tr -d ui | sed 1d >all.csv
awk 'NR % 5 == 0' all.csv >test.csv
awk 'NR % 5' all.csv >train.csv
awk 'NR % 2' train.csv >odd.csv
awk 'NR % 2 == 0' train.csv | quern convert - -o even.qrn
ok quern train train.csv -o m.qrn --rank 2 --no-search

for command in 'recommend m.qrn --all' 'eval m.qrn test.csv --top 5'; do
    # shellcheck disable=SC2086 # several words
    set -- $command
    ok quern "$@" --exclude train.csv
    mv out whole
    ok quern "$@" --exclude odd.csv --exclude even.qrn
    same out whole
    lacks err warning
done

printf '1\n2\n' >a.txt
printf '3\n4\n' >b.txt
cat a.txt b.txt >both.txt
for option in --block --candidates; do
    ok quern recommend m.qrn 7 -n 99 $option both.txt
    mv out whole
    ok quern recommend m.qrn 7 -n 99 $option a.txt $option b.txt
    same out whole
done
ok quern similar m.qrn --ids both.txt
mv out whole
ok quern similar m.qrn --ids a.txt --ids b.txt
same out whole
printf '1,One\n2,Two\n' >english.csv
printf '2,Deux\n' >french.csv
ok quern recommend m.qrn 7 --candidates a.txt --titles english.csv --titles french.csv
cut -f 2,4 out | sort >titled
is titled '1\tOne\n2\tDeux\n'
ok quern train train.csv -o n.qrn --epochs 1 --valid odd.csv --valid test.csv --quiet
has err '--valid takes one name, so test.csv is used and odd.csv is not'

# 1.0 is not 1. The warning shows an id from each, and names the file even beside a good one.
unmatched() {
    grep -q "warning: $1 has none of the model's ids: it has the $2 '1.0', and the model '[0-9]*'" err ||
        fail "no warning about $1"
}
echo 1.0 >floats.txt
for option in --block --candidates; do
    ok quern recommend m.qrn 7 $option a.txt $option floats.txt --quiet
    unmatched floats.txt item
done
echo 1.0,2 >users.csv
echo 2,1.0 >items.csv
ok quern recommend m.qrn 7 --exclude train.csv --exclude users.csv --quiet
unmatched users.csv user
ok quern eval m.qrn test.csv --exclude items.csv --quiet
unmatched items.csv item
ok quern recommend m.qrn 7 --titles users.csv --quiet
unmatched users.csv item
# A user whom the model lacks can still have items left out.
ok quern recommend m.qrn 1.0 -n 99 --exclude users.csv --quiet
is err ''
equal "$(lines out)" 29

ok quern recommend m.qrn 7 --candidates a.txt --titles - <english.csv
has out Two
long=$(printf '%04000d' 0)
yes "1,$long" | fails 'without a new title' quern recommend m.qrn 7 --titles -
