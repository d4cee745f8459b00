"""Whole commands on real images: Newton's method beside release 1 and simpleNN, and a large kernel.

SIMPLENN names a checkout of simpleNN, and FASHION_MNIST the folder of that set if it is not where
Debian puts it.
"""

import csv
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import TOP, Bench, Group, Row, Unavailable, Word, run

GRAY28 = TOP / "examples" / "gray28.config"
IMAGES, ITERATIONS, KERNEL_IMAGES = 4096, 5, 2000
DEMO_ITERATIONS = 1


def fashion(bench: Bench) -> Path:
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    files = [folder / "train-images-idx3-ubyte.gz", folder / "train-labels-idx1-ubyte.gz"]
    if not all(file.exists() for file in files):
        raise Unavailable(f"it needs Fashion-MNIST in {folder}")
    path = bench.scratch / "fashion.qrn"
    bench.quern("cnn", "import", *files, "--limit", IMAGES, "-o", path)
    return path


def beside_release_1(bench: Bench, work: str, *words: Word) -> Row:
    old = bench.release_1()
    command = bench.command(*words)
    ours, theirs = bench.interleave(
        lambda: run(*command).seconds,
        (lambda: run(str(old), *command[1:]).seconds) if old else None,
    )
    return Row(work, "s", ours, "release 1", theirs, goal=1.3)


def newton(bench: Bench) -> Iterator[Row]:
    images, net = fashion(bench), bench.scratch / "newton.qrn"
    yield beside_release_1(
        bench,
        f"gray28: {ITERATIONS} Newton iterations on {IMAGES:,} images",
        *("cnn", "train", images, "--net", GRAY28, "--iterations", ITERATIONS, "-o", net),
    )
    # The weights are as good a direction as any.
    direction, out = bench.scratch / "direction.npy", bench.scratch / "out.npy"
    bench.quern("cnn", "export", net, "-o", direction)
    yield beside_release_1(
        bench,
        f"gray28: forward pass and Gauss-Newton product, {IMAGES:,} images",
        *("cnn", "jacobian", net, images, "--gauss-newton", direction, "-o", out),
    )


def large_kernel(bench: Bench) -> Iterator[Row]:
    images, net = fashion(bench), bench.scratch / "fresh.qrn"
    bench.quern("cnn", "init", GRAY28, "--scale", 1 / 255, "-o", net)
    words = ("cnn", "jacobian", net, images, "--kernel", "trace", "--limit", KERNEL_IMAGES)
    (runs,) = bench.interleave(lambda: bench.quern(*words, "-o", bench.scratch / "kernel.npy"))
    work = f"gray28: trace kernel of {KERNEL_IMAGES:,} images"
    yield Row(work, "s", [r.seconds for r in runs])
    yield Row(work, "peak MB", [r.peak_mb for r in runs], "the limit", [1000], goal=1.0)


def simplenn(bench: Bench) -> Iterator[Row]:
    checkout, octave = os.environ.get("SIMPLENN"), shutil.which("octave-cli")
    if not checkout:
        raise Unavailable("it needs the demo of a simpleNN checkout, named by SIMPLENN")
    folder = Path(checkout, "MATLAB").resolve()
    config, images = folder / "config" / "mnist-demo-layer4.config", bench.scratch / "demo.qrn"
    bench.quern("cnn", "import", folder / "data" / "mnist-demo.mat", "--net", config, "-o", images)
    sample = -(-int(bench.info(images, "images")) // 20)

    def ours() -> tuple[float, float]:
        net, log = bench.scratch / "demo-net.qrn", bench.scratch / "demo.csv"
        options = ("--precision", "f64", "--iterations", DEMO_ITERATIONS, "--log", log)
        bench.quern("cnn", "train", images, "--net", config, *options, "-o", net)
        with log.open() as file:
            seconds = float(list(csv.DictReader(file))[-1]["seconds"])
        work = (config, sample, bench.threads, "gauss-newton", 20, "f64")
        step = run(bench.program("cnn"), *work).value("gauss-newton") * sample / 1e6
        return step, seconds / DEMO_ITERATIONS

    def theirs() -> tuple[float, float]:
        threads = (f"{name}_NUM_THREADS={bench.threads}" for name in ("OPENBLAS", "OMP", "BLIS"))
        script = Path(__file__).with_name("simplenn_peer.m")
        demo = run("env", *threads, octave or "", "--no-init-file", script, folder, DEMO_ITERATIONS)
        return demo.value("step"), demo.value("solver") / DEMO_ITERATIONS

    # simpleNN computes in double on a CPU.
    sides = bench.interleave(ours, theirs if octave else None)
    notes = {"s/CG step": "its product", "s/iteration": "the first, with the initial gradient"}
    for index, (unit, note) in enumerate(notes.items()):
        mine, peer = ([times[index] for times in side] for side in sides)
        yield Row(
            "simpleNN's demo, double precision",
            unit,
            mine,
            "simpleNN under Octave",
            peer,
            note=note,
        )


GROUPS: dict[str, Group] = {"newton": newton, "large-kernel": large_kernel, "simplenn": simplenn}
