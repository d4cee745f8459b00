#!/bin/sh
# convert on JSON: an object a line, arrays, and objects spread over lines.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

cat >reviews.jsonl <<'END'
{"overall": 4.0, "reviewerID": "007", "asin": "caf\u00e9", "helpful": [0, 1], "unixReviewTime": 1400000000}

{"asin": "a\"}", "style": {"asin": "x"}, "reviewerID": 9007199254740993, "overall": "3.5", "reviewTime": "05 13, 2014", "unixReviewTime": 1400000001}
{"reviewerID": "7", "asin": "y", "overall": null, "unixReviewTime": 1400000002}
{"reviewerID": "7", "asin": "z", "unixReviewTime": 1400000003}
END
if ! grep -q 'define HAVE_JSON_C 1' "$build/config.h"; then
    fails 'without a JSON parser' quern convert reviews.jsonl -o none.qrn
    exit
fi
ok quern convert reviews.jsonl -o reviews.qrn
has err 'skipped 2 rows with a missing value'
quern dump reviews.qrn | sort >rows
is rows '007\tcafé\t4\t1400000000\n9007199254740993\t"a""}"\t3.5\t1400000001\n'

ratings 300 100 >ratings.csv
ok quern convert ratings.csv -o plain.qrn
# objects FORMAT: the ratings, each through that format.
objects() {
    awk -F , -v format="$1" 'NR > 1 { printf format, $1, $2, $3 }' ratings.csv
}
objects '{"who":"%s","what":"%s","stars":%s}\n' >lines.json
fails --columns quern convert lines.json -o none.qrn
objects '{\n  "who": "%s",\n  "what": "%s",\n  "note": "}\\"{",\n  "stars": %s\n}\n' >spread.json
{ echo '['; sed -e 's/^}$/},/' -e '$s/,$//' spread.json; echo ']'; } >array.json
tr -d '\n' <array.json >flat.json
for file in lines spread array flat; do
    ok quern convert $file.json --columns who,what,stars --threads 2 -o got.qrn
    same plain.qrn got.qrn
done
sed '$d' array.json >cut.json
fails 'cut short' quern convert cut.json --columns who,what,stars -o none.qrn

good='{"user": 1, "item": 2, "rating": 3}'
refuses() {
    printf '%s\n' "$good" "$2" "$good" >bad.json
    fails "$1" quern convert bad.json -o none.qrn
    has err bad.json:2:
    ok quern convert bad.json --skip-bad -o got.qrn
}
refuses 'ends too soon' '{"user": 1, "item": 2, "rat'
refuses 'cannot be read' "$good $good"
refuses 'field rating' '{"user": 1, "item": 2, "rating": "four"}'
refuses 'field item' '{"user": 1, "item": [2], "rating": 3}'
refuses '64 bits' '{"user": 123456789012345678901234, "item": 2, "rating": 3}'
refuses 'has no user' '{"item": 2, "rating": 3}'
absent none.qrn
