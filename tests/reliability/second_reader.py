"""Checks examples/read_qrn.py against quern on every .qrn file in the working directory."""

import csv
import io
import subprocess
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import read_qrn


def quern(*words: str, given: bytes | None = None) -> list[list[str]]:
    done = subprocess.run(["quern", *words, "-q"], input=given, stdout=subprocess.PIPE, check=True)
    return list(csv.reader(io.StringIO(done.stdout.decode()), delimiter="\t"))


def microseconds(text: str) -> int:
    if text.isdigit():
        return int(text) * 10**6
    return (datetime.fromisoformat(text[:-1]) - datetime(1970, 1, 1)) // datetime.resolution


def check_ratings(path: str, ratings: read_qrn.Ratings) -> None:
    rows = quern("dump", path)
    assert [row[0].encode() for row in rows] == [ratings.user_ids[u] for u in ratings.users]
    assert [row[1].encode() for row in rows] == [ratings.item_ids[i] for i in ratings.items]
    assert np.array_equal(np.array([row[2] for row in rows], "f4"), ratings.values)
    times = [microseconds(row[3]) for row in rows if len(row) == 4]
    assert times == ([] if ratings.times is None else ratings.times.tolist())


def check_model(path: str, model: read_qrn.Model) -> None:
    users, items = [*range(12), "none"], [*range(10), "none"]
    pairs = "".join(f"u{user},i{item}\n" for user in users for item in items)
    rows = quern("predict", path, "-", given=pairs.encode())
    wanted = [model.predict(user.encode(), item.encode()) for user, item, _ in rows]
    assert len(rows) == len(users) * len(items)
    assert np.allclose([float(row[2]) for row in rows], wanted, 1e-5)


def check_images(path: str, images: read_qrn.Images) -> None:
    table = np.loadtxt("images.csv" if images.targets is None else "targets.csv", delimiter=",")
    answers = images.labels if images.targets is None else images.targets
    assert answers is not None
    assert images.pixels.shape == (len(table), 1, 6, 8), path
    assert np.array_equal(np.column_stack([answers, images.pixels.reshape(-1, 48)]), table)


def check_network(path: str, network: read_qrn.Network) -> None:
    rows = quern("cnn", "predict", path, "images.qrn", "--outputs", "z.npy")
    outputs = network.outputs(read_qrn.Images(read_qrn.Envelope("images.qrn")).pixels)
    assert np.abs(np.load("z.npy") - outputs).max() <= 1e-4 * np.abs(outputs).max()
    best = outputs.argmax(1)
    labels = best if network.labels is None else network.labels[best]
    assert [int(row[0]) for row in rows] == labels.tolist()


CHECKS: dict[type, Callable[[str, Any], None]] = {
    read_qrn.Ratings: check_ratings,
    read_qrn.Model: check_model,
    read_qrn.Images: check_images,
    read_qrn.Network: check_network,
}

seen = set()
for file in sorted(Path().glob("*.qrn")):
    print(file, flush=True)
    contents = read_qrn.read(str(file))
    CHECKS[type(contents)](str(file), contents)
    seen.add(type(contents))
assert len(seen) == len(CHECKS)
