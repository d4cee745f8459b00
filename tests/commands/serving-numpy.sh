#!/bin/sh
# Lists and metrics against NumPy, the example that maps a model, and implicit models on real data.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

need_numpy

# check TRAIN TEST MARGIN OPTION...: the model must beat popularity by that factor.
check() {
    train=$1 test=$2 margin=$3
    shift 3
    ok quern train "$train" -o model.qrn "$@"
    ok quern export model.qrn --format npy -o factors
    cut -f 1 "$test" | uniq | head -n 1000 | sort -u >users.txt
    quern recommend model.qrn --ids users.txt --exclude "$train" --quiet >lists.tsv
    ok quern eval model.qrn "$test" --exclude "$train"
    holds "$(value ndcg) > $margin * $(value baseline_ndcg)"
    mv out metrics.tsv
    ok env OMP_NUM_THREADS=1 "$python" "$top/tests/serving/oracle.py" factors "$train" "$test" \
        lists.tsv metrics.tsv
}

# part: every tenth line is held out.
part() {
    awk -v OFS='\t' '{ print $1, $2 >(NR % 10 ? "train.tsv" : "test.tsv") }'
}

ratings 300 200 | awk -F , 'NR > 1 && $3 >= 4 { print $1, $2 }' | part
printf 'stranger\ti5\nu1\tnovelty\n' >>test.tsv
check train.tsv test.tsv 1.5
check train.tsv test.tsv 1.2 --loss bpr

ok "$python" "$top/examples/open_model.py" model.qrn u7
quern recommend model.qrn u7 --quiet | paste - out |
    awk '$2 != $5 || ($3 - $6) ^ 2 > 1e-8 { exit 1 }' || fail 'open_model.py gives another list'

real=$shared/workloads/movietweetings/ratings.dat
if [ -f "$real" ]; then
    sed 's/::/ /g' "$real" | part
    head -n 1500 test.tsv >some.tsv
    check train.tsv some.tsv 1.1
fi
