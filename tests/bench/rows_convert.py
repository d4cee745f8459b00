"""Converting text: beside DuckDB, release 1 and Parquet, and at ten times the size. Starting up."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Group, Row, Unavailable, run

PEERS = Path(__file__).with_name("ratings_peers.py")


def convert(bench: Bench) -> Iterator[Row]:
    text = bench.workload("10M").train_text
    packed, parquet = bench.scratch / "converted.qrn", bench.scratch / "converted.parquet"

    def duckdb() -> float:
        return run(bench.python, PEERS, "duckdb", text, parquet, bench.threads).value("seconds")

    ours, theirs = bench.interleave(
        lambda: bench.quern("convert", text, "-o", packed, "--codec", "lz4").seconds,
        duckdb if bench.has_module("duckdb") else None,
    )
    yield Row("convert 10M, LZ4", "s", ours, "DuckDB", theirs, goal=1.5)

    count = bench.info(packed, "ratings")
    size = [parquet.stat().st_size / count] if theirs else []
    yield Row("its file", "bytes/rating", [packed.stat().st_size / count], "Parquet", size, goal=1)
    raw = [bench.qrn(text).stat().st_size / count]
    yield Row("the same, raw", "bytes/rating", raw, "the limit", [4], goal=1)


def convert_100m(bench: Bench) -> Iterator[Row]:
    small, large = bench.workload("10M").train_text, bench.workload("100M").train_text
    output = bench.scratch / "converted.qrn"
    runs, small_runs = bench.interleave(
        lambda: bench.quern("convert", large, "-o", output, "--memory", "256M"),
        lambda: bench.quern("convert", small, "-o", output),
    )
    seconds, limit = [r.seconds for r in runs], [13 * r.seconds for r in small_runs]
    yield Row("convert 100M, --memory 256M", "s", seconds, "13 × 10M's time", limit, goal=1)
    yield Row("its peak memory", "MB", [r.peak_mb for r in runs], "the limit", [400], goal=1)


def convert_release_1(bench: Bench) -> Iterator[Row]:
    text, old = bench.workload("10M").train_text, bench.release_1()
    command = bench.command("convert", text, "-o", bench.scratch / "converted.qrn")
    ours, theirs = bench.interleave(
        lambda: run(*command), (lambda: run(old or "", *command[1:])) if old else None
    )
    seconds = [[r.seconds for r in side] for side in (ours, theirs)]
    yield Row("convert 10M", "s", seconds[0], "release 1", seconds[1], goal=1.5)
    yield Row("its peak memory", "MB", [r.peak_mb for r in ours], "the limit", [140], goal=1)


def start(bench: Bench) -> Iterator[Row]:
    def milliseconds(program: Path | str) -> float:
        return 1000 * statistics.median(run(program, "--version").seconds for _ in range(50))

    old = bench.release_1()
    ours, theirs = bench.interleave(
        lambda: milliseconds(bench.build / "quern"),
        (lambda: milliseconds(old or "")) if old else None,
    )
    yield Row("quern --version", "ms", ours, "release 1", theirs, goal=4)


def convert_parquet(bench: Bench) -> Iterator[Row]:
    if "define HAVE_DUCKDB 1" not in (bench.build / "config.h").read_text():
        raise Unavailable("it needs a build that is configured --with-duckdb")
    text, parquet = bench.workload("10M").train_text, bench.scratch / "ratings.parquet"
    source, target = (str(path).replace("'", "''") for path in (text, parquet))
    table = f"read_csv('{source}', delim=' ', header=false, names=['user', 'item', 'rating'])"
    run(bench.build / "tests" / "import" / "run_sql", f"COPY (FROM {table}) TO '{target}'")
    output = bench.scratch / "converted.qrn"
    ours, theirs = bench.interleave(
        lambda: bench.quern("convert", parquet, "-o", output).seconds,
        lambda: bench.quern("convert", text, "-o", output).seconds,
    )
    yield Row("convert 10M from Parquet", "s", ours, "from text", theirs, goal=1)


GROUPS: dict[str, Group] = {
    "convert": convert,
    "convert-release-1": convert_release_1,
    "convert-parquet": convert_parquet,
    "convert-100M": convert_100m,
    "start": start,
}
