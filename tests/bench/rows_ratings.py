"""train --for ratings: its RMSE on real sets, the race with libFM, and how a sweep's time grows.

$QUERN_SETS is a folder with NAME.train.csv and NAME.test.csv, whose header is user,item,rating and
perhaps timestamp. MovieLens 100K's u.user and u.item may lie there too. $LIBFM names libFM.
"""

import csv
import os
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Group, Row, Run, Unavailable, Word, Workload, run

TARGETS = {
    "ml1m": 0.818,
    "ml100k-u1": 0.885,
    "ml-small": 0.803,
    "tweetings": 1.516,
    "filmtrust": 0.783,
    "flixster": 0.878,
}
LIBFM_RANK, LIBFM_SWEEPS = 31, 100


def real_set(name: str) -> Workload:
    folder = Path(os.environ.get("QUERN_SETS", ""))
    data = Workload(folder / f"{name}.train.csv", folder / f"{name}.test.csv")
    if "QUERN_SETS" not in os.environ or not data.train_text.exists():
        raise Unavailable(f"it needs {data.train_text.name} in $QUERN_SETS")
    return data


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def train(bench: Bench, data: Path, *options: Word) -> Run:
    return bench.quern("train", data, "-o", bench.scratch / "model.qrn", *options)


def last_rmse(bench: Bench, data: Workload) -> float:
    return bench.quern("eval", bench.scratch / "model.qrn", data.test_text).value("rmse")


def last_coverage(bench: Bench, data: Workload) -> float:
    """The share of test ratings within their 90% intervals."""
    lines = bench.quern("predict", bench.scratch / "model.qrn", data.test_text, "--spread").out
    predictions = (line.split("\t")[2:] for line in lines.splitlines())
    return statistics.fmean(
        abs(float(row["rating"]) - float(score)) <= 1.645 * float(spread)
        for row, (score, spread) in zip(rows_of(data.test_text), predictions, strict=True)
    )


def set_rows(bench: Bench, name: str, target: float) -> Iterator[Row]:
    data = real_set(name)
    train(bench, data.train_text)
    plain = last_rmse(bench, data)
    seconds = train(bench, data.train_text, "--for", "ratings").seconds
    rmse = last_rmse(bench, data)
    note = f"target {target}; {seconds:.1f} s; 90% intervals hold {last_coverage(bench, data):.1%}"
    goal = plain / target
    yield Row(f"for ratings, {name}", "RMSE", [rmse], "plain train", [plain], goal=goal, note=note)
    users, items = (data.train_text.with_name(file) for file in ("u.user", "u.item"))
    if name == "ml100k-u1" and users.exists() and items.exists():
        features: list[Word] = ["--user-features", users, "--item-features", items]
        train(bench, data.train_text, "--for", "ratings", *features)
        yield Row("with features", "RMSE", [last_rmse(bench, data)], "without", [rmse], goal=1)


def ratings(bench: Bench) -> Iterator[Row]:
    for name, target in TARGETS.items():
        try:
            yield from set_rows(bench, name, target)
        except Unavailable as reason:
            yield Row(f"for ratings, {name}", "", [], note=f"not run: {reason}")


def libfm_command(bench: Bench, program: str, data: Workload) -> list[Word]:
    """Writes its files, with users and items as two groups."""
    columns: dict[tuple[str, str], int] = {}
    paths = [bench.scratch / f"libfm.{name}" for name in ("train", "test", "groups")]
    for source, path in zip((data.train_text, data.test_text), paths, strict=False):
        with path.open("w") as out:
            for row in rows_of(source):
                ids = (columns.setdefault((s, row[s]), len(columns)) for s in ("user", "item"))
                print(row["rating"], *(f"{column}:1" for column in ids), file=out)
    paths[2].write_text("".join(f"{int(side == 'item')}\n" for side, _ in columns))
    options = f"-task r -method mcmc -dim 1,1,{LIBFM_RANK} -iter {LIBFM_SWEEPS}".split()
    return [program, *options, "-train", paths[0], "-test", paths[1], "-meta", paths[2]]


def libfm(bench: Bench) -> Iterator[Row]:
    """Whole commands, from text. libFM takes minutes, and so runs once."""
    data, program = real_set("ml1m"), bench.peer("LIBFM")
    (ours,) = bench.interleave(partial(train, bench, data.train_text, "--for", "ratings"))
    theirs = [run(*libfm_command(bench, program, data))] if program else []
    peer = f"libFM, {LIBFM_SWEEPS} sweeps at rank {LIBFM_RANK}"
    times = [[each.seconds for each in side] for side in (ours, theirs)]
    yield Row("for ratings, ml1m, whole command", "s", times[0], peer, times[1], goal=20)
    errors = [float(each.out.rpartition("Test=")[2].split()[0]) for each in theirs]
    yield Row("its result", "RMSE", [last_rmse(bench, data)], peer, errors, goal=1)


def sweep_cost(bench: Bench, name: str) -> tuple[float, float]:
    """Nanoseconds of a sweep and bytes of peak memory, for each rating, at rank 31."""
    data, log = bench.qrn(bench.workload(name).train_text), bench.scratch / "log.csv"
    peak = train(
        bench, data, "--solver", "gibbs", "--rank", 31, "--epochs", 4, "--log", log
    ).peak_mb
    ends, count = [float(row["seconds"]) for row in rows_of(log)], bench.info(data, "ratings")
    return (ends[-1] - ends[0]) / (len(ends) - 1) * 1e9 / count, peak * 1e6 / count


def sweeps(bench: Bench) -> Iterator[Row]:
    small, large = sweep_cost(bench, "10M"), sweep_cost(bench, "100M")
    yield Row("a Gibbs sweep, 100M", "ns a rating", [large[0]], "10M", [small[0]], goal=0.8)
    yield Row("its peak memory", "bytes a rating", [large[1]], "10M", [small[1]], goal=1)


GROUPS: dict[str, Group] = {"ratings": ratings, "libfm": libfm, "sweeps": sweeps}
