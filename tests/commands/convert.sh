#!/bin/sh
# convert on text: what it reports and refuses, its filters, several inputs, and round trips.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# gives ROWS ARGUMENT...: converting leaves just these ratings, sorted.
gives() {
    expected_rows=$1
    shift
    ok quern convert "$@" -o got.qrn
    quern dump got.qrn | cut -f 1-3 | tr '\t' ' ' | sort >rows
    is rows "$expected_rows"
}

printf 'Export\nmovie,user,stars\nx,a,4\nx,a,2\ny,a,NA\ny,b,1\n' >small.csv
gives 'a x 2\nb y 1\n' small.csv
has err 'separated by commas, with a header; user: column 2 (user), item: column 1 (movie)'
has err 'skipped 1 row with a missing value'
has err '1 duplicate row'
has err '2 ratings from 1 to 2, 2 users, 2 items'
is out ''
ok quern convert small.csv -o got.qrn --quiet --json
is err ''
tr -d ' \n' <out >counts
has counts '"duplicates":1,"missing":1,"bad":0'

gives 'a x 3\nb y 1\n' small.csv --duplicates mean
gives 'a x 2\na x 4\nb y 1\n' small.csv --duplicates keep
gives 'a x 6\nb y 1\n' small.csv --implicit
gives 'x a 2\ny a 1\ny b 1\n' small.csv --columns 1,2
fails small.csv quern convert small.csv --duplicates error -o none.qrn

# A bad row leaves no output, and an old one as it was.
printf 'a,x,4\nb,x,four\nc,x,3\n' >bad.csv
fails "bad.csv:2: column 3: 'four' is not a number" quern convert bad.csv -o none.qrn
cp got.qrn old.qrn
fails --skip-bad quern convert bad.csv -o got.qrn
same got.qrn old.qrn
gives 'a x 4\nc x 3\n' bad.csv --skip-bad --quiet
has err 'skipped 1 bad row; the first: bad.csv:2'

: >empty.csv
fails 'no ratings' quern convert empty.csv -o none.qrn
fails 'nowhere.csv: cannot open' quern convert small.csv nowhere.csv -o none.qrn
cp small.csv text.qrn
exits 1 quern convert text.qrn -o none.qrn
printf 'PAR1\025\004' >table.parquet
fails 'Parquet' quern convert table.parquet -o none.qrn
misused --columns quern convert small.csv --columns user -o none.qrn
misused --since quern convert small.csv --since yesterday -o none.qrn
misused 2024-01-01 quern convert small.csv --since 2024 -o none.qrn
absent none.qrn

# The period applies before repeats are merged, and the minimum counts after.
cat >events.csv <<'END'
date,visitor,event,product
2023-12-31,a,purchase,x
2024-01-01,a,view,x
2024-01-02,a,purchase,x
2024-01-03,b,view,x
2024-01-04,b,view,y
2024-02-01,a,view,x
END
set -- events.csv --weights purchase=5,view=1
gives 'a x 12\nb x 1\nb y 1\n' "$@"
gives 'a x 6\nb x 1\nb y 1\n' "$@" --since 2024-01-01 --until 2024-02-01
gives 'a x 12\nb x 1\n' "$@" --min-item-ratings 2
gives 'b x 1\nb y 1\n' "$@" --min-user-ratings 2
ok quern convert "$@" -o events.qrn
gives 'b x 1\nb y 1\n' events.qrn --until 2024-02-01

# Parts: later ones win, may be empty, and take their columns from the first.
mkdir job
printf 'item,user,rating\nx,a,1\ny,a,2\n' >job/part-00000.csv
: >job/part-00001.csv
printf 'x,a,5\nx,b,3\n' >job/part-00002.csv
touch job/_SUCCESS job/.part-00000.csv.crc
gives 'a x 5\na y 2\nb x 3\n' job
gives 'a x 5\na y 2\nb x 3\n' job/part-*
fails 'unlike the input before it' quern convert small.csv events.csv -o none.qrn
mv job/part-00002.csv job/part-00002
fails 'would overwrite the input' quern convert job -o job/part-00002

# Any id survives dump and convert.
printf '"a\tb","x""y",1\n"c\nd"," e ",2\n"#f",007,3\n"// g",7,4\n"```",NA,5\nuser,item,6\n' >ids.csv
ok quern convert ids.csv --header no -o ids.qrn
has err '6 ratings'
quern dump ids.qrn | quern convert - -o again.qrn --quiet
same ids.qrn again.qrn

# The bytes depend on neither threads, memory, the way in, nor the locale.
ratings 600 300 >many.csv
ok quern convert many.csv -o one.qrn --threads 1
ok env LC_ALL=de_DE.UTF-8 quern convert - -o three.qrn --threads 3 --memory 256k --spill-dir . \
    <many.csv
has err spilled
same one.qrn three.qrn
ok quern convert one.qrn --codec lz4 -o packed.qrn
# shellcheck disable=SC2002 # a pipe, which cannot be mapped
cat packed.qrn | quern convert - -o unpacked.qrn --quiet
same one.qrn unpacked.qrn
