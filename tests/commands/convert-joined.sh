#!/bin/sh
# Packed files of several parts, harmed where the parts meet. None may give only some of its rows.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

grep -q 'define HAVE_LIBARCHIVE 1' "$build/config.h" || skip 'built without libarchive'
ratings 20 20 >ratings.csv
ok quern convert ratings.csv -o plain.qrn
head -n 100 ratings.csv >part-0
tail -n +101 ratings.csv >part-1

reads() {
    ok quern convert "$1" -o got.qrn
    same plain.qrn got.qrn
}

refused() {
    fails 'cut or damaged' quern convert "$1" -o none.qrn --skip-bad
}

# refused_if_cut FILE LENGTH...
refused_if_cut() {
    whole=$1
    shift
    for length; do
        head -c "$length" "$whole" >short
        refused short
    done
}

for packer in gzip bzip2 xz zstd lz4 'lz4 -l'; do
    command -v "${packer% *}" >/dev/null || continue
    $packer -c <part-0 >first
    $packer -c <part-1 >second
    $packer -c </dev/null >hollow
    cat first second >joined
    reads joined
    seam=$(wc -c <first)
    refused_if_cut joined $((seam + 1)) $((seam + 3)) $((seam + 5)) $((seam + 9))
    { cat first && printf Q && tail -c +2 second; } >changed
    refused changed
    cat first part-1 >appended
    refused appended
    [ "$packer" != 'lz4 -l' ] || continue
    { cat first hollow second && head -c 512 /dev/zero; } >padded
    reads padded
done

if command -v zstd >/dev/null; then
    # From a pipe, zstd cannot shorten the window to the text's length.
    cat part-0 part-1 | zstd --long=31 >long.zst
    reads long.zst
fi

# The large file in the middle is passed over by seeking.
seq 40000 >README
tar -cf set.tar part-0 README part-1
reads set.tar
# end_of FILE...: where these end in a tar.
end_of() {
    for file; do wc -c <"$file"; done | awk '{ n += 1 + int(($1 + 511) / 512) } END { print 512 * n }'
}
seam=$(end_of part-0 README)
end=$(end_of part-0 README part-1)
refused_if_cut set.tar "$(end_of part-0)" $((seam - 5000)) "$seam" $((seam + 100)) "$end"
head -c "$seam" set.tar | gzip >short.tgz
refused short.tgz
cp set.tar blanked.tar
dd if=/dev/zero of=blanked.tar bs=512 seek=$((seam / 512)) count=1 conv=notrunc 2>/dev/null
refused blanked.tar
{ tar -cf - part-0 && tar -cf - part-1; } >two.tar
refused two.tar
head -c $((end + 512)) set.tar >one-block.tar
reads one-block.tar
{ head -c $((end + 1024)) set.tar && echo litter; } >littered.tar
reads littered.tar

if command -v zip >/dev/null; then
    zip -q set.zip part-0 part-1
    reads set.zip
    seam=$(grep -abo "$(printf 'PK\3\4')" set.zip | sed -n '2s/:.*//p')
    refused_if_cut set.zip "$seam" $((seam + 2)) $((seam + 20))
fi
absent none.qrn
