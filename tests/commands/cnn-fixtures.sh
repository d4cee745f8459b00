#!/bin/sh
# Every derivative of the fixtures' networks, through the command, against PyTorch's.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"
need_shared
need_numpy

# expect_at WANTED COMMAND...: it must write WANTED.npy to the path that ends its arguments.
expect_at() {
    got=${fixture##*/}-$precision-${1##*/}.npy
    echo "$got $1.npy $tolerance float${precision#f}" >>comparisons
    shift
    ok quern cnn "$@" "$got"
}

# expect NAME COMMAND...: the same for the fixture's NAME.npy.
expect() {
    name=$1
    shift
    expect_at "$fixture/$name" "$@"
}

ln -s "$shared/cnn/fixtures" fixtures
"$python" - fixtures/*/jacobian.npy <<'PYTHON'
import sys

import numpy as np

for path in sys.argv[1:]:
    j, name = np.load(path), path.split("/")[1]
    np.save(f"{name}-full.npy", np.einsum("irp,jsp->irjs", j, j))
    np.save(f"{name}-trace.npy", np.einsum("irp,jrp->ij", j, j))
PYTHON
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
            expect_at "${fixture##*/}-full" jacobian net.qrn data.qrn --kernel full -o
            expect_at "${fixture##*/}-trace" jacobian net.qrn data.qrn --kernel trace -o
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
