"""NumPy and pandas columns as Arrow's, without an Arrow library. Numbers are not copied."""

from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np

from . import _ids, _native
from ._errors import InputError
from ._types import Array

#: What _native.columns() takes, less the name: the capsules of an Arrow array, or a format, the
#: rows, the nulls, the buffers, the children and the dictionary.
Layout: TypeAlias = tuple[Any, ...]

_NUMBERS = {"int8": "c", "uint8": "C", "int16": "s", "uint16": "S", "int32": "i", "uint32": "I"}
_NUMBERS |= {"int64": "l", "uint64": "L", "float32": "f", "float64": "g"}
_ID_TYPES = {format: name for name, format in _NUMBERS.items() if "int" in name}
_ID_TYPES |= dict.fromkeys(("u", "U", "vu"), "str") | dict.fromkeys(("z", "Z", "vz", "w"), "bytes")
_SEVERAL = (list, tuple, set, frozenset, np.ndarray)


def id_type(format: str) -> str | None:
    """What ids of this Arrow format come back as."""
    return _ID_TYPES.get(format.partition(":")[0])


def _fixed(format: str, values: Array, missing: Array | None, dictionary: Any = None) -> Layout:
    nulls = 0 if missing is None else int(np.count_nonzero(missing))
    valid = np.packbits(~missing, bitorder="little") if nulls and missing is not None else None
    data = np.require(values, values.dtype.newbyteorder("="), ["C", "A"])
    if format == "b":
        data = np.packbits(data, bitorder="little")
    return format, len(values), nulls, (valid, data), (), dictionary


def _objects(cells: list[Any], rows: int) -> tuple[Layout, str | None]:
    """Cells as text, and then empty ones up to `rows`."""
    ends, text, strings, raw = _native.spell(cells, _ids.spell)
    offsets = np.frombuffer(ends, np.int64)
    if rows > len(cells):
        offsets = np.pad(offsets, (0, rows - len(cells)), "edge")
    layout = "U", rows, 0, (None, offsets, text), (), None
    return layout, "str" if strings else "bytes" if raw else None


def _lists(cells: list[Any]) -> Layout:
    rows = [list(cell) if isinstance(cell, _SEVERAL) else [cell] for cell in cells]
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    labels, _ = _objects([label for row in rows for label in row], int(offsets[-1]))
    return "+L", len(rows), 0, (None, offsets), ((b"item", *labels),), None


def _numpy(values: Array, missing: Array | None) -> tuple[Layout, str | None] | None:
    kind = values.dtype.kind
    if kind == "M":
        unit = np.datetime_data(values.dtype)[0]
        if unit not in ("s", "ms", "us", "ns"):
            unit = "us"
        values = values.astype(f"datetime64[{unit}]", copy=False)
        return _fixed(f"ts{unit[0]}:", values.view(np.int64), np.isnat(values)), None
    if kind == "b":
        return _fixed("b", values, missing), None
    if kind not in "iuf":
        return None
    if values.dtype.name not in _NUMBERS:
        values = values.astype(np.float64)
    format = _NUMBERS[values.dtype.name]
    return _fixed(format, values, missing), id_type(format)


def _pandas(series: Any) -> tuple[Layout, str | None] | None:
    """The columns that pandas does not keep as one NumPy array."""
    dtype = series.dtype
    if dtype.name == "category":
        codes = series.cat.codes.to_numpy()
        categories, kind = layout_of(series.cat.categories.to_series())
        return _fixed(_NUMBERS[codes.dtype.name], codes, codes < 0, (b"", *categories)), kind
    if getattr(dtype, "tz", None):
        return _numpy(series.dt.tz_convert(None).to_numpy(), None)
    if getattr(dtype, "storage", "").startswith("pyarrow"):
        array = series.array.__arrow_array__().combine_chunks()
        if hasattr(array, "__arrow_c_array__"):
            names = {"string": "str", "large_string": "str", "string_view": "str"}
            names |= {"binary": "bytes", "large_binary": "bytes"}
            name = str(getattr(array.type, "value_type", array.type))
            return (array.__arrow_c_array__(),), names.get(name, name if name in _NUMBERS else None)
    plain = getattr(dtype, "numpy_dtype", None)
    if plain is not None and plain.kind in "biuf":
        return _numpy(series.to_numpy(plain, na_value=plain.type(0)), series.isna().to_numpy())
    return None


def layout_of(column: Any, filled: int | None = None, lists: bool = False) -> tuple[Layout, Any]:
    """A column's layout, and the type of its ids. Only `filled` objects are converted."""
    found = _pandas(column) if hasattr(column, "iloc") else None
    if found:
        return found
    if isinstance(column, np.ndarray):
        values = np.asarray(column)
    elif hasattr(column, "__array__"):
        values = _ids.from_column(column)
    elif lists:
        values = np.fromiter(column, object)
    else:
        values = _ids.from_cells(list(column))
    if values.ndim != 1:
        raise InputError(f"a column must have one dimension, not the shape {values.shape}")
    missing = np.broadcast_to(column.mask, values.shape) if hasattr(column, "recordmask") else None
    found = _numpy(values, missing)
    if found:
        return found
    cells = (values if missing is None else column)[:filled].tolist()
    if lists and any(isinstance(cell, _SEVERAL) for cell in cells):
        return _lists(cells), None
    return _objects(cells, len(values))


def table_of(
    columns: list[tuple[str, Any]],
    *,
    idle: Collection[int] = (),
    head: int = 0,
    lists: bool = False,
) -> tuple[_native.Handle, list[str | None]]:
    """A table for the library, and the type of each column's ids.

    The objects in `idle` columns are converted only as far as the first `head` rows.
    """
    rows = len(columns[0][1]) if columns else 0
    children, types = [], []
    for place, (name, column) in enumerate(columns):
        if len(column) != rows:
            first = columns[0][0]
            raise InputError(f"column {name!r} has {len(column)} rows, but {first!r} has {rows}")
        layout, kind = layout_of(column, head if place in idle else None, lists)
        children.append((_ids.spell(name), *layout))
        types.append(kind)
    return _native.columns((b"", "+s", rows, 0, (None,), tuple(children), None)), types
