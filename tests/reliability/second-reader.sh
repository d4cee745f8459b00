#!/bin/sh
# The reader that was written from formats/ alone must agree with quern, on the kept files and on
# new ones that use the rest of the format.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"
# shellcheck source=tests/reliability/samples.sh
. "$top/tests/reliability/samples.sh"
need_numpy

make_samples 12 10
for kept in "$top"/tests/reliability/v1/*.qrn; do
    cp "$kept" "kept-${kept##*/}"
done

# Several tiles, wide runs, and times that span more than 2^32 ticks.
ratings 40 900 | awk -F, 'NR > 1 {
    printf "%s,%s,%s,%d-03-04T05:06:07.%06dZ\n", $1, $2, $3 + NR % 3 * NR / 8192, 1950 + NR % 90, NR
}' >large.csv
ok quern convert large.csv -o large.qrn
ok quern convert large.csv --codec lz4 -o large-lz4.qrn
cut -d, -f1,2 plain.csv >clicks.csv
ok quern convert clicks.csv -o clicks.qrn
ok quern train clicks.qrn --rank 4 --epochs 2 -o implicit.qrn
ok quern train ratings.qrn --rank 0 -o biases.qrn

printf '%s;\n' 'L = 4' 'LC = 2' 'LF = 2' 'wd_input = [8]' 'ht_input = [6]' 'ch_input = [1,3,5]' \
    'wd_pad_added = [3,0]' 'wd_filter = [2,2]' 'strides = [2,1]' 'wd_subimage_pool = [2,1]' \
    'full_neurons = [7,4]' >deep.config
ok quern cnn init deep.config --precision f64 -o deep.qrn

PYTHONPATH=$top/examples "$python" -B "$top/tests/reliability/second_reader.py"
ok "$python" -B "$top/examples/read_qrn.py" model.qrn
has out "users.factors${tab}float32[13, 3]"
