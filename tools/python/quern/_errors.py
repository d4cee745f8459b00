"""The library's failures as exceptions, and its doubts as warnings."""

import errno
import os
import re
import sys
import warnings
from typing import NoReturn


class Error(Exception):
    """The base of quern's exceptions. The system's failures are OSError and MemoryError."""


class OptionError(Error, ValueError):
    """An argument is wrong, or would do nothing."""


class InputError(Error, ValueError):
    """The data is malformed, ambiguous, empty or beyond a limit, or does not suit the task."""


class FileError(Error, ValueError):
    """A .qrn file is damaged, is of another kind or needs a newer quern."""


class UnknownIdError(Error, LookupError):
    """The model lacks an id that the call cannot do without."""


class DivergedError(Error, ArithmeticError):
    """Training stopped giving finite numbers."""


class DataWarning(UserWarning):
    """A reason to doubt a call that succeeded."""


_IO = 3
_BY_STATUS: dict[int, type[Exception]] = {
    1: OptionError,
    2: MemoryError,
    4: InputError,
    5: FileError,
    6: FileError,
    7: FileError,
    8: InputError,
    9: UnknownIdError,
    10: DivergedError,
}
_COLUMNS = r"\1 (user, item, value, time)"
_RENAMED = {"from": "from_model", "spill_directory": "spill_dir", "quoting": "quotes"}
_RENAMED |= {"date_order": "dates", "implicit": "implicit=True"}


def _spell_option(found: re.Match[str]) -> str:
    name, value = _RENAMED.get(found[1], found[1]), found[2]
    if value is None:
        return name
    if re.fullmatch(r"[-+]?[\d.][\d.,e+-]*", value):
        return f"{name}=({value})" if "," in value else f"{name}={value}"
    return f"{name}={ ({'yes': True, 'no': False}.get(value, value))!r}"


def _spell_columns(message: str) -> str:
    """The library counts columns from 1 and Python from 0, so advice must not use its numbers."""
    message = re.sub(r"(`columns`(?: takes)?) USER,ITEM[A-Z,\[\]]*\]?(?<!,)", _COLUMNS, message)
    head, advice, listed = message.partition(" time) from ")
    listed = re.sub(r"(^|, )(\d+)(?= ')", lambda one: f"{one[1]}{int(one[2]) - 1}", listed)
    return (head + advice + listed).replace("position from 1, not", "position from 0, not")


def in_python(message: str) -> str:
    """Spell the options that a message of the library's names as keyword arguments."""
    return re.sub(r"`([a-z][a-z0-9_]*)(?:=([^`]*))?`", _spell_option, _spell_columns(message))


def fail(status: int, message: str) -> NoReturn:
    """Raise the exception for a quern_status."""
    message = in_python(message)
    if status != _IO:
        raise _BY_STATUS.get(status, Error)(message)
    # The message has the system's own words, and their number picks the subclass of OSError.
    causes = [code for code in errno.errorcode if f": {os.strerror(code)}" in message]
    if not causes:
        raise OSError(message)
    raise OSError(max(causes, key=lambda code: len(os.strerror(code))), message)


def warn(message: str) -> None:
    """Issue a DataWarning that points at the caller of the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(in_python(message), DataWarning, stacklevel=level)
