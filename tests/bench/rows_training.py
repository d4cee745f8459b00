"""Training a factor model: speed and accuracy beside LIBMF, memory, and how they scale."""

import csv
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import chart
from harness import SHARED, WORKLOADS, Bench, Group, Row, Run, Word, Workload, run

LIBMF_EPOCHS = 20
SHARED_TARGET = 0.7706  # what LIBMF reaches in that many, on the workload of ../shared
BILLION = "4000000 200000 1100000000"  # users, items and ratings; BILLION_SHAPE gives others
CORE_CACHE = 256 << 10  # bytes that any core's second level holds
RATE = "M updates/s"


def train(
    bench: Bench,
    data: Path,
    *options: Word,
    threads: int | None = None,
    program: Path | None = None,
) -> Run:
    """At rank 64, unless the options say otherwise. `program` is another build of quern."""
    model = bench.scratch / "model.qrn"
    ours, *words = bench.command(
        "train", data, "-o", model, "--rank", 64, *options, threads=threads
    )
    return run(program or ours, *words)


def last_rmse(bench: Bench, workload: Workload) -> float:
    test = bench.qrn(workload.test_text)
    return bench.quern("eval", bench.scratch / "model.qrn", test).value("rmse")


def rate(
    bench: Bench, data: Path, *options: Word, epochs: int = 11, threads: int | None = None
) -> float:
    """From the end of the first epoch to the end of the last, by the wall clock."""
    log = bench.scratch / "log.csv"
    train(bench, data, "--epochs", epochs, "--log", log, *options, threads=threads)
    ends = [float(row["seconds"]) for row in csv.DictReader(log.read_text().splitlines())]
    return bench.info(data, "ratings") * (len(ends) - 1) / (ends[-1] - ends[0]) / 1e6


def libmf_command(bench: Bench, text: Path, rank: int, epochs: int) -> list[str]:
    options = f"-k {rank} -s {bench.threads} -l2 0.05 -t {epochs}".split()
    return [str(bench.peer("MF_TRAIN")), *options, str(text), str(bench.scratch / "libmf.txt")]


def libmf_rate(bench: Bench, text: Path, rank: int, epochs: int) -> float:
    """The same span, from when LIBMF prints each epoch. It is stopped before it saves."""
    ends: list[float] = []
    with subprocess.Popen(libmf_command(bench, text, rank, epochs), stdout=subprocess.PIPE) as peer:
        for line in peer.stdout or ():
            if line.strip()[:1].isdigit():
                ends.append(time.perf_counter())
            if len(ends) == epochs:
                peer.kill()
    if len(ends) < epochs:
        raise RuntimeError(f"LIBMF stopped after {len(ends)} epochs on {text}")
    return bench.info(bench.qrn(text), "ratings") * (epochs - 1) / (ends[-1] - ends[0]) / 1e6


def last_libmf_rmse(bench: Bench, workload: Workload) -> float:
    model, scores = bench.scratch / "libmf.txt", bench.scratch / "libmf-scores.txt"
    return float(
        run(str(bench.peer("MF_PREDICT")), workload.test_text, model, scores).out.split()[-1]
    )


def has_libmf(bench: Bench) -> bool:
    return bool(bench.peer("MF_TRAIN") and bench.peer("MF_PREDICT"))


def rate_row(bench: Bench, name: str, rank: int, epochs: int, goal: float) -> Row:
    text = bench.workload(name).train_text
    ours, theirs = bench.interleave(
        partial(rate, bench, bench.qrn(text), "--rank", rank, epochs=epochs),
        partial(libmf_rate, bench, text, rank, epochs) if has_libmf(bench) else None,
    )
    row = Row(f"SGD, {name}, rank {rank}", RATE, ours, "LIBMF", theirs, True, goal)
    billions = statistics.median(ours) / 1e3
    # Per factor: 2 operations for the score, and 3 for each of the two updates.
    row.gflops = billions * 8 * rank
    # An update reads and writes an item's row. In 10M that is in the core's cache, and a user's row
    # serves four updates. The catalogue's items lie beyond the cache, and its users in it.
    rows, working_set = (1.25, CORE_CACHE) if name == "10M" else (1, WORKLOADS[name][1] * 4 * rank)
    row.bandwidth_share = billions * rows * 8 * rank / bench.bandwidth(working_set, writes=True)
    return row


