"""What looks like a mistake draws a warning, and what is ordinary draws none."""

import numpy as np
import pytest
import quern

pytestmark = pytest.mark.filterwarnings("error::quern.DataWarning")


def test_odd_values(rows, quick, write_csv):
    unrated = np.where(rows["user"] % 5 == 0, 99, rows["rating"])
    cases = {
        "are 99.*add missing=99$": unrated,
        "every value is 1.*add implicit=True$": np.ones(5000),
        "from 0 to 3980 are read as ratings.*implicit=True.*other columns$": rows["user"] * 20,
    }
    for words, values in cases.items():
        with pytest.warns(quern.DataWarning) as caught:
            quern.train(rows | {"rating": values}, **quick)
        with pytest.raises(quern.DataWarning, match=words):
            raise caught[0].message
    counts = np.where(rows["user"] % 5 == 0, 1.531, rows["user"] + 1)
    with pytest.raises(quern.DataWarning, match="decimal='comma'"):
        quern.train(write_csv("counts.csv", rows | {"rating": counts}), **quick)
    quern.train(rows | {"rating": counts}, rank=0)


def test_constant_values_suit_lists(rows, quick):
    ones = rows | {"rating": np.ones(5000)}
    assert quern.train(ones, "lists", rank=4).blend
    assert quern.train(ones, loss="bpr", **quick).implicit


def test_ids_that_match_nothing(model, rows):
    swapped = {"user": rows["item"], "item": rows["user"]}
    facts = {"item": [1, 2, 3], "genre": ["a", "a", "b"]}
    for name, call in {
        "exclude": lambda: model.recommend(5, exclude=swapped),
        "candidates": lambda: model.recommend(5, candidates=["film 1000"]),
        "groups": lambda: model.groups({"film 1000": "drama"}),
        "item_features": lambda: quern.train(rows, "ratings", item_features=facts),
    }.items():
        with pytest.raises(quern.DataWarning, match=f"^{name} has none of the known items"):
            call()
    with pytest.raises(TypeError, match="groups must map"):
        model.groups(pytest.importorskip("pandas").DataFrame(facts))


def test_there_may_be_nothing_to_exclude(model):
    for nothing in ([], {"user": [], "item": []}):
        assert (model.recommend(5, exclude=nothing)["item"] == model.recommend(5)["item"]).all()


def test_a_blend_says_how_fresh_it_is(blend, rows):
    assert blend.blend["unfitted"] == 0
    later = blend.blend["last_time"] // 10**6 + 60
    grown = blend.fold_in([(777, rows["item"][0], 5, later)])
    assert (grown.blend["unfitted"], grown.blend["last_time"]) == (1, later * 10**6)


def test_folding_in_events(blend, rows):
    with pytest.raises(quern.DataWarning, match="all of the data already"):
        blend.fold_in(rows)
    with pytest.raises(quern.DataWarning, match="no user or item that the model knew"):
        blend.fold_in([(777, 777, 5, 1_605_000_000)])
    clicks = quern.train(rows, "lists", columns=("user", "item"), rank=4)
    with pytest.raises(quern.DataWarning, match="counts twice"):
        clicks.fold_in(rows, columns=("user", "item"))


def test_integer_ids_stay_so_or_it_is_said(model, rows):
    model.save("model.qrn")
    for one in (model, quern.open("model.qrn")):
        assert one.fold_in([("777", 1000, 5)]).user_ids.dtype == np.int64
        with pytest.warns(quern.DataWarning, match="user ids.*come back as strings"):
            assert "5" in one.fold_in([("guest", 1000, 5)]).user_ids
    facts = {"item": [1000, 1001, "new"], "genre": ["a", "a", "a"]}
    with pytest.warns(quern.DataWarning, match="item ids.*come back as strings"):
        quern.train(rows, "ratings", item_features=facts, rank=2)


def test_events_may_repeat_in_a_test_set(blend, rows):
    test = [(rows["user"][0], rows["item"][0], 5), (5, blend.recommend(5)["item"][0], 5)]
    assert blend.evaluate(test)["overlap"] == 1
