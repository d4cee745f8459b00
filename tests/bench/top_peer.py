"""Top-10 for every user by a blocked NumPy product with argpartition, from exported factors.

    top_peer.py EXPORT TRAIN.txt THREADS

Prints the seconds that ranking took. Loading and matching the ids are not timed, nor any output.
"""

import os
import sys
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = sys.argv[3]

import numpy as np  # BLAS reads its thread count when it is loaded

# Selecting the least of negated scores, in small blocks, was the quickest of the ways tried.
TOP, BLOCK = 10, 128


def main() -> None:
    folder = Path(sys.argv[1])
    users, items = np.load(folder / "user_factors.npy"), np.load(folder / "item_factors.npy")
    biases = np.load(folder / "item_biases.npy")
    pairs = np.loadtxt(sys.argv[2], dtype=np.int64, usecols=(0, 1))
    for column, side in enumerate(("user", "item")):
        ids = np.loadtxt(folder / f"{side}_ids.txt", dtype=np.int64)
        index = np.zeros(ids.max() + 1, dtype=np.int64)
        index[ids] = np.arange(len(ids))
        pairs[:, column] = index[pairs[:, column]]
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    bounds = np.searchsorted(pairs[:, 0], np.arange(0, len(users) + BLOCK, BLOCK))

    start = time.perf_counter()
    lists = np.empty((len(users), TOP), dtype=np.int64)
    for block, first in enumerate(range(0, len(users), BLOCK)):
        scores = -users[first : first + BLOCK] @ items.T
        scores -= biases
        seen = pairs[bounds[block] : bounds[block + 1]]
        scores[seen[:, 0] - first, seen[:, 1]] = np.inf
        best = np.argpartition(scores, TOP, axis=1)[:, :TOP]
        order = np.argsort(np.take_along_axis(scores, best, axis=1), axis=1)
        lists[first : first + BLOCK] = np.take_along_axis(best, order, axis=1)
    print(f"seconds\t{time.perf_counter() - start}")


if __name__ == "__main__":
    main()
