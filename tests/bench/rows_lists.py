"""Models from `train --for lists`: how good their lists are, and what they cost.

$QUERN_SETS is a folder with NAME.train.csv and NAME.test.csv for each set below.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Group, Row, Word, real_set, run

# The NDCG@20 to reach.
GOALS = {
    "tweetings-time": 0.164,
    "retail-time": 0.128,
    "ml100k-last": 0.157,
    "beauty-last": 0.074,
    "citeulike": 0.269,
    "gowalla": 0.158,
}


def blend_of(bench: Bench, name: str) -> Path:
    model = bench.scratch / f"{name}-blend.qrn"
    if not model.exists():
        bench.quern("train", real_set(name).train_text, "--for", "lists", "-o", model)
    return model


def old_training(bench: Bench, program: Path, data: Path) -> list[Word]:
    return [program, "train", data, "-o", bench.scratch / "old.qrn", "--threads", bench.threads]


def ndcg(bench: Bench, model: Path, name: str) -> float:
    data = real_set(name)
    words = ("eval", model, data.test_text, "--exclude", data.train_text, "-n", 20, "--no-auc")
    return bench.quern(*words).value("ndcg")


def accuracy(bench: Bench) -> Iterator[Row]:
    program = bench.release_1()
    for name, goal in GOALS.items():
        ours, theirs = [ndcg(bench, blend_of(bench, name), name)], []
        if program:
            run(*old_training(bench, program, real_set(name).train_text))
            theirs = [ndcg(bench, bench.scratch / "old.qrn", name)]
        ratio = goal / theirs[0] if theirs else None
        note = f"to reach {goal}"
        yield Row(f"lists, {name}", "NDCG@20", ours, "release 1", theirs, True, ratio, note=note)


def new_items(bench: Bench) -> Iterator[Row]:
    """Beside the set lie its items' tags, and the list of the items that are held out whole."""
    data, model = real_set("citeulike-cold"), bench.scratch / "cold.qrn"
    tags, new = (data.train_text.with_name(f"citeulike-cold.{x}") for x in ("tags.csv", "new.txt"))
    bench.quern("train", data.train_text, "--for", "lists", "--item-features", tags, "-o", model)
    words = ("eval", model, data.test_text, "--candidates", new, "-n", 20, "--no-auc")
    ours = [bench.quern(*words).value("ndcg")]
    yield Row("lists of new items, citeulike-cold", "NDCG@20", ours, note="to reach 0.34")


def training_rows(bench: Bench, name: str, data: Path, most: float) -> Iterator[Row]:
    program = bench.release_1()
    ours, theirs = bench.interleave(
        partial(bench.quern, "train", data, "--for", "lists", "-o", bench.scratch / "timed.qrn"),
        partial(run, *old_training(bench, program, data)) if program else None,
    )
    peer = "release 1's plain train"
    seconds = [[one.seconds for one in side] for side in (ours, theirs)]
    peaks = [[one.peak_mb for one in side] for side in (ours, theirs)]
    yield Row(f"train for lists, {name}", "s", seconds[0], peer, seconds[1], goal=1 / most)
    yield Row("its peak memory", "MB", peaks[0], peer, peaks[1], note="to stay under 1,000")


def training(bench: Bench) -> Iterator[Row]:
    yield from training_rows(bench, "gowalla", real_set("gowalla").train_text, 20)


def large_training(bench: Bench) -> Iterator[Row]:
    pairs = bench.scratch / "10M-pairs.txt"
    with bench.workload("10M").train_text.open() as lines, pairs.open("w") as out:
        out.writelines(line.rpartition(" ")[0] + "\n" for line in lines)
    yield from training_rows(bench, "10M pairs", pairs, 10)


def serving(bench: Bench) -> Iterator[Row]:
    blend, factors = blend_of(bench, "gowalla"), bench.scratch / "gowalla-factors.qrn"
    rank = max(int(bench.info(blend, "rank")), 1)
    data = real_set("gowalla").train_text
    bench.quern("train", data, "--rank", rank, "--keep-seen", "-o", factors)
    peer, models = f"factors alone, rank {rank}", (blend, factors)

    sides = bench.interleave(
        *(partial(run, bench.program("serve"), "latency", model, 1000) for model in models)
    )
    ours, theirs = ([one.value("user_median") * 1e3 for one in side] for side in sides)
    yield Row("a blend's top-10 for one user, gowalla", "ms", ours, peer, theirs, goal=0.5)

    sides = bench.interleave(
        *(partial(bench.quern, "recommend", model, "--all", discard=True) for model in models)
    )
    ours, theirs = ([one.seconds for one in side] for side in sides)
    yield Row("a blend's top-10 for all users, gowalla", "s", ours, peer, theirs, goal=0.5)


GROUPS: dict[str, Group] = {
    "lists": accuracy,
    "lists-new": new_items,
    "lists-train": training,
    "lists-train-10M": large_training,
    "lists-serve": serving,
}