def release_1_rows(
    bench: Bench, name: str, work: str, goal: float, *options: Word
) -> Iterator[Row]:
    """Whole processes, both on a file that release 1 wrote, and what their models are worth."""
    workload, old = bench.workload(name), bench.release_1()
    data = bench.scratch / f"{name}-release-1.qrn"
    if not data.exists():
        run(old or bench.build / "quern", "convert", workload.train_text, "-o", data)
    ranks_items = "bpr" in options

    def point(program: Path | None) -> tuple[float, float]:
        seconds = train(bench, data, *options, program=program).seconds
        return seconds, 0 if ranks_items else last_rmse(bench, workload)

    ours, theirs = bench.interleave(partial(point, None), partial(point, old) if old else None)
    work = f"{work}, {name}, whole process"
    yield Row(work, "s", [p[0] for p in ours], "release 1", [p[0] for p in theirs], goal=goal)
    if not ranks_items:
        yield Row(
            "its test error", "RMSE", [p[1] for p in ours], "release 1", [p[1] for p in theirs]
        )


def sgd(bench: Bench) -> Iterator[Row]:
    yield rate_row(bench, "10M", 64, 16, goal=5)
    yield from release_1_rows(bench, "10M", "rank 64, 16 epochs", 1.35, "--epochs", 16)


def ranks(bench: Bench) -> Iterator[Row]:
    for rank in (16, 40, 128):
        yield rate_row(bench, "10M", rank, 16, goal=3)
        options = "--rank", rank, "--epochs", 16
        yield from release_1_rows(bench, "10M", f"rank {rank}, 16 epochs", 1.25, *options)


def bpr(bench: Bench) -> Iterator[Row]:
    options = "--loss", "bpr", "--epochs", 8
    yield from release_1_rows(bench, "10M", "BPR, rank 64, 8 epochs", 1.25, *options)


def catalogue(bench: Bench) -> Iterator[Row]:
    yield rate_row(bench, "catalogue", 64, 4, goal=2)
    yield from release_1_rows(bench, "catalogue", "rank 64, 4 epochs", 1, "--epochs", 4)


def billion(bench: Bench) -> Iterator[Row]:
    """One run. The training text goes through a pipe, and the generator shares the cores."""
    shape = os.environ.get("BILLION_SHAPE", BILLION).split()
    data, test = bench.scratch / "billion.qrn", bench.scratch / "billion-test.txt"
    # The generator may print a remark, which must stay out of the pipe.
    script = '"$0" "$1" "$2" "$3" 1 /dev/fd/3 "$4" 3>&1 >&2 | "${@:5}"'
    convert = bench.command("convert", "-", "-o", data)
    made = run("bash", "-o", "pipefail", "-c", script, bench.generator(), *shape, test, *convert)
    work = f"{bench.info(data, 'ratings'):,.0f} ratings"
    note = f"peak {made.peak_mb:,.0f} MB; the file is {megabytes(data):,.0f} MB"
    yield Row(f"generate and convert {work}", "s", [made.seconds], note=note)
    trained = train(bench, data)
    note = f"peak {trained.peak_mb:,.0f} MB; test RMSE {last_rmse(bench, Workload(data, test)):.4f}"
    yield Row(f"train on {work}, whole process", "s", [trained.seconds], note=note)
    data.unlink()
    test.unlink()


def our_point(bench: Bench, data: Path, *options: Word) -> chart.Point:
    return train(bench, data, *options).seconds, last_rmse(bench, bench.workload("10M"))


def libmf_point(bench: Bench, epochs: int) -> chart.Point:
    workload = bench.workload("10M")
    seconds = run(*libmf_command(bench, workload.train_text, 64, epochs)).seconds
    return seconds, last_libmf_rmse(bench, workload)


def fewest_epochs(bench: Bench, data: Path, target: float) -> int:
    """That reach the test RMSE `target`; LIBMF's number if no fewer do."""
    counts = range(1, LIBMF_EPOCHS)
    return next(
        (n for n in counts if our_point(bench, data, "--epochs", n)[1] <= target), LIBMF_EPOCHS
    )


def to_rmse(bench: Bench) -> Iterator[Row]:
    """Whole processes, with default options but for the rank, and then with the fewest epochs."""
    text = bench.workload("10M").train_text
    if has_libmf(bench):
        target = libmf_point(bench, LIBMF_EPOCHS)[1]
    else:
        target = SHARED_TARGET if SHARED.exists() else float("inf")
    epochs = fewest_epochs(bench, bench.qrn(text), target)
    soonest, from_file, from_text, libmf = bench.interleave(
        partial(our_point, bench, text, "--epochs", epochs),
        partial(our_point, bench, bench.qrn(text)),
        partial(our_point, bench, text),
        partial(libmf_point, bench, LIBMF_EPOCHS) if has_libmf(bench) else None,
    )
    their_seconds, their_errors = [p[0] for p in libmf], [p[1] for p in libmf]
    for work, points, goal in (
        (f"text to LIBMF's RMSE in {epochs} epochs", soonest, 20),
        ("train 10M", from_file, 12),
        ("the same from text", from_text, 8),
    ):
        reached = statistics.median(p[1] for p in points) <= target
        note = "" if reached else f"did not reach RMSE {target:.4f}"
        seconds = [p[0] for p in points]
        yield Row(
            f"{work}, whole process", "s", seconds, "LIBMF", their_seconds, goal=goal, note=note
        )
    yield Row("its test error", "RMSE", [p[1] for p in from_file], "LIBMF", their_errors, goal=1)


