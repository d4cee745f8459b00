"""Maps a model's factors with NumPy, copying nothing, and prints a user's ten best items.

    python3 open_model.py model.qrn alice

formats/container.md and formats/model.md describe the file. This trusts it: run `quern verify` on
one that came from elsewhere.
"""

import struct
import sys
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGNATURE, MODEL = b"\x89QRN\r\n\x1a\n", 3
TYPES = {1: "u1", 2: "<u2", 3: "<u4", 4: "<u8", 5: "<i4", 6: "<i8", 7: "<f4", 8: "<f8"}

Columns = dict[str, NDArray[Any]]


def map_columns(path: str) -> Columns:
    """A model's columns are never compressed, so each is a view of the file."""
    file = np.memmap(path, mode="r")
    signature, version, kind, features, directory, count = struct.unpack_from(
        "<8s3I12x2Q", file.data
    )
    if (signature, version, kind, features) != (SIGNATURE, 1, MODEL, 0):
        raise ValueError(f"{path} is not a plain factor model in format version 1")
    columns: Columns = {}
    for entry in range(directory, directory + 64 * count, 64):
        name, element, offset, size = struct.unpack_from("<16sH6x2Q", file.data, entry)
        columns[name.rstrip(b"\0").decode()] = file[offset : offset + size].view(TYPES[element])
    return columns


def read_properties(columns: Columns) -> dict[str, Any]:
    return {
        name.rstrip(b"\0").decode(): np.frombuffer(value, TYPES[element])[0].item()
        for name, element, value in struct.iter_unpack("23sB8s", columns["properties"].tobytes())
    }


def read_ids(columns: Columns, side: str) -> list[str]:
    text, offsets = columns[f"{side}_id_bytes"].tobytes(), columns[f"{side}_id_offsets"].tolist()
    return [text[start:end].decode(errors="replace") for start, end in pairwise(offsets)]


def main(path: str, user_id: str) -> None:
    columns = map_columns(path)
    properties = read_properties(columns)
    rank, stride = properties["rank"], properties["stride"]
    users, items = read_ids(columns, "user"), read_ids(columns, "item")
    user_factors = columns["user_factors"].reshape(len(users), stride)[:, :rank]
    item_factors = columns["item_factors"].reshape(len(items), stride)[:, :rank]

    user = users.index(user_id)
    scores = item_factors @ user_factors[user] + columns["item_biases"]
    scores += properties["mean"] + columns["user_biases"][user]
    for item in np.argsort(-scores, kind="stable")[:10]:
        print(f"{user_id}\t{items[item]}\t{scores[item]:.4f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
