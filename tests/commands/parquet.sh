#!/bin/sh
# Parquet gives what the same rows give as CSV. DuckDB writes both.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

if ! grep -q 'define HAVE_DUCKDB 1' "$build/config.h"; then
    printf 'PAR1\025\004' >table.parquet
    fails 'libduckdb-devel' quern convert table.parquet -o none.qrn
    exit
fi

mkdir parts
ok "$build/tests/import/run_sql" "
CREATE TABLE r AS SELECT i // 50 AS user_id, 'film ' || (i * 7 % 101) AS item_id, [i] AS nested,
    CASE WHEN i % 97 > 0 THEN (i % 9 / 2)::DECIMAL(2, 1) END AS rating,
    make_timestamp(1700000000000000 + i * 1234567) AS timestamp, i % 3 AS shard
    FROM range(9000) t(i);
CREATE TABLE f AS SELECT 'film ' || i AS item_id, ['g' || i % 3, 'it''s'] AS genres, i / 8 AS price,
    'say \"' || i % 4 || '\" \\' AS brand, i % 2 AS shelf FROM range(101) t(i);
COPY r TO 'r.csv';
COPY r TO 'r.parquet' (ROW_GROUP_SIZE 2048);
COPY r TO 'sharded' (FORMAT parquet, PARTITION_BY (shard));
COPY (SELECT * REPLACE (array_to_string(genres, '|') AS genres) FROM f) TO 'f.csv';
COPY f TO 'f.parquet';
COPY (FROM f WHERE item_id < 'film 5') TO 'parts/a.parquet';
COPY (FROM f WHERE item_id >= 'film 5') TO 'parts/b.parquet';
COPY (SELECT user_id, item_id FROM r) TO 'pairs.parquet';
COPY (SELECT user_id, CASE WHEN user_id <> 170 THEN item_id END AS item FROM r) TO 'bad.parquet';
COPY (SELECT 'x' AS item) TO 'one.parquet';
COPY (FROM r LIMIT 0) TO 'empty.parquet'"

ok quern convert r.csv -o text.qrn
reads() {
    ok quern convert "$@" -o got.qrn
    same text.qrn got.qrn
}
reads r.parquet
has err 'skipped 93 rows with a missing value'
reads - <r.parquet
# shellcheck disable=SC2002 # a pipe, which cannot seek
cat r.parquet | reads -
reads sharded
reads empty.parquet r.parquet

# A name is no pattern, and no SQL.
cp pairs.parquet a.parquet
for name in '[a].parquet' '*.parquet' "it's ?"; do
    cp r.parquet "$name"
    reads "$name"
done

ok quern convert r.csv --since 2023-11-15 --columns 2,1,4,5 -o text.qrn
reads r.parquet --since 2023-11-15 --columns 2,1,4,5

# A partition is a column, but no rating by chance.
mkdir -p users/user=a%2Fb users/user=007 days/day=3
cp one.parquet users/user=a%2Fb/part-0.parquet
cp one.parquet users/user=007/part-0.parquet
printf 'user,item\na/b,x\n007,x\n' >users.csv
ok quern convert users.csv -o text.qrn
reads users
cp pairs.parquet days/day=3/00000000.parquet
ok quern convert pairs.parquet -o text.qrn
reads days
ok quern convert days --columns user_id,item_id,day -o got.qrn
has err 'from 3 to 3'

# SGD takes no features, so a run ends once it has read and described them.
describes() {
    misused 'would do nothing' quern train r.parquet --solver sgd --item-features "$1" -o none.qrn
    has err 'item_id: id, genres: list'
    has err '(4 labels), price: number, brand: category (4 labels), shelf: flag'
    has err 'matches 101 of the 101 items with ratings, and has 0 more'
}
describes f.csv
describes f.parquet
describes parts

ok quern train r.parquet --epochs 1 -o model.qrn
ok quern predict model.qrn r.csv
mv out expected
ok quern predict model.qrn pairs.parquet
same expected out

cp one.parquet parts/c.parquet
fails 'parts/c.parquet is not Parquet with the columns' \
    quern train r.csv --solver sgd --item-features parts -o none.qrn
fails 'bad.parquet: row 8501: column 2 (item)' quern convert bad.parquet -o none.qrn
ok quern convert bad.parquet --skip-bad -o got.qrn
has err 'skipped 50 bad rows'
fails 'cannot be the item' quern convert r.parquet --columns 1,nested -o none.qrn
fails 'no ratings' quern convert empty.parquet -o none.qrn
misused 'Parquet has no use' quern convert r.parquet --separator , -o none.qrn

size=$(wc -c <r.parquet)
head -c $((size / 2)) r.parquet >cut.parquet
fails 'cut.parquet: cannot be read as Parquet' quern convert cut.parquet -o none.qrn
# Damage beyond the first rows must not pass for the end.
cp r.parquet late.parquet
dd if=/dev/zero of=late.parquet bs=1 seek=$((size * 6 / 10)) count=$((size * 3 / 10)) conv=notrunc 2>err
fails 'late.parquet: cannot be read as Parquet' quern convert late.parquet -o none.qrn
absent none.qrn
