#!/bin/sh
# Training, resuming, predicting and exporting a small network.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

striped_images 200 1 >train.csv
striped_images 60 2 >test.csv
striped_config >net.config
ok quern cnn import train.csv --net net.config -o train.qrn
ok quern cnn import test.csv --net net.config --codec lz4 --threads 1 --json -o test.qrn
has out '"images": 60'

# learns OPTION...
learns() {
    ok quern cnn train train.qrn --net net.config --threads 2 -o net.qrn "$@"
    ok quern cnn eval net.qrn test.qrn
    holds "$(value accuracy) >= 0.95"
}

learns --optimizer sgd --epochs 20 --batch-size 10
learns --optimizer adam --epochs 10 --lr 0.02 --batch-size 20 --precision f64
learns --iterations 12 --sample-size 40 --valid test.qrn --log log.csv
equal "$(lines log.csv)" 13
has log.csv "iteration,seconds,objective,loss,accuracy,valid_loss"

# Predictions are the labels' own values, and eval counts them.
accuracy=$(value accuracy)
ok quern cnn predict net.qrn - <test.qrn
right=$(cut -d, -f1 test.csv | paste - out | awk '$1 == $2 { n++ } END { print n / NR }')
holds "$right - $accuracy < 1e-5 && $accuracy - $right < 1e-5"

# One-hot targets score as the labels that they stand for; other targets have no accuracy.
for hot in 1 2; do
    awk -F, -v OFS=, -v hot=$hot '{ $1 = hot * ($1 == -5) OFS ($1 == 7) OFS ($1 == 30); print }' \
        test.csv >hot.csv
    ok quern cnn import hot.csv --targets 3 --net net.config -o hot$hot.qrn
done
ok quern cnn eval net.qrn hot1.qrn
equal "$(value accuracy)" "$accuracy"
ok quern cnn eval net.qrn hot2.qrn
lacks out accuracy

# Exporting loses nothing, and the weights alone come with a warning.
ok quern cnn predict net.qrn test.qrn --outputs z.npy
mv out labels
ok quern cnn export net.qrn -o exported
ok quern cnn init exported/net.config --weights exported -o again.qrn
ok quern cnn predict again.qrn test.qrn --outputs again.npy
same out labels
same again.npy z.npy
ok quern cnn export net.qrn -o weights.npy
has err "scaled and centred"
same weights.npy exported/weights.npy

# A run in two parts ends where an unbroken one does.
for optimizer in newton adam; do
    set -- cnn train train.qrn --optimizer $optimizer --threads 2
    ok quern "$@" --net net.config --iterations 4 -o whole.qrn
    ok quern "$@" --net net.config --iterations 2 -o parts.qrn
    ok quern "$@" --from parts.qrn --iterations 2 -o parts.qrn
    same parts.qrn whole.qrn
done

cp net.qrn kept.qrn
set -- cnn train train.qrn -o kept.qrn
fails "smaller --lr" quern "$@" --net net.config --optimizer sgd --loss squared --lr 1e30 \
    --batch-size 5
# With one batch an epoch, the first epoch ends before the loss overflows.
fails "kept.qrn.partial keeps" quern "$@" --net net.config --optimizer sgd --loss squared \
    --lr 1e6 --batch-size 200
ok quern verify kept.qrn.partial
misused "either --net" quern "$@"
misused "needs --optimizer sgd or adam" quern "$@" --net net.config --lr 0.1
misused "--precision needs --net" quern "$@" --from net.qrn --precision f64
fails "config's text" quern "$@" --net net.qrn
same kept.qrn net.qrn

fails "quern cnn import" quern cnn eval net.qrn test.csv
fails "quern cnn train" quern cnn eval test.qrn net.qrn
fails "one for each parameter" quern cnn init net.config --weights z.npy -o bad.qrn
fails "has 60x3 values, but it needs 200x3" quern cnn jacobian net.qrn train.qrn --jtv z.npy -o j.npy
misused "no layer 3" quern cnn jacobian net.qrn test.qrn --layer 3 -o j.npy
misused "choose one" quern cnn jacobian net.qrn test.qrn --layer 1 --jv z.npy -o j.npy
absent bad.qrn
absent j.npy
