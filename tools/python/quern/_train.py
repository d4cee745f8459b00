"""Training a model."""

import inspect
from typing import Any

import numpy as np

from . import _checks, _ids, _native
from ._model import Model
from ._options import OPTIONS
from ._reading import Ratings, Reader, doubt_match
from ._types import ITEMS, USERS, Array, Data, FilePath, Progress
from ._watch import Watcher

_OTHERS = ["valid", "from_model", "checkpoint", "seed", "threads", "progress"]
_FEATURES = ("user_features", "item_features")
_OTHERS += [*_FEATURES, "user_columns", "item_columns"]
_MOST_FOLDS = 100
_RANKING_LOSSES = ("bpr", "confidence")


def _prepare(data: Data, options: dict[str, Any], watcher: Watcher) -> tuple[Ratings, Any]:
    """The ratings, and the options as the native module takes them."""
    other = {name: options.pop(name, None) for name in _OTHERS}
    given = {name: options.pop(name) for name in OPTIONS if name in options}
    numbers = {name: OPTIONS[name].numbers(x) for name, x in given.items() if x is not None}
    reader = Reader(options, other["threads"], watcher, [*OPTIONS, *_OTHERS])
    fields: dict[str, Any] = {"threads": reader.threads}
    if other["seed"] is not None:
        fields["seed"] = _checks.integer("seed", other["seed"], 0, _checks.MOST_U64)
    if other["checkpoint"] is not None:
        fields["checkpoint"] = _checks.path("checkpoint", other["checkpoint"])
    earlier = other["from_model"]
    if earlier is not None and not isinstance(earlier, Model):
        earlier = Model(_native.open_model(_checks.path("from_model", earlier), False))
    features = (
        reader.features(other["user_features"], USERS, other["user_columns"]),
        reader.features(other["item_features"], ITEMS, other["item_columns"]),
    )
    every_event = given.get("purpose") == "lists" and "duplicates" not in reader.fields
    ratings = reader.events(data) if every_event else reader.ratings(data)
    # Any values do for a loss that ranks, and lists need no variety in them.
    ranks = given.get("loss") in _RANKING_LOSSES or (earlier and earlier.implicit)
    constant = ratings.info["min"] == ratings.info["max"]
    if not ranks and not (constant and given.get("purpose") == "lists"):
        ratings.doubt_values(watcher)
    for side, (name, table) in enumerate(zip(_FEATURES, features, strict=True)):
        if table:
            doubt_match(watcher, name, table, ratings.handle, side)
    if earlier:
        ratings.id_types = earlier._types_with(ratings.id_types)
    valid = None if other["valid"] is None else reader.held_out(other["valid"], "valid").handle
    return ratings, (numbers, fields, valid, earlier and earlier._handle, features)


def _fit(data: Data, options: dict[str, Any], tune: bool) -> Model:
    given = {name: options[name] for name in (*OPTIONS, "seed") if options.get(name) is not None}
    with Watcher(options.get("progress")) as watcher:
        ratings, prepared = _prepare(data, options, watcher)
        model = Model(_native.train(ratings.handle, prepared, tune, watcher), ratings.id_types)
    _ids.doubt_types(model._handle, ["int" in (kind or "") for kind in ratings.id_types])
    if watcher.seed is None:  # a model for lists reports no start, and chooses the same again
        model.settings = {"seed": 1} | given
    else:
        model.settings = {name: OPTIONS[name].value(*both) for name, *both in watcher.settled}
        model.settings["seed"] = watcher.seed
    columns = ("epoch", "train_loss", "valid_loss", "seconds") if watcher.epochs else ()
    model.history = {name: np.array([epoch[name] for epoch in watcher.epochs]) for name in columns}
    return model


def train(
    data: Data,
    purpose: str | None = None,
    *,
    valid: Data = None,
    user_features: Data = None,
    item_features: Data = None,
    from_model: Model | FilePath | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> Model:
    """Train a model on rows of a user, an item, and perhaps a value and a time.

    Parameters
    ----------
    data
        A pandas, Polars or Arrow table, a dict of columns, a list of rows, a SciPy sparse matrix
        with a row for each user, or the path of a text, .qrn or Parquet file. Columns are found by
        their names.
    purpose
        "lists" makes the best model for recommend(), and "ratings" the best for predict().
        Without one, this fits the factor model that the options describe.
    valid
        Held-out data, by which the best epoch is kept.
    user_features, item_features
        Tables of an id and facts about it. `user_columns` and `item_columns` can set the kinds of
        their columns, as in {"year": "number"}.
    from_model
        A model to go on from, or a checkpoint that the option `checkpoint` (a path) wrote.
    seed, threads
        The defaults are 1 and all CPUs.
    progress
        True, False, or a function of (phase, done, total) that may raise to stop the call. By
        default a bar shows in a terminal or a notebook.
    **options
        For reading: columns=(user, item, value, time), implicit, weights, since, until, duplicates,
        min_user_ratings, min_item_ratings, missing, user, skip_bad, memory and spill_dir, and for
        text also separator, header, quotes, decimal, dates and layout. Those for training follow.
        None leaves an option at its default.
    """
    options |= {"purpose": purpose, "valid": valid, "from_model": from_model, "seed": seed}
    options |= {"user_features": user_features, "item_features": item_features}
    return _fit(data, options | {"threads": threads, "progress": progress}, tune=False)


def tune(data: Data, **options: Any) -> Model:
    """Search the options that are left open, and train the winner on all of the data.

    The arguments are those of train(), less `purpose`, which tunes itself. The model's
    `settings` say what won.
    """
    return _fit(data, options, tune=True)


def cross_validate(data: Data, folds: int = 5, **options: Any) -> Array:
    """The loss on each of `folds` parts of the data, of a model that was trained on the others.

    That is the RMSE for ratings, and 1 - NDCG@10 for a model that ranks. The other arguments are
    those of train().
    """
    folds = _checks.integer("folds", folds, 2, _MOST_FOLDS)
    with Watcher(options.get("progress")) as watcher:
        ratings, prepared = _prepare(data, options, watcher)
        return np.frombuffer(_native.cross_validate(ratings.handle, prepared, folds, watcher))


train.__doc__ = "\n".join(
    [inspect.getdoc(train) or "", "", "Other Parameters", "----------------"]
    + [option.describe() for option in OPTIONS.values() if option.name != "purpose"]
)
