#!/bin/sh
# State dicts, and a mean that is one number.
# shellcheck source=tests/commands/common.sh
. "$(dirname "$0")/common.sh"
need_numpy

# Two of the dense layers have the same shape.
striped_config | sed 's/^L = 2/L = 5/; s/^LF = 1/LF = 4/; s/neurons = .3./neurons = [5,5,5,3]/' >net.config
"$python" - <<'PYTHON'
import zipfile

import numpy as np

random = np.random.default_rng(1)
shapes = [(4, 1, 3, 3), (5, 48), (5, 5), (5, 5), (3, 5)]
layers = [[random.normal(size=size).astype("f4") for size in (s, s[0])] for s in shapes]


def named(*names):
    return {
        f"{name}.{kind}": array
        for name, layer in zip(names, layers)
        for kind, array in zip(("weight", "bias"), layer)
    }


def flat(state):
    return np.concatenate([array.ravel() for array in state.values()])


state = named("0", "4", "8", "10", "12")
np.save("flat.npy", flat(state))
np.savez("flat.npz", weight=flat(state))
np.savez("plain.npz", **state)
np.savez_compressed("sorted.npz", **{key: np.asfortranarray(state[key]) for key in sorted(state)})
custom = list(named("stem", "neck", "upper", "lower", "head").items())
np.savez("custom.npz", **dict(custom[-2:] + custom[:-2]))
np.save("unbiased.npy", flat({**state, "0.bias": np.zeros(4)}))
np.savez("unbiased.npz", **{key: state[key] for key in state if key != "0.bias"})
np.savez("short.npz", **dict(list(state.items())[:-2]))
np.savez("long.npz", **state, **{"14.weight": state["8.weight"]})
np.savez("turned.npz", **{**state, "4.weight": state["4.weight"].T})
np.savez("normed.npz", **state, **{"1.running_mean": np.zeros(4)})
np.savez("nan.npz", **{**state, "8.bias": np.full(5, np.nan)})
with zipfile.ZipFile("model.pt", "w") as archive:
    archive.writestr("model/data.pkl", b"\x80\x02}.")
np.save("mean.npy", np.full((6, 8), -0.25))
PYTHON

set -- quern cnn init net.config
ok "$@" --weights flat.npy -o wanted.qrn
ok "$@" --weights flat.npy --mean mean.npy -o centred.qrn
ok "$@" --weights flat.npy --mean -0.25 -o net.qrn
same net.qrn centred.qrn
misused 'finite' "$@" --mean nan -o bad.qrn
fails '0,5' "$@" --mean 0,5 -o bad.qrn

grep -q 'define HAVE_LIBARCHIVE 1' "$build/config.h" || skip 'built without libarchive'
for name in flat plain sorted custom; do
    ok "$@" --weights $name.npz -o net.qrn
    same net.qrn wanted.qrn
done
has err 'layer 4 takes lower.weight'
ok "$@" --weights unbiased.npy -o wanted.qrn
ok "$@" --weights unbiased.npz -o net.qrn
has err 'no bias'
same net.qrn wanted.qrn
fails 'no weight of the shape 3x5 for layer 5' "$@" --weights short.npz -o bad.qrn
fails 'no layer left for 14.weight' "$@" --weights long.npz -o bad.qrn
fails '(4.weight.npy) has the shape 48x5' "$@" --weights turned.npz -o bad.qrn
fails '(1.running_mean.npy) is neither' "$@" --weights normed.npz -o bad.qrn
fails '(8.bias.npy): the value at index 0 is not finite' "$@" --weights nan.npz -o bad.qrn
fails 'numpy.savez' "$@" --weights model.pt -o bad.qrn
absent bad.qrn
