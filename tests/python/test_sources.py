"""Every kind of input gives the model that the command makes of the same rows."""

import gzip
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import quern
from pytest import importorskip

QUICK = "--rank 4 --epochs 12 --no-search --schedule strata --seed 7"


@pytest.fixture
def expected(rows, command, write_csv):
    command(f"train {write_csv('rows.csv', rows)} -o command.qrn {QUICK}")
    return Path("command.qrn").read_bytes()


def as_parquet(rows):
    table = importorskip("pyarrow").table(rows | {"part": rows["user"] % 3})
    importorskip("pyarrow.parquet").write_to_dataset(table, "parts", partition_cols=["part"])
    return "parts"


def as_gzip(rows):
    Path("rows.gz").write_bytes(gzip.compress(Path("rows.csv").read_bytes()))
    return "rows.gz"


def as_qrn(rows):
    subprocess.run([os.environ["QUERN"], "convert", "rows.csv", "-o", "rows.qrn", "-q"], check=True)
    return "rows.qrn"


def as_batches(rows):
    arrow = importorskip("pyarrow")
    return arrow.Table.from_batches(arrow.table(rows).to_batches(700)).to_reader()


def frame(rows):
    return importorskip("pandas").DataFrame(rows)


def dated(rows):
    return frame(rows | {"time": rows["time"].astype("datetime64[s]")})


