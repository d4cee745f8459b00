"""arrays.py GOT.npy WANTED.npy TOLERANCE TYPE: fails unless the arrays have one shape, GOT has the
NumPy type TYPE, and they differ by at most TOLERANCE times WANTED's largest value. More such
quadruples may follow."""

import sys

import numpy as np

words = sys.argv[1:]
for at in range(0, len(words), 4):
    name, wanted_name, tolerance, dtype = words[at : at + 4]
    got, wanted = np.load(name), np.load(wanted_name)
    if got.shape != wanted.shape or got.dtype != dtype:
        sys.exit(f"{name} is {got.dtype} {got.shape}, not {dtype} {wanted.shape}")
    error, bound = np.abs(got - wanted).max(), float(tolerance) * np.abs(wanted).max()
    if not error <= bound:
        sys.exit(f"{name} is off by {error:g}, more than {bound:g}")
