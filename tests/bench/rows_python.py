"""The Python package: training from a data frame, and what one call adds to the C call."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import TOP, Bench, Group, Row, Unavailable, run
from rows_serving import model_of
from rows_training import train

SIDE = Path(__file__).with_name("python_side.py")
QUERIES = 20000


def python(bench: Bench) -> Iterator[Row]:
    if not bench.has_module("pandas") or not bench.has_module("pip"):
        raise Unavailable("it needs a PYTHON with pandas and pip")
    package = bench.scratch / "package"
    shutil.rmtree(package, ignore_errors=True)
    pip = bench.python, "-m", "pip", "install", "--no-index", "--no-deps", "--target", package
    run(*pip, "--config-settings", f"build-dir={bench.build}", TOP)
    side = partial(run, "env", f"PYTHONPATH={package}", bench.python, SIDE)

    text = bench.workload("10M").train_text
    ours, theirs = bench.interleave(
        lambda: side("train", text, bench.scratch / "frame.qrn", bench.threads).value("seconds"),
        lambda: train(bench, text).seconds,
    )
    work = "train and save from a pandas frame, 10M"
    yield Row(work, "s", ours, "the command, from text", theirs, goal=1)

    model = model_of(bench, "10M")
    in_python, in_c = bench.interleave(
        lambda: side("latency", model, QUERIES).value("user_median"),
        lambda: run(bench.program("serve"), "latency", model, QUERIES).value("user_median"),
    )
    ours, theirs = ([seconds * 1e6 for seconds in each] for each in (in_python, in_c))
    goal = min(theirs) / (min(theirs) + 20)
    note = "to add under 20 µs"
    yield Row("top-10 for one user, 10M", "µs", ours, "the C call", theirs, goal=goal, note=note)


GROUPS: dict[str, Group] = {"python": python}
