"""Trains the `implicit` package on pairs, and prints the seconds that an epoch took.

    implicit_peer.py als|bpr PAIRS RANK EPOCHS THREADS

PAIRS has lines of "user item", or is a .csv file with a header. Loading them is not timed.
"""

import os
import sys
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the package asks, since it has threads of its own

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix


def main() -> None:
    method, path = sys.argv[1:3]
    rank, epochs, threads = map(int, sys.argv[3:6])
    csv = path.endswith(".csv")
    pairs = np.loadtxt(
        path, dtype=np.int32, delimiter="," if csv else None, skiprows=int(csv), usecols=(0, 1)
    )
    users, items = (np.unique(ids, return_inverse=True)[1] for ids in pairs.T)
    matrix = csr_matrix((np.ones(len(pairs), dtype=np.float32), (users, items)))
    settings = {"factors": rank, "iterations": epochs, "num_threads": threads, "random_state": 1}
    if method == "als":
        model = AlternatingLeastSquares(alpha=10, regularization=10, **settings)
    else:
        model = BayesianPersonalizedRanking(**settings)
    ends: list[float] = []
    model.fit(matrix, show_progress=False, callback=lambda *_: ends.append(time.perf_counter()))
    print(f"seconds\t{(ends[-1] - ends[0]) / (epochs - 1)}")


if __name__ == "__main__":
    main()
