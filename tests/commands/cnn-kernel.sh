#!/bin/sh
# Tangent kernels, per-sample gradients and --limit, through the command.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"

striped_images 30 1 >images.csv
striped_images 5 2 >others.csv
striped_config >net.config
ok quern cnn import images.csv --shape 6x8 -o all.qrn
ok quern cnn import images.csv --shape 6x8 --limit 9 -o nine.qrn
ok quern cnn import others.csv --shape 6x8 -o others.qrn

# --limit gives what a file of those images would.
for optimizer in newton adam; do
    set -- --net net.config --optimizer $optimizer --iterations 2 --precision f64
    ok quern cnn train nine.qrn "$@" -o net.qrn
    ok quern cnn train all.qrn --limit 9 "$@" -o limited.qrn
    same net.qrn limited.qrn
done
for command in predict eval; do
    ok quern cnn $command net.qrn nine.qrn
    mv out wanted
    ok quern cnn $command net.qrn all.qrn --limit 9
    same out wanted
done
ok quern cnn eval net.qrn all.qrn --limit 1000
equal "$(value images) $(value criterion)" '30 cross-entropy'
ok quern cnn eval net.qrn all.qrn --loss squared --json
has out '"squared"'

set -- quern cnn jacobian net.qrn all.qrn
misused 'needs --kernel' "$@" --with others.qrn -o bad.npy
misused 'choose one of' "$@" --kernel trace --gradients -o bad.npy
misused 'choose one of' "$@" --gradients --gradient-norms -o bad.npy
misused '--loss needs' "$@" --kernel full --loss squared -o bad.npy
ok quern cnn import others.csv --shape 8x6 -o turned.qrn
fails 'turned.qrn: the images are 1x8x6' "$@" --kernel trace --with turned.qrn -o bad.npy
absent bad.npy

need_numpy
ok "$@" --limit 9 -o j.npy
ok quern cnn jacobian net.qrn others.qrn -o others.npy
ok "$@" --limit 9 --kernel full -o full.npy
ok "$@" --limit 9 --kernel trace --memory 1k -o trace.npy
ok "$@" --limit 9 --kernel full --with others.qrn -o with.npy
ok "$@" --limit 4 --kernel trace --with others.qrn -o four.npy
ok "$@" --gradients -o gradients.npy
has err cross-entropy
ok "$@" --gradient-norms -o norms.npy
ok quern cnn eval net.qrn all.qrn --gradient mean.npy
"$python" - <<'PYTHON'
import numpy as np

j, others, gradients = (np.load(f"{name}.npy") for name in ("j", "others", "gradients"))
for name, wanted in {
    "full": np.einsum("irp,jsp->irjs", j, j),
    "trace": np.einsum("irp,jrp->ij", j, j),
    "with": np.einsum("irp,jsp->irjs", j, others),
    "four": np.einsum("irp,jrp->ij", j[:4], others[:4]),
    "norms": np.linalg.norm(gradients, axis=1),
    "mean": gradients.sum(axis=0) / 30,
}.items():
    np.save(f"wanted-{name}.npy", wanted)
PYTHON
for name in full trace with four norms mean; do
    echo "$name.npy wanted-$name.npy 1e-12 float64"
done | xargs "$python" "$top/tests/commands/arrays.py"
