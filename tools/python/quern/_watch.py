"""What the library's callbacks reach during a long call."""

import sys
import time
from typing import Any

from . import _errors
from ._types import Progress

_QUIET_SECONDS = 0.5
_BAR = 24


def _has_viewer() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Watcher:
    """Shows progress on one line, and keeps what training reports. Use it in a `with` block."""

    def __init__(self, progress: Progress) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise TypeError(f"progress must be True, False or a function, not {progress!r}")
        self._wanted = progress
        self._visible_from = time.monotonic() + (0 if progress else _QUIET_SECONDS)
        self._width = 0
        self.settled: list[tuple[str, float, float]] = []
        self.seed: int | None = None
        self.epochs: list[dict[str, Any]] = []

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *exception: object) -> None:
        self._clear()

    def _clear(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
        self._width = 0

    def progress(self, phase: str, done: int, total: int) -> None:
        """Pass a report on, or draw it."""
        if callable(self._wanted):
            self._wanted(phase, done, total)
        elif time.monotonic() >= self._visible_from and (
            _has_viewer() if self._wanted is None else self._wanted
        ):
            self._draw(phase, min(done / total, 1) if total else None)

    def _draw(self, phase: str, share: float | None) -> None:
        last = self.epochs[-1] if self.epochs else None
        if last and share is not None and last["epoch"] < last["epochs"]:
            phase = f"epoch {last['epoch'] + 1}/{last['epochs']}"
            share = (last["epoch"] + share) / last["epochs"]
        line = f"quern: {phase}"
        if share is not None:
            line += f" [{'#' * int(share * _BAR):{_BAR}}] {share:.0%}"
        self._width = max(self._width, len(line))
        print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)

    def start(self, settled: list[tuple[str, float, float]], seed: int) -> None:
        """Keep the options of a run that begins."""
        self.settled, self.seed, self.epochs = settled, seed, []

    def epoch(self, report: dict[str, Any]) -> None:
        """Keep an epoch's losses."""
        self.epochs.append(report)

    def warn(self, message: str) -> None:
        """Issue a warning on a line of its own."""
        self._clear()
        _errors.warn(message)