def draw_chart(bench: Bench) -> Iterator[Row]:
    """Each point is a process of its own, told how many epochs to run."""
    text = bench.workload("10M").train_text
    counts = (2, 3, 4, 6, 10, 20)
    curves = {
        name: [our_point(bench, data, "--epochs", epochs) for epochs in counts]
        for name, data in (("quern, from .qrn", bench.qrn(text)), ("quern, from text", text))
    }
    if has_libmf(bench):
        curves["LIBMF, from text"] = [libmf_point(bench, epochs) for epochs in (3, 6, 10, 20, 40)]
    title = f"10M ratings, rank 64, {bench.threads} threads: a point for each number of epochs"
    bench.chart.write_text(chart.draw(title, curves), encoding="utf-8")
    yield Row("test RMSE against time", "", [], note=f"drawn in {bench.chart.name}")


def variants(bench: Bench) -> Iterator[Row]:
    text = bench.workload("10M").train_text
    raw = partial(rate, bench, bench.qrn(text))
    plain, single, strata, packed, batched = bench.interleave(
        raw,
        partial(raw, threads=1),
        partial(raw, "--schedule", "strata"),
        partial(rate, bench, bench.qrn(text, "lz4")),
        partial(raw, "--batch-size", 20),
    )
    goal = 0.9 * bench.threads
    yield Row(f"SGD on {bench.threads} threads", RATE, plain, "1 thread", single, True, goal)
    yield Row("SGD, strata", RATE, strata, "hogwild", plain, True, 1 / 1.15)
    yield Row("SGD from an LZ4 file", RATE, packed, "a raw file", plain, True, 1 / 1.15)
    yield Row("SGD in batches of 20", RATE, batched, "no batches", plain, True)


def megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6


def memory(bench: Bench) -> Iterator[Row]:
    data = bench.qrn(bench.workload("10M").train_text)
    (peaks,) = bench.interleave(lambda: train(bench, data).peak_mb)
    limit = 2 * megabytes(bench.scratch / "model.qrn") + megabytes(data) + 16
    yield Row("train 10M, peak memory", "MB", peaks, "2 models + file + 16", [limit], goal=1)


def train_100m(bench: Bench) -> Iterator[Row]:
    small, large = (bench.qrn(bench.workload(name).train_text) for name in ("10M", "100M"))
    # At a low rank, so that the model does not hide what happens to the file.
    narrow = partial(train, bench, large, "--epochs", 1, "--rank", 16)
    small_rates, large_rates, dropping, keeping = bench.interleave(
        partial(rate, bench, small),
        partial(rate, bench, large, epochs=4),
        lambda: narrow("--drop-pages").peak_mb,
        lambda: narrow().peak_mb,
    )
    yield Row("SGD, 100M, rank 64", RATE, large_rates, "10M", small_rates, True, 1 / 1.3)
    note = f"the model is {megabytes(bench.scratch / 'model.qrn'):.0f} MB"
    note += f" and the file {megabytes(large):.0f} MB"
    yield Row(
        "100M, rank 16, peak with --drop-pages", "MB", dropping, "without", keeping, note=note
    )


def with_hot_item(text: Path, target: Path) -> Path:
    """Adds ratings of one item until it has a third of them all."""
    with text.open() as source, target.open("w") as hot:
        for number, line in enumerate(source):
            hot.write(line if number % 2 else f"{line}fan{number} hit 5\n")
    return target


def many_threads(bench: Bench) -> Iterator[Row]:
    """The real scheduler, driving imagined workers."""
    text = bench.workload("10M").train_text
    hot = with_hot_item(text, bench.scratch / "hot.txt")
    for name, source in (("10M", text), ("one item has a third", hot)):
        found = run(bench.program("simulate"), bench.qrn(source), 64)
        note = f"strata: {found.value('strata_busy'):.0%} busy"
        note += f"; hogwild shares ids in {found.value('hogwild_contended'):.0%} of its work"
        busy = [100 * found.value("hogwild_busy")]
        yield Row(f"64 threads, simulated: {name}", "% busy", busy, note=note)


GROUPS: dict[str, Group] = {
    "sgd": sgd,
    "ranks": ranks,
    "bpr": bpr,
    "train": to_rmse,
    "chart": draw_chart,
    "variants": variants,
    "64-threads": many_threads,
    "memory": memory,
    "train-100M": train_100m,
    "catalogue": catalogue,
    "billion": billion,
}
