"""Convolutional networks and their derivatives, on NumPy arrays."""

import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _checks, _native
from ._errors import Error, InputError, OptionError
from ._types import Array, FilePath, Progress
from ._watch import Watcher

_PIXEL_TYPES = {"uint8": 1, "float32": 2, "float64": 3}
_LOSSES = ("squared", "cross-entropy")

#: A count, the pixels, their type, any labels and any targets.
_Samples = tuple[int, Array, int, Array | None, Array | None]


def _numbers(name: str, given: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    array = np.asarray(given)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, not {array.dtype}")
    if shape is None:
        return array
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, not {array.shape}")
    return np.require(array, np.float64, ["C", "A"])


class Network:
    """A network of convolution, ReLU and max pooling layers, and then dense ones.

    It never changes, and threads may share it. Images are arrays of the shape
    (count, channels, height, width), where a single channel may be left out. Targets are a label
    for each image, or an array of the shape (count, outputs). A network from a file scales and
    centres pixels as in its training, so pass them as they were imported.

    Methods that take images also take `threads`, `memory` (a budget in bytes) and `progress`, and
    those that take targets `loss`, which is "squared" or "cross-entropy". So does linearize(), for
    gauss_newton(). The default is the loss that the network was trained with, or else "squared".

    Attributes
    ----------
    weights
        A read-only vector of all parameters in PyTorch's order: by layer, weight and then bias.
    image_shape, output_count, layer_count, dtype
        The sizes, and the type that the network computes in.
    """

    def __init__(self, config: str, *, dtype: DTypeLike = np.float32, seed: int = 1) -> None:
        """Make the network that the text of a simpleNN config describes, with random weights."""
        if np.dtype(dtype) not in (np.dtype(np.float32), np.dtype(np.float64)):
            raise OptionError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
        seed = _checks.integer("seed", seed, 0, _checks.MOST_U64)
        fields = {"precision": np.dtype(dtype).itemsize, "seed": seed}
        self._adopt(_native.make_network(_checks.text("config", config), b"the config", fields))

    def _adopt(self, handle: _native.Handle) -> "Network":
        info, weights = _native.describe_network(handle)
        self._handle = handle
        self.weights: Array = np.frombuffer(weights, np.float64)
        self.image_shape: tuple[int, int, int] = (info["channels"], info["height"], info["width"])
        self.output_count: int = info["outputs"]
        self.layer_count: int = info["layers"]
        self.dtype: np.dtype[Any] = np.dtype(f"f{info['precision']}")
        return self

    @classmethod
    def open(cls, path: FilePath) -> "Network":
        """Read the network in a .qrn file, such as one from `quern cnn train`."""
        name = _checks.path("path", path)
        file = Path(os.fsdecode(name)).read_bytes()
        return cls.__new__(cls)._adopt(_native.load_network(file, name, None))

    def save(self, path: FilePath) -> None:
        """Write a .qrn file, which replaces what is there only once it is complete."""
        _native.save_network(self._handle, _checks.path("path", path))

    def with_weights(self, weights: ArrayLike) -> "Network":
        """A network like this one, but with these weights."""
        vector = _numbers("weights", weights, self.weights.shape)
        handle = _native.load_network(self.__getstate__(), b"the network", vector)
        return type(self).__new__(type(self))._adopt(handle)

    def __getstate__(self) -> bytes:
        return _native.network_bytes(self._handle)

    def __setstate__(self, file: bytes) -> None:
        self._adopt(_native.load_network(file, b"the pickled network", None))

    def __repr__(self) -> str:
        sizes = f"{self.image_shape} to {self.output_count} outputs"
        return f"<quern.Network: {sizes}, {len(self.weights):,} parameters, {self.dtype}>"

    def _samples(self, images: ArrayLike, targets: ArrayLike | None = None) -> _Samples:
        pixels = _numbers("images", images)
        if pixels.ndim == 3 and self.image_shape[0] == 1:
            pixels = pixels[:, np.newaxis]
        if pixels.shape[1:] != self.image_shape or not len(pixels):
            wanted = ", ".join(map(str, self.image_shape))
            raise InputError(
                f"images must have the shape (count, {wanted}) with a count of at least 1, "
                f"not {np.shape(images)}"
            )
        kind = pixels.dtype.name if pixels.dtype.name in _PIXEL_TYPES else "float64"
        count, labels, values = len(pixels), None, None
        if targets is not None and np.ndim(targets) == 1:
            labels = np.require(_numbers("labels", targets), np.int64, ["C", "A"])
            if not np.array_equal(labels, _numbers("labels", targets, (count,))):
                raise InputError("labels must be whole numbers; give targets two dimensions")
        elif targets is not None:
            values = _numbers("targets", targets, (count, self.output_count))
        return count, np.require(pixels, kind, ["C", "A"]), _PIXEL_TYPES[kind], labels, values

    def _evaluator(
        self, *, loss: str | None = None, threads: int | None = None, memory: int | None = None
    ) -> _native.Handle:
        fields = {"threads": _checks.threads(threads)}
        if loss is not None:
            fields["loss"] = _checks.choice("loss", loss, _LOSSES) + 1
        if memory is not None:
            fields["memory"] = _checks.integer("memory", memory, 1, _checks.MOST_U64)
        return _native.make_evaluator(self._handle, fields)

    def _run(
        self,
        task: str,
        samples: _Samples,
        out: Array,
        options: dict[str, Any],
        others: _Samples | None = None,
        layer: int = 0,
    ) -> Array:
        with Watcher(options.pop("progress", None)) as watcher:
            evaluator = self._evaluator(**options)
            _native.run_network(evaluator, task, samples, others, None, layer, out, watcher)
        return out

    def outputs(self, images: ArrayLike, **options: Any) -> Array:
        """The last layer's values, of the shape (count, outputs)."""
        samples = self._samples(images)
        return self._run("outputs", samples, np.empty((samples[0], self.output_count)), options)

    def predict(self, images: ArrayLike, **options: Any) -> Array:
        """The label of each image's largest output."""
        samples = self._samples(images)
        return self._run("labels", samples, np.empty(samples[0], np.int64), options)

    def loss(self, images: ArrayLike, targets: ArrayLike, **options: Any) -> float:
        """The mean loss, with no penalty."""
        return float(self._run("loss", self._samples(images, targets), np.empty(1), options)[0])

    def gradient(self, images: ArrayLike, targets: ArrayLike, **options: Any) -> Array:
        """The gradient of the mean loss by the weights."""
        samples = self._samples(images, targets)
        return self._run("gradient", samples, np.empty(len(self.weights)), options)

    def gradients(self, images: ArrayLike, targets: ArrayLike, **options: Any) -> Array:
        """The gradient of each image's own loss, of the shape (count, parameters)."""
        samples = self._samples(images, targets)
        out = np.empty((samples[0], len(self.weights)), self.dtype)
        return self._run("gradients", samples, out, options)

    def gradient_norms(self, images: ArrayLike, targets: ArrayLike, **options: Any) -> Array:
        """The Euclidean norms of those gradients, which are never stored."""
        samples = self._samples(images, targets)
        return self._run("norms", samples, np.empty(samples[0]), options)

    def kernel(
        self,
        images: ArrayLike,
        others: ArrayLike | None = None,
        *,
        trace: bool = False,
        **options: Any,
    ) -> Array:
        """The empirical tangent kernel between the images and the others, or themselves.

        Its shape is (count, outputs, others, outputs), or with `trace` (count, others).
        """
        samples = self._samples(images)
        second = None if others is None else self._samples(others)
        rows, columns, outputs = samples[0], (second or samples)[0], self.output_count
        out = np.empty((rows, columns) if trace else (rows, outputs, columns, outputs), self.dtype)
        return self._run("trace" if trace else "kernel", samples, out, options, second)

    def jacobian(self, images: ArrayLike, layer: int | None = None, **options: Any) -> Array:
        """The outputs' derivative by the weights, of the shape (count, outputs, parameters).

        Given a layer, counted from 0, it is by that layer's values before ReLU instead, and of the
        shape (count, outputs, channels, height, width).
        """
        samples = self._samples(images)
        rows = samples[0], self.output_count
        if layer is None:
            out = np.empty((*rows, len(self.weights)), self.dtype)
            return self._run("jacobian", samples, out, options)
        layer = _checks.integer("layer", layer, 0, self.layer_count - 1)
        shape = _native.describe_layer(self._handle, layer).values()
        out = np.empty((*rows, *shape), self.dtype)
        return self._run("layer", samples, out, options, layer=layer)

    def linearize(
        self, images: ArrayLike, *, progress: Progress = None, **options: Any
    ) -> "Linearization":
        """Prepare for products with the Jacobian on these images, which never build it."""
        samples = self._samples(np.array(images))
        return Linearization(self, self._evaluator(**options), samples, progress)


class Linearization:
    """Products with a network's Jacobian J on fixed images, from Network.linearize()."""

    def __init__(
        self, network: Network, evaluator: _native.Handle, samples: _Samples, progress: Progress
    ) -> None:
        # The evaluator reads the samples again for some products.
        self._evaluator, self._samples, self._progress = evaluator, samples, progress
        self._inputs, self._outputs = network.weights.shape, (samples[0], network.output_count)
        self._lock, self._process = threading.Lock(), os.getpid()
        with Watcher(progress) as watcher:
            _native.run_network(evaluator, "linearize", samples, None, None, 0, None, watcher)

    def _multiply(self, task: str, vector: Array, shape: tuple[int, ...]) -> Array:
        if os.getpid() != self._process:
            raise Error("a linearization does not survive a fork; make another in this process")
        out = np.empty(shape)
        with self._lock, Watcher(self._progress) as watcher:
            _native.run_network(self._evaluator, task, None, None, vector, 0, out, watcher)
        return out

    def jv(self, v: ArrayLike) -> Array:
        """J v, of the shape (count, outputs), for a vector like the weights."""
        return self._multiply("jv", _numbers("v", v, self._inputs), self._outputs)

    def jtv(self, u: ArrayLike) -> Array:
        """J' u, a vector like the weights, for u of the shape (count, outputs)."""
        return self._multiply("jtv", _numbers("u", u, self._outputs), self._inputs)

    def gauss_newton(self, v: ArrayLike) -> Array:
        """J' H J v / count, where H is the loss's Hessian by the outputs."""
        return self._multiply("gauss_newton", _numbers("v", v, self._inputs), self._inputs)
