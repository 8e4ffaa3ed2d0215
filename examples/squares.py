"""Squares some numbers on the first OpenCL device. Nothing here is particular to Ferrocl."""

import sys

import numpy as np
import pyopencl as cl

SOURCE = "kernel void square(global uint *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }"

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
numbers = np.arange(4096, dtype=np.uint32)
squares = np.empty_like(numbers)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers)
cl.Kernel(cl.Program(context, SOURCE).build(), "square")(queue, numbers.shape, None, buffer)
cl.enqueue_copy(queue, squares, buffer)
if not np.array_equal(squares, numbers**2):
    sys.exit("The squares are wrong.")
print(f"{context.devices[0].name} got {numbers.size} squares right.")
