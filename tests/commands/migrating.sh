#!/bin/sh
# The conversions of docs/migrating.md reach the optimum of the peer's own objective.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

# Half the users give every item 4, and half give 12, so s is 4. With no mean and rank 1, LIBMF's
# squared loss and -l2 L, the best product is the matrix shrunk by L / sqrt(4^2 / 2 + 12^2 / 2).
awk 'BEGIN { for (u = 0; u < 40; u++) for (i = 0; i < 40; i++) print u, i, u % 2 ? 12 : 4 }' >r.txt
set -- r.txt -o m.qrn --rank 1 --no-mean --shrink 0 --no-clip --epochs 100 --threads 1
for solver in '--damping 0 --no-search' '--solver als'; do
    # shellcheck disable=SC2086 # several words
    ok quern train "$@" --l2 0.25 $solver
    ok quern eval m.qrn r.txt
    holds "($(value rmse) - 1) ^ 2 < 0.03 ^ 2" # so the error is L, which is 0.25 s
done

# An L1 penalty must not pin the factors at 0 before they have learnt the mean.
ok quern train "$@" --loss absolute --l2 0.2 --l1 0.05 --damping 0 --no-search
ok quern eval m.qrn r.txt
holds "$(value mae) < 0.5"
