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
for nested in '[1,]' '[1 2]' '[{]}' '{"a"}' '{"a": 1,}' '[tru]' '["\x"]' '"\u12"' 1e; do
    refuses 'cannot be read' '{"user": 1, "item": 2, "rating": 3, "more": '"$nested}"
done
refuses 'Python dictionary' "{'user': 'a', 'item': 'b', 'rating': 3}"
absent none.qrn

# user_is JSON BYTES: a user who is written so has these bytes, given as in printf.
user_is() {
    printf '{"user": %s, "item": "x", "rating": 1}\n' "$1" >one.json
    ok quern convert one.json -o one.qrn
    ok quern dump one.qrn
    is out "$2\\tx\\t1\\n"
}
user_is '"café"' 'café'
user_is '"a\/\u20acb"' 'a/€b'
user_is '"\ud876\udc01"' '\0360\0255\0240\0201'
user_is '"\uD83D\uDE00\u0041"' '\0360\0237\0230\0200A'
user_is '"\ud800x\ud801"' '\0355\0240\0200x\0355\0240\0201'
user_is '"caf\udce9"' 'caf\0351'
user_is 18446744073709551615 18446744073709551615
user_is -9223372036854775808 -9223372036854775808
refuses '64 bits' '{"user": 18446744073709551616, "item": 2, "rating": 3}'

# repeat COUNT TEXT
repeat() {
    yes "$2" | head -n "$1" | tr -d '\n'
}
user_is "\"a\", \"deep\": $(repeat 5000 '[{"k\n":')0$(repeat 5000 '}]')" a
user_is '"a", "huge": 123456789012345678901234567890, "odd": [NaN, -Infinity, 1E+400, {}, []]' a
user_is "$(repeat 3000 "\"$(repeat 200 w)\", \"user\": ")\"last\"" last

# 15 MB of empty objects, in a small multiple of that much memory.
{
    printf '{"user": "a", "item": "x", "more": ['
    repeat 5000 "$(repeat 1000 '{},')"
    echo '{}], "rating": 1}'
} >hollow.json
# shellcheck disable=SC3045 # dash and bash have it; a sanitized build cannot start under it
if (ulimit -v 500000 && quern --version) >/dev/null 2>&1; then ulimit -v 500000; fi
ok quern convert hollow.json --threads 1 -o one.qrn
ok quern dump one.qrn
is out 'a\tx\t1\n'
