"""How good the models are: defaults beside tuned peers, each loss beside LIBMF's, and tuning.

The real sets are MovieTweetings, and each folder of $RATING_SETS that has a train.txt and a
test.txt of "user item value" lines with whole numbers as ids.
"""

import os
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Group, Row, Unavailable, Word, Workload, run

PEERS = Path(__file__).with_name("ratings_peers.py")

# quern's loss and measure, then LIBMF's numbers for them.
LOSSES = (
    ("squared", "rmse", 0, 0),
    ("absolute", "mae", 1, 1),
    ("kl", "kl", 2, 2),
    ("logistic", "log_loss", 5, 5),
    ("squared-hinge", "accuracy", 6, 6),
    ("hinge", "accuracy", 7, 6),
    ("bpr", "auc", 10, 12),
)


def real_sets(bench: Bench) -> dict[str, Workload]:
    folders = sorted(Path(os.environ.get("RATING_SETS", bench.scratch)).glob("*/train.txt"))
    sets = {path.parent.name: Workload(path, path.with_name("test.txt")) for path in folders}
    return {"MovieTweetings": bench.tweetings(), **sets}


def score(bench: Bench, data: Workload, measure: str, *training: Word) -> float:
    model = bench.scratch / "model.qrn"
    bench.quern(*training, data.train_text, "-o", model)
    return bench.quern("eval", model, data.test_text).value(measure)


def values(path: Path) -> list[float]:
    return [float(line.split()[2]) for line in path.read_text().splitlines()]


def tuned_libmf(bench: Bench, data: Workload, scale: float) -> float:
    """The best of 50 epochs, two ranks and five penalties, chosen on the test set."""
    errors: list[float] = []
    for rank in (8, 64):
        for l2 in (0.03, 0.06, 0.1, 0.15, 0.25):
            options = f"-k {rank} -s {bench.threads} -l2 {l2 * scale} -t 50 -p".split()
            peer = str(bench.peer("MF_TRAIN"))
            table = run(peer, *options, data.test_text, data.train_text, os.devnull).out
            errors += [float(line.split()[2]) for line in table.splitlines()[1:]]
    return min(errors)


def defaults(bench: Bench) -> Iterator[Row]:
    for name, data in real_sets(bench).items():
        (ours,) = bench.interleave(partial(score, bench, data, "rmse", "train"))
        scale = statistics.pstdev(values(data.train_text))
        libmf = [tuned_libmf(bench, data, scale)] if bench.peer("MF_TRAIN") else []
        surprise = []
        if bench.has_module("surprise"):
            peer = run(bench.python, PEERS, "surprise", data.train_text, data.test_text)
            surprise.append(peer.value("rmse"))
        for rival, errors in (("LIBMF, tuned", libmf), ("Surprise SVD, tuned", surprise)):
            yield Row(f"{name}, defaults", "RMSE", ours, rival, errors, goal=0.99)


def recoded(bench: Bench, data: Workload, code: Callable[[float], float]) -> Workload:
    """With other values, and only the test pairs whose ids are known: LIBMF has no rule for the
    rest that suits every loss."""
    train, test = (
        [line.split() for line in path.read_text().splitlines()]
        for path in (data.train_text, data.test_text)
    )
    users, items = {row[0] for row in train}, {row[1] for row in train}
    test = [row for row in test if row[0] in users and row[1] in items]
    out = Workload(bench.scratch / "recoded-train.txt", bench.scratch / "recoded-test.txt")
    numbers = [{name: n for n, name in enumerate(sorted(ids))} for ids in (users, items)]
    for path, rows in ((out.train_text, train), (out.test_text, test)):
        lines = (f"{numbers[0][u]} {numbers[1][i]} {code(float(r))}\n" for u, i, r in rows)
        path.write_text("".join(lines))
    return out


def libmf_scores(bench: Bench, data: Workload, loss: int, measure: int) -> Iterator[float]:
    model = bench.scratch / "libmf.txt"
    for l2 in (0.01, 0.05, 0.1):
        options = f"-f {loss} -k 16 -t 20 -s {bench.threads} -l2 {l2}".split()
        options += ["--nmf"] if loss == 2 else []
        run(str(bench.peer("MF_TRAIN")), *options, data.train_text, model)
        peer = run(str(bench.peer("MF_PREDICT")), "-e", measure, data.test_text, model, os.devnull)
        yield float(peer.out.split()[-1])


def losses(bench: Bench) -> Iterator[Row]:
    """At rank 16 and 20 epochs. LIBMF gets the best of three penalties."""
    if not bench.peer("MF_TRAIN") or not bench.peer("MF_PREDICT"):
        raise Unavailable("it needs LIBMF")
    ratings = bench.tweetings()
    mean = statistics.fmean(values(ratings.train_text))
    codes: dict[str, Callable[[float], float]] = {
        "kl": lambda value: value + 1,  # LIBMF's KL takes no zeros
        "log_loss": lambda value: 1 if value > mean else -1,
        "accuracy": lambda value: 1 if value > mean else -1,
        "auc": lambda _: 1,
    }
    for loss, measure, their_loss, their_measure in LOSSES:
        data = recoded(bench, ratings, codes.get(measure, float))
        training: list[Word] = ["train", "--loss", loss, "--rank", 16, "--epochs", 20]
        (ours,) = bench.interleave(partial(score, bench, data, measure, *training))
        higher = measure in ("accuracy", "auc")
        theirs = (max if higher else min)(libmf_scores(bench, data, their_loss, their_measure))
        yield Row(f"{loss} loss, MovieTweetings", measure, ours, "LIBMF", [theirs], higher, 1)


def tune(bench: Bench) -> Iterator[Row]:
    for name, data in (("10M", bench.workload("10M")), ("MovieTweetings", bench.tweetings())):
        tuned = score(bench, data, "rmse", "tune", "--time-budget", 20)
        untuned = score(bench, data, "rmse", "train")
        yield Row(f"tune for 20 s, {name}", "RMSE", [tuned], "defaults", [untuned], goal=0.998)


GROUPS: dict[str, Group] = {"defaults": defaults, "losses": losses, "tune": tune}
