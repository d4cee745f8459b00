"""Ids on their way in and out. To the library an id is bytes, and the integer 42 is "42"."""

import datetime
import decimal
import numbers
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._errors import InputError, warn
from ._types import Array, Ids

#: What the ids of users and of items come back as: "str", "bytes" or an integer dtype's name.
#: None means integers if all of them spell one, and otherwise strings.
IdTypes: TypeAlias = tuple[str | None, str | None]

#: An array of int64, or the offsets and the bytes of their text.
Packed: TypeAlias = Array | tuple[bytearray, bytearray]


def spell(cell: Any) -> bytes:
    """What a CSV file would hold for a cell of a table; nothing if it is missing."""
    if isinstance(cell, str):
        return cell.encode(errors="surrogateescape")
    if isinstance(cell, bytes):
        return cell
    if isinstance(cell, numbers.Integral | np.bool_):
        return b"%d" % int(cell)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return b""
    if isinstance(cell, float | np.floating):
        if np.isnan(cell):
            return b""
        return b"%d" % int(cell) if float(cell).is_integer() else str(cell).encode()
    if isinstance(cell, decimal.Decimal) and not cell.is_infinite():
        digits = "" if cell.is_nan() else f"{cell:f}"
        return (digits.rstrip("0").rstrip(".") if "." in digits else digits).encode()
    if isinstance(cell, datetime.date):
        return cell.isoformat().encode()
    return str(cell).encode(errors="surrogateescape")


def spell_id(one: Any) -> bytes:
    """As spell(), but refusing what cannot have been meant as an id."""
    if type(one) is int:
        return b"%d" % one
    if isinstance(one, float | np.floating) and abs(one) >= 2 ** (np.finfo(type(one)).nmant + 1):
        raise InputError(f"the id {one!r} is a float too large to be exact; pass an integer")
    if isinstance(one, np.ndarray) and one.ndim == 0:
        return spell_id(one[()])
    if isinstance(one, str | bytes | numbers.Number | uuid.UUID | datetime.date):
        return spell(one)
    if spell(one):
        raise TypeError(f"an id is an integer, a string or bytes, not {type(one).__name__}")
    return b""


def is_one(ids: Ids) -> bool:
    """Whether this is a single id, and not several."""
    if isinstance(ids, int | str | bytes):
        return True
    if hasattr(ids, "__array__"):
        return getattr(ids, "ndim", None) == 0
    return not isinstance(ids, Iterable)


def from_column(column: Any) -> Array:
    """As numpy.asarray(), but a missing cell does not turn integers into floats, or get a value."""
    array = np.asarray(column)
    if isinstance(column, np.ndarray):
        lossy = hasattr(column, "recordmask") and np.any(column.recordmask)
    else:
        plain = isinstance(getattr(column, "dtype", None), np.dtype)
        lossy = not plain and array.dtype.kind == "f" and np.isnan(array).any()
    if lossy and array.ndim == 1:
        for name in ("to_pylist", "to_list", "tolist"):
            if hasattr(column, name):
                return from_cells(getattr(column, name)())
    return array


def from_cells(cells: list[Any]) -> Array:
    """Numbers if all are integers or all are floats, and otherwise objects."""
    array = np.fromiter(cells, object, len(cells))
    if all(isinstance(cell, int | np.integer) and -(2**63) <= cell < 2**63 for cell in cells):
        return array.astype(np.int64)
    if all(cell is None or isinstance(cell, float) for cell in cells) and any(cells):
        return array.astype(np.float64)
    return array


def as_array(name: str, ids: Ids) -> Array:
    """Ids as a vector of integers or of objects, each of the type that it had."""
    if hasattr(ids, "__array__"):
        array = np.atleast_1d(from_column(ids))
    elif is_one(ids):
        array = from_cells([ids])
    elif isinstance(ids, Mapping):
        raise TypeError(f"{name} must be ids, not a mapping")
    else:
        array = from_cells(list(ids))
    if array.dtype == bool:
        raise TypeError(f"{name} must be ids, not a mask; select them with it first")
    if array.ndim != 1:
        raise InputError(f"{name} must have one dimension, not the shape {array.shape}")
    return np.asarray(array, None if array.dtype.kind in "iuf" else object)


def pack(ids: Array) -> Packed:
    """The result of as_array(), as the native module takes it."""
    if np.can_cast(ids.dtype, np.int64):
        return np.ascontiguousarray(ids, np.int64)
    return _native.spell(list(ids) if ids.dtype.kind == "f" else ids.tolist(), spell_id)[:2]


def find(model: _native.Handle, side: int, name: str, ids: Ids) -> Array:
    """The model's index of each id, or NO_INDEX."""
    return np.frombuffer(_native.find(model, side, pack(as_array(name, ids))), np.uint32)


def doubt_types(model: _native.Handle, integers: Iterable[bool]) -> None:
    """Warn of each side whose ids were integers, but have been joined by others."""
    for side, were in enumerate(integers):
        if were and not _native.integer_ids(model, side):
            word = ("user", "item")[side]
            warn(f"some new {word} ids are not integers, so all of them come back as strings")


def all_ids(owner: _native.Handle, side: int, wanted: str | None) -> Array:
    """The ids of a model or of ratings by index, as the wanted type if they all fit it."""
    integers = None if wanted in ("str", "bytes") else _native.integer_ids(owner, side)
    if integers:
        ids: Array = np.frombuffer(*integers)
        limits = np.iinfo(wanted or ids.dtype)
        if limits.min <= int(ids.min()) and int(ids.max()) <= limits.max:
            ids = ids.astype(limits.dtype, copy=False)
    else:
        texts = _native.text_ids((owner, side), wanted == "bytes")
        ids = np.fromiter(texts, object, len(texts))
    ids.flags.writeable = False
    return ids
