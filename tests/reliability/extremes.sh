#!/bin/sh
# The smallest, flattest, largest and most crowded jobs, through the command.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"

# pipeline OPTION...: every command on r.csv, leaving the predictions for its pairs in `out`.
pipeline() {
    ok quern convert r.csv -o r.qrn "$@"
    ok quern train r.qrn -o m.qrn "$@"
    ok quern verify m.qrn
    for words in 'eval m.qrn r.qrn' 'recommend m.qrn --all' 'fold-in m.qrn r.qrn -o n.qrn' \
        'predict m.qrn r.qrn'; do
        # shellcheck disable=SC2086 # a list of words
        ok quern $words "$@"
        lacks out nan
        lacks out inf
    done
}

# predicts LEAST GREATEST: every prediction lies between them, give or take rounding.
predicts() {
    [ -s out ] || fail "there are no predictions"
    awk -F '\t' -v least="$1" -v greatest="$2" \
        '$3 < least * 0.9999 || $3 > greatest * 1.0001 { exit 1 }' out ||
        fail "a prediction is not between $1 and $2"
}

echo ann,tea,4 >r.csv
pipeline
predicts 4 4

printf 'ann,%s\n' tea,1 jam,5 rye,2 >r.csv
pipeline
predicts 1 5

ratings 12 10 | awk -F, 'NR > 1 { print $1 "," $2 ",3.5" }' >r.csv
pipeline
predicts 3.5 3.5

for exponent in 30 -30; do
    ratings 12 10 | sed "1!s/\$/e$exponent/" >r.csv
    pipeline
    predicts 1e$exponent 5e$exponent
done

ratings 12 10 | head -n 11 >r.csv
pipeline --threads 256
predicts 1 5
ok quern train r.qrn --schedule strata --threads 256 -o m.qrn
ok quern train r.qrn --solver als --threads 256 -o m.qrn

striped_config >net.config
striped_images 10 1 >images.csv
ok quern cnn import images.csv --net net.config -o ten.qrn
ok quern cnn import images.csv --net net.config --limit 1 --targets 1 -o one.qrn
sed 's/full_neurons = \[3\]/full_neurons = [1]/' net.config >one.config
for optimizer in newton adam; do
    ok quern cnn train ten.qrn --net net.config --optimizer $optimizer --iterations 2 --threads 256 \
        -o net.qrn
    ok quern cnn train one.qrn --net one.config --optimizer $optimizer --iterations 2 -o single.qrn
    ok quern verify single.qrn
done
ok quern cnn jacobian net.qrn ten.qrn --threads 256 -o many.npy
ok quern cnn jacobian net.qrn ten.qrn --threads 1 -o single.npy
same many.npy single.npy

# What cannot fit in memory is refused at once, with its size.
sed 's/L = 2/L = 4/; s/LF = 1/LF = 3/; s/full_neurons = \[3\]/full_neurons = [9000000,9000000,3]/' \
    net.config >huge.config
fails bytes quern cnn init huge.config -o huge.qrn
absent huge.qrn

# Training on 100,000 users at rank 1024 takes 0.8 GB. Sanitizers cannot start in so little room.
cramped() {
    sh -c 'ulimit -v 500000 && exec "$@"' sh "$@"
}
if cramped quern --version >out 2>err; then
    awk 'BEGIN { for (u = 0; u < 100000; u++) print "u" u ",i" u % 7 "," 1 + u % 5 }' >crowd.csv
    ok quern convert crowd.csv -o crowd.qrn
    head -n 9 crowd.csv | ok quern train - --rank 1024 --epochs 1 --no-search -o wide.qrn
    for words in 'train --rank 1024' 'train --rank 1024 --solver als' 'tune --rank 1024' \
        'fold-in wide.qrn'; do
        # shellcheck disable=SC2086 # a list of words
        fails 'but this process can have only 512000000' cramped quern $words crowd.qrn --threads 2 -o huge.qrn
        has err ' bytes (0.8 GB)'
        absent huge.qrn
    done
fi

# A line without end, compressed, meets a limit.
need_program gzip
endless() {
    { echo "$1" && yes 1 | tr -d '\n'; } | gzip -1
}
if echo ann,tea,4 | gzip | quern convert - -o r.qrn 2>err; then
    endless ann,tea,4 | fails 'longer than' quern convert - -o endless.qrn
    if [ "${QUERN_TEST_FULL:-0}" = 1 ]; then
        endless 1,2 | fails 'longer than' quern cnn import - -o endless.qrn
    fi
    # A .qrn file ends where its header says, and good rows where the room to spill them does.
    cat r.qrn /dev/zero | gzip -1 | fails 'other bytes follow' quern convert - -o endless.qrn
    cat m.qrn /dev/zero | gzip -1 | fails 'other bytes follow' quern info -
    gzip -1 </dev/zero | fails 'too many for a config' quern cnn init - -o endless.qrn
    yes ann,tea,4 | gzip -1 | (
        ulimit -f 2000
        fails 'cannot write the temporary file' quern convert - --memory 16M --spill-dir . -o endless.qrn
    )
    absent endless.qrn
fi

# So do lines that hold no data. idle ROW LINE: nine rows, and then the line without end.
idle() {
    yes "$1" | head -n 9 && yes "$2"
}
remark="# $(printf %0999d 0)"
idle ann,tea,4 "$remark" | fails 'limit of 256 MB' quern convert - --threads 3 -o endless.qrn
idle 1,2,3,4,5 "$remark" | fails 'limit of 256 MB' quern cnn import - -o endless.qrn
if [ "${QUERN_TEST_FULL:-0}" = 1 ]; then
    idle '1 4:1' "$remark" | fails 'limit of 256 MB' quern cnn import - -o endless.qrn
    idle ann,tea,4 '' | fails 'limit of 256 MB' quern convert - -o endless.qrn
    yes '' | fails 'no row in the first 16 MB' quern convert - -o endless.qrn
    idle 1,2,3,4,5 '' | fails 'limit of 256 MB' quern cnn import - -o endless.qrn
    yes '' | fails 'under 1 GiB' quern recommend m.qrn --ids -
    yes 1 | head -n 134217729 | fails 'more ids than' quern recommend m.qrn --ids -
fi
absent endless.qrn
