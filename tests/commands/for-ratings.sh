#!/bin/sh
# train --for ratings: times, spreads, features, and ids that come later.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# A rating follows the user's taste for the item's genre, and the user's mood on that day. Every
# other user is three times as noisy. Users from u280 and items from i90 on are not in train.csv.
awk 'function uniform() { state = state * 16807 % 2147483647; return state / 2147483647 }
    function normal() { return sqrt(-2 * log(uniform())) * cos(6.2831853 * uniform()) }
    BEGIN {
        state = 1
        split("train test new-items late late-test", names)
        for (n in names) print "user,item,rating,time" >(names[n] ".csv")
        print "item,genre" >"genres.csv"
        print "item,colour,weight" >"noise.csv"
        for (i = 0; i < 100; i++) {
            print "i" i ",g" i % 4 >(i < 95 ? "genres.csv" : "later.txt")
            print "i" i ",c" int(8 * uniform()) "," normal() >"noise.csv"
        }
        for (u = 0; u < 300; u++) {
            for (k = 0; k < 4; k++) { taste[k] = 0.7 * normal() + 0.3 * k; mood[k] = 0.5 * normal() }
            for (i = 0; i < 100; i++) {
                if (uniform() > 0.5) continue
                day = int(4 * uniform())
                value = 3 + taste[i % 4] + mood[day] + (u % 2 ? 0.6 : 0.2) * normal()
                name = uniform() < 0.25 ? "test" : "train"
                if (u >= 280) name = name == "test" ? "late-test" : "late"
                if (i >= 90) name = "new-items"
                if (u < 280 || i < 90)
                    printf "u%d,i%d,%.3f,%d\n", u, i, value,
                        1600041600 + 86400 * day + 80000 * uniform() >(name ".csv")
            }
        }
    }'
{ echo item,genre && cat later.txt; } >later.csv

train() {
    ok quern train train.csv --for ratings --epochs 40 --rank 7 "$@"
}

rmse() {
    quern eval "$@" >out 2>err || fail "eval $*"
    value rmse
}

train -o model.qrn --threads 1 --keep-seen
has err '--solver gibbs'
train -o again.qrn --threads 3 --keep-seen
same model.qrn again.qrn
ok quern verify model.qrn

# The noise alone gives 0.45. Without times the moods are noise too.
timed=$(rmse model.qrn test.csv)
cut -d, -f1-3 test.csv >untimed.csv
untimed=$(rmse model.qrn untimed.csv)
ok quern train train.csv -o plain.qrn --no-search --rank 7
holds "$timed < 0.54 && $untimed > 0.65 && $untimed < $(rmse plain.qrn test.csv)"

# predict agrees with eval, and its 90% intervals hold 90% of the ratings.
ok quern predict model.qrn test.csv --spread
tail -n +2 test.csv | cut -d, -f3 | paste out - | awk '{
    error = $3 - $5; squares += error ^ 2; inside += error ^ 2 < (1.645 * $4) ^ 2
    spreads[substr($1, 2) % 2] += $4
} END { print sqrt(squares / NR), inside / NR, spreads[1] / spreads[0] }' >figures
read -r predicted coverage ratio <figures
holds "($predicted - $timed) ^ 2 < 1e-10 && $coverage > 0.87 && $coverage < 0.94 && $ratio > 1.4"
printf 'u0,i0\nnobody,i0\n' >pairs.csv
ok quern predict model.qrn pairs.csv --spread --mark-unknown --csv
has out 'user,item,score,spread,unknown'
holds "$(awk -F, 'NR > 1 { printf "%s%s", (NR > 2 ? " < " : ""), $4 }' out)"
fails 'has no spreads' quern predict plain.qrn pairs.csv --spread

# Features place items that have no ratings, and those with no signal do no harm.
train -o noise.qrn --item-features noise.csv
holds "$(rmse noise.qrn test.csv) < 1.002 * $timed"
train -o genres.qrn --item-features genres.csv --keep-seen
grep -v ',i9[5-9],' new-items.csv >listed.csv
holds "$(rmse genres.qrn listed.csv) < 0.56 && $(rmse model.qrn listed.csv) > 0.8"
ok quern predict genres.qrn listed.csv --spread
coverage=$(tail -n +2 listed.csv | cut -d, -f3 | paste out - |
    awk '{ inside += ($3 - $5) ^ 2 < (1.645 * $4) ^ 2 } END { print inside / NR }')
holds "$coverage > 0.87 && $coverage < 0.94"
echo u0,i90 >new-pair.csv
ok quern predict genres.qrn new-pair.csv --strict
ok quern similar genres.qrn i90 --top 5
equal "$(awk '{ print substr($2, 2) % 4 }' out | sort -u)" 2
ok quern recommend genres.qrn u0 --top 100
has out "${tab}i90$tab"

# Folding in changes no old prediction, whether from features or from ratings.
ok quern predict genres.qrn test.csv --spread
mv out before
ok quern fold-in genres.qrn --item-features later.csv -o grown.qrn
has err 'added 0 users and 5 items'
holds "$(rmse grown.qrn new-items.csv) < 0.56"
ok quern fold-in grown.qrn late.csv -o grown.qrn
ok quern verify grown.qrn
holds "$(rmse grown.qrn late-test.csv) < 1.05 * $untimed && $(rmse grown.qrn new-items.csv) < 0.56"
ok quern predict grown.qrn test.csv --spread
same out before

