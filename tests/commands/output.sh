#!/bin/sh
# Ids stay text, in a spreadsheet and on a terminal, and stay exact in a pipe.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

printf 'u\t%s\t-1.5\n' '=1+1' '+49' '-2+3' '@SUM(A1)' -7 'a,b' 'a;b' "'=1+1" "'Til" >signs.tsv
ok quern convert signs.tsv -o signs.qrn --separator tab --header no
ok quern dump signs.qrn --csv
equal "$(head -n 1 out)" user,item,value
sed 1d out | sort >cells
printf 'u,%s,-1.5\n' "\"'=1+1\"" "\"'+49\"" "\"'-2+3\"" "\"'@SUM(A1)\"" -7 '"a,b"' '"a;b"' \
    "\"''=1+1\"" "'Til" | sort | same - cells
ok quern dump signs.qrn
sort out >piped
sort signs.tsv | same - piped
misused 'not both' quern dump signs.qrn --csv --json

# table HEADER COMMAND...: --csv gives that header, and then the rows of the plain output.
table() {
    header=$1
    shift
    ok quern "$@"
    { echo "$header" && tr '\t' , <out; } >expected
    ok quern "$@" --csv
    same out expected
}

ratings 30 20 >r.csv
ok quern train r.csv -o m.qrn --rank 2 --no-search
table user,item,score predict m.qrn r.csv
table user,item,score recommend m.qrn --all
table item,similar,score similar m.qrn i1
table name,value eval m.qrn r.csv
table name,value info m.qrn
table name,type,codec,count,bytes,chunks info m.qrn --columns
table name,value cross-validate r.csv --no-search --folds 2 --threads 1
table kind,id,bias,factor_1,factor_2 export m.qrn --format tsv -o -
ok quern export m.qrn --csv -o m.csv
same m.csv expected
misused 'missing --format' quern export m.qrn -o m.csv
ok quern verify m.qrn --csv
is out 'file,ok,error\nm.qrn,yes,\n'
ok quern tune r.csv -o tuned.qrn --rank 2 --epochs 2 --csv
has out number,outcome,score,seconds,
equal "$(awk -F , '{ print NF }' out | sort -u | lines -)" 1
has err 'winner: quern train'
lacks err --csv

striped_images 6 1 >images.csv
striped_config >net.config
ok quern cnn import images.csv --net net.config -o images.qrn
ok quern cnn train images.qrn --net net.config -o net.qrn --epochs 1
table label cnn predict net.qrn images.qrn
table name,value cnn eval net.qrn images.qrn

# Which side is unknown.
printf '%s\n' u1,i1 new,i1 u1,new new,new >pairs.csv
ok quern predict m.qrn pairs.csv --header no
mv out plain
ok quern predict m.qrn pairs.csv --header no --mark-unknown
cut -f 1-3 out | same - plain
cut -f 4 out >marks
is marks 'none\nuser\nitem\nboth\n'
fails "the user 'new' of pair 2" quern predict m.qrn pairs.csv --header no --strict
{ yes u1,i1 | head -n 100000 && echo u1,late; } >long.csv
fails "the item 'late' of pair 100,001" quern predict m.qrn long.csv --strict --threads 3
ok quern predict m.qrn r.csv --strict
# So is an id that the model lists but could not place.
printf 'new,new,3\nother,i2,4\n' | ok quern fold-in m.qrn - -o unplaced.qrn --header no
ok quern predict unplaced.qrn pairs.csv --header no --mark-unknown
cut -f 4 out | same - marks
cut -f 1-3 out | same - plain
misused 'not both' quern predict m.qrn r.csv --strict --mark-unknown

# ESC, the C1 control CSI in UTF-8 and alone, and a right-to-left override; an accent is no control.
id=$(printf 'a\033[2J\302\233b\233c\342\200\256d\303\251')
shown=$(printf '%s\303\251' 'a\x1b[2J\u009bb\x9bc\u202ed')
ok quern recommend m.qrn "$id" -n 1
has out "$id"
has err "'$shown'"
fails "$shown" quern info "$id"
ok quern recommend m.qrn "$id" -n 1 --json
has out 'a\u001b[2J\u009bb\udc9bc\u202ed'
need_program script
export id
for format in '' --csv; do
    ok script -qec "quern recommend m.qrn \"\$id\" -n 1 --quiet $format" /dev/null </dev/null
    has out "\"$shown\""
done
printf '"%s",x,1\nb,y,2\n' "$id" >controls.csv
ok quern train controls.csv --header no --rank 1 -o controls.qrn
ok script -qec 'quern export controls.qrn --format tsv -o /dev/stdout --quiet' /dev/null </dev/null
has out "\"$shown\""
ok quern export controls.qrn --format tsv -o controls.tsv
has controls.tsv "$id"
