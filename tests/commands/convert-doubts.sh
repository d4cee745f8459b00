#!/bin/sh
# Values that are not ratings get a warning with the option that settles it; ratings get none.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# table EXPRESSION [NAME]: 2,000 rows whose values awk computes from the row n and a random r < 1.
table() {
    awk -v name="${2:-rating}" 'BEGIN {
        print "user,item," name
        state = 7
        for (n = 0; n < 2000; n++) {
            state = state * 16807 % 2147483647
            r = state / 2147483647
            print "u" n % 50 ",i" int(n / 50) "," ('"$1"')
        }
    }' >data.csv
}

silent() {
    ok quern convert data.csv -o data.qrn --quiet "$@"
    is err ''
}

# warns TEXT OPTION...: there is one warning, and none with the options.
warns() {
    ok quern convert data.csv -o data.qrn --quiet
    has err "$1"
    equal "$(lines err)" 1
    shift
    silent "$@"
}

for ordinary in '1 + int(5 * r)' 'int(11 * sqrt(r))' 'int(6 * r)' 'int(101 * r)' '20 * r - 10' \
    'int(2 * r)' '(r < 0.95 ? 0 : 1)' '2 * int(2 * r) - 1' 'int(3 * r) - 1' 'int(5 * r) - 2' \
    '0.5 + int(10 * r) / 2' 'sprintf("%.3f", 1 + 4 * r)' '(r < 0.9 ? 5 : 1 + n % 4)'; do
    table "$ordinary"
    silent
done

table 1
warns --implicit --implicit
table '(n % 3 ? 0 : 1 + int(10 * sqrt(r)))'
warns '--missing 0' --missing 0
ok quern train data.csv -o model.qrn --epochs 1 --quiet
has err '--missing 0'
table '(n % 21 ? 1 + int(10 * r) : -1)'
warns '--missing -1' --missing -1
table '(n % 3 ? 99 : 20 * r - 10)'
warns '--missing 99' --missing 99
table '(n == 1234 ? 99 : 1 + int(5 * r))'
warns "99 (user 'u34', item 'i24')" --missing 99
table 'int(1 / (r * r + 0.001)) + 1'
warns --implicit --implicit
table 'int(9000 * r) / 100' 'Unit Price'
warns 'Unit Price' --columns 1,2
table '(n % 9 ? 1 + int(999 * r) : sprintf("%d.%03d", 1 + n % 7, 1000 * r))'
ok quern convert data.csv -o data.qrn --implicit --quiet
has err '--decimal comma'
equal "$(lines err)" 1
silent --implicit --decimal comma

# The first point comes long after the rows that settle the dialect.
awk 'BEGIN { for (n = 0; n < 6000; n++) print n % 70, n, (n == 5900 ? "1.537" : 1 + n % 900) }' >data.csv
ok quern convert data.csv -o data.qrn --implicit --quiet
has err 1.537

printf 'view,ann,7\nbuy,ann,8\nview,bob,7\n' >data.csv
warns 'names events' --columns 2,3,1 --weights view=1,buy=5

printf 'user,item,date\na,x,2021-01-29\na,y,81\nb,x,2021-03-12\n' >data.csv
fails "data.csv:3: column 3 (date): '81'" quern convert data.csv -o data.qrn

printf 'user,item\na,x\na,x\nb,y\n' >data.csv
silent
ok quern dump data.qrn
has err --implicit