# A basket gets the row that folding in its items with the highest rating gives.
printf 'i1\ni5\ni6\n' >basket.txt
ok quern info genres.qrn
sed "s/.*/visitor,&,$(value max)/" basket.txt >visitor.csv
ok quern recommend genres.qrn --basket basket.txt --top 3
awk '{ printf "%s %.3f\n", $1, $2 }' out >by-basket
ok quern fold-in genres.qrn visitor.csv -o visited.qrn
ok quern recommend visited.qrn visitor --top 3
awk '{ printf "%s %.3f\n", $2, $3 }' out | same - by-basket

# People mostly rate their own genre, and like it. A stranger's ratings are thus near 3.8, though
# the average user would give the average item a 3.
awk 'BEGIN {
    for (u = 0; u < 200; u++) for (i = 0; i < 100; i++) {
        own = u % 2 == i % 2
        if ((u * 37 + i * 53 + int(u * i / 7)) % 41 < (own ? 27 : 3))
            print "u" u ",i" i "," (own ? 4 : 2) + ((u + i) % 3 - 1) / 5
    }
}' >chosen.csv
ok quern train chosen.csv -o chosen.qrn --solver gibbs --epochs 30 --rank 3
mean=$(awk -F, '{ sum += $3 } END { print sum / NR }' chosen.csv)
for change in 's/^u/new/' 's/,i/,new/'; do
    sed "$change" chosen.csv >strangers.csv
    ok quern predict chosen.qrn strangers.csv
    holds "$mean > 3.7 && ($(awk '{ sum += $3 } END { print sum / NR }' out) - $mean) ^ 2 < 0.01 ^ 2"
done

# Where features or ratings explain that choice, it must not count twice.
awk 'BEGIN { print "item,genre"; for (i = 0; i < 102; i++) print "i" i ",g" i % 2 }' >kinds.csv
ok quern train chosen.csv -o chosen.qrn --for ratings --epochs 30 --rank 3 --item-features kinds.csv
printf 'u0,i100,4\nu0,i101,2\nu1,i100,2\nu1,i101,4\n' >placed.csv
holds "$(rmse chosen.qrn placed.csv) < 0.15"
{ echo u2,i100,4 && echo u3,i101,4 && sed -n 's/^u0,/new,/p' chosen.csv; } >first.csv
ok quern fold-in chosen.qrn first.csv -o chosen.qrn
holds "$(rmse chosen.qrn placed.csv) < 0.15 && $(rmse chosen.qrn first.csv) < 0.2"

# A lone flag tells new items apart: the odd ones get 4, and the even ones 2.
awk -F, '{ print $1 "," $2 "," 2 + substr($2, 2) % 2 * 2 + (NR % 5 - 2) / 5 }' chosen.csv >odd.csv
awk 'BEGIN { print "item,odd"; for (i = 0; i < 102; i++) print "i" i "," i % 2 }' >flag.csv
ok quern train odd.csv -o flag.qrn --for ratings --epochs 30 --rank 3 --item-features flag.csv
printf 'u0,i100,2\nu0,i101,4\n' >flagged.csv
holds "$(rmse flag.qrn flagged.csv) < 0.15"

# An unknown id's spread is its real error, however the chain has turned or scaled the factors.
awk 'BEGIN {
    for (u = 0; u < 12; u++) for (i = 0; i < 12; i++) for (k = 0; k < 50; k++)
        print "u" u ",i" i "," 3 + sin(u) * sin(i) + sin(k * k + u + 5 * i) / 2
}' >repeated.csv
ok quern train repeated.csv -o repeated.qrn --solver gibbs
for change in 's/^u/new/' 's/,i/,new/'; do
    sed "$change" repeated.csv >strangers.csv
    ok quern predict repeated.qrn strangers.csv --spread
    spread=$(awk '{ sum += $4 ^ 2 } END { print sqrt(sum / NR) }' out)
    holds "($spread / $(rmse repeated.qrn strangers.csv) - 1) ^ 2 < 0.1 ^ 2"
done

# The sampler's first sweeps assume much noise, so where there is none SGD is ahead of them.
ratings 300 60 |
    awk -F, 'NR > 1 { $3 = sin(substr($1, 2)) * sin(2 * substr($2, 2)) } { print $1 "," $2 "," $3 }' >exact.csv
ok quern train exact.csv -o short.qrn --for ratings --epochs 3
has err 'so SGD makes the model'
ok quern info short.qrn
equal "$(value solver)" sgd

ratings 30 20 | sed '2,$s/[0-9]$/4/' >constant.csv
ok quern train constant.csv -o constant.qrn --solver gibbs --epochs 30
holds "$(rmse constant.qrn constant.csv) < 1e-3"
echo a,b,3 >one.csv
ok quern train one.csv -o one.qrn --for ratings

cut -d, -f1,2 train.csv >choices.csv
fails 'no ratings to predict' quern train choices.csv -o x.qrn --for ratings
fails 'no ratings to predict' quern train choices.csv -o x.qrn --solver gibbs
misused 'learns its own priors' quern train train.csv -o x.qrn --for ratings --l2 0.1
misused 'leave them out' quern train train.csv -o x.qrn --for ratings --solver als
misused 'nothing to tune' quern tune train.csv -o x.qrn --solver gibbs
misused 'cannot continue' quern train train.csv -o x.qrn --from model.qrn
ok quern train train.csv -o x.qrn --from model.qrn --solver sgd --epochs 2
holds "$(rmse x.qrn test.csv) < 1.05 * $untimed"
