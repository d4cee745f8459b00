#!/bin/sh
# quern train, tune and cross-validate.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 120 80 >all.csv
ok quern split all.csv --train train.qrn --test test.qrn

# Defaults learn, and say what they settled on.
ok quern train train.qrn -o model.qrn --schedule strata --log log.csv
has err 'settings: --loss squared --solver sgd --rank 64 --l2 '
has err 'epoch 1/'
has err 'wrote model.qrn (120 users, 80 items'
is out ''
settings=$(sed -n 's/^settings: //p' err)
epochs=$(grep -c '^epoch' err)
ok quern eval model.qrn test.qrn
holds "$(value rmse) < 0.4"

# The printed settings repeat the run, from text as from a file.
ok quern dump train.qrn
mv out train.tsv
# shellcheck disable=SC2086 # they are several words
ok quern train - -o again.qrn --threads 1 --quiet $settings <train.tsv
is err ''
same model.qrn again.qrn

# The log has a row per epoch, and its phases add up to the time.
equal "$(head -n 1 log.csv | tr -d '\r')" \
    epoch,seconds,train_loss,valid_loss,updates_per_second,open,decode,update,wait,evaluate,save
equal "$(lines log.csv)" $((epochs + 1))
holds "$(awk -F , 'NR > 1 { sum += $6 + $7 + $8 + $9 + $10; end = $2 } END { print sum / end }' log.csv) <= 1.01"
holds "$(awk -F , 'END { print $11 + 0 }' log.csv) > 0"

# Validation, per-side penalties and JSON.
ok quern train train.qrn -o model.qrn --valid test.qrn --rank 4 --l2 0.01,0.02 --json
has err ', valid rmse '
has err 'kept epoch'
has out '--l2 0.01,0.02'
has out '"kept_epoch"'

# Validation data with swapped columns would make the first epoch the best.
awk -F '\t' '{ print $2 "," $1 "," $3 }' train.tsv >swapped.csv
fails 'validation data has no user' quern train train.qrn -o other.qrn --valid swapped.csv
fails 'validation data has no user' quern train train.qrn -o other.qrn --valid swapped.csv --loss bpr

# A run that diverges leaves the old model.
cp model.qrn before.qrn
fails 'diverged in epoch 1' quern train train.qrn -o model.qrn --lr 100
same model.qrn before.qrn
fails 'training on train.tsv diverged' quern train train.tsv -o model.qrn --lr 100
fails 'holds a model, not ratings' quern train model.qrn -o other.qrn
fails 'holds ratings, not a model' quern train train.qrn --from test.qrn -o other.qrn
absent other.qrn
misused 'one for users and one for items' quern train train.qrn -o other.qrn --l2 1,2,3
misused '--rank' quern train train.qrn -o other.qrn --rank 1025

# A model may be continued in place.
printf 'newcomer,i1,5\nnewcomer,i2,1\n' >new.csv
ok quern fold-in model.qrn new.csv -o folded.qrn --json
has out '"added_users": 1'
ok quern train new.csv --from model.qrn -o model.qrn
has err '121 users, 80 items'

# Folding in takes no value that training would refuse.
ok quern train train.qrn -o kl.qrn --loss kl --rank 2 --epochs 1
printf 'newcomer,i1,5\nnewcomer,i2,-1\n' >negative.csv
fails 'needs them from 0 up' quern fold-in kl.qrn negative.csv -o other.qrn

# The time budget cuts a run short, and a model is written all the same.
ok quern train train.qrn -o model.qrn --epochs 2000000000 --rank 1024 --time-budget 0.3
has err 'the time budget allowed'
ok quern verify model.qrn

# Two columns train a model that ranks.
awk -F , '$3 >= 4 { print $1 "," $2 }' all.csv >liked.csv
ok quern train liked.csv -o liked.qrn
has err '--loss confidence --solver als'

# A continued model keeps its objective.
ok quern train liked.csv -o liked.qrn --loss bpr --rival-skew 1.5 --rank 2 --epochs 1
ok quern train liked.csv -o liked.qrn --from liked.qrn --epochs 1
has err '--rival-skew 1.5 '

# tune's command gives tune's model.
ok quern tune train.qrn -o "it's tuned.qrn" --schedule strata --epochs 6 --rank 4 --time-budget 900
has out "trial${tab}1${tab}best${tab}"
holds "$(grep -c '^trial' out) > 3"
command=$(value command)
mv "it's tuned.qrn" tuned.qrn
ok sh -c "$command"
same tuned.qrn "it's tuned.qrn"

ok quern cross-validate train.qrn --folds 3 --no-search --rank 4 --no-clip --threads 1
holds "$(value rmse) < 0.5 && $(value deviation) > 0"
holds "($(value fold_1) + $(value fold_2) + $(value fold_3) - 3 * $(value rmse))^2 < 1e-10"
fails 'too few ratings for 5 folds' quern cross-validate new.csv
printf 'a,x\nb,y\nc,z\n' >lonely.csv
fails 'too few ratings for 2 folds' quern cross-validate lonely.csv --folds 2
