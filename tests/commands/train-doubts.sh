#!/bin/sh
# What training warns of, and that its printed settings repeat the run.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 120 80 >all.csv
ok quern split all.csv --train train.qrn --test test.qrn
ok quern dump train.qrn
mv out train.tsv
awk -F '\t' '$3 >= 4 { print $1 "," $2 }' train.tsv >liked.csv
awk -F '\t' '{ print $1 "," $2 "," $3 - 1 }' train.tsv >zeros.csv
quick='--rank 4 --schedule strata --no-search'

# shellcheck disable=SC2086 # they are several words
train() { ok quern train "$@" $quick; }

# A stray trains as the nearest ordinary value does, whatever its size and side.
for case in 99:5 -1e30:1; do
    printf 'u0\tnew\t%s\n' "${case%:*}" | cat train.tsv - >stray.tsv
    printf 'u0\tnew\t%s\n' "${case#*:}" | cat train.tsv - >mended.tsv
    ok quern convert stray.tsv -o stray.qrn
    for form in --loss=squared --loss=absolute --loss=kl --loss=logistic --loss=hinge --solver=als; do
        train mended.tsv -o model.qrn "$form" --valid test.qrn --json
        lacks err warning
        mended=$(sed -n 's/.*"valid_loss": \([0-9.]*\).*/\1/p' out)
        train stray.qrn -o model.qrn "$form" --valid test.qrn --json
        has err "(user 'u0', item 'new'), where all others go from 1 to 5"
        holds "($(sed -n 's/.*"valid_loss": \([0-9.]*\).*/\1/p' out) / $mended - 1)^2 < 1e-6"
    done
done
train stray.tsv -o model.qrn
equal "$(grep -c warning err)" 1

# An id that looks like the library's name for an option stays as it is.
# shellcheck disable=SC2016
printf '`lr`\tnew\t99\n' | cat train.tsv - >odd.tsv
train odd.tsv -o model.qrn
has err "user '\`lr\`'"
has err 'unless --keep-strays is given'

# In the validation data it would hide the differences between epochs.
train train.qrn -o model.qrn --valid stray.qrn
has err 'stray.qrn has 1 stray value, -1e+30'
lacks err 'kept epoch 1:'

printf 'u0\tnew\t99\n' | cat train.tsv - | quern convert - -o stray.qrn 2>err
train stray.qrn -o model.qrn --keep-strays
lacks err 'stray value'
ok quern info model.qrn
equal "$(value max)" 99

# A run that learns nothing says so, and names the cause.
for option in '--lr 1e-09' '--l2 1000' '--shrink 100000' '--l1 50' '--deviation 0'; do
    # shellcheck disable=SC2086
    train train.qrn -o model.qrn $option
    has err "no better than its biases alone; the likely cause is $option,"
done
train train.qrn -o model.qrn --epochs 1 --lr 1e-09
has err 'the likely cause is --lr'
train train.qrn -o model.qrn --no-biases --solver als --l2 1000 --valid test.qrn
has err 'on the validation data, the model is no better than the mean; the likely cause is --l2'
train liked.csv -o model.qrn --loss bpr --lr 1e-9
has err 'no better than popularity; the likely cause is --lr'
train liked.csv -o model.qrn --loss bpr --lr 1e-9 --valid test.qrn
has err 'the likely cause is --lr'
train train.qrn -o model.qrn --time-budget 0.000001 --valid test.qrn
has err 'the likely cause is too short a --time-budget'
lacks err nan
for form in --loss=bpr --loss=confidence; do
    train liked.csv -o model.qrn "$form"
    lacks err warning
done

# Continuing on a small part warns, on the second day too.
head -n 200 train.tsv >day.tsv
train train.qrn -o model.qrn --checkpoint run.qrn --checkpoint-every 0
train day.tsv --from model.qrn -o next.qrn
has err 'a small part of the'
train day.tsv --from next.qrn -o next.qrn
has err 'a small part of the'
train train.qrn --from model.qrn -o next.qrn
lacks err warning

# A checkpoint resumes on its own ratings in any form, and on no others of the same number.
train train.tsv --from run.qrn -o resumed.qrn
same model.qrn resumed.qrn
# shellcheck disable=SC2016 # awk's fields
for change in 'NR == 1 { $3 = 6 - $3 + ($3 == 3) }' '{ sub(/^u0$/, "u0x", $1) }'; do
    awk -v OFS='\t' "$change 1" train.tsv >other.tsv
    train other.tsv --from run.qrn -o resumed.qrn
    has err 'run.qrn is a checkpoint of other data'
    has err 'epoch 1/'
done

# repeats 'INPUTS' OPTION...: the printed settings give the same bytes on the same inputs.
# shellcheck disable=SC2046,SC2086
repeats() {
    inputs=$1
    shift
    ok quern train $inputs -o first.qrn --rank 3 --epochs 3 --schedule strata --seed 7 "$@"
    ok quern train $inputs -o second.qrn $(sed -n 's/^settings: //p' err)
    same first.qrn second.qrn
}
for loss in squared absolute kl logistic hinge squared-hinge bpr; do
    for form in --biases --no-biases --no-mean --nonnegative --no-nonnegative; do
        repeats zeros.csv --loss "$loss" "$form"
    done
done
repeats zeros.csv --solver als --no-clip --keep-seen
repeats liked.csv --loss confidence --nonnegative
repeats stray.qrn --keep-strays --l1 0.01 --nonnegative
cp first.qrn earlier.qrn
repeats 'day.tsv --from earlier.qrn' --l1 0 --no-nonnegative --drop-absent
repeats 'train.qrn --valid test.qrn' --patience 1

# Without a mean, a score is the product of two rows.
train train.qrn -o model.qrn --no-mean
ok quern eval model.qrn test.qrn
holds "$(value rmse) < 0.6"
ok quern info model.qrn
equal "$(value mean)" 0
misused 'leave out --biases or --no-mean' quern train train.qrn -o model.qrn --no-mean --biases
