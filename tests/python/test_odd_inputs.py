"""Data and ids as people have them, which must be read rightly or else refused."""

import decimal
import gzip
import uuid
from pathlib import Path

import numpy as np
import pytest
import quern
from pytest import importorskip

LARGE = 2**60

NULLABLE = {
    "pandas": lambda cells: importorskip("pandas").Series(cells, dtype="Int64"),
    "extension": lambda cells: importorskip("pandas").array(cells, "Int64"),
    "polars": lambda cells: importorskip("polars").Series(cells),
    "arrow": lambda cells: importorskip("pyarrow").array(cells),
    "masked": lambda cells: np.ma.masked_array([*cells[:-1], cells[0]], [x is None for x in cells]),
}


@pytest.mark.parametrize("kind", NULLABLE)
def test_a_missing_id_leaves_the_others_exact(kind, rows, quick):
    users = NULLABLE[kind]([*(rows["user"][:-1] + LARGE).tolist(), None])
    with pytest.warns(quern.DataWarning, match="skipped 1 row"):
        model = quern.train(rows | {"user": users}, skip_bad=True, **quick)
    assert sorted(model.user_ids.tolist()) == [LARGE + user for user in range(200)]
    unknown = model.predict(users, 1000, mark_unknown=True)["unknown_user"]
    assert np.flatnonzero(unknown).tolist() == [len(users) - 1]


def test_floats_that_may_have_merged_ids_are_refused(rows):
    floats = (rows["user"] + LARGE).astype(float)
    for users in (floats, floats.tolist(), (rows["user"] + 2**24).astype(np.float32)):
        with pytest.raises(quern.InputError, match="float too large"):
            quern.train(rows | {"user": users})


def test_uuids_and_decimals_are_the_same_ids_in_any_table(rows, quick):
    arrow = importorskip("pyarrow")
    users = [uuid.UUID(int=user) for user in rows["user"].tolist()]
    items = [decimal.Decimal(f"{item}.00") for item in rows["item"]]
    column = arrow.array([user.bytes for user in users], arrow.uuid())
    for table in (rows | {"user": users}, rows | {"user": column}):
        table["item"] = items
        model = quern.train(arrow.table(table) if table["user"] is column else table, **quick)
        assert set(model.user_ids) == set(map(str, users))
        assert set(model.item_ids.tolist()) == set(range(1000, 1080))
        model.predict(users, items, strict=True)


def test_an_array_without_dimensions_is_one_id(model):
    assert model.predict(np.array(5), np.array(1003)) == pytest.approx(model.predict(5, 1003))
    assert list(model.recommend(np.array(5))) == ["item", "score"]


def test_a_mask_is_not_taken_for_ids(model):
    with pytest.raises(TypeError, match="not a mask"):
        model.recommend(5, block=model.item_ids > 1010)


def test_empty_lists_have_the_types_of_their_ids(model):
    polars = importorskip("polars")
    assert polars.DataFrame(model.recommend(["5"], candidates=[]))["user"].dtype == polars.String


def test_a_named_index_does_not_shift_positions(rows, quick, bytes_of):
    frame = importorskip("pandas").DataFrame(rows)
    expected = bytes_of(quern.train(frame, columns=(0, 1, 2), **quick))
    assert bytes_of(quern.train(frame.rename_axis("row"), columns=(0, 1, 2), **quick)) == expected
    series = frame.set_index(["user", "item"])["rating"].rename_axis(["a", "b"])
    assert bytes_of(quern.train(series, columns=(0, 1, 2), **quick)) == expected


def test_a_series_of_features_is_keyed_by_its_index(rows):
    kinds = importorskip("pandas").Series(["even", "odd"] * 41, range(1000, 1082))
    model = quern.train(rows, "ratings", item_features=kinds, rank=4)
    assert model.predict(0, 1080) > model.predict(0, 1081) + 1


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        ([(1, 2, 3), (1, 2)], {}, quern.InputError, "position 1 has 2 cells"),
        (["a.csv", "b.csv"], {}, TypeError, "rows like"),
        ([], {}, quern.InputError, "no rows"),
        (np.ones((9, 9)), {}, quern.InputError, "sparse first"),
        ({"user": {1, 2}, "item": [1, 2]}, {}, TypeError, "not set"),
        ({"user": [1], "item": [1]}, {"columns": {"user": 1, "item": 0}}, TypeError, "columns"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(data, options, error, words):
    with pytest.raises(error, match=words):
        quern.train(data, **options)


def test_a_cut_file_is_bad_input(rows, write_csv):
    Path("cut.gz").write_bytes(gzip.compress(Path(write_csv("rows.csv", rows)).read_bytes())[:-99])
    with pytest.raises(quern.InputError, match="cut.gz: is cut or damaged"):
        quern.train("cut.gz")


def partitioned(table, key):
    table = importorskip("pyarrow").table(table)
    importorskip("pyarrow.parquet").write_to_dataset(table, key, partition_cols=[key])
    return key


def test_partitions_are_labels(rows, quick):
    pairs = {"user": rows["user"], "item": rows["item"]}
    with pytest.warns(quern.DataWarning, match="each row counts 1"):
        assert quern.train(partitioned(pairs | {"shard": rows["user"] % 3 + 1}, "shard")).implicit
    padded = [f"{item:05}" for item in rows["item"]]
    model = quern.train(partitioned(rows | {"item": padded}, "item"), **quick)
    assert set(model.item_ids) == set(padded)
    assert quern.train(partitioned(rows, "user"), **quick).user_ids.dtype == np.int64
    assert quern.train(partitioned(rows, "rating"), **quick).mean == pytest.approx(
        rows["rating"].mean()
    )
    with pytest.raises(quern.InputError, match="for training and for testing"):
        quern.train(partitioned(rows | {"side": ["train", "test"] * 2500}, "side"))
