#!/bin/sh
# Training for lists where what is held out teaches nothing, or values are not what they seem.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

first() { quern recommend "$@" -n 1 -q | cut -f2; }

# steps FROM TO: each user's steps round a ring of 60 items, rated 4 and 5.
steps() {
    awk -v from="$1" -v to="$2" 'BEGIN { for (u = 0; u < 180; u++) for (k = from; k <= to; k++)
        print "u" u ",i" (u + k) % 60 "," 4 + k % 2 "," 1700000000 + 5000 * u + 60 * k }'
}
steps 0 6 >past.csv
steps 7 7 >next.csv

# Bare pairs can validate ratings.
cut -d, -f1,2 next.csv >pairs.csv
ok quern convert pairs.csv -o pairs.qrn
ok quern train past.csv --for lists --valid pairs.qrn -o pairs-model.qrn
has err 'in 180 lists for the validation data'
equal "$(first pairs-model.qrn u0)" i7

sed 's/,i/,other/' next.csv >misspelled.csv
fails 'check how the ids are spelled' quern train past.csv --for lists --valid misspelled.csv -o x.qrn

# Too few lists to validate by are as good as none.
head -n 3 next.csv >few.csv
ok quern train past.csv --for lists --valid few.csv -o few.qrn
has err 'too few'
ok quern train past.csv --for lists -o alone.qrn
same few.qrn alone.qrn

# The latest events are all of new items, so no weights could find them.
awk 'BEGIN { for (u = 0; u < 180; u++) print "u" u ",new" u ",5,1701000000" }' | cat past.csv - >launch.csv
ok quern train launch.csv --for lists --hold-out time -o launch.qrn
printf 'i10\ni11\ni12\n' >basket
equal "$(first launch.qrn --basket basket)" i13

# One click among a thousand views is still the only like.
awk -F, -v OFS=, '{ $3 = NR == 20; print }' past.csv >views.csv
ok quern train views.csv --for lists -o views.qrn
equal "$(quern recommend views.qrn stranger -q | cut -f2)" i7

# Rows without a time, and a few from a wrong century, move neither the clock nor the trends. Of 900
# users, the last 60 take a hit, and the others one of four classics.
awk 'BEGIN { print "user,item,timestamp"
    for (u = 0; u < 900; u++) print "u" u "," (u < 840 ? "classic" u % 4 : "hit") "," 1700000000 + 1000 * u
    for (u = 0; u < 40; u++) print "u" u ",undated,"
    for (u = 0; u < 4; u++) print "u" u ",mistyped,4000000000" }' >strays.csv
ok quern train strays.csv --for lists -o strays.qrn
equal "$(first strays.qrn stranger)" hit
ok quern export strays.qrn --format npy -o parts
has parts/properties.json '"now": 1700899000000000,'
has parts/properties.json '"span": 899000000000,'

# A mistyped year in a day's events draws a warning, and a true date moves the clock.
printf 'user,item,timestamp\nu1,hit,2032-11-25\n' >typo.csv
ok quern fold-in strays.qrn typo.csv -o x.qrn
has err 'took in 1 event, with 0 new users'
has err 'times far later'
sed s/2032-11-25/2023-11-26/ typo.csv >day.csv
ok quern fold-in strays.qrn day.csv -o x.qrn
lacks err warning
ok quern info x.qrn
equal "$(value last_time)" 2023-11-26T00:00:00Z

# Ratings that are all the same are counts, which add up if they are folded in again.
cut -d, -f1,2 past.csv | sed 's/$/,5/' >fives.csv
ok quern train fives.csv --for lists -o fives.qrn
lacks err warning
ok quern info fives.qrn
equal "$(value counts)" yes
ok quern fold-in fives.qrn fives.csv -o x.qrn
has err 'counts twice'
lacks err --implicit
ok quern train fives.csv --epochs 1 -o x.qrn
has err 'add --implicit'

# Quantities with no header to name them are read as ratings, of which three in four are the lowest.
awk -F, -v OFS=, '{ $3 = NR % 4 ? 1 : 3; print }' past.csv >quantities.csv
ok quern train quantities.csv --for lists -o x.qrn
has err '75% of the ratings are so low'
ok quern train quantities.csv --implicit --for lists -o x.qrn
lacks err warning
for sound in past.csv views.csv; do
    ok quern train "$sound" --for lists -o x.qrn
    lacks err 'so low'
done
