"""Names for the types that several modules use."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: Columns by name, which pandas.DataFrame, polars.DataFrame and pyarrow.table take as they are.
Table: TypeAlias = dict[str, Array]

#: A table, a SciPy sparse matrix or a path. None of their libraries need be installed.
Data: TypeAlias = Any

#: One id, or a list, array or series of them.
Ids: TypeAlias = Any

FilePath: TypeAlias = str | os.PathLike[str]

#: Whether to show progress, or a function of the phase, the work done and its total (0: unknown).
#: None shows it in a terminal or a notebook.
Progress: TypeAlias = bool | Callable[[str, int, int], object] | None

USERS, ITEMS = 0, 1
NO_INDEX = 2**32 - 1
