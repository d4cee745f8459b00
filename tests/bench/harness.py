"""What the benchmark's rows share: workloads, peers, and timing that is fair to both sides.

Each rows_*.py beside this file has GROUPS, a dict from a name to a function that takes a Bench and
yields Rows. run.py finds them.
"""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

TOP = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("QUERN_SHARED", TOP.parent / "shared"))

# Users, items and ratings, a tenth of which are held out.
WORKLOADS = {
    "10M": (69878, 10677, 10000054),
    "100M": (480189, 17770, 100480507),
    "catalogue": (2000000, 500000, 50000000),
}

RELEASE_1 = "9f1024b"

Word = str | int | float | Path
T = TypeVar("T")


class Unavailable(Exception):
    """A group cannot run here; the table says why."""


@dataclass
class Row:
    """A line of the table. An empty `theirs` means that the peer is absent, if one is named."""

    work: str
    unit: str
    ours: Sequence[float]
    peer: str = ""
    theirs: Sequence[float] = ()
    higher_is_better: bool = False
    goal: float | None = None  # the ratio to reach; above 1 means that quern does better
    gflops: float | None = None  # of quern's run on all its threads, to set beside the FMA peak
    note: str = ""
    bandwidth_share: float | None = None  # the bytes that it moves, as a part of Bench.bandwidth()

    def ratio(self) -> float | None:
        if not self.ours or not self.theirs:
            return None
        ours, theirs = statistics.median(self.ours), statistics.median(self.theirs)
        return ours / theirs if self.higher_is_better else theirs / ours


Group = Callable[["Bench"], Iterable[Row]]


@dataclass
class Run:
    """A process that ended well."""

    seconds: float
    peak_mb: float  # resident, mapped files included
    out: str
    err: str

    def value(self, name: str) -> float:
        """From output of the form name<TAB>value."""
        pairs = (line.split("\t") for line in self.out.splitlines())
        return next(float(pair[1]) for pair in pairs if pair[0] == name)


def run(*words: Word, discard: bool = False) -> Run:
    """Times a whole process. With `discard`, its output goes to a file that is not read back."""
    command = [str(word) for word in words]
    # A child starts from its parent's peak memory, so first reset that to what is in use now.
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err) as child:
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        message = err.read().decode(errors="replace")
        if child.returncode != 0:
            raise RuntimeError(f"{' '.join(command)} failed:\n{message}")
        output = "" if discard else out.read().decode(errors="replace")
    return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output, message)


@dataclass
class Workload:
    train_text: Path
    test_text: Path


def real_set(name: str) -> Workload:
    """NAME.train.csv and NAME.test.csv, in the folder that QUERN_SETS names."""
    folder = os.environ.get("QUERN_SETS")
    if not folder or not Path(folder, f"{name}.train.csv").exists():
        raise Unavailable(f"it needs {name}.train.csv in $QUERN_SETS")
    return Workload(Path(folder, f"{name}.train.csv"), Path(folder, f"{name}.test.csv"))


