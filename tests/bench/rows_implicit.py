"""Implicit ALS and BPR, beside release 1 and the `implicit` package.

$QUERN_SETS is a folder with gowalla.train.csv and gowalla.test.csv, whose header is user,item.
"""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import Bench, Group, Row, Word, Workload, real_set, run
from rows_training import CORE_CACHE, train

PEER = Path(__file__).with_name("implicit_peer.py")
ALS_EPOCHS, BPR_EPOCHS, PEER_EPOCHS = 12, 8, 2


def pairs_of_10m(bench: Bench) -> Workload:
    """The first two columns, kept beside the workload."""
    ratings = bench.workload("10M")
    sources = (ratings.train_text, ratings.test_text)
    targets = [source.with_name(f"pairs-{source.name}") for source in sources]
    for source, target in zip(sources, targets, strict=True):
        if not target.exists():
            run("sh", "-c", 'cut -d" " -f1,2 "$1" >"$2~" && mv "$2~" "$2"', "sh", source, target)
    return Workload(*targets)


@dataclass
class Race:
    """One method on one set. All builds read the same file, which release 1 writes if it can."""

    bench: Bench
    name: str
    pairs: Workload
    method: str
    rank: int
    epochs: int

    def __post_init__(self) -> None:
        self.data = self.bench.scratch / f"{self.name}-pairs.qrn"
        self.work = f"{self.method.upper()}, {self.name}, rank {self.rank}"
        if not self.data.exists():
            program = self.bench.release_1() or self.bench.build / "quern"
            run(program, "convert", self.pairs.train_text, "-o", self.data)

    def seconds(self, program: Path | None, ndcg: list[float]) -> float:
        """Trains a model, and scores it if it is the first of its side."""
        options: list[Word] = ["--rank", self.rank, "--epochs", self.epochs]
        options += ["--loss", "bpr" if self.method == "bpr" else "confidence"]
        seconds = train(self.bench, self.data, *options, program=program).seconds
        if not ndcg:
            model, test = self.bench.scratch / "model.qrn", self.pairs.test_text
            ndcg.append(self.bench.quern("eval", model, test, "--exclude", self.data).value("ndcg"))
        return seconds

    def peer_seconds(self) -> float:
        words = (self.method, self.pairs.train_text, self.rank, PEER_EPOCHS, self.bench.threads)
        return run(self.bench.python, PEER, *words).value("seconds")

    def add_limits(self, row: Row) -> None:
        """To a row of seconds an epoch."""
        bench, rank = self.bench, self.rank
        pairs = bench.info(self.data, "ratings")
        ids = bench.info(self.data, "users") + bench.info(self.data, "items")
        if self.method == "als":
            # A pair's row is read in three passes on either side, for five products in all. An id's
            # row is rotated twice, and enters half a Gram matrix.
            flops, moved = 20 * pairs * rank + 5 * ids * rank**2, 6 * pairs * 4 * rank
            bandwidth = bench.bandwidth(CORE_CACHE)
        else:
            # An update reads and writes a user's row and two items' rows.
            flops, moved = 12 * pairs * rank, 6 * pairs * 4 * rank
            bandwidth = bench.bandwidth(CORE_CACHE, writes=True)
        seconds = statistics.median(row.ours)
        row.gflops, row.bandwidth_share = flops / seconds / 1e9, moved / seconds / 1e9 / bandwidth

    def rows(self, goal: float) -> Iterator[Row]:
        old = self.bench.release_1()
        our_ndcg: list[float] = []
        old_ndcg: list[float] = []
        ours, theirs, peer = self.bench.interleave(
            partial(self.seconds, None, our_ndcg),
            partial(self.seconds, old, old_ndcg) if old else None,
            self.peer_seconds if self.bench.has_module("implicit") else None,
        )
        yield Row(f"{self.work}, whole process", "s", ours, "release 1", theirs, goal=goal)
        yield Row("its lists", "NDCG@10", our_ndcg, "release 1", old_ndcg, True)
        epoch = Row("an epoch of it", "s", [one / self.epochs for one in ours], "implicit", peer)
        epoch.note = "quern's share of the whole process; implicit's second epoch alone"
        self.add_limits(epoch)
        yield epoch


def als(bench: Bench) -> Iterator[Row]:
    yield from Race(bench, "10M", pairs_of_10m(bench), "als", 64, ALS_EPOCHS).rows(2)


def als_gowalla(bench: Bench) -> Iterator[Row]:
    yield from Race(bench, "gowalla", real_set("gowalla"), "als", 256, ALS_EPOCHS).rows(3)


def bpr(bench: Bench) -> Iterator[Row]:
    yield from Race(bench, "10M", pairs_of_10m(bench), "bpr", 64, BPR_EPOCHS).rows(1.25)


def bpr_gowalla(bench: Bench) -> Iterator[Row]:
    yield from Race(bench, "gowalla", real_set("gowalla"), "bpr", 64, 4 * BPR_EPOCHS).rows(1.25)


GROUPS: dict[str, Group] = {
    "als": als,
    "als-gowalla": als_gowalla,
    "bpr-pairs": bpr,
    "bpr-gowalla": bpr_gowalla,
}
