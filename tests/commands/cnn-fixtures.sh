#!/bin/sh
# Every derivative of the fixtures' networks, through the command, against PyTorch's.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"
need_shared
need_numpy

# expect NAME COMMAND...: it must write the fixture's NAME.npy to the path that ends its arguments.
expect() {
    got=${fixture##*/}-$precision-$1.npy
    echo "$got $fixture/$1.npy $tolerance float${precision#f}" >>comparisons
    shift
    ok quern cnn "$@" "$got"
}

ln -s "$shared/cnn/fixtures" fixtures
for fixture in fixtures/*; do
    ok quern cnn import "$fixture/images.npy" -o data.qrn
    for precision in f64 f32; do
        if [ $precision = f64 ]; then tolerance=1e-10; else tolerance=1e-4; fi
        ok quern cnn init "$fixture/net.config" --weights "$fixture/weights.npy" \
            --precision $precision -o net.qrn
        expect outputs predict net.qrn data.qrn --outputs
        expect jv jacobian net.qrn data.qrn --jv "$fixture/v.npy" -o
        expect jtu jacobian net.qrn data.qrn --jtv "$fixture/u.npy" --products matrix-free -o
        expect gauss-newton jacobian net.qrn data.qrn --gauss-newton "$fixture/v.npy" \
            --products stored -o
        if [ -f "$fixture/jacobian.npy" ]; then
            expect jacobian jacobian net.qrn data.qrn --memory 1k -o
        fi
        layer=1
        while [ -f "$fixture/layer-$layer.npy" ]; do
            expect layer-$layer jacobian net.qrn data.qrn --layer $layer -o
            layer=$((layer + 1))
        done
    done
done
holds "$(lines comparisons) > 50"
xargs "$python" "$top/tests/commands/arrays.py" <comparisons
