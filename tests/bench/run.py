"""Measures quern beside each peer that is present, and prints one table.

Peers come from the environment: MF_TRAIN and MF_PREDICT name LIBMF's programs, and PYTHON an
interpreter with DuckDB, implicit, NumPy and PyTorch. QUERN_RELEASE_1 names a built checkout of
release 1, SIMPLENN a checkout of simpleNN, LIBFM libFM, and QUERN_SETS a folder of real sets.
Through make: make bench BENCH='--runs 5 sgd convert'
"""

import argparse
import importlib
import os
import platform
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import Bench, Group, Row, Unavailable, run

ONLY_BY_NAME = {"billion"}  # too long for every run


def find_groups() -> dict[str, Group]:
    groups: dict[str, Group] = {}
    for path in sorted(Path(__file__).parent.glob("rows_*.py"), reverse=True):
        groups |= importlib.import_module(path.stem).GROUPS
    return groups


def figure(samples: Sequence[float]) -> str:
    """The median, and half the range as a share of it."""
    median = statistics.median(samples)
    text = f"{median:,.0f}" if median >= 100 else f"{median:#.{4 if median < 2 else 3}g}"
    if len(samples) == 1 or median == 0:
        return text
    return f"{text} ±{(max(samples) - min(samples)) / 2 / median:.0%}"


def share_of_limit(row: Row, peak: float) -> str:
    """The limit that binds is the one that the work comes nearer to."""
    share, limit = max(((row.gflops or 0) / peak, "FMA"), (row.bandwidth_share or 0, "bandwidth"))
    return f"{share:.0%} {limit}" if share else ""


def cells(row: Row, peak: float) -> list[str]:
    ratio = row.ratio()
    theirs = figure(row.theirs) if row.theirs else "absent" if row.peer else ""
    goal = f"{row.goal:.3g}×" if row.goal else ""
    if row.goal and ratio is not None and ratio < row.goal:
        goal += " missed"
    return [
        row.work,
        row.unit,
        figure(row.ours) if row.ours else "",
        row.peer,
        theirs,
        "" if ratio is None else f"{ratio:.2f}×",
        goal,
        share_of_limit(row, peak),
        row.note,
    ]


def print_table(rows: Sequence[Row], peak: float) -> None:
    header = ["work", "unit", "quern", "beside", "its figure", "ratio", "goal", "of limit", "note"]
    lines = [header, *(cells(row, peak) for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def measure(bench: Bench, groups: dict[str, Group]) -> bool:
    """Prints the table. A group that fails is named in it, and the others still run."""
    peaks = [float(run(bench.program("peak"), bench.threads).out) for _ in range(3)]
    rows = [Row("FMA peak, single precision", "GFLOPS", peaks)]
    succeeded = True
    for name, group in groups.items():
        print(f"measuring {name}", file=sys.stderr)
        try:
            rows.extend(group(bench))
        except Unavailable as reason:
            rows.append(Row(name, "", [], note=f"not run: {reason}"))
        except RuntimeError as failure:
            print(failure, file=sys.stderr)
            rows.append(Row(name, "", [], note="failed"))
            succeeded = False
    version = run(bench.build / "quern", "--version").out.splitlines()
    print(f"{version[0]}, {version[2]}; {processor()}; {bench.threads} threads.")
    print(f"Median of {bench.runs} interleaved runs ± half their range.", end=" ")
    print("A ratio above 1 is in quern's favour.\n")
    print_table(rows, max(peaks))
    return succeeded


def main() -> int:
    groups = find_groups()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of: {', '.join(groups)}")
    parser.add_argument("--build", type=Path, default=Path(), help="the build directory")
    parser.add_argument("--data", type=Path, help="of the workloads (default: BUILD/bench-data)")
    parser.add_argument("--chart", type=Path, help="to draw (default: BUILD/rmse-by-time.svg)")
    parser.add_argument("--threads", type=int, default=min(2, len(os.sched_getaffinity(0))))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.groups) - set(groups):
        parser.error(f"no group named {min(unknown)}; there are: {', '.join(groups)}")
    if options.runs < 1 or options.threads < 1:
        parser.error("--runs and --threads must be at least 1")

    build = options.build.resolve()
    with tempfile.TemporaryDirectory(prefix="bench-", dir=build) as scratch:
        data = options.data or build / "bench-data"
        chart = options.chart or build / "rmse-by-time.svg"
        bench = Bench(build, data, Path(scratch), chart, options.threads, options.runs)
        names = options.groups or [name for name in groups if name not in ONLY_BY_NAME]
        return 0 if measure(bench, {name: groups[name] for name in names}) else 1


if __name__ == "__main__":
    sys.exit(main())
