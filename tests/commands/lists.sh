#!/bin/sh
# Groups, baskets, sensible neighbours, and eval's filters, trend and errors, against awk.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# near A B
near() {
    holds "($1 - $2) ^ 2 < 1e-11"
}

# Later items are rated later, and the last 30 once each.
ratings 120 40 | awk -F , -v OFS=, 'NR > 1 {
    print $0, 1600000000 + 40000 * substr($2, 2) + NR * 7919 % 500000 >(NR % 5 ? "train.csv" : "test.csv")
} END { for (i = 0; i < 30; i++) print "u" i, "rare" i, 1 + i % 5, 1600000000 >"train.csv" }'
ok quern train train.csv -o model.qrn --rank 4 --no-search --threads 1
ok quern train train.csv -o implicit.qrn --implicit --rank 4

ok quern recommend model.qrn u1
has err 'train --for lists'
ok quern recommend implicit.qrn u1
lacks err 'for lists'

# Each item is in two groups, but the rare ones are in none.
seq 0 39 | awk 'BEGIN { print "id,title,tags" } { print "i" $1 ",T,a" $1 % 3 " | b" $1 % 4 }' >tags.csv
awk -F '[,|]' 'NR > 1 { print $1 "," $3; print $1 "," $4 }' tags.csv | tr -d ' ' >groups.csv
printf 'i3\ni8\n' >cart.txt
for call in 'recommend model.qrn --all' 'recommend implicit.qrn --basket cart.txt' \
    'similar model.qrn i1 i2 --min-ratings 0'; do
    # shellcheck disable=SC2086 # the call is several words
    set -- $call
    quern "$@" -n 99 --quiet | awk -F '\t' '{ n = substr($2, 2); a = $1 "a" n % 3; b = $1 "b" n % 4 }
        $2 !~ /rare/ { if (taken[a] == 2 || taken[b] == 2) next; taken[a]++; taken[b]++ }
        ++listed[$1] <= 9' >expected
    ok quern "$@" -n 9 --groups groups.csv --per-group 2
    same out expected
    ok quern "$@" -n 9 --groups tags.csv --group-columns id,tags --group-separator '|' --per-group 2
    same out expected
done
ok quern recommend model.qrn u1 --groups tags.csv --group-columns 1,3 --per-group 1
has err "--group-separator '|'"
ok quern recommend model.qrn u1 --groups tags.csv --group-columns 2,3 --per-group 1
has err --group-columns
sed 's/^\(.*\),T,/\1,Title of \1,/' tags.csv >titled.csv
ok quern recommend model.qrn u1 --groups titled.csv --per-group 1
has err 'a group of its own'
ok quern recommend model.qrn u1 --groups groups.csv --per-group 1
lacks err warning
ok quern recommend model.qrn --basket - </dev/null
has err 'standard input lists no id'
misused --per-group quern recommend model.qrn u1 --groups groups.csv
misused --groups quern recommend model.qrn u1 --per-group 1

# A basket gets the list of a new user with those items.
sed 's/^/new,/' cart.txt >new.csv
ok quern fold-in implicit.qrn new.csv -o folded.qrn
quern recommend folded.qrn new --exclude new.csv --quiet | cut -f 2 | sed "s/^/$tab/" >expected
echo what >>cart.txt
ok quern recommend implicit.qrn --basket cart.txt
has err 'lacks 1 of its 3 ids'
cut -f 1,2 out | same - expected
ok quern recommend implicit.qrn --basket cart.txt --include-seen -n 99
equal "$(lines out)" 70
quern recommend implicit.qrn stranger --quiet | sed 's/^stranger//' >expected
ok quern recommend implicit.qrn --basket /dev/null
has err 'no known item'
same out expected
misused 'takes no user' quern recommend model.qrn u1 --basket cart.txt
misused --block quern recommend model.qrn --basket cart.txt --exclude train.csv

