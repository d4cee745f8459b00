#!/bin/sh
# dump gives back what convert was given, in a form that converts to the same file.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# Converts $1, leaves its sorted dump in `sorted`, and converts the dump again.
round_trip() {
    ok quern convert "$1" -o first.qrn
    ok quern dump first.qrn
    mv out dumped.tsv
    sort dumped.tsv >sorted
    ok quern convert dumped.tsv -o second.qrn
    same first.qrn second.qrn
}

ratings 300 200 >plain.csv
round_trip plain.csv
tail -n +2 plain.csv | tr , '\t' | sort >expected
same sorted expected
quern dump - <first.qrn | cmp - dumped.tsv || fail "standard input gives another dump"

printf 'user,item,rating\n007,"a\tb",0.1\n7,"say ""hi""",1e-30\n" x ","two\nlines",-3\n' >odd.csv
round_trip odd.csv
has sorted "007$tab\"a${tab}b\"${tab}0.1"

printf 'user,item,rating,timestamp\na,x,1,1365029107\nb,x,2,7\n' >seconds.csv
round_trip seconds.csv
is sorted 'a\tx\t1\t1365029107\nb\tx\t2\t7\n'
ok quern dump first.qrn --times iso
has out "a${tab}x${tab}1${tab}2013-04-03T22:45:07Z"
ok quern dump first.qrn --times none
lacks out 1365029107
ok quern dump first.qrn --json
has out '"time"'

printf 'user,item,rating,timestamp\na,x,1,2013-04-03T22:45:07.25Z\nb,x,2,1969-12-31T23:59:59.5Z\n' >fine.csv
round_trip fine.csv
is sorted 'a\tx\t1\t2013-04-03T22:45:07.250000Z\nb\tx\t2\t1969-12-31T23:59:59.500000Z\n'

# Damage anywhere stops it before the first line.
ok quern convert plain.csv -o damaged.qrn
printf 'damage' | dd of=damaged.qrn bs=1 seek=30000 conv=notrunc 2>/dev/null
fails damaged quern dump damaged.qrn
is out ''
fails plain.csv quern dump plain.csv
fails absent.qrn quern dump absent.qrn

# Counts would read back as ratings, so even a quiet dump says so.
printf 'a,x,3\nb,y,4\n' >plays.csv
ok quern convert plays.csv --implicit -o plays.qrn
ok quern dump plays.qrn --quiet
has err 'warning: the values are counts'

# Ids that differ only in bytes that are not UTF-8 stay apart through JSON.
printf 'a\377,x\351,1\na\376,x\350,2\na\303\277,x\303\251,3\n' >latin.csv
ok quern convert latin.csv --header no -o latin.qrn
quern dump latin.qrn --json >latin.json
ok quern convert latin.json -o latin-again.qrn
same latin.qrn latin-again.qrn
