#!/bin/sh
# On a real shop's log, lists with --repeats beat each customer's most-bought items.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"
need_shared
need_program xz

# A third of the customers keeps this quick. Each line is one event.
xz -dc "$shared/workloads/online-retail/purchases.csv.xz" |
    awk -F, 'NR > 1 && $1 % 3 == 0 { print $1 "," $2 "," $4 >($4 < "2011-11-21" ? "old.csv" : "later.csv") }'
awk -F, 'NR == FNR { known[$1]; next } $1 in known' old.csv later.csv >new.csv

# Most often bought first, and then most recently.
awk -F, '{ count[$1 "," $2]++; last[$1 "," $2] = $3 } END { for (p in count) print p "," count[p] "," last[p] }' old.csv |
    sort -t, -k1,1 -k3,3nr -k4,4r -k2,2 | awk -F, 'place[$1]++ < 20' >habits.csv

# ndcg LISTS: the mean NDCG@20 of lines that begin with a user and an item, best first.
ndcg() {
    awk -F, 'NR == FNR { if (!(($1, $2) in bought)) wanted[$1]++; bought[$1, $2]; next }
        { place[$1]++; if (($1, $2) in bought) gain[$1] += 1 / log(1 + place[$1]) }
        END {
            for (user in wanted) {
                best = 0
                for (k = 1; k <= 20 && k <= wanted[user]; k++) best += 1 / log(1 + k)
                sum += gain[user] / best
                users++
            }
            print sum / users
        }' new.csv "$1"
}

ok quern train old.csv --columns 1,2,,3 --for lists --repeats --rank 16 -o shop.qrn
quern recommend shop.qrn --all -n 20 --csv -q >lists.csv
ours=$(ndcg lists.csv)
theirs=$(ndcg habits.csv)
echo "NDCG@20: $ours, against $theirs for the most bought"
holds "$ours > 1.05 * $theirs"
ok quern eval shop.qrn new.csv --columns 1,2,,3 -n 20 --no-auc
holds "($(value ndcg) - $ours) ^ 2 < 1e-8"
