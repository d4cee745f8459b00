"""The passes through a network, beside PyTorch: single precision, random images."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import TOP, Bench, Group, Row, run

PEER = Path(__file__).with_name("cnn_peer.py")
SAMPLES = 128
KERNEL_SAMPLES = 256

# Each job's name in the table, and the ratio to reach.
JOBS: dict[str, tuple[str, float | None]] = {
    "forward": ("forward", 1.0),
    "gradient": ("gradient", 1.3),
    "layer-jacobians": ("layer Jacobians", 3.0),
    "gauss-newton": ("Gauss-Newton product", 3.0),
    "full-jacobian": ("full Jacobian", 4.0),
    "gradient-norms": ("per-sample gradient norms", None),
}

# Of one image's forward pass: positions that a pool covers × weights, for each layer. The other
# jobs skip what pooling and ReLU discard, so their arithmetic depends on the images.
MULTIPLY_ADDS = {
    "gray28": 784 * 800 + 196 * 18432 + 36 * 36864 + 5760,
    "colour32": 1024 * 2400 + 256 * 25600 + 64 * 51200 + 10240,
}


def network(name: str, bench: Bench) -> Iterator[Row]:
    work = (TOP / "examples" / f"{name}.config", SAMPLES, bench.threads)
    our_runs, their_runs = bench.interleave(
        lambda: run(bench.program("cnn"), *work),
        (lambda: run(bench.python, PEER, *work)) if bench.has_module("torch") else None,
    )
    for job, (title, goal) in JOBS.items():
        ours, theirs = ([r.value(job) for r in runs] for runs in (our_runs, their_runs))
        row = Row(f"{name}: {title}", "µs/image", ours, "PyTorch", theirs, goal=goal)
        if job == "forward":
            row.gflops = 2e-3 * MULTIPLY_ADDS[name] / statistics.median(ours)
        yield row


def kernel(bench: Bench) -> Iterator[Row]:
    work = (TOP / "examples" / "gray28.config", KERNEL_SAMPLES, bench.threads, "trace-kernel")
    our_runs, their_runs = bench.interleave(
        lambda: run(bench.program("cnn"), *work, 1),
        (lambda: run(bench.python, PEER, *work)) if bench.has_module("torch") else None,
    )
    ways = [line.split("\t")[0] for r in their_runs[:1] for line in r.out.splitlines()]
    times = {way: [r.value(way) for r in their_runs] for way in ways}
    best = min(ways, key=lambda way: statistics.median(times[way]), default="")
    yield Row(
        f"gray28: trace kernel of {KERNEL_SAMPLES} images",
        "µs/image",
        [r.value("trace-kernel") for r in our_runs],
        "torch.func's best",
        times.get(best, []),
        goal=5.0,
        note="; ".join(f"{way} {statistics.median(times[way]):,.0f}" for way in ways),
    )


GROUPS: dict[str, Group] = {name: partial(network, name) for name in MULTIPLY_ADDS}
GROUPS["kernel"] = kernel
