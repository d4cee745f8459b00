"""Times PyTorch on the jobs of cnn.c: cnn_peer.py NET.config SAMPLES THREADS [trace-kernel].

Prints each job's best time after a first run, in microseconds an image. For the trace kernel
the jobs are the ways that torch.func offers.
"""

import ctypes
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, jacrev, vjp, vmap

REPEATS = 5
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def build(path: Path) -> tuple[nn.Sequential, tuple[int, int, int]]:
    """The network that a config describes, and the shape of its images."""
    pairs = re.findall(r"(\w+)\s*=\s*([^;]*);", re.sub(r"%.*", "", path.read_text()))
    config = {name: [int(n) for n in re.findall(r"\d+", value)] for name, value in pairs}
    channels = config["ch_input"]
    shape = (channels[0], config["ht_input"][0], config["wd_input"][0])
    layers: list[nn.Module] = []
    for m in range(config["LC"][0]):
        size, stride, padding = (config[key][m] for key in ("wd_filter", "strides", "wd_pad_added"))
        layers.append(nn.Conv2d(channels[m], channels[m + 1], size, stride, padding))
        layers += [nn.ReLU(), nn.MaxPool2d(config["wd_subimage_pool"][m])]
    layers.append(nn.Flatten())
    width = nn.Sequential(*layers)(torch.zeros(1, *shape)).shape[1]
    for neurons in config["full_neurons"]:
        layers += [nn.Linear(width, neurons), nn.ReLU()]
        width = neurons
    net = nn.Sequential(*layers[:-1])
    for name, tensor in net.named_parameters():
        if name.endswith("weight"):
            nn.init.kaiming_normal_(tensor)
        tensor.data = tensor.data.to(
            memory_format=torch.channels_last if tensor.dim() == 4 else torch.contiguous_format
        )
    return net, shape


def layer_jacobians(net: nn.Sequential, images: Tensor) -> list[tuple[Tensor, ...]]:
    """For each output, its derivative by every layer's values before ReLU."""
    x, before_relu = images, []
    for layer in net:
        x = layer(x)
        if isinstance(layer, nn.Conv2d | nn.Linear):
            before_relu.append(x)
    return [torch.autograd.grad(output.sum(), before_relu, retain_graph=True) for output in x.T]


def make_jobs(net: nn.Sequential, images: Tensor) -> dict[str, Callable[[], object]]:
    fixed = {name: tensor.detach() for name, tensor in net.named_parameters()}
    weights = list(net.parameters())
    direction = [torch.randn_like(tensor) for tensor in weights]

    # Differentiating J'u by u gives J v without a second forward pass.
    z = net(images)
    u = torch.zeros_like(z, requires_grad=True)
    jtu = torch.autograd.grad(z, weights, u, create_graph=True)

    def gauss_newton() -> object:
        jv = torch.autograd.grad(jtu, u, direction, retain_graph=True)
        return torch.autograd.grad(z, weights, jv, retain_graph=True)

    one_image = jacrev(lambda p, x: functional_call(net, p, (x[None],))[0])
    every_image = vmap(one_image, (None, 0), chunk_size=16)
    one_loss = grad(lambda p, x: functional_call(net, p, (x[None],)).square().sum())

    def norm(x: Tensor) -> Tensor:
        return torch.stack([part.square().sum() for part in one_loss(fixed, x).values()]).sum()

    return {
        "forward": lambda: functional_call(net, fixed, (images,)),
        "gradient": lambda: torch.autograd.grad(net(images).square().sum(), weights),
        "layer-jacobians": lambda: layer_jacobians(net, images),
        "gauss-newton": gauss_newton,
        "full-jacobian": lambda: every_image(fixed, images.contiguous()),
        "gradient-norms": lambda: vmap(norm, chunk_size=32)(images.contiguous()).sqrt(),
    }


def kernel_ways(net: nn.Sequential, images: Tensor) -> dict[str, Callable[[], object]]:
    """Products of a vjp and a jvp are left out: one column takes as long as these take for all."""
    fixed = {name: tensor.detach() for name, tensor in net.named_parameters()}
    plain = images.contiguous()
    outputs = torch.eye(net(images[:1]).shape[1])

    def one(weights: dict[str, Tensor], x: Tensor) -> Tensor:
        return functional_call(net, weights, (x[None],))[0]

    def gram(parts: dict[str, Tensor]) -> Tensor:
        # A Gram matrix does not depend on the order of the columns, so they stay as they lie.
        rows = [
            p.permute(0, *sorted(range(1, p.dim()), key=p.stride)[::-1]) for p in parts.values()
        ]
        return torch.stack([flat @ flat.T for flat in (row.flatten(1) for row in rows)]).sum(0)

    def by_output(chunk: int | None) -> object:
        gradients = vmap(grad(lambda p, x, u: one(p, x) @ u), (None, 0, None), chunk_size=chunk)
        return sum(gram(gradients(fixed, plain, u)) for u in outputs)

    def one_forward_pass() -> object:
        copies = {name: tensor.expand(len(plain), *tensor.shape) for name, tensor in fixed.items()}
        z, pull = vjp(lambda p: vmap(one)(p, plain), copies)[:2]
        return sum(gram(pull(u.expand_as(z))[0]) for u in outputs)

    return {
        "jacrev": lambda: gram(vmap(jacrev(one), (None, 0), chunk_size=16)(fixed, plain)),
        "grad by output": lambda: by_output(None),
        "grad by output in chunks": lambda: by_output(32),
        "vjp by output": one_forward_pass,
    }


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def main(config: str, samples: str, threads: str, job_name: str = "") -> None:
    # Keep freed memory, or PyTorch's time is page faults.
    for setting in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
        ctypes.CDLL(None).mallopt(setting, 1 << 30)
    torch.set_num_threads(int(threads))
    net, shape = build(Path(config))
    images = torch.randn(int(samples), *shape).to(memory_format=torch.channels_last)
    kernel = job_name == "trace-kernel"
    for name, job in (kernel_ways if kernel else make_jobs)(net, images).items():
        job()
        best = min(seconds(job) for _ in range(1 if kernel else REPEATS))
        print(f"{name}\t{best / len(images) * 1e6:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
