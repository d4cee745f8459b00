"""Filters, and the two ways to make lists: one from a ranker, or many on several threads."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from . import _checks, _ids, _native
from ._errors import OptionError, warn
from ._types import NO_INDEX, Array, Ids, Table
from ._watch import Watcher

#: As the native module takes it.
Filter: TypeAlias = tuple[Array | None, Array | None, int, bool, _native.Handle | None, int] | None

_MATCH = np.dtype([("index", np.uint32), ("score", np.float32)])
_SMALL_BASKET = 64


@dataclass(frozen=True)
class Groups:
    """Categories of one model's items or users, from Model.groups()."""

    _handle: _native.Handle


def _find_some(model: _native.Handle, side: int, name: str, ids: Ids) -> Array:
    """The indices of ids that are of no use unless the model knows one of them."""
    indices = _ids.find(model, side, name, ids)
    if len(indices) and indices.min() == NO_INDEX:
        warn(f"{name} has none of the known {('users', 'items')[side]}; check the ids' spelling")
    return indices


def make_groups(model: _native.Handle, side: int, members: Any) -> Groups:
    """From a mapping or a pandas series, whose values are a group or several."""
    if hasattr(members, "columns") or not hasattr(members, "items"):
        raise TypeError(f"groups must map each id to its group, not be a {type(members).__name__}")
    pairs = [
        (member, name)
        for member, names in members.items()
        for name in map(_ids.spell, [names] if _ids.is_one(names) else names)
        if name
    ]
    indices = _find_some(model, side, "groups", [member for member, _ in pairs])
    names = _native.spell([name for _, name in pairs], _ids.spell)[:2]
    return Groups(_native.make_groups(model, side, indices, names))


def make_filter(
    model: _native.Handle,
    side: int,
    candidates: Ids = None,
    block: Ids = None,
    min_ratings: int | None = None,
    groups: Any = None,
    per_group: int | None = None,
    include_seen: bool = False,
) -> Filter:
    """The filter for these keyword arguments, or None if they leave everything in."""
    unnamed = candidates is None and block is None and groups is None and per_group is None
    if unnamed and not min_ratings and not include_seen:
        return None
    if (groups is None) != (per_group is None):
        raise OptionError("groups and per_group go together")
    if groups is not None and not isinstance(groups, Groups):
        groups = make_groups(model, side, groups)
    if candidates is not None:
        # With nothing in it, an array might have no address, which would allow everything.
        candidates = np.append(
            _find_some(model, side, "candidates", candidates), np.uint32(NO_INDEX)
        )
    return (
        candidates,
        None if block is None else _ids.find(model, side, "block", block),
        _checks.integer("min_ratings", min_ratings or 0),
        _checks.switch("include_seen", include_seen),
        None if groups is None else groups._handle,
        0 if per_group is None else _checks.integer("per_group", per_group, 1),
    )


def _for_none(ids: Array) -> Array:
    """The ids that an empty column is taken from. Polars finds no type in one of objects."""
    return np.array(ids[:1].tolist()) if len(ids) and isinstance(ids[0], str | bytes) else ids


def _table(name: str, ids: Array, matches: Array, reasons: Array | None) -> Table:
    if not len(matches):
        ids = _for_none(ids)
    table = {name: ids.take(matches["index"]), "score": matches["score"].copy()}
    if reasons is not None:
        reasons = reasons[: len(matches)]
        # A None among the ids would turn integers into floats in pandas, and objects in Polars.
        trending = reasons == NO_INDEX
        table["why"] = ids.take(np.where(trending, matches["index"], reasons))
        table["trending"] = trending
    return table


class Rankers:
    """A model's idle rankers. A thread takes one for each list, and so shares none."""

    def __init__(self, model: _native.Handle) -> None:
        self._model = model
        self._idle: list[tuple[_native.Handle, int]] = []

    def rank(self, whom: Any, basket: int, allow: Filter, top: int, why: bool, ids: Array) -> Table:
        """The list for a user's id, or for a basket of so many items."""
        try:
            ranker, limit = self._idle.pop()
        except IndexError:
            limit = -1
        if limit < basket:
            limit = max(2 * basket, _SMALL_BASKET)
            ranker = _native.make_ranker(self._model, limit)
        best = np.empty(top, _MATCH)
        reasons = np.empty(top, np.uint32) if why else None
        count = _native.rank(self._model, ranker, whom, allow, best, reasons)
        self._idle.append((ranker, limit))
        return _table("item", ids, best[:count], reasons)


@dataclass
class Request:
    """Many lists. Both methods give whose each row is, and the rows."""

    model: _native.Handle
    allow: Filter
    top: int
    threads: int
    watcher: Watcher

    def recommend(
        self, users: Array, exclude: _native.Handle | None, why: bool, items: Array
    ) -> tuple[Array, Table]:
        """The best items for users."""
        reasons = np.empty(len(users) * self.top, np.uint32) if why else None
        owners, matches = self._run(-1, users, exclude, {}, reasons)
        return owners, _table("item", items, matches, reasons)

    def similar(
        self, side: int, asked: Array, fields: dict[str, Any], ids: Array
    ) -> tuple[Array, Table]:
        """The neighbours of ids on one side."""
        owners, matches = self._run(side, asked, None, fields, None)
        return owners, _table("similar", ids, matches, None)

    def _run(
        self, side: int, asked: Array, exclude: Any, fields: dict[str, Any], reasons: Array | None
    ) -> tuple[Array, Array]:
        counts = np.zeros(len(asked), np.uint32)
        matches = np.empty(len(asked) * self.top, _MATCH)
        fields = fields | {"top": self.top, "threads": self.threads}
        whom, results = _ids.pack(asked), (counts, matches, reasons)
        _native.lists(self.model, side, whom, self.allow, exclude, fields, results, self.watcher)
        owners = asked.repeat(counts) if counts.any() else _for_none(asked)[:0]
        return owners, matches[: counts.sum()]
