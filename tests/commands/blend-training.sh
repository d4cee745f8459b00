#!/bin/sh
# What a model for lists learns from planted data, and the options of its training.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

first() { quern recommend "$@" -n 1 -q | cut -f2; }

# Each user goes some steps round a ring of 60 items. Only order says which end comes next.
awk 'BEGIN { srand(1); print "user,item,timestamp"
    for (u = 0; u < 200; u++) { at = int(rand() * 60); t = 1700000000 + int(rand() * 9e6)
        for (k = 0; k < 8; k++) print "u" u ",i" (at + k) % 60 "," t + 60 * k } }' >ring.csv
ok quern train ring.csv --for lists -o ring.qrn --threads 1
has err 'what follows'
has err "users' last events"
printf 'i10\ni11\ni12\n' >basket
equal "$(first ring.qrn --basket basket)" i13
ok quern info ring.qrn
holds "$(value ndcg) > 0.95 && $(value popular_ndcg) < 0.3"

# Neither the threads nor the order of the rows changes a byte, and the seed does.
{ head -n 1 ring.csv && sed 1d ring.csv | sort -t, -k2; } >sorted.csv
ok quern train sorted.csv --for lists -o again.qrn --threads 3
ok cmp ring.qrn again.qrn
ok quern train ring.csv --for lists -o again.qrn --seed 2 --rank 4 --hold-out last
has err 'factors (rank 4)'
exits 1 cmp -s ring.qrn again.qrn

ok quern split ring.csv --by leave-one-out --train past.qrn --test next.qrn
ok quern train past.qrn --for lists --valid next.qrn -o valid.qrn
has err 'validation data'
ok quern eval valid.qrn next.qrn -n 1
holds "$(value ndcg) > 0.9"
fails 'has no new item' quern train past.qrn --for lists --valid past.qrn -o x.qrn
misused '--hold-out would do nothing' quern train past.qrn --for lists --valid next.qrn --hold-out time -o x.qrn
misused '--epochs would do nothing' quern train ring.csv --for lists --epochs 3 -o x.qrn
misused 'at most 512' quern train ring.csv --for lists --rank 513 -o x.qrn

# With no time at all there is still a model.
ok quern train ring.csv --for lists --time-budget 0.000001 -o hasty.qrn
has err 'cut the work short'
ok quern verify hasty.qrn
equal "$(quern recommend hasty.qrn u1 -n 5 | wc -l)" 5

# Everybody takes what came out lately, and nothing else matters. Two dates are mistyped.
awk 'BEGIN { srand(2); print "user,item,timestamp\nu1,i1,1\nu2,i2,4000000000"
    for (n = 0; n < 3000; n++)
        print "u" int(rand() * 300) ",i" int(n / 100 + rand() * 8) "," 1700000000 + n * 9000 }' >news.csv
ok quern train news.csv --for lists -o news.qrn
has err 'the latest tenth'
ok quern info news.qrn
holds "$(value ndcg) > 0.9 * $(value trending_ndcg) && $(value trending_ndcg) > 2 * $(value popular_ndcg)"
holds "$(first news.qrn stranger | tr -d i) >= 27"

# Two tastes. The last two users have an item of each, and differ only in the values.
tastes() {
    awk -v much="$1" -v little="$2" 'BEGIN { srand(3); print "user,item,value"
        for (u = 0; u < 120; u++) for (i = 0; i < 12; i++)
            if (rand() < 0.5) print "u" u "," (u % 2 ? "a" : "b") i "," (much + little) / 2 + 1
        print "x,a0," much "\nx,b0," little "\ny,a0," little "\ny,b0," much }'
}
tastes 5 1 >stars.csv
ok quern train stars.csv --columns 1,2,3 --for lists -o stars.qrn
tastes 40 1 >plays.csv
ok quern train plays.csv --columns 1,2,3 --implicit --for lists -o plays.qrn
for model in stars.qrn plays.qrn; do
    equal "$(quern recommend $model x y -n 4 | cut -f2 | cut -c1 | tr -d '\n')" aaaabbbb
done
fails 'can only be random' quern train stars.csv --columns 1,2,3 --for lists --hold-out time -o x.qrn

# A crawler that has everything says little, and costs no more than its events.
awk 'BEGIN { for (i = 0; i < 30000; i++) print "crawler,c" i "," 1700000000 + i }' | cat ring.csv - >crawled.csv
ok quern train crawled.csv --for lists --rank 0 -o crawled.qrn
equal "$(first crawled.qrn --basket basket)" i13
holds "$(wc -c <crawled.qrn) < 32000 * 1000"

# The smallest data.
printf 'user,item\nann,tea\n' >one.csv
ok quern train one.csv --for lists --repeats -o one.qrn
has err 'too little data'
equal "$(first one.qrn ann)" tea
