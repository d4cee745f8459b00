#!/usr/bin/env python3
"""Reads ratings, factor models, images and networks with NumPy alone, by the rules in formats/.

    python3 read_qrn.py FILE.qrn        shows what a file holds

    >>> ratings = read("ratings.qrn")   # or a Model, Images or Network

Raw columns are views of a mapping. Checksums are not checked: run `quern verify` on a file that
came from elsewhere.
"""

import struct
import sys
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Array = NDArray[Any]

SIGNATURE = b"\x89QRN\r\n\x1a\n"
TYPES = {1: "u1", 2: "<u2", 3: "<u4", 4: "<u8", 5: "<i4", 6: "<i8", 7: "<f4", 8: "<f8"}


def expand_lz4(block: bytes) -> bytes:
    """Decodes one LZ4 block. The lz4 package does it far faster."""
    out, at = bytearray(), 0

    def length(start: int) -> int:
        nonlocal at
        total, more = start, start == 15
        while more:
            total, more, at = total + block[at], block[at] == 255, at + 1
        return total

    while True:
        token, at = block[at], at + 1
        literals = length(token >> 4)
        out += block[at : at + literals]
        at += literals
        if at == len(block):
            return bytes(out)
        distance, at = int.from_bytes(block[at : at + 2], "little"), at + 2
        count = length(token & 15) + 4
        match = out[len(out) - distance : len(out) - distance + count]
        out += (match * (count // distance + 1))[:count]


@dataclass
class Column:
    dtype: str
    compressed: bool
    stored: Array
    chunk_rows: slice


class Envelope:
    """formats/container.md"""

    def __init__(self, path: str) -> None:
        data: Array = np.asarray(np.memmap(path, "u1", "r"))
        if data[:8].tobytes() != SIGNATURE:
            raise ValueError(f"{path} is not a .qrn file")
        version, kind, required, _, size, directory, count = struct.unpack(
            "<4I3Q", data[8:48].tobytes()
        )
        if version != 1 or required != 0 or not 1 <= kind <= 4:
            raise ValueError(f"{path} is from a newer quern")
        if size != len(data):
            raise ValueError(f"{path} is damaged")
        self.kind: int = kind
        self.columns: dict[str, Column] = {}
        entries = struct.iter_unpack("<16sHHI5Q", data[directory:][: 64 * count].tobytes())
        for name, dtype, codec, _, offset, stored, _, first, chunks in entries:
            self.columns[name.rstrip(b"\0").decode()] = Column(
                TYPES[dtype], codec == 1, data[offset:][:stored], slice(first, first + chunks)
            )
        self.chunk_table = list(struct.iter_unpack("<QIIQ", self.array("chunks").tobytes()))
        self.properties: dict[str, Any] = {}
        for name, dtype, value in struct.iter_unpack("23sB8s", self.array("properties").tobytes()):
            number = np.frombuffer(value, TYPES[dtype]).item()
            self.properties[name.rstrip(b"\0").decode()] = number

    def chunks(self, name: str) -> list[bytes]:
        column = self.columns[name]
        chunks = []
        for offset, stored, decoded, _ in self.chunk_table[column.chunk_rows]:
            block = column.stored[offset:][:stored].tobytes()
            chunks.append(block if stored == decoded else expand_lz4(block))
        return chunks

    def array(self, name: str) -> Array:
        column = self.columns[name]
        if column.compressed:
            return np.frombuffer(b"".join(self.chunks(name)), column.dtype)
        return column.stored.view(column.dtype)

    def optional(self, name: str) -> Array | None:
        return self.array(name) if name in self.columns else None

    def ids(self, side: str) -> list[bytes]:
        text = self.array(f"{side}_id_bytes").tobytes()
        return [text[start:end] for start, end in pairwise(self.array(f"{side}_id_offsets"))]

    def image_shape(self) -> tuple[int, ...]:
        return tuple(self.properties[name] for name in ("channels", "height", "width"))


def runs(chunk: bytes, at: int = 0) -> list[Array]:
    """The runs of packed numbers that fill a chunk of ratings from byte `at`."""
    found = []
    while at < len(chunk):
        count, bits = struct.unpack_from("<HH", chunk, at)
        packed: Array = np.frombuffer(chunk, "u1", (count * bits + 7) // 8, at + 4)
        if bits == 0:
            numbers: Array = np.zeros(count)
        elif bits == 4:
            numbers = np.column_stack([packed & 15, packed >> 4]).ravel()[:count]
        else:
            numbers = packed.view(f"<u{bits // 8}")
        found.append(numbers.astype("u4"))
        at += 4 + len(packed)
    return found


def decode_users(chunk: bytes) -> Array:
    first = int.from_bytes(chunk[:4], "little")
    users: Array = first + runs(chunk, 4)[0].astype("i8").cumsum()
    return users


def decode_times(chunk: bytes) -> Array:
    first, tick = np.frombuffer(chunk, "<u8", 2)
    low, high = (run.astype("u8") for run in runs(chunk, 16))
    times: Array = (first + ((high << np.uint64(32)) + low) * tick).view("i8")
    return times


class Ratings:
    """formats/ratings.md. Rating k is by user_ids[users[k]], on item_ids[items[k]]."""

    def __init__(self, file: Envelope) -> None:
        self.implicit = bool(file.properties["implicit"])
        self.user_ids, self.item_ids = file.ids("user"), file.ids("item")
        user_starts, item_starts = file.array("user_starts"), file.array("item_starts")
        chunk_counts = np.diff(file.array("tile_chunks").astype("i8"))
        tiles = np.repeat(np.arange(len(chunk_counts)), chunk_counts)
        rows, columns = np.divmod(tiles, len(item_starts) - 1)
        users = zip(user_starts[rows], file.chunks("users"), strict=True)
        items = zip(item_starts[columns], file.chunks("items"), strict=True)
        self.users: Array = np.concatenate([start + decode_users(c) for start, c in users])
        self.items: Array = np.concatenate([start + runs(c)[0] for start, c in items])
        codes = np.concatenate([runs(chunk)[0] for chunk in file.chunks("values")])
        table = file.array("value_table")
        self.values: Array = table[codes] if len(table) else codes.view("f4")
        self.times: Array | None = None  # microseconds since 1970
        if "times" in file.columns:
            self.times = np.concatenate([decode_times(chunk) for chunk in file.chunks("times")])


class Side:
    """A model's users or items."""

    def __init__(self, file: Envelope, side: str) -> None:
        counts = file.array(f"{side}_counts")
        self.index = {name: index for index, name in enumerate(file.ids(side)) if counts[index]}
        rows = file.array(f"{side}_factors").reshape(len(counts), file.properties["stride"])
        self.factors: Array = rows[:, : file.properties["rank"]]
        self.biases = file.array(f"{side}_biases")


class Model:
    """formats/model.md"""

    def __init__(self, file: Envelope) -> None:
        self.properties = file.properties
        self.users, self.items = Side(file, "user"), Side(file, "item")

    def predict(self, user: bytes, item: bytes) -> float:
        u, i = self.users.index.get(user), self.items.index.get(item)
        score = float(self.properties["data_mean" if u is None or i is None else "mean"])
        if u is not None:
            score += self.users.biases[u]
        if i is not None:
            score += self.items.biases[i]
        if u is not None and i is not None:
            score += self.users.factors[u] @ self.items.factors[i]
        if self.properties["clip"]:
            score = min(max(score, self.properties["min"]), self.properties["max"])
        return float(score)


class Images:
    """formats/images.md"""

    def __init__(self, file: Envelope) -> None:
        count = file.properties["images"]
        self.pixels: Array = file.array("pixels").reshape(count, *file.image_shape())
        self.labels: Array | None = None
        self.targets: Array | None = None
        if file.properties["classes"]:
            self.labels = file.array("classes")[file.array("labels")]
        if file.properties["targets"]:
            self.targets = file.array("targets").reshape(count, -1)


def windows(x: Array, size: int, step: int) -> Array:
    """[image, channel, y, x] as [image, channel, y, x, size, size]."""
    squares: Array = sliding_window_view(x, (1, 1, size, size))[:, :, ::step, ::step, 0, 0]
    return squares


class Network:
    """formats/network.md"""

    def __init__(self, file: Envelope) -> None:
        self.layers: list[list[int]] = file.array("layers").reshape(-1, 5).tolist()
        self.weights = file.array("weights")
        self.scale = float(file.properties["scale"])
        self.mean: Array = file.array("mean").reshape(file.image_shape())
        self.labels = file.optional("labels")

    def outputs(self, pixels: Array) -> Array:
        """[image, output] for pixels[image, channel, y, x]."""
        x: Array = pixels.astype("f8") * self.scale - self.mean
        rest = self.weights
        for number, (channels, size, stride, padding, pool) in enumerate(self.layers, 1):
            fan_in = x.shape[1] * size * size if size else x[0].size
            weight, bias, rest = np.split(rest, [channels * fan_in, channels * (fan_in + 1)])
            if size:
                x = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
                filters = weight.reshape(channels, -1, size, size)
                x = np.einsum("niyzab,oiab->noyz", windows(x, size, stride), filters)
                x = windows(x + bias[:, None, None], pool, pool).max(axis=(4, 5))
            else:
                x = x.reshape(len(x), -1) @ weight.reshape(channels, -1).T + bias
            if number < len(self.layers):
                x = np.maximum(x, 0)
        return x


def read(path: str) -> Ratings | Images | Model | Network:
    file = Envelope(path)
    if file.kind == 1:
        return Ratings(file)
    if file.kind == 2:
        return Images(file)
    return Model(file) if file.kind == 3 else Network(file)


def show(thing: object, prefix: str = "") -> None:
    for name, value in vars(thing).items():
        if isinstance(value, Side):
            show(value, f"{name}.")
        elif isinstance(value, np.ndarray):
            print(f"{prefix}{name}\t{value.dtype}{list(value.shape)}\t{value.ravel()[:4]}")
        elif isinstance(value, list | dict):
            print(f"{prefix}{name}\t{len(value)} entries\t{list(value)[:4]}")
        else:
            print(f"{prefix}{name}\t{value}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    show(read(sys.argv[1]))
