#!/bin/sh
# Ctrl-C and kill -9 in the middle of each long command, and carrying on afterwards.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"
# shellcheck source=tests/reliability/jobs.sh
. "$top/tests/reliability/jobs.sh"

if [ "${QUERN_TEST_FULL:-0}" = 1 ]; then rounds=40; else rounds=4; fi

hidden_files() {
    find . -name '.*.tmp*' | wc -l
}

has_hidden_file() {
    [ "$(hidden_files)" -gt 0 ]
}

ratings 300 150 >r.csv
ok quern convert r.csv -o r.qrn
striped_images 300 1 >images.csv
striped_config >net.config
ok quern cnn import images.csv --net net.config -o images.qrn
echo old >old

ok quern train r.qrn --rank 64 --epochs 1 --no-search -o m.qrn
ok quern cnn init net.config -o net.qrn

# Ctrl-C ends any command that waits on a silent pipe, before or within a .qrn file. It says what
# was kept, and the old output stays.
mkfifo pipe
while read -r sent words; do
    cp old target
    # shellcheck disable=SC2086 # a list of words
    start $words
    exec 3>pipe
    [ "$sent" = - ] || head -c 200 "$sent" >&3
    stop INT 130
    exec 3>&-
    grep -qE 'interrupted: (no file was written|nothing was kept)' err || fail "what was kept?"
    same target old
done <<EOF
- convert pipe -o target
r.csv convert pipe -o target
r.qrn split pipe --train target --test other.qrn
r.qrn dump pipe
r.qrn train pipe -o target
m.qrn train r.qrn --from pipe -o target
- tune pipe -o target
- cross-validate pipe
m.qrn info pipe
m.qrn verify pipe
m.qrn predict pipe r.csv
- predict m.qrn pipe
- recommend m.qrn --all --exclude pipe
m.qrn similar pipe i1
- eval m.qrn pipe
m.qrn fold-in pipe r.csv -o target
m.qrn export pipe --format tsv -o target
- cnn import pipe -o target
- cnn init pipe -o target
images.qrn cnn train pipe --net net.config -o target
images.qrn cnn predict net.qrn pipe
net.qrn cnn eval pipe images.qrn
- cnn jacobian net.qrn images.qrn --jv pipe -o target
EOF

# It ends one whose results nobody reads, as a closed pipe does without a word.
for words in 'dump r.qrn' 'predict m.qrn r.qrn' 'recommend m.qrn --all -n 100' \
    'export m.qrn --format tsv -o -'; do
    # shellcheck disable=SC2086 # a list of words
    set -- $words --quiet
    stall "$@"
    stop INT 130
    exec 3<&-
    has err 'the results are incomplete'
    stall "$@"
    exec 3<&-
    ends_with 141
    is err ''
done

# Whichever of its threads is the one that waits to write.
for lines_read in 1 5000 10000; do
    stall predict m.qrn r.qrn --quiet --threads 4
    head -n $lines_read <&3 >out
    sleep 0.2
    stop INT 130
    exec 3<&-
done

# An import that is killed half written leaves one hidden file, which the next one removes.
for signal in KILL KILL INT; do
    start cnn import pipe --net net.config -o target
    exec 3>pipe
    striped_images 3000 1 >&3
    await has_hidden_file
    if [ $signal = KILL ]; then stop KILL 137; else stop INT 130; fi
    exec 3>&-
    same target old
    holds "$(hidden_files) <= 1"
done
ok quern cnn import images.csv --net net.config -o target
equal "$(hidden_files)" 0

# survives ARGUMENT...: a training without end, which saves a checkpoint after every epoch.
survives() {
    cp old target
    rm -f saved.qrn
    start "$@" --epochs 1000000 --checkpoint saved.qrn --checkpoint-every 0 -o target
    await test -e saved.qrn
    stop INT 130
    has err interrupted
    # It names the file that it kept, and that file is whole.
    same target old
    if [ "$1" = cnn ]; then kept=target.partial; else kept=saved.qrn; fi
    has err $kept
    ok quern verify $kept

    # Most of such a run is spent in saving, so that is where the kills fall.
    for round in $(seq $rounds); do
        cp old target
        rm saved.qrn
        start "$@" --epochs 1000000 --checkpoint saved.qrn --checkpoint-every 0 -o target
        await test -e saved.qrn
        sleep "0.00$((round % 10))"
        stop KILL 137
        same target old
        ok quern verify saved.qrn
        holds "$(hidden_files) <= 2"
    done
}

survives train r.qrn --rank 8
survives cnn train images.qrn --net net.config --optimizer adam

# resumes COMMAND OPTION...: killed after its first checkpoint and resumed, a run ends in the bytes
# of an unbroken one. Its log goes to a pipe that nobody reads, so it stalls and cannot finish.
resumes() {
    command=$1
    shift
    rm -f saved.qrn
    # shellcheck disable=SC2086 # a list of words
    {
        ok quern $command "$@" --epochs 1500 -o whole.qrn
        exec 3<>pipe
        start $command "$@" --epochs 1500 --checkpoint saved.qrn --checkpoint-every 0 --log pipe \
            -o target
        await test -e saved.qrn
        stop KILL 137
        exec 3>&-
        ok quern $command --from saved.qrn -o target
    }
    same target whole.qrn
}

ratings 20 20 | quern convert - -o small.qrn --quiet
ok quern cnn import images.csv --net net.config --limit 6 -o few.qrn
resumes 'train small.qrn --threads 2' --rank 4 --schedule strata
resumes 'cnn train few.qrn --threads 1' --net net.config --optimizer adam
