"""PyOpenCL's arrays, reductions, scans and sorts against NumPy."""

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyopencl import array, clmath
from pyopencl.algorithm import RadixSort, copy_if

pytestmark = pytest.mark.filterwarnings("error::pyopencl.CompilerWarning")

SIZE = 100_003


@pytest.fixture(scope="module")
def queue():
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))


@pytest.fixture
def integers():
    return np.random.default_rng(1).integers(0, 10_000, SIZE, np.int32)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_arithmetic(queue, dtype):
    a, b = np.random.default_rng(1).uniform(1, 2, (2, SIZE)).astype(dtype)
    x, y = array.to_device(queue, a), array.to_device(queue, b)
    found = (2 * x + y / x) * clmath.exp(-y)
    assert_allclose(found.get(), (2 * a + b / a) * np.exp(-b), rtol=20 * np.finfo(dtype).eps)


def test_atan_is_as_close_as_pyopencls_own_tests_ask(queue):
    x = np.linspace(-10, 10, SIZE, dtype=np.float32)
    found = clmath.atan(array.to_device(queue, x)).get()
    assert_allclose(found, np.arctan(np.float64(x)), rtol=0, atol=1.4e-7)


def test_reductions(queue, integers):
    values = array.to_device(queue, integers)
    assert array.sum(values).get() == integers.sum()
    assert array.max(values).get() == integers.max()


def test_scan(queue, integers):
    assert_array_equal(array.cumsum(array.to_device(queue, integers)).get(), integers.cumsum())


def test_compaction(queue, integers):
    kept, count, _ = copy_if(array.to_device(queue, integers), "ary[i] % 3 == 0")
    assert_array_equal(kept.get()[: count.get()], integers[integers % 3 == 0])


def test_sort(queue, integers):
    sort = RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    (keys,), _ = sort(array.to_device(queue, integers), key_bits=14)
    assert_array_equal(keys.get(), np.sort(integers))
