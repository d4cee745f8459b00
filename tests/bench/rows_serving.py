"""Using a factor model: predicting, top-N, latency, opening, folding in, and implicit ALS."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Group, Row, Word, run
from rows_training import has_libmf, libmf_command

TOP_PEER = Path(__file__).with_name("top_peer.py")
LIBMF_MODEL = "libmf.txt"  # as libmf_command() names it


def trained(bench: Bench, data: Path, name: str, *options: Word) -> Path:
    model = bench.scratch / f"{name}-model.qrn"
    if not model.exists():
        bench.quern("train", data, "-o", model, *options)
    return model


def model_of(bench: Bench, workload: str, *options: Word) -> Path:
    data = bench.qrn(bench.workload(workload).train_text)
    return trained(bench, data, workload, "--rank", 64, *options)


def predict(bench: Bench) -> Iterator[Row]:
    workload, model = bench.workload("10M"), model_of(bench, "10M")
    peer = (str(bench.peer("MF_PREDICT")), workload.test_text, bench.scratch / LIBMF_MODEL)
    if has_libmf(bench):
        run(*libmf_command(bench, workload.train_text, 64, 1))
    ours, theirs = bench.interleave(
        lambda: bench.quern("predict", model, workload.test_text, discard=True).seconds,
        (lambda: run(*peer, bench.scratch / "scores.txt").seconds) if has_libmf(bench) else None,
    )
    yield Row("predict 1M pairs from text", "s", ours, "LIBMF", theirs, goal=20)


def top(bench: Bench) -> Iterator[Row]:
    text, model = bench.workload("10M").train_text, model_of(bench, "10M")
    data, folder = bench.qrn(text), bench.scratch / "export"
    run(bench.build / "quern", "export", model, "--format", "npy", "-o", folder)
    peer = partial(run, bench.python, TOP_PEER, folder, text, bench.threads)
    ours, theirs = bench.interleave(
        partial(bench.quern, "recommend", model, "--all", "--exclude", data, discard=True),
        peer if bench.has_module("numpy") else None,
    )
    yield Row(
        "top-10 for all users, 10M",
        "s",
        [one.seconds for one in ours],
        "NumPy",
        [one.value("seconds") for one in theirs],
        goal=3,
        note="quern's whole process; NumPy's ranking loop alone",
    )
    mapped = (model.stat().st_size + data.stat().st_size) / 1e6
    yield Row("its memory beyond the mapped files", "MB", [one.peak_mb - mapped for one in ours])


def catalogue_model(bench: Bench) -> Path:
    """Kept from one run to the next, and written by release 1 if it is there, to serve both."""
    model = bench.data / "catalogue-model.qrn"
    if not model.exists():
        text = bench.workload("catalogue").train_text
        ours, *words = bench.command("train", text, "-o", model, "--rank", 64, "--keep-seen")
        run(bench.release_1() or ours, *words)
    run(bench.build / "quern", "verify", model)  # which brings it into the page cache
    return model


def serve_of_release_1(bench: Bench) -> Path | None:
    command = bench.release_1()
    if not command:
        return None
    build, source, program = command.parent, command.parent.parent, bench.scratch / "serve-1"
    includes = (f"-I{folder}/lib/include" for folder in (source, build))
    libraries = (build / "libquern.a", "-lblis", "-llz4", "-lxxhash", "-lm", "-pthread")
    run("cc", "-O2", *includes, source / "tests/bench/serve.c", *libraries, "-o", program)
    return program


def bounding_row(bench: Bench) -> Row:
    size = 4 << 20  # about what the catalogue's queries read between them
    (rates,) = bench.interleave(lambda: float(run(bench.program("strips"), size).out))
    row = Row("bounding scores by 8-bit rows, one thread", "GB/s", rates)
    on_all_threads = statistics.median(rates) * bench.threads
    row.gflops, row.bandwidth_share = 2 * on_all_threads, on_all_threads / bench.bandwidth(size)
    return row


def latency(bench: Bench) -> Iterator[Row]:
    model, old = catalogue_model(bench), serve_of_release_1(bench)
    sides = bench.interleave(
        partial(run, bench.program("serve"), "latency", model, 1000),
        partial(run, old, "latency", model, 1000) if old else None,
    )
    for query, goal in (("user", 2), ("basket", None)):
        for name, label in (("median", "median"), ("p99", "99th percentile")):
            ours, theirs = ([one.value(f"{query}_{name}") * 1e3 for one in side] for side in sides)
            work = f"top-10 for one {query}, catalogue, {label}"
            yield Row(work, "ms", ours, "release 1", theirs, goal=goal)
    yield bounding_row(bench)
    command = bench.release_1()
    _, *words = bench.command("recommend", model, 1)
    ours, theirs = bench.interleave(
        lambda: run(bench.build / "quern", *words).seconds,
        (lambda: run(command, *words).seconds) if command else None,
    )
    yield Row("recommend for one user, catalogue, whole process", "s", ours, "release 1", theirs)


def opening(bench: Bench) -> Iterator[Row]:
    for users in (10_000, 10_000_000):
        data = bench.scratch / f"{users}.qrn"
        run(bench.program("serve"), "ratings", data, users)
        model = trained(bench, data, str(users), "--rank", 8, "--epochs", 1)
        (runs,) = bench.interleave(partial(run, bench.program("serve"), "open", model, 1000))
        times = [one.value("open_median") * 1e6 for one in runs]
        yield Row(f"open, score a pair, close: {users:,} users", "µs", times)


def part_users(bench: Bench, text: Path) -> tuple[Path, Path]:
    """The lines of nine users in ten, and those of the tenth."""
    old, new = bench.scratch / f"old-{text.name}", bench.scratch / f"new-{text.name}"
    with text.open() as lines, old.open("w") as old_lines, new.open("w") as new_lines:
        for line in lines:
            (new_lines if line[line.index(" ") - 1] == "0" else old_lines).write(line)
    return old, new


def fold_in(bench: Bench) -> Iterator[Row]:
    workload = bench.workload("10M")
    old, new = part_users(bench, workload.train_text)
    _, test = part_users(bench, workload.test_text)
    folded = bench.scratch / "folded.qrn"
    bench.quern("fold-in", trained(bench, old, "old", "--rank", 64), new, "-o", folded)
    ours, theirs = (
        [bench.quern("eval", model, test).value("rmse")]
        for model in (folded, model_of(bench, "10M"))
    )
    yield Row("users folded in, 10M", "RMSE", ours, "a full retrain", theirs, goal=1 / 1.02)


def implicit(bench: Bench) -> Iterator[Row]:
    ratings = bench.tweetings()
    train, test = bench.scratch / "pairs-train.txt", bench.scratch / "pairs-test.txt"
    for source, target in ((ratings.train_text, train), (ratings.test_text, test)):
        lines = source.read_text().splitlines()
        target.write_text("".join(line.rpartition(" ")[0] + "\n" for line in lines))
    for name, options in (("ALS", ()), ("BPR", ("--loss", "bpr"))):
        result = bench.quern(
            "eval", trained(bench, train, name, *options), test, "--exclude", train
        )
        ours, theirs = [result.value("ndcg")], [result.value("baseline_ndcg")]
        yield Row(
            f"{name}, MovieTweetings as implicit", "NDCG@10", ours, "popularity", theirs, True, 1
        )


GROUPS: dict[str, Group] = {
    "predict": predict,
    "top": top,
    "latency": latency,
    "open": opening,
    "fold-in": fold_in,
    "implicit": implicit,
}