# Rare neighbours appear only for a rare item, to fill a list, or on request.
ok quern similar implicit.qrn i1 -n 39 --min-ratings 0
has out rare
quern similar implicit.qrn i1 -n 99 --min-ratings 0 | grep -v rare >expected
ok quern similar implicit.qrn i1 -n 39
same out expected
quern similar implicit.qrn i1 rare1 -n 50 --min-ratings 0 >expected
ok quern similar implicit.qrn i1 rare1 -n 50
same out expected
quern similar implicit.qrn rare1 --min-ratings 0 >expected
ok quern similar implicit.qrn rare1
same out expected

# judge TEST: the mean NDCG@10 of the lists on standard input, and its standard error.
judge() {
    awk -F '[,\t]' 'NR == FNR { wanted[$1, $2] = 1; relevant[$1]++; next }
        ++place[$1] <= 10 && ($1, $2) in wanted { gain[$1] += 1 / log(place[$1] + 1) }
        END {
            for (user in relevant) {
                for (best = k = 0; k < 10 && k < relevant[user]; k++) best += 1 / log(k + 2)
                n++; sum += gain[user] / best; squares += (gain[user] / best) ^ 2
            }
            printf "%.9f %.9f\n", sum / n, sqrt((squares / n - (sum / n) ^ 2) / (n - 1))
        }' "$1" -
}

seq 0 29 | sed 's/^/i/' >stock.txt
printf 'i4\ni5\n' >blocked.txt
grep -E ',i[12]?[0-9],' test.csv | grep -vE ',i[45],' >allowed.csv
set -- --exclude train.csv --candidates stock.txt --block blocked.txt
figures=$(quern recommend implicit.qrn --all "$@" --quiet | judge allowed.csv)
ok quern eval implicit.qrn test.csv "$@"
near "$(value ndcg)" "${figures% *}"
near "$(value stderr_ndcg)" "${figures#* }"
equal "$(value relevant)" "$(lines allowed.csv)"
has err 'may not be offered'
misused '--block needs --top' quern eval model.qrn test.csv --block blocked.txt
echo rare1 >none.txt
fails 'may be offered' quern eval implicit.qrn test.csv --candidates none.txt

awk -F , 'NR == FNR { if (NR == 1 || $4 < first) first = $4; if ($4 > last) last = $4; next }
    { trend[$2] += 2 ^ (50 * ($4 - last) / (last - first)) }
    END { for (item in trend) printf "%s,%.12g\n", item, trend[item] }' train.csv train.csv |
    sort -t , -k 2gr >trend.csv
figures=$(awk -F , 'NR == FNR { order[++items] = $1; next } { users[$1]; had[$1, $2] }
    END { for (u in users) for (i = 1; i <= items; i++) if (!((u, order[i]) in had)) print u "," order[i] }' \
    trend.csv train.csv | judge test.csv)
ok quern convert train.csv -o train.qrn
head -n 900 train.csv >early.csv
tail -n +901 train.csv >late.csv
for training in train.qrn train.csv 'early.csv --exclude late.csv'; do
    # shellcheck disable=SC2086
    ok quern eval implicit.qrn test.csv --exclude $training
    near "$(value trending_ndcg)" "${figures% *}"
done
# A stray time at either end changes nothing.
for stray in 0 86400 4000000000; do
    { cat train.csv && echo "stranger,strange,1,$stray"; } >stray.csv
    ok quern eval implicit.qrn test.csv --exclude stray.csv
    near "$(value trending_ndcg)" "${figures% *}"
done
ok quern eval implicit.qrn test.csv --exclude train.csv
# Without times, or with one that cannot be read, the pairs are excluded all the same.
grep -v trending out >expected
cut -d , -f 1-3 train.csv >untimed.csv
sed '$s/[0-9]*$/soon/' train.csv >spoilt.csv
for training in untimed.csv spoilt.csv; do
    ok quern eval implicit.qrn test.csv --exclude $training
    same out expected
done

ok quern eval model.qrn test.csv
near "$(value stderr_rmse)" "$(quern predict model.qrn test.csv --quiet | paste - test.csv |
    awk -F '[,\t]' '{ e = ($3 - $6) ^ 2; sum += e; squares += e * e }
        END { printf "%.9f", sqrt((squares / NR - (sum / NR) ^ 2) / (NR - 1)) / 2 / sqrt(sum / NR) }')"
