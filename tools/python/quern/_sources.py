"""Whatever holds rows, as something that the library reads."""

import bz2
import contextlib
import gzip
import importlib
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from . import _checks, _columns, _native
from ._errors import InputError
from ._types import Array, Data

_ROLES = 4  # a user, an item, a value and a time
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh9": bz2, b"\xfd7zXZ": lzma}
_UNPACKERS |= {b"BZh%d" % level: bz2 for level in range(1, 9)}

_DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


class Counts(dict[str, Array]):
    """A table from split() whose values are read as counts, as they were before it."""


@dataclass
class Source:
    """One of: columns in memory, an Arrow stream or a binary file, or a .qrn file."""

    name: bytes
    columns: list[tuple[str, Any]] | None = None
    stream: object = None
    stored: bool = False
    names: list[str] = field(default_factory=list)
    id_types: list[str | None] = field(default_factory=list)
    chosen: bytes | None = None  # the columns to read, where that is known
    implicit: bool = False


def _of_columns(name: bytes, columns: list[tuple[Any, Any]]) -> Source:
    named = [(str(label), column) for label, column in columns]
    for label, column in named:
        if isinstance(column, str | bytes | Mapping | Set) or not hasattr(column, "__len__"):
            raise TypeError(f"column {label!r} must be an array, not {type(column).__name__}")
    return Source(name, named, names=[label for label, _ in named])


def _of_rows(name: bytes, rows: Sequence[Any]) -> Source:
    """Tuples, named tuples, lists or dicts."""
    first = rows[0] if rows else ((), ())
    if isinstance(first, Mapping) and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _of_columns(name, [(key, [row.get(key) for row in rows]) for key in keys])
    for place, row in enumerate(rows):
        if not isinstance(row, tuple | list):
            raise TypeError(f"{name.decode()} must have rows like (user, item), not {row!r}")
        if len(row) != len(first):
            raise InputError(
                f"{name.decode()}: the row at position {place} has {len(row)} cells, "
                f"but the first has {len(first)}"
            )
    labels = enumerate(getattr(first, "_fields", range(len(first))))
    return _of_columns(name, [(label, [row[place] for row in rows]) for place, label in labels])


def _of_arrow(name: bytes, table: Any) -> Source:
    stream = table.__arrow_c_stream__()
    columns = _native.stream_columns(stream)
    types = [_columns.id_type(format) for _, format in columns]
    return Source(name, stream=stream, names=[label for label, _ in columns], id_types=types)


@contextlib.contextmanager
def _of_batches(name: bytes, reader: Any) -> Iterator[Source]:
    """pyarrow's reader may run Python, whose exceptions the stream would pass on only as text."""
    raised: list[BaseException] = []

    def batches() -> Iterator[Any]:
        try:
            yield from reader
        except (Exception, KeyboardInterrupt) as error:
            raised.append(error)
            raise

    try:
        yield _of_arrow(name, reader.from_batches(reader.schema, batches()))
    except (InputError, OSError):
        if raised:
            raise raised[0] from None
        raise


def _of_pandas(name: bytes, frame: Any, keyed: bool) -> Source:
    """The levels of an index count as columns if they have names, or if the rows need them.

    They come first for a series and for `keyed` rows. Otherwise positions are those of iloc.
    """
    leading = keyed or frame.ndim == 1
    if frame.ndim == 1:
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    columns = [(label, frame.iloc[:, place]) for place, label in enumerate(frame.columns)]
    levels = [
        (label, frame.index.get_level_values(place).to_series())
        for place, label in enumerate(frame.index.names)
        if label is not None and label not in frame.columns
    ]
    if keyed and len(columns) == 1 and not levels:
        levels = [("id", frame.index.to_series())]
    return _of_columns(name, levels + columns if leading else columns + levels)


def _of_sparse(name: bytes, matrix: Any) -> Source:
    if matrix.ndim != 2:
        raise InputError(f"a sparse matrix must have two dimensions, not the shape {matrix.shape}")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    entries = rows.tocoo(copy=False)
    source = _of_columns(
        name, [("user", entries.row), ("item", entries.col), ("rating", entries.data)]
    )
    source.chosen, source.implicit = b"1,2,3", entries.dtype == bool
    return source


