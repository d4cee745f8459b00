"""What the package's tests share. tests/python/check installs the package and runs them."""

import csv
import os
import subprocess

import numpy as np
import pytest
import quern


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def rows():
    """Stars from two tastes, with no pair twice."""
    random = np.random.default_rng(1)
    user, item = np.divmod(random.choice(200 * 80, 5000, replace=False), 80)
    stars = 3 + 1.2 * np.where(user % 2 == item % 2, 1, -1) + random.normal(0, 0.4, len(user))
    time = 1_600_000_000 + random.permutation(len(user)) * 1000
    return {"user": user, "item": item + 1000, "rating": stars.round().clip(1, 5), "time": time}


@pytest.fixture(scope="session")
def quick():
    return {"rank": 4, "epochs": 12, "search": False, "schedule": "strata", "seed": 7}


@pytest.fixture(scope="session")
def model(rows, quick):
    return quern.train(rows, keep_seen=True, **quick)


@pytest.fixture(scope="session")
def blend(rows):
    return quern.train(rows, "lists")


@pytest.fixture
def command():
    """Runs the command, and gives the rows that it printed."""

    def run(line):
        words = [os.environ["QUERN"], *line.split(), "--quiet"]
        done = subprocess.run(words, check=True, capture_output=True, text=True)
        return [row.split("\t") for row in done.stdout.splitlines()]

    return run


@pytest.fixture
def write_csv(tmp_path):
    def write(name, table):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([table, *zip(*table.values(), strict=True)])
        return name

    return write


@pytest.fixture
def bytes_of(tmp_path):
    def saved(model):
        model.save(tmp_path / "saved.qrn")
        return (tmp_path / "saved.qrn").read_bytes()

    return saved
