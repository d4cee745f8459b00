"""Predictions for pairs, and the figures that judge a model."""

import math
from typing import Any

import numpy as np

from . import _checks, _ids, _native
from ._errors import InputError, OptionError, UnknownIdError
from ._lists import Filter
from ._reading import Ratings
from ._types import Array, Ids, Table
from ._watch import Watcher

# Bounds the memory that the text of the ids takes.
_PAIRS_AT_ONCE = 1 << 18


def _microseconds(times: Any) -> Array:
    if getattr(getattr(times, "dtype", None), "tz", None):
        times = getattr(times, "dt", times).tz_convert(None)
    array = np.atleast_1d(np.asarray(times))
    if array.dtype.kind == "M":
        return np.where(np.isnat(array), 0, array.astype("datetime64[us]").view(np.int64))
    return np.frombuffer(_native.parse_times(_ids.pack(_ids.as_array("times", times))), np.int64)


def predict(
    model: _native.Handle,
    users: Ids,
    items: Ids,
    times: Any,
    spread: bool,
    fields: dict[str, Any],
    watcher: Watcher,
) -> Table:
    """The prediction, the unknown bits and perhaps the spread of each pair."""
    given = {"users": _ids.as_array("users", users), "items": _ids.as_array("items", items)}
    if times is not None:
        given["times"] = _microseconds(times)
    single = {"users": _ids.is_one(users), "items": _ids.is_one(items), "times": _ids.is_one(times)}
    lengths = {name: len(array) for name, array in given.items() if not single[name]}
    if len(set(lengths.values())) > 1:
        raise InputError("there are " + " but ".join(f"{n} {name}" for name, n in lengths.items()))
    count = max(lengths.values(), default=1)
    columns = [np.broadcast_to(array, count) for array in given.values()]
    values, unknown = np.empty(count, np.float32), np.empty(count, np.uint8)
    spreads = np.empty(count, np.float32) if _checks.switch("spread", spread) else None
    for first in range(0, count, _PAIRS_AT_ONCE):
        part = slice(first, first + _PAIRS_AT_ONCE)
        pairs = _ids.pack(columns[0][part]), _ids.pack(columns[1][part])
        when = None if times is None else np.ascontiguousarray(columns[2][part])
        results = values[part], unknown[part], None if spreads is None else spreads[part]
        _native.predict(model, pairs, when, results, fields, Watcher(False))
        watcher.progress("predicting", min(part.stop, count), count)
    table: Table = {"prediction": values, "unknown": unknown}
    return table if spreads is None else table | {"spread": spreads}


def present(table: Table, users: Ids, items: Ids, mark_unknown: bool, strict: bool) -> Any:
    """The result of predict() in the form that was asked for."""
    unknown = table.pop("unknown")
    if strict and unknown.any():
        row = int(np.flatnonzero(unknown)[0])
        side, ids = ("user", users) if unknown[row] & 1 else ("item", items)
        one = np.broadcast_to(_ids.as_array(side, ids), len(unknown)).item(row)
        raise UnknownIdError(f"the model does not know the {side} {one!r}, at position {row}")
    if mark_unknown:
        table |= {"unknown_user": unknown & 1 > 0, "unknown_item": unknown & 2 > 0}
    if len(table) > 1:
        return table
    values = table["prediction"]
    return (
        float(values[0])
        if _ids.is_one(users) and _ids.is_one(items) and len(values) == 1
        else values
    )


def evaluate(
    model: _native.Handle,
    info: dict[str, Any],
    held: Ratings,
    exclude: _native.Handle | None,
    allow: Filter,
    candidates: Array | None,
    fields: dict[str, Any],
    watcher: Watcher,
) -> dict[str, float]:
    """The errors, the figures of lists or both, as suits the model and the data."""
    clicks = held.info["implicit"] and held.info["min"] == held.info["max"] == 1
    valued = not info["implicit"] and not clicks
    ranked = not valued or fields["top"] is not None
    if not ranked and (allow or not fields["whole_order"]):
        raise OptionError("candidates, block and auc need top, as nothing is ranked without it")
    named = None if candidates is None else _ids.pack(candidates)
    values, lists = _native.evaluate(
        model, held.handle, exclude, allow, named, ranked, fields, watcher
    )
    counts = {name: values.pop(name) for name in ("ratings", "unknown", "overlap")}
    if not exclude and not info["has_seen"]:
        del counts["overlap"]
        if ranked:
            watcher.warn(
                "the items that users had crowd their lists; pass the training data as exclude"
            )
    elif counts["overlap"] and not info["blend"]:  # events repeat, and a blend expects it
        effect = "they flatter the errors" if valued else "they are left out of the lists"
        watcher.warn(f"{counts['overlap']:,} pairs are in the training data too; {effect}")
    if counts["unknown"] == counts["ratings"]:
        watcher.warn("the model knows none of the pairs; check the columns and the ids' spelling")
    lists["top"] = fields["top"] or 10
    return _figures((values if valued else {}) | (lists if ranked else {})) | counts


def _figures(measured: dict[str, Any]) -> dict[str, float]:
    """The library's figures that apply, under the names that the command prints."""
    named = {}
    for field, value in measured.items():
        name = field.removeprefix("model.").replace(".", "_").replace("percentile_rank", "mpr")
        if name.endswith("_error"):
            name = "stderr_" + name.removesuffix("_error")
        if not math.isnan(value):
            named[name] = value
    return named