def _of_parquet(name: bytes) -> Source:
    try:
        arrow, dataset = map(importlib.import_module, ("pyarrow", "pyarrow.dataset"))
    except ImportError as error:
        raise ImportError(f"{os.fsdecode(name)}: install pyarrow to read Parquet") from error
    # A path that is absolute cannot be taken for a URL.
    path = Path(os.fsdecode(name)).resolve()
    try:
        files = dataset.dataset(path)
        folders = [part for one in files.files for part in Path(one).relative_to(path).parts[:-1]]
        partitions = [folder.split("=", 1) for folder in folders if "=" in folder]
        if {"train", "test"} <= {value for _, value in partitions}:
            raise InputError(f"{path}: has partitions for training and for testing; pass one")
        # As labels, day=3 is not taken for ratings, and item=007 keeps its text.
        labels = {
            key: arrow.dictionary(arrow.int32(), arrow.string())
            for key, _ in partitions
            if key not in files.schema.names
        }
        if labels:
            hive = dataset.partitioning(arrow.schema(labels), flavor="hive", dictionaries="infer")
            files = dataset.dataset(path, partitioning=hive)
    except arrow.ArrowInvalid as error:
        raise InputError(f"{path}: is not read as Parquet: {error}") from error
    source = _of_arrow(name, files.scanner().to_reader())
    source.id_types = [
        None if label in labels else kind
        for label, kind in zip(source.names, source.id_types, strict=True)
    ]
    return source


def _of_path(name: bytes, files: contextlib.ExitStack) -> Source:
    if not name:
        raise FileNotFoundError("the path is empty")  # Path would take it for "."
    path = Path(os.fsdecode(name))
    if path.is_dir():
        return _of_parquet(name)
    file: Any = files.enter_context(path.open("rb"))
    start = file.peek(8)
    if start.startswith(b"PAR1"):
        return _of_parquet(name)
    if _native.is_file(start) or path.suffix == ".qrn":
        return Source(name, stored=True)
    if start.startswith(b"PK\x03\x04"):
        archive = files.enter_context(zipfile.ZipFile(file))
        members = [m for m in archive.namelist() if not m.endswith("/") and "__MACOSX/" not in m]
        if len(members) != 1:
            raise InputError(f"{path}: holds {len(members)} files; pass one, from ZipFile.open()")
        file = files.enter_context(archive.open(members[0]))
    for magic, module in _UNPACKERS.items():
        if start.startswith(magic):
            file = files.enter_context(module.open(file))
    return Source(name, stream=file)


@contextlib.contextmanager
def opened(data: Data, name: str, keyed: bool = False) -> Iterator[Source]:
    """The source of an argument, which messages call `name` unless it is a path.

    The rows of a `keyed` one start with an id, as those of features do.
    """
    title = name.encode()
    if hasattr(data, "collect_schema") and hasattr(data, "collect"):
        data = data.collect()
    with contextlib.ExitStack() as files:
        if isinstance(data, str | bytes | os.PathLike):
            try:
                yield _of_path(_checks.path(name, data), files)
            except _DAMAGE as error:
                raise InputError(f"{os.fsdecode(data)}: is cut or damaged: {error}") from error
        elif hasattr(data, "iloc"):
            yield _of_pandas(title, data, keyed)
        elif hasattr(data, "read_next_batch") and hasattr(data, "from_batches"):
            yield files.enter_context(_of_batches(title, data))
        elif hasattr(data, "__arrow_c_stream__"):
            yield _of_arrow(title, data)
        elif hasattr(data, "tocsr"):
            yield _of_sparse(title, data)
        elif isinstance(data, Mapping):
            source = _of_columns(title, list(data.items()))
            source.implicit = isinstance(data, Counts)
            yield source
        elif isinstance(data, np.ndarray) and data.dtype.names:
            yield _of_columns(title, [(label, data[label]) for label in data.dtype.names])
        elif isinstance(data, np.ndarray) and data.ndim == 2 and 2 <= data.shape[1] <= _ROLES:
            yield _of_columns(title, list(enumerate(np.asarray(data).T)))
        elif isinstance(data, np.ndarray):
            raise InputError(
                f"{name} must have rows of a user, an item, and perhaps a value and a time, not "
                f"the shape {data.shape}; make a table of users by items sparse first"
            )
        elif isinstance(data, list | tuple):
            yield _of_rows(title, data)
        elif hasattr(data, "readinto"):
            yield Source(title, stream=data)
        else:
            raise TypeError(
                f"{name} must be a pandas, Polars or Arrow table, a dict of columns, a list of "
                f"rows, a SciPy sparse matrix, a path or a binary file, not {type(data).__name__}"
            )
