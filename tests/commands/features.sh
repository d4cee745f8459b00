#!/bin/sh
# How train and fold-in read features, and what they say of them. SGD takes none, so a run that
# has read them ends as misuse.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 20 10 >r.csv
ok quern convert r.csv -o r.qrn
ok quern train r.qrn -o model.qrn
printf 'item,genres,price\ni0,a|b,3\ni1,b,4\ni2,a,5\nnew,a,6\n' >items.csv
printf 'u0|24|M\nu1|31|M\n' >users.txt

read_only() {
    misused 'features would do nothing' quern train r.qrn -o new.qrn --solver sgd "$@"
}

read_only --item-features items.csv --user-features - --user-columns id,age:category,sex <users.txt
has err 'items.csv: separated by commas, with a header; item: id, genres: list (2 labels), price: number'
has err 'items.csv: matches 3 of the 10 items with ratings, and has 1 more'
has err 'id: id, age: category (0 labels), sex: category (1 label)'
has err 'standard input: matches 2 of the 20 users with ratings, and has 0 more'
absent new.qrn

read_only --item-features users.txt --quiet
has err "users.txt matches none of the items with ratings: it has 'u0', and the ratings have 'i"

{ cat items.csv && echo 'i3,a,cheap'; } >bad.csv
fails "bad.csv:6: column 3 (price): 'cheap' is not a number" \
    quern train r.qrn -o new.qrn --item-features bad.csv
read_only --item-features bad.csv --skip-bad
has err 'left out 1 bad row'

misused --item-features quern train r.qrn -o new.qrn --item-columns id,x
misused 'takes NAME[:KIND]' quern train r.qrn -o new.qrn --item-features items.csv --item-columns x:y
misused 'DATA is missing' quern fold-in model.qrn -o new.qrn
misused 'model.qrn was trained without item features' \
    quern fold-in model.qrn --item-features items.csv -o new.qrn

gzip -c r.csv >r.csv.gz
if quern convert r.csv.gz -o packed.qrn 2>err; then
    gzip -c items.csv >items.csv.gz
    read_only --item-features items.csv.gz
    has err 'matches 3 of the 10 items'
    tar -cf both.tar items.csv users.txt
    fails 'holds several files' quern train r.qrn -o new.qrn --item-features both.tar
fi