SOURCES = {
    "lists": lambda rows: {name: column.tolist() for name, column in rows.items()},
    "tuples": lambda rows: list(zip(*rows.values(), strict=True)),
    "dicts": lambda rows: frame(rows).to_dict("records"),
    "named": lambda rows: list(frame(rows).itertuples()),
    "strided": lambda rows: {name: column[::-1].astype(">i8") for name, column in rows.items()},
    "records": lambda rows: np.rec.fromarrays(rows.values(), names=list(rows)),
    "matrix": lambda rows: np.column_stack(list(rows.values())),
    "text": lambda rows: Path("rows.csv"),
    "gzip": as_gzip,
    "zip": lambda rows: shutil.make_archive("rows", "zip", base_dir="rows.csv"),
    "qrn": as_qrn,
    "pandas": frame,
    "objects": lambda rows: frame(rows).astype(object),
    "categories": lambda rows: frame(rows).astype({"user": "category", "item": "category"}),
    "nullable": lambda rows: frame(rows).convert_dtypes(),
    "backed": lambda rows: frame(rows).convert_dtypes(dtype_backend="pyarrow"),
    "indexed": lambda rows: frame(rows).set_index(["user", "item"]),
    "zoned": lambda rows: dated(rows).assign(
        time=lambda f: f["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "polars": lambda rows: importorskip("polars").DataFrame(rows),
    "lazy": lambda rows: importorskip("polars").DataFrame(rows).lazy(),
    "batches": as_batches,
    "parquet": as_parquet,
}


@pytest.mark.parametrize("source", SOURCES)
def test_same_bytes_as_the_command(source, rows, quick, expected, bytes_of):
    assert bytes_of(quern.train(SOURCES[source](rows), **quick)) == expected


def test_same_bytes_as_c(rows, quick, bytes_of):
    lines = "".join(f"{u} {i} {r}\n" for u, i, r, _ in zip(*rows.values(), strict=True))
    subprocess.run([os.environ["QUERN_TRAIN_IN_C"], "c.qrn"], input=lines.encode(), check=True)
    untimed = quern.train(rows, columns=("user", "item", 2), **quick)
    assert bytes_of(untimed) == Path("c.qrn").read_bytes()


@pytest.mark.parametrize("purpose", ["lists", "ratings"])
def test_purposes_match_the_command(purpose, rows, command, write_csv, bytes_of):
    events = {name: np.append(column, column[:900]) for name, column in rows.items()}
    events["time"][-900:] += 77_777
    events["item"] = np.char.add("film ", events["item"].astype(str))
    flags = f"--for {purpose} --schedule strata --rank 4 --min-item-ratings 60"
    command(f"train {write_csv('events.csv', events)} -o command.qrn {flags}")
    ours = quern.train(events, purpose, schedule="strata", rank=4, min_item_ratings=60)
    assert len(ours.item_ids) < 80
    assert bytes_of(ours) == Path("command.qrn").read_bytes()


def test_a_sparse_matrix_sums_its_entries(rows, quick, bytes_of):
    halves = np.tile(rows["rating"] / 2, 2), (np.tile(rows["user"], 2), np.tile(rows["item"], 2))
    matrix = importorskip("scipy.sparse").coo_matrix(halves)
    table = {name: rows[name] for name in ("user", "item", "rating")}
    assert bytes_of(quern.train(matrix, **quick)) == bytes_of(quern.train(table, **quick))
    assert matrix.nnz == 10000
    assert quern.train(matrix, implicit=True, **quick).implicit


def test_pandas_needs_no_pyarrow():
    importorskip("pandas")
    program = """
import sys
sys.modules["pyarrow"] = None
import pandas, quern
frame = pandas.DataFrame({"user": list("aabc"), "item": pandas.Categorical(list("xyxz"))})
print(*sorted(pandas.DataFrame(quern.train(frame, "lists").recommend("b"))["item"]))"""
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"y", b"z"]


def test_long_text_beside_the_ratings_is_not_converted():
    class Review:
        seen = 0

        def __str__(self):
            Review.seen += 1
            return "a fine film"

    count = 300_000
    table = {"review": np.full(count, Review()), "user": np.arange(count) % 997}
    table["rating"] = table["user"] % 5
    table["item"] = np.char.add("i", (np.arange(count) // 1000).astype(str)).astype(object)
    model = quern.train(table, rank=0, search=False)
    assert len(model.item_ids) == 300
    assert Review.seen < count / 2


IDS = {
    "integers": lambda ids: ids - 1040,
    "huge": lambda ids: ids.astype(np.uint64) + np.uint64(2**63),
    "words": lambda ids: np.array([f"é{one}" for one in ids], object),
    "digits": lambda ids: np.array([str(one) for one in ids], object),
    "padded": lambda ids: np.array([f"{one:05}" for one in ids], object),
    "bytes": lambda ids: np.array([b"\xff%d" % one for one in ids], object),
}


@pytest.mark.parametrize("kind", IDS)
def test_ids_come_back_as_they_went_in(kind, rows, quick, command):
    items = IDS[kind](rows["item"])
    model = quern.train(rows | {"item": items}, **quick)
    model.save("model.qrn")
    command("verify model.qrn")
    folded = quern.open("model.qrn").fold_in({"user": [999], "item": items[:1], "rating": [4]})
    for copy in (model, quern.open("model.qrn"), pickle.loads(pickle.dumps(model)), folded):
        assert set(copy.item_ids.tolist()) == set(items.tolist())
        assert copy.recommend(3)["item"].dtype == items.dtype
        assert copy.user_ids.dtype == np.int64
        np.testing.assert_array_equal(copy.predict(3, items, strict=True), model.predict(3, items))
    assert set(quern.split(rows | {"item": items})[0]["item"].tolist()) == set(items.tolist())


def test_narrow_integers_widen_when_they_must(rows, quick):
    model = quern.train(rows | {"user": rows["user"].astype(np.int16)}, **quick)
    assert pickle.loads(pickle.dumps(model)).user_ids.dtype == np.int16
    assert 10**6 in model.fold_in({"user": [10**6], "item": [1000], "rating": [4]}).user_ids


def test_results_suit_every_library(blend, rows, quick):
    words = quern.train(rows | {"item": IDS["words"](rows["item"])}, **quick)
    for table in (words.recommend([1, 2]), blend.recommend([1, 2], why=True)):
        columns = {name: column.tolist() for name, column in table.items()}
        assert importorskip("pandas").DataFrame(table)["item"].tolist() == columns["item"]
        assert importorskip("pyarrow").table(table).to_pydict() == columns
        polars = importorskip("polars")
        assert polars.DataFrame(table).to_dict(as_series=False) == columns
        assert polars.Object not in polars.DataFrame(table).dtypes


def test_missing_cells(rows, quick):
    with pytest.warns(quern.DataWarning, match="skipped 3 rows with a missing value") as caught:
        quern.train(rows | {"rating": np.append([np.nan] * 3, rows["rating"][3:])}, **quick)
    assert caught[0].filename == __file__
    with pytest.raises(quern.InputError, match="skip_bad"):
        quern.train(rows | {"user": [*rows["user"][1:], None]}, **quick)


@pytest.mark.parametrize("options", ["--by time", "--by leave-one-out", "--seed 3 --fraction 0.3"])
def test_split_matches_the_command(options, rows, quick, command, write_csv, bytes_of):
    command(f"split {write_csv('rows.csv', rows)} --train a.qrn --test b.qrn {options}")
    words = options.split()
    keywords = {"by": words[1]} if len(words) == 2 else {"seed": 3, "fraction": 0.3}
    train, test = quern.split(rows, **keywords)
    assert len(train["user"]) + len(test["user"]) == len(rows["user"])
    assert bytes_of(quern.train(train, **quick)) == bytes_of(quern.train("a.qrn", **quick))


def test_split_at_a_time_keeps_counts_implicit(rows, quick):
    cut = np.datetime64("2020-10-20")
    train, test = quern.split({name: rows[name] for name in ("user", "item", "time")}, at=cut)
    assert train["time"].max() < cut <= test["time"].min()
    assert quern.train(train, **quick).implicit
    assert quern.train(train, implicit=True, **quick).implicit
    train, test = quern.split(rows, implicit=True)
    model = quern.train(train, "lists", min_user_ratings=2)
    assert model.evaluate(test, exclude=train)["ndcg"] > 0
    assert quern.train(pickle.loads(pickle.dumps(train)), **quick).implicit


def test_features_place_an_item_without_ratings(rows, quick):
    items = np.arange(1000, 1082)
    facts = {"item": items, "tags": [["film", ("even", "odd")[one % 2]] for one in items]}
    model = quern.train(rows, "ratings", item_features=facts, rank=4)
    assert model.predict(0, 1080) > model.predict(0, 1081) + 1
    later = model.fold_in(item_features={"item": [2000, 2001], "tags": [["even"], ["odd"]]})
    assert later.predict(0, 2000) > later.predict(0, 2001) + 1
