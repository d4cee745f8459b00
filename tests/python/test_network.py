"""A network's derivatives, against finite differences and products with the whole Jacobian."""

import os
import pickle
import signal

import numpy as np
import pytest
import quern
from numpy.testing import assert_allclose, assert_array_equal

CONFIG = """L = 2; LC = 1; LF = 1; wd_input = [6]; ht_input = [6]; ch_input = [1,3];
wd_pad_added = [1]; wd_filter = [3]; strides = [1]; wd_subimage_pool = [2]; full_neurons = [4];"""
IMAGES = np.random.default_rng(1).normal(size=(5, 1, 6, 6))
LABELS = np.array([0, 3, 1, 1, 2])


@pytest.fixture(scope="module")
def net():
    return quern.Network(CONFIG.replace("; ", ";\n"), dtype="float64")


def test_derivatives(net):
    random = np.random.default_rng(2)
    v, u = random.normal(size=len(net.weights)), random.normal(size=(5, 4))
    up, down = (net.with_weights(net.weights + step * v) for step in (1e-7, -1e-7))
    jacobian = net.jacobian(IMAGES)
    assert_allclose(jacobian @ v, (up.outputs(IMAGES) - down.outputs(IMAGES)) / 2e-7, atol=1e-5)
    for loss in ("squared", "cross-entropy"):
        slope = (up.loss(IMAGES, LABELS, loss=loss) - down.loss(IMAGES, LABELS, loss=loss)) / 2e-7
        assert net.gradient(IMAGES, LABELS, loss=loss) @ v == pytest.approx(slope, rel=1e-5)

    each = 2 * np.einsum("no,nop->np", net.outputs(IMAGES) - u, jacobian)
    assert_allclose(net.gradients(IMAGES, u), each, atol=1e-9)
    assert_allclose(net.gradient_norms(IMAGES, u), np.linalg.norm(each, axis=1))
    kernel = np.einsum("aop,bqp->aobq", jacobian, jacobian)
    assert_allclose(net.kernel(IMAGES, memory=1000), kernel, atol=1e-9)
    assert_allclose(
        net.kernel(IMAGES, IMAGES[:2], trace=True), np.einsum("aobo->ab", kernel)[:, :2]
    )

    images = IMAGES.copy()
    products = net.linearize(images, memory=1)
    images[:] = 0
    assert_allclose(products.jv(v), jacobian @ v)
    assert_allclose(products.jtv(u), np.einsum("no,nop->p", u, jacobian), atol=1e-9)
    twice = 2 * np.einsum("no,nop->p", jacobian @ v, jacobian) / 5
    assert_allclose(products.gauss_newton(v), twice, atol=1e-9)
    # A bias moves each value of its channel by as much as itself.
    assert_allclose(net.jacobian(IMAGES, 0).sum(axis=(3, 4)), jacobian[:, :, 27:30], atol=1e-9)


def test_copies_and_types(net):
    net.save("net.qrn")
    for copy in (quern.Network.open("net.qrn"), pickle.loads(pickle.dumps(net))):
        assert_array_equal(copy.outputs(IMAGES[:, 0]), net.outputs(IMAGES))
    assert_array_equal(net.predict(IMAGES), net.outputs(IMAGES).argmax(axis=1))
    single = quern.Network(CONFIG.replace("; ", ";\n")).with_weights(net.weights)
    assert single.jacobian(IMAGES).dtype == np.float32
    assert_allclose(single.jacobian(IMAGES), net.jacobian(IMAGES), atol=1e-5)


def test_wrong_arrays_are_refused(net):
    for call in (
        lambda: net.outputs(IMAGES[:, :, 1:]),
        lambda: net.outputs(IMAGES[:0]),
        lambda: net.outputs(IMAGES * np.nan),
        lambda: net.gradient(IMAGES, LABELS[1:]),
        lambda: net.gradient(IMAGES, LABELS + 0.5),
        lambda: net.gradient(IMAGES, LABELS + 9),
        lambda: net.jacobian(IMAGES, 2),
        lambda: net.with_weights([1]),
        lambda: net.linearize(IMAGES).jv([1]),
    ):
        with pytest.raises(quern.Error):
            call()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_replace_a_linearization(net):
    products = net.linearize(IMAGES, threads=2)
    expected = products.jv(net.weights)
    child = os.fork()
    if not child:
        try:
            signal.alarm(60)
            products = net.linearize(IMAGES, threads=2)
            os._exit(int(not np.array_equal(products.jv(net.weights), expected)))
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
