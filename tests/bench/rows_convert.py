"""Converting text: beside DuckDB, and at ten times the size under a memory limit."""

from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Group, Row, run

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


GROUPS: dict[str, Group] = {"convert": convert, "convert-100M": convert_100m}
