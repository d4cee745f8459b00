"""A model's methods, against plain NumPy and against the command."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import quern
from numpy.testing import assert_allclose, assert_array_equal


def scores_of(model, user):
    row = model.user_ids.tolist().index(user)
    biases = model.mean + model.user_biases[row] + model.item_biases
    return biases + model.item_factors @ model.user_factors[row]


def best(model, user, allowed, top=10):
    ranked = model.item_ids[np.argsort(-scores_of(model, user), kind="stable")]
    return [item for item in ranked if allowed(item)][:top]


def test_predictions_are_the_factors_product(model):
    assert_allclose(model.predict(5, model.item_ids, raw=True), scores_of(model, 5), rtol=1e-5)
    assert model.predict(5, 1003) == model.predict(["5"], np.array([1003.0]))[0]
    assert model.predict([], []).shape == (0,)
    many = np.arange(300_000) % 200
    assert_array_equal(model.predict(many, 1003), model.predict(range(200), 1003)[many])


def test_unknown_ids(model):
    marked = model.predict([5, "who", 5], [1003, 1003, None], mark_unknown=True)
    assert marked["unknown_user"].tolist() == [False, True, False]
    assert marked["unknown_item"].tolist() == [False, False, True]
    with pytest.raises(quern.UnknownIdError, match="user 'who', at position 1"):
        model.predict([5, "who"], 1003, strict=True)
    with pytest.raises(quern.UnknownIdError):
        model.similar(-1)
    assert set(model.similar([-1, 1003], skip_unknown=True)["item"]) == {1003}


def test_lists_and_their_filters(model, rows):
    seen = set(rows["item"][rows["user"] == 5])
    even, every = np.arange(1000, 1080, 2), {"include_seen": True}
    cases = [
        ({}, lambda item: item not in seen),
        (every, lambda item: True),
        (every | {"exclude": rows}, lambda item: item not in seen),
        (every | {"candidates": even}, lambda item: item in even),
        (every | {"block": set(even + 1)}, lambda item: item in even),
        ({"candidates": []}, lambda item: False),
        (every | {"min_ratings": 65}, lambda item: np.sum(rows["item"] == item) >= 65),
    ]
    for options, allowed in cases:
        assert model.recommend(5, **options)["item"].tolist() == best(model, 5, allowed)
        several = model.recommend([9, 5], **options)
        assert several["item"][several["user"] == 5].tolist() == best(model, 5, allowed)
    assert len(model.recommend(5, 10**9, **every)["item"]) == 80
    assert len(model.recommend([])["user"]) == 0


def test_groups_cap_a_list(model):
    groups = {item: item % 4 for item in range(1000, 1080)}
    for given in (groups, model.groups(groups)):
        items = model.recommend(5, groups=given, per_group=2)["item"]
        assert np.bincount(items % 4).tolist() == [2, 2, 2, 2]


@pytest.mark.parametrize("kind", ["model", "blend"])
def test_lists_match_the_command(kind, request, command, tmp_path):
    model = request.getfixturevalue(kind)
    model.save("model.qrn")
    (tmp_path / "basket").write_text("1001\n1003\n")
    why = kind == "blend"
    cases = {
        f"recommend model.qrn 5 9 {'--why' * why}": model.recommend([5, 9], why=why),
        "recommend model.qrn --basket basket": model.recommend_basket([1001, 1003]),
        "similar model.qrn 1001 1002": model.similar([1001, 1002]),
    }
    for line, table in cases.items():
        printed = command(line)[-len(table["score"]) :]
        assert [int(row[1]) for row in printed] == table.get("similar", table["item"]).tolist()
        assert_allclose([float(row[2]) for row in printed], table["score"], atol=1e-3)
        if "why" in table:
            reasons = np.where(table["trending"], "", table["why"].astype(str))
            assert [row[3] for row in printed] == reasons.tolist()


def test_a_basket_follows_its_values(model):
    evens = np.tile(np.arange(1000, 1020, 2), 20)
    assert set(model.recommend_basket(evens)["item"] % 2) == {0}
    assert set(model.recommend_basket(evens, values=np.ones(200))["item"] % 2) == {1}
    assert set(model.similar(4, side="users")["similar"] % 2) == {0}


def test_figures_match_the_command(rows, quick, command, write_csv):
    train, test = quern.split(rows)
    model = quern.train(train, **quick)
    model.save("model.qrn")
    files = f"{write_csv('test.csv', test)} --exclude {write_csv('train.csv', train)}"
    printed = {name: float(x) for name, x in command(f"eval model.qrn {files} --top 5")}
    ours = model.evaluate(test, 5, exclude=train)
    assert {name: ours[name] for name in printed} == pytest.approx(printed, abs=1e-4)
    errors = model.predict(test["user"], test["item"]) - test["rating"]
    assert ours["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-5)


def test_a_candidate_that_the_model_lacks_is_a_miss(model):
    top = model.recommend(5, 1)["item"][0]
    test = {"user": [5, 5], "item": [top, 9999], "rating": [5, 5]}
    assert model.evaluate(test, 5, candidates=[top])["recall"] == 1
    assert model.evaluate(test, 5, candidates=iter([top, 9999]))["recall"] == 0.5


@pytest.mark.parametrize("kind", ["model", "blend"])
def test_fold_in_adds_a_user(kind, request):
    model = request.getfixturevalue(kind)
    new = {"user": [777] * 3, "item": [1000, 1002, 1004], "rating": [5, 5, 5]}
    folded = model.fold_in(new | {"time": [1_605_000_000] * 3})
    assert 777 in folded.user_ids and 777 not in model.user_ids
    assert not set(new["item"]) & set(folded.recommend(777)["item"])


def test_spreads_and_times(rows, command, write_csv):
    model = quern.train(rows, solver="gibbs", rank=4, epochs=20)
    model.save("model.qrn")
    pairs = {name: rows[name][:50] for name in ("user", "item", "time")}
    printed = np.array(command(f"predict model.qrn {write_csv('pairs.csv', pairs)} --spread")[-50:])
    for times in (pairs["time"], pairs["time"].astype("datetime64[s]")):
        table = model.predict(pairs["user"], pairs["item"], times=times, spread=True)
        assert_allclose(table["prediction"], printed[:, -2].astype(float), atol=1e-3)
        assert_allclose(table["spread"], printed[:, -1].astype(float), atol=1e-3)


def test_factors_outlive_their_model_and_file(model, tmp_path):
    model.save("model.qrn")
    factors = quern.open("model.qrn", verify=True).item_factors
    (tmp_path / "model.qrn").unlink()
    gc.collect()
    assert_array_equal(factors, model.item_factors)
    with pytest.raises(ValueError, match="WRITEABLE"):
        factors.flags.writeable = True


def test_a_model_of_biases_has_empty_factors(rows):
    assert quern.train(rows, rank=0).user_factors.shape == (200, 0)


def test_pickles_and_threads_agree(blend):
    copy = pickle.loads(pickle.dumps(blend))
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(lambda user: copy.recommend(user)["item"], blend.user_ids))
    assert_array_equal(np.concatenate(lists), blend.recommend(blend.user_ids)["item"])


def test_settings_repeat_a_run(rows, bytes_of):
    first = quern.train(rows, schedule="strata", rank=4, l2=(0.01, 0.02), search=False)
    assert first.settings["l2"] == (0.01, 0.02)
    assert len(first.history["train_loss"]) == first.settings["epochs"]
    assert bytes_of(quern.train(rows, **first.settings)) == bytes_of(first)


def test_settings_repeat_a_model_for_lists(rows, bytes_of):
    first = quern.train(rows, "lists", rank=4, seed=3)
    assert bytes_of(quern.train(rows, **first.settings)) == bytes_of(first)


def test_going_on_tuning_and_folds(model, rows, quick):
    assert quern.train(rows, from_model=model, epochs=1).rank == model.rank
    assert quern.tune(rows, rank=2, epochs=5).settings["rank"] == 2
    losses = quern.cross_validate(rows, 3, **quick)
    assert losses.shape == (3,) and (losses < rows["rating"].std()).all()
