"""Times CLBlast, clFFT and PyOpenCL on the first device, and checks their results with NumPy.

With no argument it lists the cases. With one, it prints that case's best time in milliseconds.
"""

import ctypes
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_float, c_size_t, c_void_p
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.testing import assert_allclose
from numpy.typing import NDArray
from pyopencl.algorithm import RadixSort
from pyopencl.array import Array, empty_like, to_device, zeros
from pyopencl.scan import InclusiveScanKernel

SECONDS = 3
ROW_MAJOR, NOT_TRANSPOSED = 101, 111
FORWARD, OUT_OF_PLACE = -1, 2

# What to time, which gives the array that it fills, and what that must hold.
Case = tuple[Callable[[], Array], NDArray[Any]]

generator = np.random.default_rng(1)


def succeed(status: int) -> None:
    if status != 0:
        raise RuntimeError(f"the library gave error {status}")


def handle(array: Array) -> c_void_p:
    assert isinstance(array.base_data, cl.MemoryObjectHolder)
    return c_void_p(array.base_data.int_ptr)


def product(queue: cl.CommandQueue, n: int, columns: int) -> Case:
    """A square matrix times a square matrix or a column."""
    a, b = generator.random((n, n), np.float32), generator.random((n, columns), np.float32)
    left, right, out = to_device(queue, a), to_device(queue, b), zeros(queue, b.shape, b.dtype)
    library, size = ctypes.CDLL("libclblast.so.1"), c_size_t(n)
    routine, shape = (
        (library.CLBlastSgemv, [NOT_TRANSPOSED, size, size])
        if columns == 1
        else (library.CLBlastSgemm, [NOT_TRANSPOSED, NOT_TRANSPOSED, size, size, size])
    )

    def operand(array: Array) -> tuple[c_void_p, c_size_t, c_size_t]:
        return handle(array), c_size_t(0), c_size_t(array.shape[1])

    def run() -> Array:
        operands = c_float(1), *operand(left), *operand(right), c_float(0), *operand(out)
        succeed(routine(ROW_MAJOR, *shape, *operands, byref(c_void_p(queue.int_ptr)), None))
        return out

    return run, a @ b


def fft(queue: cl.CommandQueue, n: int) -> Case:
    values = generator.uniform(-1, 1, (n, 2 * n)).astype(np.float32).view(np.complex64) / n
    signal = to_device(queue, values)
    spectrum: Array = empty_like(signal)
    library, plan, sizes = ctypes.CDLL("libclFFT.so.2"), c_size_t(), (c_size_t * 2)(n, n)
    succeed(library.clfftSetup(None))
    succeed(library.clfftCreateDefaultPlan(byref(plan), c_void_p(queue.context.int_ptr), 2, sizes))
    succeed(library.clfftSetResultLocation(plan, OUT_OF_PLACE))

    def run() -> Array:
        queues, events = (1, byref(c_void_p(queue.int_ptr))), (0, None, None)
        buffers = byref(handle(signal)), byref(handle(spectrum)), None
        succeed(library.clfftEnqueueTransform(plan, FORWARD, *queues, *events, *buffers))
        return spectrum

    return run, np.fft.fft2(values)


def sort(queue: cl.CommandQueue, n: int) -> Case:
    values = generator.integers(0, 1 << 16, n, np.int32)
    keys = to_device(queue, values)
    sorter: Any = RadixSort(queue.context, "int *keys", "keys[i]", ["keys"])
    return lambda: sorter(keys, key_bits=16)[0][0], np.sort(values)


def scan(queue: cl.CommandQueue, n: int) -> Case:
    values = generator.integers(0, 100, n, np.int32)
    terms, sums = to_device(queue, values), zeros(queue, n, np.int32)
    scanner: Any = InclusiveScanKernel(queue.context, values.dtype, "a + b", "0")
    return lambda: scanner(terms, sums), values.cumsum()


CASES: dict[str, Callable[[cl.CommandQueue], Case]] = {
    "CLBlast gemm 512": lambda queue: product(queue, 512, 512),
    "CLBlast gemv 2048": lambda queue: product(queue, 2048, 1),
    "clFFT 512 x 512": lambda queue: fft(queue, 512),
    "PyOpenCL sort 250000": lambda queue: sort(queue, 250_000),
    "PyOpenCL scan 4000000": lambda queue: scan(queue, 4_000_000),
}


def best_milliseconds(name: str) -> float:
    # Intel's runtime refuses a context that only a queue still holds.
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context)

    run, expected = CASES[name](queue)
    tolerance = 0 if expected.dtype.kind == "i" else 1e-4
    assert_allclose(run().get(), expected, tolerance, tolerance)
    times = []
    deadline = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < deadline:
        run()
        queue.finish()
        times.append(time.perf_counter() - start)
    assert_allclose(run().get(), expected, tolerance, tolerance)
    return 1e3 * min(times)


if __name__ == "__main__":
    print(best_milliseconds(sys.argv[1]) if sys.argv[1:] else "\n".join(CASES))
