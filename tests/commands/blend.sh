#!/bin/sh
# A model for lists in every command, from the log to the next day's lists.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

awk -v customers=200 -f "$top/examples/sample-orders.awk" | cut -d, -f1,2,4 >orders.csv
awk -F, 'NR == 1 || $3 < 1713000000' orders.csv >old.csv
awk -F, 'NR == 1 || $3 >= 1713000000' orders.csv >new.csv

ok quern train old.csv --for lists -o model.qrn --json
has out '"parts": '
has out '"trending_ndcg": '
lacks out epochs
misused '--log would do nothing' quern train old.csv --for lists -o x.qrn --log log.csv
absent log.csv
ok quern convert old.csv -o merged.qrn
ok quern train merged.qrn --for lists --rank 0 --repeats -o again.qrn
has err 'convert --duplicates keep'
ok quern verify model.qrn
ok quern info model.qrn
equal "$(value for)" lists
holds "$(value ndcg) > $(value popular_ndcg)"
lacks out solver
lacks out l2

# ---- Lists ----

grep '^c1,' old.csv | cut -d, -f2 | sort -u >had
ok quern recommend model.qrn c1 -n 1000
is err ''
equal "$(cut -f2 out | grep -cxFf had)" 0
ok quern recommend again.qrn c1 -n 1000
equal "$(cut -f2 out | grep -cxFf had)" "$(lines had)"
ok quern recommend again.qrn c1 -n 1000 --exclude old.csv
equal "$(cut -f2 out | grep -cxFf had)" 0
misused 'trained with --repeats' quern recommend again.qrn c1 --include-seen

cut -d, -f2 old.csv | sort -u | sed 's/.*/&,The &/' >titles.csv
ok quern recommend model.qrn c1 nobody --why --titles titles.csv --csv
has err 'gets what is trending'
equal "$(head -n 1 out)" user,item,score,why,title,why_title
equal "$(grep -c '^nobody,[^,]*,[^,]*,,The [^,]*,$' out)" 10
holds "$(grep -c '^c1,[^,]*,[^,]*,\([^,]*\),The [^,]*,The \1$' out) > 0"
ok quern recommend model.qrn nobody --why --json
has out '"why": null'
ok quern train old.csv --rank 2 --epochs 1 -o plain.qrn
misused '--why needs' quern recommend plain.qrn c1 --why

quern recommend model.qrn c1 c2 nobody -q >lists.tsv
cut -f1,2 lists.tsv >pairs.tsv
ok quern predict model.qrn pairs.tsv
same out lists.tsv
lacks err bias
ok quern export model.qrn --format tsv -o model.tsv
has err 'only part'

# ---- Measuring ----

ok quern eval model.qrn new.csv
has err 'train --repeats would offer them'
fresh=$(value relevant)
repeated=$(value overlap)
ok quern eval again.qrn new.csv
equal "$(value overlap) $(value relevant)" "0 $((fresh + repeated))"
ok quern eval again.qrn new.csv --exclude old.csv
equal "$(value relevant)" "$fresh"

# Strangers are judged by the list that they get.
quern recommend model.qrn nobody -q | cut -f1,2 >trend.tsv
ok quern eval model.qrn trend.tsv
equal "$(value ndcg)" 1
holds "$(value baseline_ndcg) < 1"

# ---- Neighbours ----

# Everybody has two items, so a's cosine is 2 / √(3 × 2) with b and 1 / √(3 × 2) with c, but for the
# discount of all users alike. They keep 2/12 and 1/11 of that.
printf 'user,item\nu,a\nu,b\nv,a\nv,b\nw,a\nw,c\nx,c\nx,d\n' >few.csv
ok quern train few.csv --for lists --rank 0 -o few.qrn
ok quern similar few.qrn a
equal "$(awk '{ printf "%s %.4f ", $2, $3 }' out)" 'b 0.1361 c 0.0371 '
ok quern similar few.qrn --users u
equal "$(cut -f2 out | xargs)" 'v w'
printf 'b,g\nc,g\n' >groups.csv
ok quern similar few.qrn a --groups groups.csv --per-group 1
equal "$(cut -f2 out)" b
ok quern train few.csv --for lists --rank 2 -o few.qrn
echo b >b.txt
ok quern similar few.qrn a --block b.txt
equal "$(awk '{ printf "%s %d ", $2, ($3 > 0) }' out)" 'c 1 d 0 '
quern similar model.qrn --all -n 150 --threads 1 -q >one
quern similar model.qrn --all -n 150 --threads 3 -q >three
same one three

# ---- Folding in ----

ok quern fold-in model.qrn new.csv -o folded.qrn --json
has out "\"events\": $(($(lines new.csv) - 1)),"
has out '"refreshed": true'
ok quern verify folded.qrn
quern recommend folded.qrn --all -n 1000 -q | cut -f1,2 | tr '\t' , >offered
equal "$(cut -d, -f1,2 orders.csv | grep -cxFf - offered)" 0
ok quern fold-in model.qrn orders.csv -o whole.qrn
has err "passed over $(($(lines old.csv) / 1000)),"
quern recommend folded.qrn c1 c2 -q | cut -f1,2 >before
equal "$(quern recommend whole.qrn c1 c2 -q | cut -f1,2)" "$(cat before)"
ok quern fold-in folded.qrn new.csv -o twice.qrn
has err 'nothing was counted twice'
equal "$(quern recommend twice.qrn c1 c2 -q | cut -f1,2)" "$(cat before)"

printf 'user,item,timestamp\nzoe,novelty,1714500000\nzoe,rarity,1714500001\nyan,novelty,1714500002\n' >strangers.csv
ok quern fold-in folded.qrn strangers.csv -o folded.qrn
has err 'has no user or item that the model knew'
ok quern info folded.qrn
equal "$(value users) $(value unfitted)" '202 3'
ok quern similar folded.qrn novelty
equal "$(cut -f2 out)" rarity
ok quern recommend folded.qrn yan -n 1000
is err ''
has out rarity
lacks out novelty

fails 'has no times' quern fold-in model.qrn few.csv -o x.qrn
printf 'user,item,rating,timestamp\nc1,tea-1,2,1714500000\nc1,tea-2,5,1714500001\n' >rated.csv
fails '--implicit' quern fold-in model.qrn rated.csv -o x.qrn
misused '--refit would do nothing' quern fold-in model.qrn new.csv --refit users -o x.qrn
ok quern fold-in few.qrn few.csv -o x.qrn
has err 'counts twice'

# A later rating replaces an earlier one, and an earlier one changes nothing.
ok quern train rated.csv --for lists -o rated.qrn
fails 'trained on ratings' quern fold-in rated.qrn new.csv -o x.qrn
printf 'user,item,rating,timestamp\nc1,tea-1,5,1714600000\nc1,tea-2,1,1714400000\n' >revised.csv
ok quern fold-in rated.qrn revised.csv -o rated.qrn
ok quern recommend rated.qrn nobody
equal "$(cut -f2 out | sort | xargs)" 'tea-1 tea-2'

# A reader that does not know the feature bit must not take it for a factor model.
equal "$(od -An -tu4 -j 16 -N 4 model.qrn | xargs)" 1
if [ -n "${QUERN_RELEASE_1-}" ]; then
    fails 'newer quern' "$QUERN_RELEASE_1/build/quern" recommend model.qrn c1
fi
