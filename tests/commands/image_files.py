"""Writes six labelled images of 3x32x32 into the working directory, in every format."""

import gzip
import struct
import tarfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

x = np.random.default_rng(1).integers(0, 256, (6, 3, 32, 32), np.uint8)
x[x < 100] = 0
x[:, 2, 31, 29:] = 0  # sparse formats lose these columns
y = np.array([3, 9, 1, 1, 4, 3], np.uint8)
rows = x.reshape(6, -1)
table = np.column_stack([y, rows])

np.save("x.npy", x)
np.save("y.npy", y.astype(np.int64))
np.save("fortran.npy", np.asfortranarray(x.astype(">i4")))
np.save("last.npy", x.transpose(0, 2, 3, 1))
np.savez_compressed("arrays.npz", x=x, y=y)
np.savetxt("y.txt", y)
np.savetxt("rows.csv", table, "%d", ",")
np.savetxt("small.csv", table[:, :5], "%d", ",")
with Path("rows.libsvm").open("w") as file:
    for label, row in zip(y, rows, strict=True):
        print(label, *(f"{i + 1}:{row[i]}" for i in row.nonzero()[0]), file=file)

for name, array in (("x.idx", x), ("y.idx", y)):
    header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
    Path(name).write_bytes(header + array.tobytes())
Path("x.idx.gz").write_bytes(gzip.compress(Path("x.idx").read_bytes()))

table[:3].tofile("data_batch_1.bin")
table[3:].tofile("data_batch_2.bin")
with tarfile.open("cifar.tar.gz", "w:gz") as tar:
    tar.add("data_batch_2.bin", "cifar/data_batch_2.bin")
    tar.add("y.txt", "cifar/batches.meta.txt")
    tar.add("data_batch_1.bin", "cifar/test_batch.bin")
    tar.add("data_batch_1.bin", "cifar/data_batch_1.bin")


def element(kind: int, data: bytes) -> bytes:
    """One tagged element of a version 5 MATLAB file."""
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def integers(values: ArrayLike) -> bytes:
    return element(5, np.array(values, "<i4").tobytes())


def matrix(name: str, array: NDArray[Any], sparse: bool = False) -> bytes:
    values, indices = array.flatten("F"), b""
    if sparse:
        starts = [0, *np.count_nonzero(array, 0).cumsum()]
        values, indices = values[values != 0], integers(array.T.nonzero()[1]) + integers(starts)
    flags = element(6, struct.pack("<II", 5 if sparse else 6, values.size))
    head = flags + integers(array.shape) + element(1, name.encode())
    return element(14, head + indices + element(9, values.astype("<f8").tobytes()))


def compressed(variable: bytes, ending: int = zlib.Z_FINISH) -> bytes:
    """Level 0 stores the bytes, so that only the checksum can show a flipped bit."""
    packer = zlib.compressobj(0)
    data = packer.compress(variable) + packer.flush(ending)
    return struct.pack("<II", 15, len(data)) + data


def save_mat(name: str, images: bytes, labelled: bool = True) -> None:
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    Path(name).write_bytes(header + matrix("y", y[:, None]) * labelled + images)


save_mat("dense.mat", matrix("Z", rows))
save_mat("sparse.mat", matrix("Z", rows[:, :-3], sparse=True))
save_mat("columns.mat", matrix("Z", x.transpose(0, 1, 3, 2).reshape(6, -1)))
save_mat("svhn.mat", matrix("X", x.transpose(2, 3, 1, 0)))
save_mat("other.mat", matrix("W", rows))
save_mat("nchw.mat", matrix("Z", x))
save_mat("nhwc.mat", matrix("Z", x.transpose(0, 2, 3, 1)))
save_mat("stacked.mat", matrix("Z", x.transpose(2, 3, 1, 0)))
save_mat("bare-nchw.mat", matrix("Z", x), labelled=False)
save_mat("bare-stacked.mat", matrix("Z", x.transpose(2, 3, 1, 0)), labelled=False)
save_mat("gray.mat", matrix("Z", x[:, 0]))
np.save("gray.npy", x[:, 0])

packed = compressed(matrix("Z", rows))
save_mat("packed.mat", packed)
save_mat("unended.mat", compressed(matrix("Z", rows), zlib.Z_SYNC_FLUSH))
for part, place in (("tag", 0), ("pixel", 1005), ("checksum", len(packed) - 1)):
    flipped = bytearray(packed)
    flipped[place] ^= 8
    save_mat(f"flipped-{part}.mat", bytes(flipped))
save_mat("flipped-end.mat", packed + packed[:3])
