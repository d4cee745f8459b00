#!/bin/sh
# convert on compressed streams and archives, whole, cut and damaged.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 200 100 >ratings.csv
ok quern convert ratings.csv -o plain.qrn
gzip -c ratings.csv >ratings.gz
if ! grep -q 'define HAVE_LIBARCHIVE 1' "$build/config.h"; then
    fails 'built without libarchive' quern convert ratings.gz -o none.qrn
    exit
fi

# A library is loaded only for the files that need it. An empty file stands in for a lost one.
soname=$(sed -n 's/^#define ZLIB_SONAME "\(.*\)"/\1/p' "$build/config.h")
if grep -q 'define ZLIB_PATH ""' "$build/config.h"; then
    mkdir lost
    : >"lost/$soname"
    ok env LD_LIBRARY_PATH="$PWD/lost" quern convert ratings.csv -o got.qrn
    fails "ratings.gz: reading gzip needs $soname" \
        env LD_LIBRARY_PATH="$PWD/lost" quern convert ratings.gz -o none.qrn
    has err 'install zlib'
fi

reads() {
    ok quern convert "$@" -o got.qrn
    same plain.qrn got.qrn
}

piped() {
    file=$1
    shift
    # shellcheck disable=SC2002 # a pipe, which cannot seek
    cat "$file" | reads - "$@"
}

# damaged FILE: it is refused when cut, and when a byte in its middle is changed.
damaged() {
    size=$(wc -c <"$1")
    for kept in 20 $((size / 2)) $((size - 3)); do
        head -c "$kept" "$1" >short
        fails 'cut or damaged' quern convert short -o none.qrn --skip-bad
    done
    cp "$1" changed
    printf 'Zq' | dd of=changed bs=1 seek=$((size / 2)) conv=notrunc 2>/dev/null
    exits 1 quern convert changed -o none.qrn --skip-bad
    absent none.qrn
}

for program in gzip bzip2 xz zstd lz4; do
    command -v $program >/dev/null || continue
    $program -c <ratings.csv >packed
    reads packed
    piped packed
    damaged packed
    { head -n 100 ratings.csv | $program -c; tail -n +101 ratings.csv | $program -c; } >joined
    reads joined
    $program -c </dev/null >nothing
    reads nothing packed
done

mkdir -p set __MACOSX/set
cp ratings.csv set/
echo 'About this set' >set/README.txt
printf 'id,title\n1,Up\n' >set/movies.csv
echo clutter >__MACOSX/set/ratings.csv
tar -czf set.tgz __MACOSX set
reads set.tgz
has err 'set.tgz(set/ratings.csv)'
piped set.tgz
damaged set.tgz
reads set
fails "no file is named 'tags.csv'" quern convert set.tgz --member tags.csv -o none.qrn

mkdir halves
head -n 100 ratings.csv >halves/first.csv
tail -n +101 ratings.csv | gzip >halves/second.csv.gz
tar -cf halves.tar halves/first.csv halves/second.csv.gz
fails '--member NAME or a pattern, from: halves/first.csv, halves/second' \
    quern convert halves.tar -o none.qrn
reads halves.tar --member '*.csv*'
ok quern convert halves.tar --member first.csv -o got.qrn
has err '99 ratings'

command -v zip >/dev/null || exit 0
zip -qr set.zip set __MACOSX
reads set.zip
piped set.zip
cp ratings.csv 'données.txt'
zip -q0 only.zip 'données.txt' set/README.txt
reads only.zip
size=$(wc -c <only.zip)
printf 9 | dd of=only.zip bs=1 seek=$((size / 2)) conv=notrunc 2>/dev/null
fails 'cut or damaged' quern convert only.zip -o none.qrn --skip-bad
mkdir xl
touch xl/workbook.xml
zip -qr book.xlsx xl
fails xlsx2csv quern convert book.xlsx -o none.qrn
