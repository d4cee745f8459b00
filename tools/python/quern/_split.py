"""Dividing data into a training set and a test set."""

from typing import Any

from . import _checks, _native
from ._errors import OptionError
from ._reading import Ratings, Reader
from ._types import Data, Progress, Table
from ._watch import Watcher

_METHODS = ("random", "time", "leave-one-out")
_RANDOM, _TIME, _LEAVE_ONE_OUT, _AT = range(4)


def split(
    data: Data,
    fraction: float | None = None,
    *,
    by: str | None = None,
    at: Any = None,
    seed: int = 1,
    threads: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> tuple[Table, Table]:
    """Divide data into a training table and a test table.

    `by` is "random" (the default), "time" or "leave-one-out", and `fraction` is the test set's
    share, 0.1 by default. `at` holds out the rows from that time on. `data` and the options for
    reading it are as in train().

    Each table has the columns user, item, any rating or count, and any time. The
    repeats of a pair stay separate rows unless `duplicates` says how to merge them.
    """
    method = _RANDOM if by is None else _checks.choice("by", by, _METHODS)
    if method == _LEAVE_ONE_OUT and fraction is not None:
        raise OptionError("fraction does not go with by='leave-one-out', which holds out one item")
    if at is not None and (fraction is not None or by not in (None, "time")):
        raise OptionError("at decides the test set by time, so it takes no fraction or other by")
    with Watcher(progress) as watcher:
        reader = Reader(options, threads, watcher, ["fraction", "by", "at", "seed"])
        fields = reader.fields | {
            "method": method if at is None else _AT,
            "fraction": None if fraction is None else _checks.real("fraction", fraction),
            "at": None if at is None else _checks.moment("at", at),
            "seed": _checks.integer("seed", seed, 0, _checks.MOST_U64),
            "threads": reader.threads,
        }
        whole = reader.events(data)
        if fields["method"] != _RANDOM and whole.info["merged"]:
            watcher.warn(
                "the data's repeated events were merged under their latest time, so earlier ones "
                "can land in the test set and flatter a model"
            )
        train, test = _native.split(whole.handle, fields, watcher)
    return Ratings(train, whole.id_types).table(), Ratings(test, whole.id_types).table()
