#!/bin/sh
# predict, eval, recommend, similar, fold-in and export, as people use them.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 60 40 >all.csv
ok quern split all.csv --train train.qrn --test test.qrn
ok quern train train.qrn -o model.qrn --rank 4 --schedule strata --l2 0.05 --epochs 200
ok quern train train.qrn -o seen.qrn --rank 4 --schedule strata --l2 0.05 --epochs 200 --keep-seen
quern dump train.qrn >train.tsv
quern dump test.qrn >test.tsv

# predict answers every row in order, across batches and threads.
awk 'BEGIN { for (i = 0; i < 60000; i++) printf "u%d\ti%d\n", i * 7 % 61, i % 40 }' >pairs.tsv
ok quern predict model.qrn pairs.tsv --threads 3
has err 'have an unknown user'
mv out many.tsv
cut -f 1,2 many.tsv | same - pairs.tsv
ok quern predict model.qrn - --threads 1 <pairs.tsv
same out many.tsv
awk '$3 < 1 || $3 > 5 { exit 1 }' out || fail 'a prediction is out of range'
printf 'u1,i1\na-rather-long-id,i1\nu1,i1\n' | quern predict model.qrn - --quiet >long.tsv
equal "$(sed -n 1p long.tsv)" "$(sed -n 3p long.tsv)"
printf 'i1,u1\ni2,u2\n' >swapped.csv
ok quern predict model.qrn swapped.csv --quiet
has err 'no row has both'
ok quern predict - swapped.csv --json <model.qrn
has out '{"user": "i1", "item": "u1", "score": '
fails 'ratings' quern predict train.qrn pairs.tsv
fails 'missing.csv' quern predict model.qrn missing.csv
(cat pairs.tsv && echo lonely) >broken.tsv
fails 'broken.tsv:60001' quern predict model.qrn broken.tsv --threads 3

# eval agrees with predict, and finds pairs that were not held out.
rmse=$(quern predict model.qrn test.tsv --quiet | paste - test.tsv |
    awk '{ sum += ($3 - $6) ^ 2 } END { printf "%.7f", sqrt(sum / NR) }')
ok quern eval model.qrn test.qrn
holds "($(value rmse) - $rmse) ^ 2 < 1e-10 && $(value rmse) < 0.8 * $(value baseline_rmse)"
lacks out ndcg
ok quern eval model.qrn test.tsv --top 5 --exclude train.tsv --threshold 4
holds "$(value ndcg) > $(value baseline_ndcg) && $(value overlap) == 0"
mv out excluded
ok quern eval seen.qrn test.qrn --top 5 --threshold 4
same out excluded
ok quern eval model.qrn all.csv --exclude train.qrn
equal "$(value overlap)" "$(lines train.tsv)"
has err 'in the training data too'
ok quern eval model.qrn test.qrn --top 5
has err '--exclude'
fails 'lower the threshold' quern eval seen.qrn test.qrn --top 5 --threshold 9

# recommend gives the best of predict's unclipped scores among the unseen items.
awk 'BEGIN { for (i = 0; i < 40; i++) print "u7\ti" i }' >u7.tsv
cut -f 1,2 train.tsv | grep -vxFf - u7.tsv >unseen.tsv
quern predict model.qrn unseen.tsv --raw --quiet | sort -t "$tab" -k 3,3gr >sorted.tsv
ok quern recommend model.qrn u7 -n 1000 --exclude train.qrn
same out sorted.tsv
ok quern recommend model.qrn --all -n 3 --exclude all.csv
equal "$(lines out)" 180
ok quern recommend seen.qrn --all -n 3
head -n 3 sorted.tsv >best.tsv
grep "^u7$tab" out | same - best.tsv
ok quern recommend seen.qrn u7 -n 1000 --include-seen
equal "$(lines out)" 40
ok quern recommend seen.qrn nobody -n 2
has err "'nobody' is unknown"
equal "$(lines out)" 2

