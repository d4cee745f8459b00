"""A trained model."""

import inspect
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from . import _checks, _ids, _lists, _native, _scores
from ._errors import InputError, OptionError
from ._ids import IdTypes
from ._lists import Groups
from ._reading import Reader
from ._types import ITEMS, USERS, Array, Data, FilePath, Ids, Progress, Table
from ._watch import Watcher

_SIDES = ("users", "items")

# The properties by which a file says that its ids are text, and their values from 1.
_MARKS = ("user_id_type", "item_id_type")
_MARKED = ("str", "bytes")


def _keywords(method: Callable[..., Any]) -> Iterator[str]:
    """What a misspelled option may have meant. It is looked up only then."""
    yield from inspect.signature(method).parameters


class Model:
    """A recommender, from train() or open(). It never changes, and threads may share it.

    Attributes
    ----------
    rank, mean, loss, solver
        A factor model's score is mean + both biases + the product of the factors.
    implicit
        Whether it was trained to rank, so that its scores are not ratings.
    blend
        For a model for lists, its parts, its NDCG on held-out events, and how fresh it is:
        `last_time` in microseconds since 1970, and the `unfitted` events that were folded in.
        Otherwise None.
    settings, history
        The options of training that train() settled on, which repeat the run on data that is read
        in the same way, and a table of any epochs. A file holds neither.
    """

    def __init__(self, handle: _native.Handle, id_types: IdTypes | None = None) -> None:
        if not isinstance(handle, _native.Handle):
            raise TypeError("a Model comes from quern.train() or quern.open()")
        info, spec, loss, solver, blend, properties = _native.describe_model(handle)
        self._handle = handle
        self._info: dict[str, Any] = info | {"blend": blend}
        self._rankers = _lists.Rankers(handle)
        self._filter = partial(_lists.make_filter, handle)
        marks = [dict(enumerate(_MARKED, 1)).get(properties.get(name, 0)) for name in _MARKS]
        self._id_types: IdTypes = id_types or (marks[USERS], marks[ITEMS])
        self.rank: int = spec["rank"]
        self.mean: float = spec["mean"]
        self.loss: str = loss
        self.solver: str = solver
        self.implicit: bool = info["implicit"]
        self.blend: dict[str, Any] | None = blend
        self.settings: dict[str, Any] = {}
        self.history: Table = {}

    def __repr__(self) -> str:
        kind = "for lists" if self.blend else f"{self.loss} loss"
        sizes = f"{self._info['users']:,} users, {self._info['items']:,} items"
        return f"<quern.Model: {sizes}, rank {self.rank}, {kind}>"

    def __getstate__(self) -> dict[str, Any]:
        kept = {"id_types": self._id_types, "settings": self.settings, "history": self.history}
        return kept | {"file": _native.model_bytes(self._handle)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Model.__init__(self, _native.load_model(state["file"]), state["id_types"])
        self.settings, self.history = state["settings"], state["history"]

    def _types_with(self, new: IdTypes) -> IdTypes:
        """The types of the ids when training goes on with others."""
        return self._id_types[USERS] or new[USERS], self._id_types[ITEMS] or new[ITEMS]

    @cached_property
    def user_ids(self) -> Array:
        """The users, in the order of the rows of user_factors and user_biases."""
        return _ids.all_ids(self._handle, USERS, self._id_types[USERS])

    @cached_property
    def item_ids(self) -> Array:
        """The items, in the order of the rows of item_factors and item_biases."""
        return _ids.all_ids(self._handle, ITEMS, self._id_types[ITEMS])

    def _rows(self, side: int) -> tuple[Array, Array]:
        count = self._info[_SIDES[side]]
        factors, biases = _native.model_rows(self._handle, side, count)
        padded = np.frombuffer(factors, np.float32).reshape(count, -1 if self.rank else 0)
        return padded[:, : self.rank], np.frombuffer(biases, np.float32)

    @cached_property
    def user_factors(self) -> Array:
        """A read-only view of shape (users, rank), which keeps the model's memory alive."""
        return self._rows(USERS)[0]

    @cached_property
    def item_factors(self) -> Array:
        """A read-only view of shape (items, rank), which keeps the model's memory alive."""
        return self._rows(ITEMS)[0]

    @cached_property
    def user_biases(self) -> Array:
        """A read-only view of each user's bias."""
        return self._rows(USERS)[1]

    @cached_property
    def item_biases(self) -> Array:
        """A read-only view of each item's bias."""
        return self._rows(ITEMS)[1]

    def save(self, path: FilePath, *, progress: Progress = None) -> None:
        """Write a .qrn file, which replaces what is there only once it is complete."""
        marks = {
            _MARKS[side]: _MARKED.index(kind) + 1
            for side, kind in enumerate(self._id_types)
            if kind == "bytes" or (kind == "str" and _native.integer_ids(self._handle, side))
        }
        with Watcher(progress) as watcher:
            _native.save_model(
                self._handle, _checks.path("path", path), list(marks.items()), watcher
            )

    def predict(
        self,
        users: Ids,
        items: Ids,
        *,
        times: Any = None,
        spread: bool = False,
        mark_unknown: bool = False,
        strict: bool = False,
        raw: bool = False,
        threads: int | None = None,
        progress: Progress = None,
    ) -> Any:
        """The predicted value of each pair, as an array, or as a float for one pair.

        A single user or item goes with all of the others. `times` helps a model that learned from
        times, and `raw` gives the unclipped scores. An unknown id gets the mean plus the bias that
        is known, unless `strict` makes it an UnknownIdError.

        With `spread` or `mark_unknown` the result is a table. Beside `prediction` it has `spread`,
        the standard deviation of the true value, or `unknown_user` and `unknown_item`.
        """
        fields = {"raw": _checks.switch("raw", raw), "threads": _checks.threads(threads)}
        with Watcher(progress) as watcher:
            table = _scores.predict(self._handle, users, items, times, spread, fields, watcher)
        return _scores.present(table, users, items, mark_unknown, strict)

    def groups(self, members: Any, side: str = "items") -> Groups:
        """Prepare a mapping from ids to a group, or to several, for many calls' `groups`."""
        return _lists.make_groups(self._handle, _checks.choice("side", side, _SIDES), members)

    def _top(self, top: int, side: int = ITEMS) -> int:
        count: int = self._info[_SIDES[side]]
        if type(top) is not int or top < 1:
            top = _checks.integer("top", top, 1)
        return min(top, count)

    def _check_why(self, why: bool) -> None:
        if why and not self.blend:
            raise OptionError("why needs a model that was trained with purpose='lists'")

    def recommend(
        self,
        users: Ids,
        top: int = 10,
        *,
        exclude: Data = None,
        candidates: Ids = None,
        block: Ids = None,
        min_ratings: int = 0,
        include_seen: bool = False,
        groups: Any = None,
        per_group: int | None = None,
        why: bool = False,
        threads: int | None = None,
        progress: Progress = None,
        **options: Any,
    ) -> Table:
        """The best items for a user as a table of item and score, or for several with user too.

        An unknown user gets the best items overall. Pass `model.user_ids` for everybody.

        Parameters
        ----------
        exclude
            Data whose pairs are left out, such as the training data. Further options say how to
            read it. A model for lists, or one trained with keep_seen=True, leaves out each user's
            items by itself, unless `include_seen` is set.
        candidates, block
            Offer only these items, or never these.
        min_ratings
            Offer nothing that had fewer ratings in training.
        groups, per_group
            A mapping from items to their groups, and the most of one group in a list.
        why
            For a model for lists, add `why`, the item of the user's history that counts most, and
            `trending`. Where that is true, trends count for more, and `why` is the item itself.
        """
        if include_seen and not self._info["has_seen"]:
            raise OptionError("include_seen would do nothing: the model stores no user's items")
        allow = self._filter(ITEMS, candidates, block, min_ratings, groups, per_group, include_seen)
        self._check_why(why)
        top, one = self._top(top), _ids.is_one(users)
        if users is None:
            raise TypeError("users must be an id or several; model.user_ids has them all")
        if one and exclude is None and not options:
            return self._rankers.rank(_ids.spell_id(users), 0, allow, top, why, self.item_ids)
        with Watcher(progress) as watcher:
            reader = Reader(options, threads, watcher, _keywords(Model.recommend))
            if reader.fields and exclude is None:
                raise OptionError(f"{next(iter(options))} would do nothing without exclude")
            seen = reader.excluded(exclude, self._handle)
            request = _lists.Request(self._handle, allow, top, reader.threads, watcher)
            owners, table = request.recommend(
                _ids.as_array("users", users), seen, why, self.item_ids
            )
        return table if one else {"user": owners} | table

    def recommend_basket(
        self,
        items: Ids,
        top: int = 10,
        *,
        values: Any = None,
        candidates: Ids = None,
        block: Ids = None,
        min_ratings: int = 0,
        include_seen: bool = False,
        groups: Any = None,
        per_group: int | None = None,
        why: bool = False,
    ) -> Table:
        """A table of item and score for a visitor who had these items, oldest first.

        `values` are the visitor's ratings or counts; without them each item counts as liked.
        Unknown items are passed over. The other arguments are as in recommend().
        """
        self._check_why(why)
        basket = _ids.find(self._handle, ITEMS, "items", items)
        if values is not None:
            values = np.atleast_1d(values).astype(np.float32, order="C", casting="same_kind")
            if values.shape != basket.shape:
                raise InputError(f"values has the shape {values.shape}, for {len(basket)} items")
        allow = self._filter(ITEMS, candidates, block, min_ratings, groups, per_group, include_seen)
        top = self._top(top)
        return self._rankers.rank((basket, values), len(basket), allow, top, why, self.item_ids)

    def similar(
        self,
        ids: Ids,
        top: int = 10,
        *,
        side: str = "items",
        candidates: Ids = None,
        block: Ids = None,
        min_ratings: int | None = None,
        groups: Any = None,
        per_group: int | None = None,
        skip_unknown: bool = False,
        threads: int | None = None,
        progress: Progress = None,
    ) -> Table:
        """The nearest items to an item, or with side="users" the nearest users to a user.

        The table has `similar` and `score`, and for several ids `item` or `user` first. An unknown
        id is an UnknownIdError, unless `skip_unknown` is set. Without `min_ratings`, neighbours
        with too few ratings to be trusted are left out. The filters are as in recommend().
        """
        which = _checks.choice("side", side, _SIDES)
        allow = self._filter(which, candidates, block, min_ratings, groups, per_group)
        known = self.item_ids if which == ITEMS else self.user_ids
        fields = {"skip_unknown": skip_unknown, "well_rated": min_ratings is None}
        with Watcher(progress) as watcher:
            top = self._top(top, which)
            request = _lists.Request(self._handle, allow, top, _checks.threads(threads), watcher)
            owners, table = request.similar(which, _ids.as_array("ids", ids), fields, known)
        return table if _ids.is_one(ids) else {side[:-1]: owners} | table

    def evaluate(
        self,
        data: Data,
        top: int | None = None,
        *,
        exclude: Data = None,
        candidates: Ids = None,
        block: Ids = None,
        threshold: float | None = None,
        auc: bool = True,
        threads: int | None = None,
        progress: Progress = None,
        **options: Any,
    ) -> dict[str, float]:
        """Figures by name, such as "rmse" or "ndcg", on held-out data, and those of baselines.

        Lists of `top` items are judged if that is given, or if the model or the data is implicit.
        Values from `threshold` up are relevant. `exclude` is the training data, whose pairs are
        left out of the lists. auc=False skips AUC and MPR, which take most of the time. Further
        options say how to read the data, as in train().
        """
        with Watcher(progress) as watcher:
            reader = Reader(options, threads, watcher, _keywords(Model.evaluate))
            fields = {
                "top": None if top is None else _checks.integer("top", top, 1),
                "threshold": None if threshold is None else _checks.real("threshold", threshold),
                "whole_order": _checks.switch("auc", auc),
                "threads": reader.threads,
            }
            candidates = None if candidates is None else _ids.as_array("candidates", candidates)
            allow = self._filter(ITEMS, candidates, block)
            held = reader.ratings(data)
            seen = reader.excluded(exclude, self._handle, times=True)
            return _scores.evaluate(
                self._handle, self._info, held, seen, allow, candidates, fields, watcher
            )

    def fold_in(
        self,
        data: Data = None,
        *,
        refit: str | None = None,
        user_features: Data = None,
        item_features: Data = None,
        threads: int | None = None,
        progress: Progress = None,
        **options: Any,
    ) -> "Model":
        """A new model that also has the users and items of the data or of the features.

        What this model knows stays as it is, unless `refit` is "users", "items" or "both": those
        are then solved for again, from their ratings in the data alone. A model for lists adds
        the events to every user's history. Further options say how to read the data, as in train().
        """
        sides = 0 if refit is None else _checks.choice("refit", refit, (*_SIDES, "both")) + 1
        if data is None and (sides or (user_features is None and item_features is None)):
            raise OptionError("fold_in needs data, or else features and no refit")
        if sides and self.blend:
            raise OptionError("refit would do nothing: a model for lists updates every user")
        with Watcher(progress) as watcher:
            kinds = options.pop("user_columns", None), options.pop("item_columns", None)
            reader = Reader(options, threads, watcher, _keywords(Model.fold_in))
            features = (
                reader.features(user_features, USERS, kinds[USERS], self._handle),
                reader.features(item_features, ITEMS, kinds[ITEMS], self._handle),
            )
            every_event = self.blend and "duplicates" not in reader.fields
            ratings = None
            if data is not None:
                ratings = reader.events(data) if every_event else reader.ratings(data)
            fields = {"refit[0]": sides & 1, "refit[1]": sides & 2, "threads": reader.threads}
            handle, counts = _native.fold_in(
                self._handle, ratings.handle if ratings else None, features, fields, watcher
            )
            if not self.blend and not any(counts.values()):
                watcher.warn("the model knows every id already, so no factor changed; see refit")
            if self.blend and ratings:
                _doubt_events(counts, ratings.info, self.blend["timed"], watcher)
        integers = [
            kind not in _MARKED and _native.integer_ids(self._handle, side) is not None
            for side, kind in enumerate(self._id_types)
        ]
        _ids.doubt_types(handle, integers)
        return Model(handle, self._id_types)


def _doubt_events(
    counts: dict[str, int], data: dict[str, Any], timed: bool, watcher: Watcher
) -> None:
    """Warn of what fold_in() did with events, as the command does."""
    repeated = counts["repeated_events"] == counts["events"] and not counts["skipped_events"]
    if not counts["events"]:
        watcher.warn("the model has all of the data already, so nothing was counted twice")
    elif repeated and data["implicit"] and not timed:
        watcher.warn(
            "the model had every pair of the data, and has no times to tell old events by; if it "
            "was folded in before, it counts twice"
        )
    elif (counts["added[0]"], counts["added[1]"]) == (data["users"], data["items"]):
        watcher.warn("the data has no user or item that the model knew; check its columns and ids")


def open(path: FilePath, *, verify: bool = False, copy: bool = False) -> Model:
    """Map the model in a .qrn file, in a time that does not depend on its size.

    Each part is checked when it is first used, or with `verify` at once. Saving over the path does
    not disturb the model. If another program may write into the file itself, as `cp` does, pass
    copy=True to read it into memory.
    """
    handle = _native.open_model(_checks.path("path", path), copy)
    if verify:
        with Watcher(None) as watcher:
            _native.verify_model(handle, watcher)
    return Model(handle)
