#!/bin/sh
# An option that would do nothing, or an output whose name would mislead, is wrong usage.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

ratings 20 10 >r.csv
cut -d , -f 1,2 r.csv >liked.csv
ok quern convert r.csv -o r.qrn
ok quern train r.qrn -o model.qrn --rank 2

# idle OPTION COMMAND...: the command refuses that option, and writes no new.qrn.
idle() {
    refused=$1
    shift
    misused "$refused would do nothing" quern "$@"
    absent new.qrn
}

# ---- Training, whether the solver and the loss are given or chosen ----

for option in --lr=0.1 --final-lr=0.1 --decay=linear --damping=1 --batch-size=2 --drop-pages; do
    idle "${option%=*}" train r.qrn -o new.qrn --solver als "$option"
    idle "${option%=*}" train liked.csv -o new.qrn "$option"
done
for option in --l2=1 --shrink=0,1 --l1=1 --deviation=1 --nonnegative; do
    idle "${option%=*}" train r.qrn -o new.qrn --rank 0 "$option"
done
for option in --bias-l2=1 --bias-shrink=1 --bias-rounds=1; do
    idle "${option%=*}" tune r.qrn -o new.qrn --no-biases "$option"
done
for option in --threshold=0 --confidence=1 --rival-skew=1; do
    idle "${option%=*}" cross-validate r.qrn "$option"
done
idle --bias-rounds train r.qrn -o new.qrn --loss bpr --bias-rounds 2
idle --final-lr train r.qrn -o new.qrn --decay constant --final-lr 0.1
misused 'needs --solver sgd' quern train r.qrn -o new.qrn --loss bpr --solver als
misused 'cannot be clipped' quern train liked.csv -o new.qrn --clip
misused 'has no biases' quern train liked.csv -o new.qrn --biases
misused 'nothing to train' quern train r.qrn -o new.qrn --rank 0 --no-biases
misused 'cannot reach' quern train r.qrn -o new.qrn --decay exponential --final-lr 0
misused 'has rank 2' quern train r.qrn -o new.qrn --from model.qrn --rank 3
misused '--patience needs --valid' quern train r.qrn -o new.qrn --patience 2
misused '--drop-absent needs --from' quern train r.qrn -o new.qrn --drop-absent
misused 'needs --checkpoint' quern train r.qrn -o new.qrn --checkpoint-every 1
fails 'both sides of the threshold' quern train r.qrn -o new.qrn --loss hinge --threshold 9

# What a run prints is never refused.
for form in --rank=0 --no-biases --solver=als --loss=bpr --loss=confidence --decay=constant; do
    ok quern train r.qrn -o first.qrn --schedule strata "$form"
    # shellcheck disable=SC2046 # they are several words
    ok quern train r.qrn -o second.qrn $(sed -n 's/^settings: //p' err)
    same first.qrn second.qrn
done

# A checkpoint resumes with its own seed, and only under its own solver.
ok quern train r.qrn -o first.qrn --solver als --epochs 3 --checkpoint run.qrn --checkpoint-every 0
ok quern train r.qrn -o second.qrn --from run.qrn --seed 5
has err '--seed has no effect'
same first.qrn second.qrn
ok quern train r.qrn -o second.qrn --from run.qrn --solver sgd
has err 'epoch 1/'
ok quern train r.qrn -o first.qrn --epochs 3 --checkpoint run.qrn --checkpoint-every 0
ok quern train r.qrn -o second.qrn --from run.qrn --decay constant
has err '--decay constant'

# ---- Reading: an option must apply to one input at least ----

for option in --columns=1,2 --separator=tab --header=no --quotes=no --decimal=comma \
    --dates=day-first --missing=99 --layout=wide --member=x --skip-bad; do
    idle "${option%=*}" train r.qrn -o new.qrn --valid r.qrn "$option"
    idle "${option%=*}" predict model.qrn r.qrn "$option"
    is out ''
