"""Times generated kernels of several shapes from source to result, on the first device.

The arguments are numbers of statements. Set FERROCL_CACHE_DIR=off to time the compiler.
"""

import sys
import time
from collections.abc import Callable

import pyopencl as cl


def lines(count: int, line: Callable[[int], str]) -> str:
    return "\n".join(map(line, range(count)))


def kernel(body: str, name: str = "k") -> str:
    start = "uint id = get_global_id(0), x = o[id], y = x ^ 5; float f = x;"
    return f"kernel void {name}(global uint *o) {{ {start}\n{body}\no[id] = x + y + (uint)f; }}\n"


def statements(line: Callable[[int], str]) -> Callable[[int], str]:
    return lambda count: kernel(lines(count, line))


def live_values(count: int) -> str:
    values = lines(count // 2, lambda i: f"uint v{i} = o[{i}] * x;")
    return kernel(values + lines(count // 2, lambda i: f"if (y & {i}) o[{i}] = y += v{i};"))


def variables(count: int) -> str:
    steps = lines(count, lambda i: f"if (v{i * 7 % 200} & {i}) v{i % 200} += v{i * 13 % 200} * 3;")
    start = lines(200, lambda i: f"uint v{i} = o[{i}];")
    return kernel(start + steps + lines(200, lambda i: f"y += v{i};"))


def barriers(count: int) -> str:
    step = "s[get_local_id(0)] = x; barrier(CLK_LOCAL_MEM_FENCE); x += s[{}];"
    return kernel("local uint s[16];" + lines(count // 3, lambda i: step.format(i % 16)))


def switch(count: int) -> str:
    cases = lines(count, lambda i: f"case {i * 3}: y = y * {i} + o[{i}]; break;")
    return kernel(f"switch (x) {{ {cases} }}")


def call_chain(count: int) -> str:
    links = lines(count, lambda i: f"uint f{i + 1}(uint x) {{ return f{i}(x * {i}) + 1; }}")
    leaf = "uint f0(uint x) { return x + get_global_id(0); }"
    return leaf + links + kernel(f"x = f{count}(x);")


def kernels(count: int) -> str:
    body = lines(10, lambda i: f"x = x * {i + 3} + (x >> 3);")
    return lines(count // 10, lambda i: kernel(f"x += {i}; {body}", f"k{i}"))


def table(count: int) -> str:
    rows = lines(count, lambda i: "".join(f"{i * 50 + j}," for j in range(50)))
    return f"constant uint t[] = {{ {rows} }};" + kernel("x = t[x & 7];")


BUILT_INS = ["f = sin(f) + {};", "f = fmax(f, {});", "x = rotate(x, {}u);", "f = exp(f / {});"]

SHAPES: dict[str, Callable[[int], str]] = {
    "straight line": statements(lambda i: f"x = (x * {2 * i + 3} + y) ^ x >> {i % 31 + 1};"),
    "branches": statements(lambda i: f"if (x & {i}) x = x * {2 * i + 3} + y; else y += x ^ {i};"),
    "loops": statements(lambda i: f"for (uint j = 0; j < (y & 3); j++) x = x * {2 * i + 3} + j;"),
    "built-ins": statements(lambda i: BUILT_INS[i % 4].format(i)),
    "live values": live_values,
    "200 variables": variables,
    "barriers": barriers,
    "one switch": switch,
    "chain of calls": call_chain,
    "kernels of ten": kernels,
    "table, 50 a row": table,
}


def seconds(queue: cl.CommandQueue, source: str) -> float:
    zeros = bytes(4 * len(source))
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=zeros)
    start = time.perf_counter()
    # The bare classes, since PyOpenCL's own cache and generated callers would be timed too.
    program = cl._cl._Program(queue.context, source)
    program._build(b"-w")
    for each in program.all_kernels():
        each.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, each, (64,), (16,))
    queue.finish()
    return time.perf_counter() - start


def main() -> None:
    counts = [int(word) for word in sys.argv[1:]] or [5000, 20000]
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
    print(f"{'statements':16}" + "".join(f"{count:9}" for count in counts))
    for name, source in SHAPES.items():
        times = "".join(f"{seconds(queue, source(count)):7.1f} s" for count in counts)
        print(f"{name:16}{times}", flush=True)


if __name__ == "__main__":
    main()
