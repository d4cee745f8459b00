"""The options of training, all from the library's table."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _checks, _native
from ._errors import OptionError

_SWITCH, _INTEGER, _REAL, _SIDES, _CHOICE = range(5)


@dataclass(frozen=True)
class Option:
    """A quern_option."""

    choices: list[str]
    name: str
    type: int
    min: float
    max: float
    help: str | None
    help_off: str | None

    def numbers(self, value: Any) -> tuple[float, float]:
        """A keyword's value as the library takes it: one number for users and one for items."""
        number: float
        if self.type == _SIDES and isinstance(value, Iterable) and not isinstance(value, str):
            both = [self.numbers(_checks.real(self.name, one))[0] for one in value]
            if len(both) != 2:
                raise OptionError(f"{self.name} takes a number, or one for users and one for items")
            return both[0], both[1]
        if self.type == _SWITCH:
            number = _checks.switch(self.name, value)
        elif self.type == _CHOICE:
            number = self.min + _checks.choice(self.name, value, self.choices)
        elif self.type == _INTEGER:
            number = _checks.integer(self.name, value, int(self.min), int(self.max))
        else:
            number = _checks.real(self.name, value)
            # The library would take -1 for "choose it yourself".
            if number < self.min:
                raise OptionError(f"{self.name} must be at least {self.min:g}, not {value}")
        return number, number

    def value(self, users: float, items: float) -> Any:
        """The reverse of numbers()."""
        if self.type == _CHOICE:
            return self.choices[int(users - self.min)]
        if users != items:
            return users, items
        return {_SWITCH: bool, _INTEGER: int}.get(self.type, float)(users)

    def describe(self) -> str:
        """A paragraph for a docstring."""
        kinds = ("bool", "int", "float", "float or pair", " | ".join(map(repr, self.choices)))
        text = self.help or ""
        if self.help_off:
            text += f"{'; ' * bool(text)}if False, {self.help_off}"
        indent = " " * 4
        body = textwrap.fill(text, 92, initial_indent=indent, subsequent_indent=indent)
        return f"{self.name} : {kinds[self.type]}\n{body}"


OPTIONS = {row["name"]: Option(choices, **row) for choices, row in _native.train_options()}