# Lists of ids and titles, as spreadsheets save them.
printf '\357\273\277i1\r\n "i2" \r\n\r\ni3\r\ngone\r\ni1' >some.txt
echo i3 >blocked.txt
printf 'id,title,year\ni1,"Tea, ""hot""",1999\ni2,,2000\ni9,Jam,2001\n' >titles.csv
ok quern recommend model.qrn u7 --candidates some.txt --block blocked.txt --titles titles.csv
has err 'lacks 1 of its 5 ids'
cut -f 2,4 out | sort >got
is got 'i1\t"Tea, ""hot"""\ni2\t\n'
ok quern recommend model.qrn u7 --candidates some.txt --titles titles.csv --title-columns id,year
has out "${tab}1999"
: >empty.txt
ok quern recommend model.qrn u7 --candidates empty.txt
is out ''
ok quern recommend model.qrn --ids empty.txt
is out ''
printf 'i1\n"i2\n' >open.txt
fails 'open.txt:2' quern recommend model.qrn u7 --block open.txt
misused 'name one or more users' quern recommend model.qrn
misused 'name one or more users' quern recommend model.qrn u7 --all

ok quern similar model.qrn --ids blocked.txt -n 100
equal "$(lines out)" 39
sort -c -s -t "$tab" -k 3,3gr out
ok quern similar model.qrn --users u1 -n 1 --json
has out '{"user": "u1", "similar": "u'
fails "no item 'i03'" quern similar model.qrn i3 i03
is out ''

# A user who is folded in with u7's ratings gets about u7's predictions, and nothing else moves.
grep "^u7$tab" train.tsv | sed 's/^u7/twin/' >twin.tsv
cp seen.qrn folded.qrn
ok quern fold-in folded.qrn twin.tsv -o folded.qrn
has err 'added 1 users and 0 items'
ok quern verify folded.qrn
ok quern predict folded.qrn pairs.tsv
same out many.tsv
ok quern recommend folded.qrn twin -n 1000
sort sorted.tsv >original.tsv
sort out | paste - original.tsv | awk '$2 != $5 || ($3 - $6) ^ 2 > 0.04 { exit 1 }' ||
    fail 'the twin differs'
ok quern fold-in model.qrn train.qrn -o same.qrn
has err '--refit'
fails 'order of its columns' quern fold-in model.qrn swapped.csv -o never.qrn
cut -f 1,2 twin.tsv >bare.tsv
fails 'without values' quern fold-in model.qrn bare.tsv -o never.qrn
absent never.qrn

# Where the factors supply the mean, ids that are unknown, or could not be placed, still get it.
ok quern train train.qrn -o product.qrn --rank 4 --nonnegative --no-biases
printf 'u1,i1,3\nloner,oddity,5\n' >odd.csv
ok quern fold-in product.qrn odd.csv -o product.qrn
has err '1 new users have no rating with a known id'
printf 'nobody,i1\nloner,i1\nu1,oddity\n' | quern predict product.qrn - --quiet |
    awk '$3 < 2.5 || $3 > 3.5 { exit 1 }' || fail 'an unknown id does not get the mean'
ok quern eval product.qrn test.qrn
holds "$(value baseline_rmse) < 1.2"

# The exported numbers give the scores.
ok quern export model.qrn --format tsv -o model.tsv
equal "$(lines model.tsv)" 101
read -r _ item score <sorted.tsv
holds "($(awk -F '\t' -v item="$item" '
    $1 == "mean" || $2 == "u7" || $2 == item { sum += $3 }
    $2 == "u7" { for (k = 4; k <= NF; k++) user[k] = $k }
    $2 == item { for (k = 4; k <= NF; k++) sum += user[k] * $k }
    END { printf "%.7f", sum }' model.tsv) - $score) ^ 2 < 1e-10"
ok quern export model.qrn --format tsv -o -
same out model.tsv
fails 'overwrite the input' quern export model.qrn --format tsv -o model.qrn
fails 'not a directory' quern export model.qrn --format npy -o out
ok quern verify model.qrn
