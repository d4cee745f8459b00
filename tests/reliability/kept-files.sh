#!/bin/sh
# The files of format version 1 in v1/ must give the results beside them for ever.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/../commands/common.sh"
# shellcheck source=tests/reliability/samples.sh
. "$top/tests/reliability/samples.sh"

kept=$top/tests/reliability/v1
cp "$kept"/*.qrn .
for sample in *.qrn; do
    ok quern verify "$sample"
done

# Scores may differ in their last digits with the kernels. All else must be the same text.
print_results >results
equal "$(lines results)" "$(lines "$kept/results.txt")"
awk -F '\t' '
    NR == FNR { wanted[FNR] = $0; next }
    /^predict$/ { computed = 1 }
    {
        wrong = split(wanted[FNR], field) != NF
        for (i = 1; i <= NF; i++) {
            near = computed && i == NF && $i ~ /^-?[0-9]/ && ($i - field[i]) ^ 2 <= 1e-8 * (1 + $i ^ 2)
            if ($i "" != field[i] "" && !near) wrong = 1
        }
        if (wrong) { print "line " FNR " is \"" $0 "\", not \"" wanted[FNR] "\""; failed = 1 }
    }
    END { exit failed }' "$kept/results.txt" results >out || fail "the results have changed"

# They can be built upon, too.
ok quern train ratings.qrn --from model.qrn --epochs 1 -o further.qrn
ok quern cnn train images.qrn --from network.qrn --iterations 1 -o further.qrn
