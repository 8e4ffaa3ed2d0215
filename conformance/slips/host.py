"""What the programs share: a context on the first GPU, and short forms of the usual calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Range = int | tuple[int, ...] | None


class WrongResult(Exception):
    """The program ran to its end, and its result is not the expected one."""


class Gpu:
    """`slip` says whether the program is to make its mistake. Kernels see it as `SLIP`."""

    def __init__(self, slip: bool) -> None:
        self.slip = slip
        self.device = cl.get_platforms()[0].get_devices(cl.device_type.GPU)[0]
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)

    def new_queue(self, properties: int = 0) -> cl.CommandQueue:
        return cl.CommandQueue(self.context, properties=properties)

    def build(self, source: str, options: str = "") -> cl.Program:
        return cl.Program(self.context, source).build(f"-DSLIP={self.slip:d} {options}")

    def kernel(self, source: str, options: str = "") -> cl.Kernel:
        (kernel,) = self.build(source, options).all_kernels()
        return kernel

    def launch(
        self,
        kernel: str | cl.Kernel,
        size: Range,
        group: Range,
        *arguments: object,
        queue: cl.CommandQueue | None = None,
        after: cl.Event | None = None,
    ) -> cl.Event:
        """Enqueues a kernel, or the only one of a source. Numbers go as `int` and `float`."""
        if isinstance(kernel, str):
            kernel = self.kernel(kernel)
        narrow: dict[type, Callable[[Any], object]] = {int: np.int32, float: np.float32}
        for index, value in enumerate(arguments):
            kernel.set_arg(index, narrow[type(value)](value) if type(value) in narrow else value)
        sizes = [(it,) if isinstance(it, int) else it for it in (size, group)]
        waits = [after] if after else []
        return cl.enqueue_nd_range_kernel(queue or self.queue, kernel, *sizes, wait_for=waits)

    def upload(self, values: Array, flags: int = cl.mem_flags.READ_WRITE) -> cl.Buffer:
        return cl.Buffer(self.context, flags | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)

    def wrap(self, values: Array) -> cl.Buffer:
        return cl.Buffer(self.context, cl.mem_flags.USE_HOST_PTR, hostbuf=values)

    def zeros(self, count: int, dtype: DTypeLike = np.int32) -> cl.Buffer:
        return self.upload(np.zeros(count, dtype))

    def allocate(self, size: int, flags: int = cl.mem_flags.READ_WRITE) -> cl.Buffer:
        return cl.Buffer(self.context, flags, size)

    def download(
        self, buffer: cl.Buffer, dtype: DTypeLike = np.int32, queue: cl.CommandQueue | None = None
    ) -> Array:
        values = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(queue or self.queue, values, buffer)
        return values

    def map(self, buffer: cl.Buffer, flags: int, **options: object) -> Array:
        """Maps a whole buffer as an array of `int`."""
        shape = (buffer.size // 4,)
        mapped: Array
        mapped, _ = cl.enqueue_map_buffer(self.queue, buffer, flags, 0, shape, np.int32, **options)
        return mapped

    def unmap(self, mapped: Any) -> None:
        mapped.base.release(self.queue).wait()

    def image(self, pixels: Array, channel_type: int = cl.channel_type.FLOAT) -> cl.Image:
        """A 2D image with one channel."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        form = cl.ImageFormat(cl.channel_order.R, channel_type)
        return cl.create_image(self.context, flags, form, pixels.shape[::-1], hostbuf=pixels)

    def pixels(self, image: cl.Image, dtype: DTypeLike = np.float32) -> Array:
        values = np.empty(image.shape[::-1], dtype)
        cl.enqueue_copy(self.queue, values, image, origin=(0, 0), region=image.shape)
        return values

    def apply(
        self, expression: str, *inputs: Array, to: DTypeLike = np.float32, options: str = ""
    ) -> Array:
        """Computes an expression of `x`, `y` and `z` for each element of up to three arrays."""
        names = {"f4": "float", "i4": "int", "u4": "uint", "u1": "uchar"}
        result, *types = (names[np.dtype(it).str[1:]] for it in [to, *(x.dtype for x in inputs)])
        parameters = "".join(f", global const {it} *{x}s" for it, x in zip(types, "xyz"))
        loads = "".join(f"{it} {x} = {x}s[i]; " for it, x in zip(types, "xyz"))
        source = f"""kernel void apply(global {result} *out{parameters}) {{
            size_t i = get_global_id(0); {loads}
            out[i] = {expression};
        }}"""
        out, buffers = self.zeros(inputs[0].size, to), [self.upload(it) for it in inputs]
        self.launch(self.kernel(source, options), inputs[0].size, None, out, *buffers)
        return self.download(out, to)

    def earlier_work(self) -> None:
        """Uses memory of every kind, as the earlier steps of an application would have.

        A GPU's memory often holds zeros in a process that has done nothing else.
        """
        source = """
        kernel void earlier(global int *out, int n) {
            local int shared[4096];
            int own[256], l = get_local_id(0);
            for (int i = l; i < 4096; i += 64) shared[i] = 0x4b4b4b4b + i;
            for (int i = 0; i < n; i++) own[i] = 0x4b4b4b4b + i;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = shared[l * 61] | own[l * 3 % n];
        }"""
        self.kept = self.zeros(1)
        self.download(self.kept)
        items = 64 * self.device.max_compute_units * 4
        scratch = self.upload(np.full(max(items, 1 << 16), 0x4B4B4B4B, np.int32))
        self.launch(source, items, 64, scratch, 256).wait()
        scratch.release()


def integers(count: int, below: int = 100, dtype: DTypeLike = np.int32) -> Array:
    return np.random.default_rng(count).integers(0, below, count).astype(dtype)


def floats(count: int, low: float = 0, high: float = 1) -> Array:
    return np.random.default_rng(count).uniform(low, high, count).astype(np.float32)


def expect(found: ArrayLike, wanted: ArrayLike, relative: float = 0, absolute: float = 0) -> None:
    if not np.allclose(found, wanted, relative, absolute):
        raise WrongResult