@dataclass
class Bench:
    build: Path
    data: Path  # generated text, kept from one run to the next
    scratch: Path  # removed at the end
    chart: Path
    threads: int
    runs: int
    converted: set[Path] = field(default_factory=set)

    @property
    def python(self) -> str:
        """The interpreter that has the peers."""
        return os.environ.get("PYTHON") or sys.executable

    def has_module(self, name: str) -> bool:
        probe = f"import importlib.util as u, sys; sys.exit(not u.find_spec({name!r}))"
        return subprocess.run([self.python, "-c", probe], check=False).returncode == 0

    def peer(self, variable: str) -> str | None:
        """The program that an environment variable such as MF_TRAIN names, if it exists."""
        return shutil.which(os.environ.get(variable, ""))

    def release_1(self) -> Path | None:
        """Its command, in the checkout that QUERN_RELEASE_1 names or else built from history."""
        if named := os.environ.get("QUERN_RELEASE_1"):
            program = Path(named, "build", "quern")
            if not program.exists():
                raise RuntimeError(f"QUERN_RELEASE_1 is set, but there is no {program}")
            return program
        folder = self.data / "release-1"
        program = folder / "build" / "quern"
        if not program.exists():
            archive = self.scratch / "release-1.tar"
            try:
                run("git", "-C", TOP, "archive", "-o", archive, RELEASE_1)
            except (OSError, RuntimeError):
                return None  # this source came without its history
            print(f"building release 1 in {folder}", file=sys.stderr)
            program.parent.mkdir(parents=True, exist_ok=True)
            run("tar", "-xf", archive, "-C", folder)
            steps = (
                'cd "$1" && autoreconf --install && cd build && ../configure && make -j"$2" quern'
            )
            run("sh", "-c", steps, "sh", folder, self.threads)
        return program

    def bandwidth(self, working_set: int, writes: bool = False) -> float:
        """GB/s on all threads, each with that many bytes. With `writes`, both ways count."""
        probe = self.program("bandwidth"), self.threads, working_set, "update" if writes else "read"
        return max(float(run(*probe).out) for _ in range(3))

    def program(self, name: str) -> Path:
        """One of `bench_programs` in the Makefile."""
        return self.build / "tests" / "bench" / name

    def command(self, *words: Word, threads: int | None = None) -> list[Word]:
        return [self.build / "quern", *words, "--threads", threads or self.threads, "--quiet"]

    def quern(self, *words: Word, threads: int | None = None, discard: bool = False) -> Run:
        """Runs a subcommand that takes --threads."""
        return run(*self.command(*words, threads=threads), discard=discard)

    def info(self, path: Path, name: str) -> float:
        """A number that `quern info` shows."""
        return run(self.build / "quern", "info", path).value(name)

    def interleave(self, *sides: Callable[[], T] | None) -> list[list[T]]:
        """Measures the sides in turn, `runs` times over. An absent side, None, gets no samples."""
        samples: list[list[T]] = [[] for _ in sides]
        for _ in range(self.runs):
            for side, taken in zip(sides, samples, strict=True):
                if side:
                    taken.append(side())
        return samples

    def generator(self) -> Path:
        source = SHARED / "workloads" / "make-ratings.c"
        if not source.exists():
            return self.program("generate")
        program = self.scratch / "make-ratings"
        run("cc", "-O2", source, "-lm", "-o", program)
        return program

    def workload(self, name: str) -> Workload:
        """Lines of "user item rating", generated on first use."""
        folder = self.data / name
        if not folder.exists():
            print(f"generating the {name} workload in {folder}", file=sys.stderr)
            partial = folder.with_suffix(".partial")
            partial.mkdir(parents=True, exist_ok=True)
            run(self.generator(), *WORKLOADS[name], 1, partial / "train.txt", partial / "test.txt")
            partial.rename(folder)
        return Workload(folder / "train.txt", folder / "test.txt")

    def tweetings(self) -> Workload:
        """MovieTweetings in the same form. Every tenth line is held out."""
        source = SHARED / "workloads" / "movietweetings" / "ratings.dat"
        if not source.exists():
            raise Unavailable("it needs MovieTweetings from ../shared")
        rows = [line.split("::") for line in source.read_text().splitlines()]
        # LIBMF allocates a row for every number up to the largest id.
        films = {film: n for n, film in enumerate(sorted({row[1] for row in rows}))}
        lines = [f"{int(user)} {films[film]} {value}\n" for user, film, value, _ in rows]
        split = Workload(self.scratch / "tweets-train.txt", self.scratch / "tweets-test.txt")
        split.train_text.write_text("".join(line for n, line in enumerate(lines, 1) if n % 10))
        split.test_text.write_text("".join(lines[9::10]))
        return split

    def qrn(self, text: Path, codec: str = "none") -> Path:
        """`text` converted, once a run."""
        path = self.scratch / f"{text.parent.name}-{text.stem}-{codec}.qrn"
        if path not in self.converted:
            self.quern("convert", text, "-o", path, "--codec", codec)
            self.converted.add(path)
        return path
