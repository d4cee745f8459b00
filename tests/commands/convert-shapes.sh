#!/bin/sh
# Lists, one person's exports, and what Spark, R and Matrix Market write.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# reads TEXT ROWS OPTION...: ROWS is the sorted dump, with commas for tabs and a space after a row.
reads() {
    printf '%b' "$1" >data.txt
    expected=$2
    shift 2
    ok quern convert data.txt -o data.qrn "$@"
    equal "$(quern dump data.qrn --quiet | sort | tr '\t\n' ', ')" "$expected"
}

refuses() {
    printf '%b' "$1" >data.txt
    expected=$2
    shift 2
    fails "$expected" quern convert data.txt -o refused.qrn "$@"
}

for text in '0 11 12 13\n1 12\n2\n' '0\t11\t12\t13\r\n1\t12\t\t\r\n' '0,11,12,13\n1,12,,\n' \
    '0\t11 12 13\n1\t12\n' '0 11,12,13\n1 12\n' '# seen\n0: 11 12 13\n1: 12\n' '0\t11,12,13\n1\t12\n' \
    'user_id,items\n0,"[11, 12, 13]"\n1,[12]\n' "user;items\\n0;['11', '12', '13']\\n1;['12']\\n" \
    '0: 11, 12, 13\n1: 12\n' '0 11\n1 12\n0 12 13\n' 'user,items\n0,11|12|13\n1,12\n'; do
    reads "$text" '0,11,1 0,12,1 0,13,1 1,12,1 ' --layout lists
done
reads 'Ann Lee,The Fly,"Up, up"\nBob,Up,Up\n' 'Ann Lee,The Fly,1 Ann Lee,Up, up,1 Bob,Up,2 ' --layout lists
reads '2 7 8\n1 7\n1 9\n2 8 9\n' '1,7,1 1,8,1 2,7,1 3,9,1 4,8,1 4,9,1 ' --layout lists
has err 'numbered by line'
reads 'a z y x\nb x z\n' 'a,x,1,3 a,y,1,2 a,z,1,1 b,x,1,1 b,z,1,2 ' --layout sequences
ok quern split data.qrn --by leave-one-out --train a.qrn --test b.qrn
equal "$(quern dump b.qrn --quiet | sort | tr '\t\n' ', ')" 'a,x,1,3 b,z,1,2 '
refuses '0 11 12 13 14\n1 12 15\n2 11 19 3\n' '--layout lists'
refuses 'a,x\nb,x,y,z\nc,y\nd,x,z\n' '--layout lists'
refuses 'user,Up,Jaws,Alien\na,1,,3\nb,2,4,\n' '--layout wide'
refuses 'user,item,rating\na,x,1\nb,x,2\nc,x,four\n' four
lacks err --layout
misused --columns quern convert data.txt -o refused.qrn --layout lists --columns 1,2

# Lines longer than a batch, on several threads.
awk 'BEGIN { for (u = 0; u < 30; u++) { printf "u%d", u; for (i = 0; i < 500 * u; i++) printf " %d", i; print "" } }' >long.txt
ok quern convert long.txt --layout lists --threads 3 -o lists.qrn
awk '{ for (i = 2; i <= NF; i++) print $1, $i }' long.txt | quern convert - --quiet -o pairs.qrn
same lists.qrn pairs.qrn

diary='Date,Name,Year,Link,Rating\n2025-01-18,Up,2009,a,5\n2025-02-15,M,1931,b,3.5\n'
shelf='Book Id,Title,Author,My Rating,Average Rating\n11,Emma,Austen,4,3.9\n12,Kim,Kipling,5,3.5\n'
for text in "$diary" "$shelf" 'Title,Year,Rating\nUp,2009,5\n' 'Title\nUp\nJaws\n'; do
    refuses "$text" --user
done
reads "$diary" 'me,M,3.5 me,Up,5 ' --user me --columns ,Name,Rating
reads "$diary" 'me,M,3.5,1739577600 me,Up,5,1737158400 ' --user me
reads "$shelf" 'me,11,4 me,12,5 ' --user me
reads 'The Fly,4\nM,5\n' 'me,M,5 me,The Fly,4 ' --user me
reads 'Title\nThe Fly\nThe Birds\nUp\n' 'me,The Birds,1 me,The Fly,1 me,Up,1 ' --user me
reads 'The Fly\nThe Birds\n' 'me,The Birds,1 me,The Fly,1 ' --user me
refuses 'user,item,rating\na,x,1\n' 'a column does' --user me
misused --user quern convert data.txt -o refused.qrn --columns ,2,3
misused --user quern convert data.txt -o refused.qrn --columns 1,2,3 --user me

reads 'user,item,rating\na,"12\\", black",4\nb,"7\\"",2\nc,"",NA\n' 'a,"12"", black",4 b,"7""",2 '
reads 'user,item,rating\n"a","dir\\","4"\n"b\\",",y",2\n' 'a,dir\,4 b\,,y,2 '

reads 'user item rating\n7 a x 4\n2 b y 2.5\n' 'a,x,4 b,y,2.5 '
reads 'user item rating\n"first" "a" "x" 4\n"second" "b" "y" 2\n' 'a,x,4 b,y,2 '
reads 'user item rating\n1 5 7 4\n2 5 8 2\n3 6 7 1\n' '5,7,4 5,8,2 6,7,1 '
refuses 'user,item,rating\n1,7,4,964982703\n2,8,2,964982704\n3,7,1,964982705\n' 'the header has 3'

reads '%%MatrixMarket matrix coordinate real symmetric\n20 20 3\n01 1 3\n2.0 1 4\n1e1 +2 5\n' \
    '1,1,3 1,2,4 10,2,5 2,1,4 2,10,5 '
refuses '%%MatrixMarket matrix coordinate real general\n2 2 1\n1.5 1 3\n' 'not an index'

for part in year=1/day=1 year=1/day=2 year=2/day=1 _temporary/day=1; do
    mkdir -p "table/$part"
    printf 'user,item,rating\n%s,x,4\n' "$part" >"table/$part/part-00000-a1.c000.csv"
done
touch table/_SUCCESS
ok quern convert table -o data.qrn --json
equal "$(quern dump data.qrn | cut -f 1 | sort | tr '\n' ' ')" 'year=1/day=1 year=1/day=2 year=2/day=1 '
mkdir -p sets/split=train sets/split=test stars/rating=5
echo a,x | tee sets/split=train/part-0.csv sets/split=test/part-0.csv >stars/rating=5/part-0.csv
fails --member quern convert sets -o refused.qrn
ok quern convert stars -o data.qrn --quiet
has err 'each row counts 1'
ln -s . stars/again=1
fails 'cannot list' quern convert stars -o refused.qrn
absent refused.qrn

# Ids that spell the same number are different ids, in rows that are short and many.
awk 'BEGIN { split("7 07 007 7.0 +7 0 00 7: /7 1234567 01234567", ids, " ")
    for (i = 0; i < 3300; i++) printf "%d,%s,%d\r\n", i / 11, ids[i % 11 + 1], i % 5 }' >spelled.csv
ok quern convert spelled.csv -o spelled.qrn
has err '3,300 ratings from 0 to 4, 300 users, 11 items'
