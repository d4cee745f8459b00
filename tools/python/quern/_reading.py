"""Ratings and features from any source, under the options that the command has for reading."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _checks, _columns, _ids, _native, _sources
from ._errors import InputError, OptionError
from ._ids import IdTypes
from ._types import ITEMS, USERS, Data, Table
from ._watch import Watcher

DUPLICATES = ("last", "mean", "sum", "keep", "error")
_KEEP, _ERROR = DUPLICATES.index("keep") + 1, DUPLICATES.index("error") + 1
_LAYOUTS = ("delimited", "netflix", "matrix-market", "wide", "json", "lists", "sequences")
_MINIMUMS = ("min_user_ratings", "min_item_ratings")

# More rows than the library looks at to tell which column is what.
_HEAD = 1 << 16


def _one_of(*choices: str) -> Callable[[str, Any], int]:
    return lambda name, value: _checks.choice(name, value, choices) + 1


def _yes_or_no(name: str, value: Any) -> int:
    return 1 if _checks.switch(name, value) else 2


def _size(name: str, value: Any) -> int:
    return _checks.integer(name, value, 0, _checks.MOST_U64)


def _weights(name: str, value: Any) -> bytes:
    if isinstance(value, Mapping):
        value = ",".join(f"{event}={_checks.real(name, x)}" for event, x in value.items())
    return _checks.text(name, value)


def _columns_option(name: str, value: Any) -> Sequence[Any]:
    if isinstance(value, str | Mapping | Set) or not isinstance(value, Iterable):
        raise TypeError(f"{name} must be like ('user', 'item', 'rating', 'time'), not {value!r}")
    return list(value)


def _spelled(name: str, value: Any) -> bytes:
    return _ids.spell_id(value)


#: For each keyword, the library's field and what checks the value.
OPTIONS: dict[str, tuple[str, Callable[[str, Any], Any]]] = {
    "columns": ("columns", _columns_option),
    "implicit": ("implicit", _checks.switch),
    "weights": ("weights", _weights),
    "since": ("since", _checks.moment),
    "until": ("until", _checks.moment),
    "duplicates": ("duplicates", _one_of(*DUPLICATES)),
    "min_user_ratings": ("min_user_ratings", _size),
    "min_item_ratings": ("min_item_ratings", _size),
    "missing": ("missing", _spelled),
    "user": ("user", _spelled),
    "skip_bad": ("skip_bad", _checks.switch),
    "memory": ("memory", _size),
    "spill_dir": ("spill_directory", _checks.path),
    "separator": ("separator", _checks.text),
    "header": ("header", _yes_or_no),
    "quotes": ("quoting", _yes_or_no),
    "decimal": ("decimal", _one_of("point", "comma")),
    "dates": ("date_order", _one_of("day-first", "month-first")),
    "layout": ("layout", _one_of(*_LAYOUTS)),
}
_FOR_STORED = {"implicit", "since", "until", "duplicates", *_MINIMUMS, "memory", "spill_directory"}


@dataclass
class Ratings:
    """The library's ratings, the types that their ids had, and how they were read."""

    handle: _native.Handle
    id_types: IdTypes = (None, None)
    name: str | None = None  # None for a .qrn file, whose values were judged when it was made
    doubt: str = ""  # the importer's
    points: bool = False  # a point in a value may have grouped thousands

    @property
    def info(self) -> dict[str, Any]:
        return _native.describe_ratings(self.handle)

    def ids(self, side: int) -> Any:
        return _ids.all_ids(self.handle, side, self.id_types[side])

    def doubt_values(self, watcher: Watcher) -> None:
        """Warn of values that look misread, as the command does."""
        doubt = self.name and _native.doubt_values(self.handle, self.doubt, self.points)
        if doubt:
            watcher.warn(f"{self.name}: {doubt}")

    def table(self) -> Table:
        """The rows, under names that read back as the same ratings."""
        info = self.info
        users, items = np.empty((2, info["count"]), np.uint32)
        values = np.empty(info["count"], np.float32)
        times = np.empty(info["count"] if info["timed"] else 0, np.int64)
        _native.copy_ratings(self.handle, users, items, values, times)
        table = {"user": self.ids(USERS)[users], "item": self.ids(ITEMS)[items]}
        if not (info["implicit"] and info["min"] == info["max"] == 1):
            table["count" if info["implicit"] else "rating"] = values
        if info["timed"]:
            table["time"] = times.view("datetime64[us]")
        return _sources.Counts(table) if "count" in table else table


