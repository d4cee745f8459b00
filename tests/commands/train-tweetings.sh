#!/bin/sh
# The defaults on a real set, MovieTweetings, against the best that peers reached when tuned for it.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"
need_shared

awk 'NR % 10 != 0' "$shared/workloads/movietweetings/ratings.dat" >train.dat
awk 'NR % 10 == 0' "$shared/workloads/movietweetings/ratings.dat" >test.dat

ok quern train train.dat -o model.qrn
ok quern eval model.qrn test.dat
holds "$(value rmse) < 1.5426"

for part in train test; do
    awk -F :: '{ print $1 "\t" $2 }' $part.dat >$part.tsv
done
for solver in als sgd; do
    ok quern train train.tsv -o model.qrn --solver $solver
    ok quern eval model.qrn test.tsv --top 10 --exclude train.tsv
    holds "$(value ndcg) > 1.1 * $(value baseline_ndcg)"
done
