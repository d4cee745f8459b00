#!/bin/sh
# Lists for, and of, ids that have only features.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"
need_numpy

kinds() { "$@" -q | cut -f2 | cut -c1 | sort -u | tr -d '\n'; }

# Readers keep to one of three shelves. Items 20 and 21 of each, and two readers, have no events.
awk 'BEGIN { srand(1); split("a b c", shelves)
    print "user,item" >"reads.csv"; print "item,shelf,colour" >"books.csv"; print "user,club" >"readers.csv"
    for (s = 1; s <= 3; s++) for (i = 0; i < 22; i++) print shelves[s] i ",on-" shelves[s] ",c" int(rand() * 2) >"books.csv"
    for (u = 0; u < 150; u++) { shelf = shelves[u % 3 + 1]
        print "u" u ",club-" shelf >"readers.csv"
        for (i = 0; i < 20; i++) if (rand() < 0.35) print "u" u "," shelf i >"reads.csv" }
    print "new-b,club-b\nnew-c,club-c" >"readers.csv" }'
printf '%s\n' a20 a21 b20 b21 c20 c21 >new.txt

ok quern train reads.csv --for lists --item-features books.csv --user-features readers.csv -o model.qrn
has err 'new items by features'
ok quern verify model.qrn
equal "$(kinds quern recommend model.qrn u1 --candidates new.txt -n 2)" b
equal "$(kinds quern recommend model.qrn new-c -n 5)" c
equal "$(kinds quern similar model.qrn a20 -n 5)" a
equal "$(kinds quern similar model.qrn b1 --candidates new.txt -n 2)" b
ok quern recommend model.qrn u1 -n 20
has out b20

# A pair scores as it does in a list.
quern recommend model.qrn u1 new-c -n 30 -q | cut -f1-3 >listed
cut -f1,2 listed >pairs.tsv
ok quern predict model.qrn pairs.tsv --header no --strict
equal "$(awk '{ print $NF }' out | cksum)" "$(cut -f3 listed | cksum)"

# A candidate that the model lacks is a miss, and is not left out.
printf 'user,item\nu1,b20\nu1,unheard-of\nu1,other\n' >later.csv
printf 'b20\nunheard-of\n' >two.txt
ok quern eval model.qrn later.csv --candidates two.txt -n 2
equal "$(value recall)" 0.5

# Later ids come in by their features alone, and stay through a fold-in of events.
printf 'item,shelf,colour\nc99,on-c,c1\n' >more-books.csv
printf 'user,club\nnew-a,club-a\n' >more-readers.csv
ok quern fold-in model.qrn --item-features more-books.csv --user-features more-readers.csv -o model.qrn
has err 'added 1 users and 1 items'
printf 'user,item\nlate,c1\nlate,c2\n' >today.csv
ok quern fold-in model.qrn today.csv -o model.qrn
echo c99 >>new.txt
ok quern recommend model.qrn late --candidates new.txt -n 3
has out c99
equal "$(kinds quern recommend model.qrn new-a -n 5)" a
ok quern verify model.qrn

ok quern export model.qrn --format npy -o parts
quern recommend model.qrn --all --why --csv -n 25 -q >lists.csv
ok "$python" -B "$top/tests/serving/blend_oracle.py" parts lists.csv 25
has out fans
has out fresh

ok quern train reads.csv --for lists -o plain.qrn
misused 'without item features' quern fold-in plain.qrn --item-features more-books.csv -o x.qrn

# The new a20 is the sequel of a book that u1 has and u2 lacks. No known items are alike, so the blend
# drops lookalikes. a20 then keeps its link through its first events, less a tenth for each user.
printf 'item,series\na20,saga\n%s,saga\n' "$(grep -m 1 ^u1, reads.csv | cut -d, -f2)" >series.csv
ok quern train reads.csv --for lists --rank 0 --item-features series.csv -o series.qrn
lacks err lookalikes
link() {
    printf 'u1,a20\nu2,a20\n' | quern predict series.qrn - --header no -q |
        awk '{ gap = $3 - gap } END { print -gap }'
}
whole=$(link)
holds "$whole > 0"
for reader in 1 2 3 4 5 6 7 8 9 10; do
    printf 'user,item\nfan%s,a20\n' "$reader" >fan.csv
    ok quern fold-in series.qrn fan.csv -o series.qrn
    holds "($(link) / $whole - 1 + $reader / 10) ^ 2 < 0.02 ^ 2"
done
ok quern verify series.qrn
