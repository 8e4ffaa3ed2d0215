"""Programs that take a command to be done, with nothing that makes it so."""

import numpy as np
import pyopencl as cl
from host import Gpu, expect
from pyopencl import map_flags

N = 8
OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
SOURCE = """
// It takes a GPU a millisecond or two before it reads its input.
kernel void slow_copy(global const int *in, global int *out, int zero) {
    uint i = get_global_id(0), state = i;
    for (int step = 0; step < 500000; step++) state = state * state + 12345;
    out[i] = in[i + state * zero];
}
kernel void copy(global const int *in, global int *out) {
    out[get_global_id(0)] = in[get_global_id(0)];
}"""


class _Pipeline:
    """Three buffers, of which the first holds sevens, with all first-use costs paid."""

    def __init__(self, gpu: Gpu) -> None:
        program = gpu.build(SOURCE)
        self.gpu, self.slow, self.quick = gpu, program.slow_copy, program.copy
        self.first = gpu.upload(np.full(N, 7, np.int32))
        self.second, self.third = gpu.zeros(N), gpu.zeros(N)
        self.other = gpu.new_queue()
        gpu.launch(self.slow, N, N, self.second, self.third, 0).wait()
        gpu.launch(self.quick, N, N, self.third, self.second, queue=self.other).wait()
        gpu.download(self.first)
        self.staging = gpu.allocate(4 * N, cl.mem_flags.ALLOC_HOST_PTR)
        self.pinned = gpu.map(self.staging, map_flags.READ | map_flags.WRITE)
        self.pinned[:] = 0

    def produce(self, queue: cl.CommandQueue | None = None) -> cl.Event:
        """Copies the first buffer to the second, slowly."""
        event = self.gpu.launch(self.slow, N, N, self.first, self.second, 0, queue=queue)
        (queue or self.gpu.queue).flush()
        return event

    def consume(self, queue: cl.CommandQueue, after: cl.Event | None = None) -> cl.Event:
        """Copies the second buffer to the third."""
        return self.gpu.launch(self.quick, N, N, self.second, self.third, queue=queue, after=after)


