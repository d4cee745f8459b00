"""Checks of single arguments. Each takes the argument's name, for its message."""

import datetime
import numbers
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._errors import InputError, OptionError

MOST_U32, MOST_U64 = 2**32 - 1, 2**64 - 1


def switch(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_ | numbers.Integral) and value in (0, 1):
        return bool(value)
    raise TypeError(f"{name} must be True or False, not {value!r}")


def integer(name: str, value: object, least: int = 0, most: int = MOST_U32) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not least <= int(value) <= most:
        raise OptionError(f"{name} must be from {least} to {most}, not {value}")
    return int(value)


def real(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not np.isfinite(float(value)):
        raise OptionError(f"{name} must be finite, not {value}")
    return float(value)


def choice(name: str, value: object, choices: Sequence[str]) -> int:
    """The place of a value among the choices, in which _ may stand for -."""
    if isinstance(value, str) and value.replace("_", "-") in choices:
        return choices.index(value.replace("_", "-"))
    raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def text(name: str, value: object) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value.encode(errors="surrogateescape")


def path(name: str, value: object) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a path, not {type(value).__name__}")
    return os.fsencode(os.path.expanduser(value))  # noqa: PTH111 - it may be bytes


def threads(value: object) -> int:
    return 0 if value is None else integer("threads", value)


def moment(name: str, value: Any) -> int:
    """Microseconds since 1970, UTC, from a date, a time, their text or an epoch number."""
    if isinstance(value, datetime.date):
        value = value.isoformat()
    elif isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if len(str(value)) == 4 and str(value).isdigit():
        raise OptionError(f"{name}={value!r} would be seconds; for the year, write '{value}-01-01'")
    try:
        text = _native.spell([str(value) or "no time"], bytes)[:2]
        return int(np.frombuffer(_native.parse_times(text), np.int64)[0])
    except InputError as error:
        raise OptionError(f"{name}: {error}") from None