done
idle --header convert r.qrn r.qrn -o new.qrn --header yes
idle --header split r.qrn --train new.qrn --test b.qrn --header yes
idle --header fold-in model.qrn r.qrn -o new.qrn --header yes
idle --header eval model.qrn r.qrn --exclude r.qrn --header yes
idle --header recommend model.qrn u1 --header yes
idle --weights eval model.qrn r.qrn --exclude r.csv --weights view=1
idle --member convert r.csv -o new.qrn --member r.csv
printf '%%%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 3\n' >r.mtx
idle --separator convert r.mtx -o new.qrn --separator tab
misused 'has no columns' quern convert r.csv -o new.qrn --layout wide --columns 1,2

ok quern convert r.csv r.qrn -o both.qrn --header yes
ok quern train r.qrn -o first.qrn --valid r.csv --header yes
ok quern eval model.qrn r.qrn --exclude r.csv --header yes
ok quern recommend model.qrn u1 --exclude r.csv --header yes --titles r.csv
ok quern tune r.qrn -o first.qrn --valid r.csv --header yes --rank 2 --epochs 1 --time-budget 900
ok sh -c "$(value command)"

# ---- Serving ----

misused '--no-auc needs --top' quern eval model.qrn r.qrn --no-auc
idle --include-seen recommend model.qrn u1 --include-seen
misused '--title-columns needs --titles' quern similar model.qrn i1 --title-columns 1,2
misused '--title-columns takes' quern similar model.qrn i1 --titles r.csv --title-columns 0
idle '--times iso' dump r.qrn --times iso
misused 'each go alone' quern help train --list
misused "unexpected argument 'tune'" quern help train tune

# ---- Networks ----

striped_images 6 1 >images.csv
striped_config >net.config
ok quern cnn import images.csv --shape 6x8 -o images.qrn
ok quern cnn train images.qrn --net net.config --optimizer adam --epochs 1 -o net.qrn
ok quern cnn predict net.qrn images.qrn --outputs z.npy
idle --zero-based cnn import images.csv --shape 6x8 -o new.qrn --zero-based
idle --coarse cnn import images.csv --shape 6x8 -o new.qrn --coarse
idle --no-labels cnn import z.npy --shape 1x3 -o new.qrn --no-labels
misused 'at most' quern cnn import images.csv --shape 9000x9000 -o new.qrn
misused '--restart needs --from' quern cnn train images.qrn --net net.config --restart -o new.qrn
misused 'needs --checkpoint' quern cnn train images.qrn --from net.qrn --checkpoint-every 1 -o new.qrn
misused 'needs --optimizer newton' quern cnn train images.qrn --from net.qrn --cg-steps 1 -o new.qrn
ok quern cnn train images.qrn --from net.qrn --lr 0.01 --epochs 1 -o net.qrn
misused 'needs --gauss-newton' quern cnn jacobian net.qrn images.qrn --loss squared -o j.npy
misused '--products needs' quern cnn jacobian net.qrn images.qrn --products stored -o j.npy

# ---- Names ----

misused 'a.csv is named like text, but would be a .qrn file' quern split r.qrn --train a.csv --test new.qrn
misused 'end its name with .qrn' quern convert r.csv -o a.TSV
misused 'end its name with .qrn' quern train r.qrn -o a.npy
misused 'end its name with .qrn' quern train r.qrn -o new.qrn --checkpoint a.qrn.gz
misused 'end its name with .csv' quern train r.qrn -o new.qrn --log a.json
misused 'end its name with .npy' quern cnn jacobian net.qrn images.qrn -o a.txt
misused 'end its name with .tsv' quern export model.qrn --format tsv -o a.npy
for name in a.* new.qrn; do absent "$name"; done
ok quern export model.qrn --format npy -o b.npy
has err 'b.npy is named like a NumPy array, but is a directory'
ok quern cnn export net.qrn -o b.npz
has err 'but is a directory'
mkdir in.csv
ok quern train r.qrn -o in.csv/model.v2 --log log.txt

fails "comes from 'quern convert'" quern dump r.csv
fails "come from 'quern convert'" quern info r.csv
fails "comes from 'quern train'" quern predict r.csv r.csv