def result_of_a_read_used_at_once(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    work.produce()
    read = cl.enqueue_copy(gpu.queue, work.pinned, work.second, is_blocking=False)
    if not gpu.slip:
        read.wait()
    expect(work.pinned, 7)


def flush_in_place_of_finish(gpu: Gpu) -> None:
    work, result = _Pipeline(gpu), np.zeros(N, np.int32)
    work.produce()
    read = cl.enqueue_copy(gpu.queue, result, work.second, is_blocking=False)
    gpu.queue.flush() if gpu.slip else gpu.queue.finish()
    expect(result, 7)
    read.wait()


def wait_for_the_kernel_and_not_the_read(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    launch = work.produce()
    gpu.launch(work.slow, N, N, work.first, work.third, 0)
    read = cl.enqueue_copy(gpu.queue, work.pinned, work.second, is_blocking=False)
    (launch if gpu.slip else read).wait()
    expect(work.pinned, 7)


def finish_on_the_wrong_queue(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    work.produce(work.other)
    read = cl.enqueue_copy(work.other, work.pinned, work.second, is_blocking=False)
    (gpu.queue if gpu.slip else work.other).finish()
    expect(work.pinned, 7)
    read.wait()


def map_used_before_it_is_done(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    work.produce()
    expect(gpu.map(work.second, map_flags.READ, is_blocking=not gpu.slip), 7)


def staging_memory_reused_during_a_write(gpu: Gpu) -> None:
    work, writes = _Pipeline(gpu), []
    work.produce()
    for value, buffer in (1, work.second), (2, work.third):
        work.pinned[:] = value
        writes.append(cl.enqueue_copy(gpu.queue, buffer, work.pinned, is_blocking=not gpu.slip))
    expect([gpu.download(work.second), gpu.download(work.third)], [[1], [2]])


def plain_array_reused_during_a_write(gpu: Gpu) -> None:
    work, values, buffer = _Pipeline(gpu), np.ones(1 << 18, np.int32), gpu.zeros(1 << 18)
    work.produce()
    write = cl.enqueue_copy(gpu.queue, buffer, values, is_blocking=False)
    if not gpu.slip:
        write.wait()
    values[:] = 2
    expect(gpu.download(buffer), 1)


def kernels_on_two_queues(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    produced = work.produce()
    work.consume(work.other, None if gpu.slip else produced)
    expect(gpu.download(work.third, queue=work.other), 7)


def read_on_a_transfer_queue(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    work.produce()
    if not gpu.slip:
        gpu.queue.finish()
    expect(gpu.download(work.second, queue=work.other), 7)


def upload_on_a_transfer_queue(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    work.pinned[:] = 9
    gpu.launch(work.slow, N, N, work.first, work.first, 0, queue=work.other)
    write = cl.enqueue_copy(work.other, work.second, work.pinned, is_blocking=False)
    work.other.flush()
    work.consume(gpu.queue, None if gpu.slip else write)
    expect(gpu.download(work.third), 9)


def next_input_uploaded_over_the_one_in_use(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    produced = work.produce()
    cl.enqueue_copy(work.other, work.first, work.pinned, wait_for=[] if gpu.slip else [produced])
    expect(gpu.download(work.second), 7)


def buffer_cleared_on_another_queue(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    gpu.launch(work.slow, N, N, work.third, work.third, 0, queue=work.other)
    cleared = cl.enqueue_fill_buffer(work.other, work.second, np.int32(0), 0, 4 * N)
    work.other.flush()
    gpu.launch(work.quick, N, N, work.first, work.second, after=None if gpu.slip else cleared)
    work.other.finish()
    expect(gpu.download(work.second), 7)


def event_of_the_previous_round(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    previous = work.produce()
    cl.enqueue_fill_buffer(gpu.queue, work.first, np.int32(8), 0, 4 * N)
    current = work.produce()
    work.consume(work.other, previous if gpu.slip else current)
    expect(gpu.download(work.third, queue=work.other), 8)


def kernels_in_an_out_of_order_queue(gpu: Gpu) -> None:
    work, queue = _Pipeline(gpu), gpu.new_queue(OUT_OF_ORDER)
    produced = work.produce(queue)
    work.consume(queue, None if gpu.slip else produced)
    queue.finish()
    expect(gpu.download(work.third), 7)


def blocking_read_in_an_out_of_order_queue(gpu: Gpu) -> None:
    work, queue = _Pipeline(gpu), gpu.new_queue(OUT_OF_ORDER)
    produced = work.produce(queue)
    cl.enqueue_copy(queue, work.pinned, work.second, wait_for=[] if gpu.slip else [produced])
    expect(work.pinned, 7)


def marker_in_place_of_a_barrier(gpu: Gpu) -> None:
    work, queue = _Pipeline(gpu), gpu.new_queue(OUT_OF_ORDER)
    work.produce(queue)
    cl.enqueue_marker(queue) if gpu.slip else cl.enqueue_barrier(queue)
    work.consume(queue)
    queue.finish()
    expect(gpu.download(work.third), 7)


def time_asked_of_an_unfinished_launch(gpu: Gpu) -> None:
    work = _Pipeline(gpu)
    launch = work.produce(gpu.new_queue(cl.command_queue_properties.PROFILING_ENABLE))
    if not gpu.slip:
        launch.wait()
    expect(launch.profile.end >= launch.profile.start, True)


def status_polled_only_until_submitted(gpu: Gpu) -> None:
    work, status = _Pipeline(gpu), cl.command_execution_status
    produced = work.produce()
    while produced.command_execution_status > (status.SUBMITTED if gpu.slip else status.COMPLETE):
        pass
    work.consume(work.other)
    expect(gpu.download(work.third, queue=work.other), 7)


def user_event_set_before_the_work_is_done(gpu: Gpu) -> None:
    work, ready = _Pipeline(gpu), cl.UserEvent(gpu.context)
    consumed = work.consume(work.other, ready)
    work.other.flush()
    produced = work.produce()
    if not gpu.slip:
        produced.wait()
    ready.set_status(cl.command_execution_status.COMPLETE)
    consumed.wait()
    expect(gpu.download(work.third), 7)


def halves_of_two_queues_overlap(gpu: Gpu) -> None:
    work, half = _Pipeline(gpu), N // 2
    nines = gpu.upload(np.full(N, 9, np.int32))
    gpu.download(nines)
    gpu.launch(work.slow, half + gpu.slip, None, work.first, work.second, 0)
    gpu.queue.flush()
    work.quick.set_args(nines, work.second)
    cl.enqueue_nd_range_kernel(work.other, work.quick, (half,), None, (half,)).wait()
    expect(gpu.download(work.second), [7] * half + [9] * half)
