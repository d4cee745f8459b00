#!/bin/sh
# Every output of every command against its inputs and against places that cannot be written, and
# files that change under a reader.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"
# shellcheck source=tests/reliability/samples.sh
. "$top/tests/reliability/samples.sh"
# shellcheck source=tests/reliability/jobs.sh
. "$top/tests/reliability/jobs.sh"

make_samples 12 10
ok quern cnn export network.qrn -o exported
mkdir parts
cp plain.csv parts/part-0.csv

# Each line is an input, and a command that reads it and writes to OUT.
cat >writers <<EOF
plain.csv convert plain.csv -o OUT
parts/part-0.csv convert parts -o OUT
plain.csv split plain.csv --train OUT --test new
parts/part-0.csv split parts --train new --test OUT
ratings.qrn train ratings.qrn -o OUT
plain.csv train ratings.qrn --valid plain.csv -o new --checkpoint OUT
parts/part-0.csv train parts -o new --log OUT
parts/part-0.csv train ratings.qrn --valid parts -o OUT
plain.csv tune plain.csv -o OUT
parts/part-0.csv fold-in model.qrn parts -o OUT
model.qrn export model.qrn --format tsv -o OUT
images.csv cnn import images.csv --net net.config -o OUT
net.config cnn import images.csv --net net.config -o OUT
net.config cnn init net.config -o OUT
exported/weights.npy cnn init net.config --weights exported -o OUT
net.config cnn train images.qrn --net net.config -o OUT
images.qrn cnn train images.qrn --net net.config -o new --checkpoint OUT
net.config cnn train images.qrn --net net.config -o new --log OUT
images.qrn cnn predict network.qrn images.qrn --outputs OUT
network.qrn cnn eval network.qrn images.qrn --gradient OUT
network.qrn cnn jacobian network.qrn images.qrn -o OUT
EOF

# shellcheck disable=SC2046 # a list of words
writing() {
    quern $(echo "$words" | sed "s|OUT|$1|") </dev/null
}

while read -r input words; do
    echo "$words"
    cp "$input" original
    ln -f "$input" hard
    ln -sf "$input" soft
    # Its own name may be refused sooner, for its extension.
    if writing "$input" 2>err; then fail "$input was replaced"; fi
    for output in hard soft; do
        fails 'would overwrite the input' writing "$output"
    done
    same "$input" original
    # The refusal is the only line, so no work came before it.
    fails nowhere/it writing nowhere/it
    equal "$(lines err)" 1
    absent new
done <writers

fails 'would overwrite the input' sh -c 'quern predict model.qrn plain.csv >>plain.csv'
fails 'would overwrite the input' sh -c 'quern predict model.qrn parts >>parts/part-0.csv'
same plain.csv parts/part-0.csv

# An output may lie beside the parts, and a model that is replaced gives what a new name would.
ok quern train parts --epochs 1 -o parts/model.qrn
ok quern train parts --epochs 1 -o parts/model.qrn
printf 'newcomer,i1,5\nnewcomer,i2,1\n' >new.csv
ok quern fold-in model.qrn new.csv -o folded.qrn
ln -s model.qrn current.qrn
ok quern fold-in model.qrn new.csv -o current.qrn
same model.qrn folded.qrn
[ -L current.qrn ] || fail "the link was replaced"

for words in 'predict model.qrn plain.csv' 'recommend model.qrn --all' 'similar model.qrn i1' \
    'eval model.qrn plain.csv' 'export model.qrn --format tsv -o -' \
    'cnn predict network.qrn images.qrn' 'cnn eval network.qrn images.qrn'; do
    fails 'No space left' sh -c "quern $words >/dev/full"
done

ratings 400 100 >large.csv
ok quern train large.csv --rank 64 --epochs 1 --no-search --seed 1 -o first.qrn
ok quern train large.csv --rank 64 --epochs 1 --no-search --seed 2 -o second.qrn
set -- export served.qrn --format tsv -o -
cp first.qrn served.qrn
ok quern "$@"
mv out undisturbed

# A reader keeps the file that it opened when another takes its name.
stall "$@"
quern train large.csv --rank 2 --epochs 1 --no-search --quiet -o served.qrn
release 0
same out undisturbed

# It fails if the file is cut, even within the last page, or overwritten, which raises no signal.
for change in 'truncate -s 100' 'truncate -s -8' 'cp second.qrn'; do
    cp first.qrn served.qrn
    touch -t 200001010000 served.qrn
    stall "$@"
    $change served.qrn
    release 1
    has err 'served.qrn was'
    has err 'while in use'
done