def _choose(columns: Sequence[Any], names: list[str]) -> bytes:
    """Names or positions from 0, as the library's positions from 1 where the names are known."""
    cells = []
    for column in columns:
        if column is None:
            cells.append("")
        elif str(column) in names:
            cells.append(str(names.index(str(column)) + 1))
        elif not isinstance(column, str):
            cells.append(str(_checks.integer("a position in columns", column) + 1))
        elif names:
            raise OptionError(f"columns: there is no {column!r} among {names}")
        else:
            cells.append(column)
    return _ids.spell(",".join(cells))


def _count(rows: int) -> str:
    return f"{rows:,} row{'s' * (rows != 1)}"


def doubt_match(
    watcher: Watcher, name: str, ids: _native.Handle, known: _native.Handle, side: int
) -> None:
    """Warn if ratings or features have no id of one side in common with a model or with ratings."""
    examples = _native.mismatch((ids, side), (known, side))
    if examples:
        given, other = (one.decode(errors="backslashreplace") for one in examples)
        watcher.warn(
            f"{name} has none of the known {('users', 'items')[side]}: it has {given!r}, and they "
            f"are like {other!r}; check its columns and the ids' spelling"
        )


class _NoPairsError(Exception):
    """There is nothing to exclude, which is no fault."""


class Reader:
    """Reads the arguments of one call."""

    def __init__(
        self, options: Mapping[str, Any], threads: Any, watcher: Watcher, known: Iterable[str] = ()
    ) -> None:
        self.threads, self.watcher = _checks.threads(threads), watcher
        self.fields: dict[str, Any] = {}
        for name, value in options.items():
            if name not in OPTIONS:
                near = difflib.get_close_matches(name, [*OPTIONS, *known], 1)
                advice = f"; did you mean {near[0]}?" if near else ""
                raise TypeError(f"there is no option {name}{advice}")
            if value is not None:
                self.fields[OPTIONS[name][0]] = OPTIONS[name][1](name, value)

    def ratings(self, data: Data, name: str = "the data") -> Ratings:
        """Ratings under every option."""
        return self._read(data, name, self.fields)

    def held_out(self, data: Data, name: str) -> Ratings:
        """Ratings that are spelled like the others, but not filtered by time or by count."""
        return self._read(data, name, self._without("since", "until", *_MINIMUMS))

    def excluded(
        self, data: Data, model: _native.Handle, times: bool = False
    ) -> _native.Handle | None:
        """Only which pairs occur, and perhaps when. None if there are none."""
        if data is None:
            return None
        fields = self._without("since", "until", "weights", "implicit", "duplicates", *_MINIMUMS)
        fields |= {"pairs": True, "pair_times": times, "duplicates": 1}
        try:
            pairs = self._read(data, "exclude", fields).handle
        except _NoPairsError:
            return None
        doubt_match(self.watcher, "exclude", pairs, model, ITEMS)
        return pairs

    def events(self, data: Data) -> Ratings:
        """Every event with its own time. The minimum counts still count pairs."""
        fields = self._without(*_MINIMUMS)
        if fields.get("duplicates") != _ERROR:
            fields["duplicates"] = _KEEP
        events = self._read(data, "the data", fields)
        minimums = {name: self.fields[name] for name in _MINIMUMS if name in self.fields}
        if not minimums:
            return events
        table = events.table()
        core = self._read(table, "the data", minimums)
        kept = np.ones(len(table["user"]), bool)
        for side, column in ((USERS, table["user"]), (ITEMS, table["item"])):
            staying = set(core.ids(side).tolist())
            kept &= np.fromiter(map(staying.__contains__, column.tolist()), bool)
        table.update({name: column[kept] for name, column in table.items()})
        return replace(events, handle=self._read(table, "the data", {"duplicates": _KEEP}).handle)

    def _without(self, *names: str) -> dict[str, Any]:
        return {name: value for name, value in self.fields.items() if name not in names}

    def _read(self, data: Data, name: str, fields: dict[str, Any]) -> Ratings:
        with _sources.opened(data, name) as source:
            if source.stored:
                return self._stored(source.name, fields)
            return self._parse(source, fields)

    def _stored(self, path: bytes, fields: dict[str, Any]) -> Ratings:
        """A .qrn file serves as it is, unless an option would change it."""
        stored = Ratings(_native.open_ratings(path))
        changes = {name: value for name, value in fields.items() if name in _FOR_STORED}
        if not stored.info["repeats"] or changes.get("duplicates") == _KEEP:
            changes.pop("duplicates", None)
        if stored.info["implicit"] or not changes.get("implicit"):
            changes.pop("implicit", None)
        if "pairs" in fields or not changes.keys() - {"memory", "spill_directory"}:
            return stored
        changed = self._read(
            stored.table(), path.decode(errors="replace"), {"duplicates": _KEEP} | changes
        )
        return Ratings(changed.handle)

    def _parse(self, source: _sources.Source, fields: dict[str, Any]) -> Ratings:
        fields = fields | {"threads": self.threads}
        if source.implicit and "pairs" not in fields:
            fields.setdefault("implicit", True)
        given = fields.get("columns")
        fields["columns"] = source.chosen if given is None else _choose(given, source.names)
        stream, types = source.stream, source.id_types
        if source.columns is not None:
            idle = self._idle_columns(source.name, source.columns, fields)
            stream, types = _columns.table_of(source.columns, idle=idle, head=_HEAD)
        handle, read = _native.read_ratings(stream, source.name, fields, False, self.watcher)
        name = source.name.decode(errors="replace")
        if "pairs" in fields and not read["rows"] and not read["bad"]:
            raise _NoPairsError
        self._report(name, read)
        assert handle
        user, item = (read[f"columns[{side}]"] for side in (USERS, ITEMS))
        types = [None, *types] if types else [None] * (max(user, item) + 1)
        points = hasattr(stream, "read") and "decimal" not in fields
        return Ratings(handle, (types[user], types[item]), name, read["doubt"] or "", points)

    def _idle_columns(
        self, name: bytes, columns: list[tuple[str, Any]], fields: dict[str, Any]
    ) -> set[int]:
        """The columns that will not be read. Converting a long column of text would be wasted."""
        if len(columns) <= 2 or len(columns[0][1]) <= _HEAD:
            return set()
        head, _ = _columns.table_of(
            [(label, getattr(c, "iloc", c)[:_HEAD]) for label, c in columns]
        )
        _, read = _native.read_ratings(head, name, fields, True, self.watcher)
        return set(range(len(columns))) - {read[f"columns[{role}]"] - 1 for role in range(4)}

    def _report(self, name: str, read: dict[str, Any]) -> None:
        if not read["rows"]:
            causes = {
                "filtered": "since, until or weights left out every row",
                "bad": "no row could be read; see columns",
                "missing": "every value is missing; see columns",
            }
            for count, cause in causes.items():
                if read[count]:
                    raise InputError(f"{name}: no ratings: {cause}")
            raise InputError(f"{name}: no ratings: it has no rows")
        doubts = {
            "doubt": read["doubt"],
            "missing": f"skipped {_count(read['missing'])} with a missing value",
            "untimed": f"{_count(read['untimed'])} without a time got 1970-01-01",
            "marked": f"read {_count(read['marked'])} like #42,7,5 as data, not as comment",
            "bad": f"skipped {_count(read['bad'])} as bad; the first: {read['first_bad']}",
        }
        for count, doubt in doubts.items():
            if read[count]:
                self.watcher.warn(f"{name}: {doubt}")

    def features(
        self, data: Data, side: int, kinds: Any, model: _native.Handle | None = None
    ) -> _native.Handle | None:
        """The side features of users or items, if there are any."""
        word = ("user", "item")[side]
        if data is None:
            if kinds is not None:
                raise OptionError(f"{word}_columns would do nothing without {word}_features")
            return None
        if isinstance(kinds, Mapping):
            kinds = ",".join(f"{column}:{kind}" for column, kind in kinds.items())
        fields = {"side": side, "skip_bad": self.fields.get("skip_bad")}
        fields["columns"] = None if kinds is None else _checks.text(f"{word}_columns", kinds)
        if hasattr(data, "tocsr"):
            entries = data.tocoo()
            data = {word: entries.row[entries.data != 0], "tag": entries.col[entries.data != 0]}
            data["tag"] = np.char.add("column ", data["tag"].astype(str))
        with _sources.opened(data, f"{word}_features", keyed=True) as source:
            if source.stored:
                raise InputError(f"{word}_features must be a table or text, not a .qrn file")
            stream = source.stream
            if source.columns is not None:
                stream, _ = _columns.table_of(source.columns, lists=True)
            handle, doubt = _native.read_features(stream, source.name, fields, model, self.watcher)
        if doubt:
            self.watcher.warn(f"{word}_features: {doubt}")
        return handle
