//! The `order` check.

use std::cell::Cell;
use std::sync::mpsc;

use super::*;

const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
const ITEMS: usize = 64;

/// Calls an extension's function, whose type is named.
macro_rules! call {
    ($type:ident($($argument:expr),*)) => {{
        let function = extension::<$type>(stringify!($type).trim_end_matches("_t")).unwrap();
        // SAFETY: the tests pass what the extension allows.
        unsafe { function($($argument),*) }
    }};
}

/// Two in-order queues, one that is out of order, and a buffer of twice [`ITEMS`] integers.
struct Bench {
    checked: Checked,
    queues: [Owned; 3],
    buffer: Owned,
}

/// Runs `body` in both tiers, and once shaken.
fn with_bench(body: impl FnOnce(&Bench)) {
    if is_child() {
        let checked = Checked::new();
        let queues = [0, 0, OUT_OF_ORDER].map(|modes| checked.rig.new_queue(modes));
        let buffer = checked.rig.zeros::<i32>(2 * ITEMS).memory;
        return body(&Bench { checked, queues, buffer });
    }
    for (checks, tier, seed) in
        [("1", "llvm", "0"), ("order", "cranelift", "0"), ("1", "cranelift", "3")]
    {
        rerun(&[("FERROCL_CHECK", checks), ("FERROCL_TIER", tier), ("FERROCL_SHAKE", seed)]);
    }
}

impl Bench {
    /// A kernel whose work-item `i` has the buffer as `x`. Its name is new, so it is reported anew.
    fn kernel(&self, statement: &str) -> Owned {
        self.kernel_on("global int *x", &self.buffer, statement)
    }

    fn kernel_on(&self, parameter: &str, memory: &Owned, statement: &str) -> Owned {
        thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
        let name = format!("k{}", COUNT.replace(COUNT.get() + 1));
        let source = format!(
            "kernel void {name}({parameter}, global int *own) {{\nint i = get_global_id(0);\n{statement};\n}}"
        );
        let (rig, kernel) = (&self.checked.rig, self.checked.rig.kernel(source));
        set_arguments(&kernel, &[memory, &*std::mem::ManuallyDrop::new(rig.zeros::<i32>(ITEMS))]);
        kernel
    }

    fn launch(&self, queue: usize, kernel: &Owned, after: &[&Owned]) -> Owned {
        let (queue, after) = (self.queues[queue].raw, WaitList::of(after));
        let (count, list) = (after.count(), after.address());
        with_event(|event| {
            cl!(clEnqueueNDRangeKernel(
                queue,
                kernel.raw,
                1,
                null(),
                &ITEMS,
                null(),
                count,
                list,
                event
            ))
        })
        .unwrap()
    }

    fn fill(&self, queue: usize, memory: &Owned, offset: usize) -> Owned {
        let (queue, zero) = (self.queues[queue].raw, [0u8].as_ptr().cast());
        with_event(|event| {
            cl!(clEnqueueFillBuffer(queue, memory.raw, zero, 1, offset, 4, 0, null(), event))
        })
        .unwrap()
    }

    /// Moves the buffer's first integer without blocking.
    fn transfer(&self, queue: usize, reads: bool, host: &Cell<i32>, after: &[&Owned]) -> Owned {
        let (queue, memory, after) = (self.queues[queue].raw, self.buffer.raw, WaitList::of(after));
        let (host, count, list) = (host.as_ptr().cast(), after.count(), after.address());
        with_event(|event| match reads {
            true => {
                cl!(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, 4, host, count, list, event))
            }
            false => {
                cl!(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, 4, host, count, list, event))
            }
        })
        .unwrap()
    }

    /// Waits for everything, and takes the reports.
    fn reports(&self) -> Vec<String> {
        self.queues.iter().for_each(|queue| check(cl!(clFinish(queue.raw))));
        self.checked.reports()
    }

    /// Checks that there is one report, with these words, or none if there are no words.
    #[track_caller]
    fn expect(&self, words: &str) {
        let reports = self.reports();
        let is_right = match &reports[..] {
            [] => words.is_empty(),
            [report] => {
                !words.is_empty()
                    && report.starts_with("ferrocl: order: ")
                    && report.contains(words)
            }
            _ => false,
        };
        assert!(is_right, "not `{words}` but {reports:#?}");
    }
}

#[test]
fn kernels_are_compared_byte_by_byte() {
    with_bench(|bench| {
        bench.launch(0, &bench.kernel("x[i + 5] = 1"), &[]);
        bench.launch(1, &bench.kernel("own[i] = x[i]"), &[]);
        let report = "ferrocl: order: kernel 'k1', <source>:3:10: nothing orders the read at offset 20 of \
            argument 'x' with the write through argument 'x' by kernel 'k0', <source>:3:10, which was \
            enqueued earlier in another queue\n     3 | own[i] = x[i];\n     3 | x[i + 5] = 1;";
        assert_eq!(bench.reports(), [report]);
        for (one, other, words) in [
            ("x[i] = 1", "x[64 + i] = 2", ""),
            ("x[2 * i] = 1", "x[2 * i + 1]++", ""),
            ("((global int2 *)x)[i].x = 1", "((global int2 *)x)[i].y = 1", ""),
            ("((global char *)x)[2 * i] = 1", "own[i] = ((global char *)x)[2 * i + 1]", ""),
            ("own[i] = x[i]", "own[i] = x[0]", ""),
            ("if (own[i]) x[i] = 1", "x[i] = 2", ""),
            ("atomic_inc(x)", "atomic_add(x, 2)", ""),
            (
                "atomic_inc(x + 1)",
                "own[i] = x[1]",
                "read at offset 4 of argument 'x' with the atomic",
            ),
            ("x[i] = 1", "x[63 + i] = 2", "write at offset 252"),
            (
                "own[i] = x[i * 37 % 128]",
                "if (i == 9) x[74] = 2",
                "enqueued earlier in the same queue",
            ),
        ] {
            let kernels = [one, other].map(|statement| bench.kernel(statement));
            kernels.iter().for_each(|kernel| drop(bench.launch(2, kernel, &[])));
            bench.expect(words);
        }
    });
}

#[test]
fn events_barriers_and_what_the_host_has_learnt_give_order() {
    type Link = fn(&Bench, Owned) -> Option<Owned>;
    fn no_event<T>(_: T) -> Option<Owned> {
        None
    }
    // The queues of a writer and of a reader, what comes between them, and whether that orders them.
    let links: [(usize, usize, Link, bool); 14] = [
        (0, 0, |_, _| None, true),
        (0, 1, |_, first| Some(first), true),
        (0, 1, |it, _| Some(marker(&it.queues[0], &[])), true),
        (2, 2, |it, _| Some(marker(&it.queues[2], &[])), true),
        (2, 2, |it, _| no_event(marker(&it.queues[2], &[])), false),
        (2, 2, |it, _| no_event(cl!(clEnqueueBarrier(it.queues[2].raw))), true),
        (0, 1, |it, _| no_event(cl!(clFinish(it.queues[0].raw))), true),
        (0, 1, |it, _| no_event(cl!(clFinish(it.queues[1].raw))), false),
        (0, 1, |it, _| no_event(cl!(clFlush(it.queues[0].raw))), false),
        (0, 1, |it, first| no_event(wait(&marker(&it.queues[2], &[&first]))), true),
        (2, 1, |it, _| no_event(wait(&it.fill(2, &it.buffer, 400))), false),
        (
            0,
            1,
            |_, first| {
                eventually(|| status_of(&first) == CL_COMPLETE);
                None
            },
            true,
        ),
        (
            0,
            1,
            |_, first| {
                let (tell, told) = mpsc::channel();
                on_status(&first, CL_COMPLETE, move |status| tell.send(status).unwrap());
                no_event(told.recv())
            },
            true,
        ),
        (
            0,
            1,
            |it, first| {
                let gate = it.checked.rig.user_event();
                let (gated, tell) = (marker(&it.queues[2], &[&gate]), move |_| complete(&gate));
                on_status(&first, CL_COMPLETE, tell);
                Some(gated)
            },
            true,
        ),
    ];
    with_bench(|bench| {
        for (from, to, link, is_ordered) in links {
            let [writer, reader] = ["x[i] = 1", "own[i] = x[i]"].map(|it| bench.kernel(it));
            let awaited = link(bench, bench.launch(from, &writer, &[]));
            bench.launch(to, &reader, &Vec::from_iter(&awaited));
            bench.expect(if is_ordered { "" } else { "nothing orders the read" });
        }
    });
}

#[test]
fn transfers_maps_sub_buffers_images_and_shared_memory_count() {
    with_bench(|bench| {
        let (rig, memory, queue) = (&bench.checked.rig, bench.buffer.raw, bench.queues[1].raw);
        let region = [256usize, 128];
        let kind = CL_BUFFER_CREATE_TYPE_REGION;
        let part = Owned::memory(
            cl_create!(clCreateSubBuffer(memory, 0, kind, region.as_ptr().cast())).unwrap(),
        );
        for (index, words) in
            [(64, "at offset 256 of argument 'x' with the write by clEnqueueFillBuffer"), (0, "")]
        {
            bench.launch(0, &bench.kernel(&format!("x[{index} + i] = 1")), &[]);
            bench.fill(1, &part, 0);
            bench.expect(words);
        }

        bench.fill(0, &bench.buffer, 8);
        let map = |flags| {
            cl_create!(clEnqueueMapBuffer(
                queue,
                memory,
                CL_TRUE,
                flags,
                0,
                16,
                0,
                null(),
                null_mut()
            ))
            .unwrap()
        };
        let unmap = |address| {
            check(cl!(clEnqueueUnmapMemObject(queue, memory, address, 0, null(), null_mut())))
        };
        let address = map(CL_MAP_READ);
        let reports = bench.reports();
        assert!(reports.iter().any(|it| {
            it.contains("order: clEnqueueMapBuffer: nothing orders the read at offset 8")
        }));
        unmap(address);
        unmap(map(CL_MAP_WRITE));
        wait(&bench.transfer(0, true, &Cell::new(0), &[])).unwrap();
        let reports = bench.reports();
        assert!(
            reports.iter().any(|it| it.contains("with the write by clEnqueueUnmapMemObject")),
            "{reports:?}"
        );

        let image =
            rig.image(CL_MEM_OBJECT_IMAGE2D, (CL_R, CL_FLOAT), [ITEMS, 2, 0], &[0f32; 2 * ITEMS]);
        let sample = "own[i] = read_imagef(x, CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP, (float2)(0.5f, 0.75f)).x";
        for (row, words) in [(0, ""), (1, "read at offset 384 of argument 'x'")] {
            let write = format!("write_imagef(x, (int2)(i, {row}), (float4)1)");
            bench.launch(0, &bench.kernel_on("write_only image2d_t x", &image, &write), &[]);
            bench.launch(1, &bench.kernel_on("read_only image2d_t x", &image, sample), &[]);
            bench.expect(words);
        }

        // The kernel finds the allocation through a pointer in memory.
        let shared = cl!(clSVMAlloc(rig.context.raw, CL_MEM_SVM_FINE_GRAIN_BUFFER, 8 * ITEMS, 0));
        let holder = rig.buffer(&[shared.addr()]).memory;
        for (offset, words) in [
            (4 * ITEMS, ""),
            (8, "offset 8 of an allocation with the write by clEnqueueSVMMemFill"),
        ] {
            bench.launch(
                0,
                &bench.kernel_on("global ulong *x", &holder, "((global int *)*x)[i] = 1"),
                &[],
            );
            let (target, zero) = (shared.wrapping_byte_add(offset), [0u8].as_ptr().cast());
            check(cl!(clEnqueueSVMMemFill(queue, target, zero, 1, 4, 0, null(), null_mut())));
            bench.expect(words);
        }

        // A new buffer at the address of one that is gone has nothing to do with that.
        (0..20).for_each(|turn| drop(bench.fill(turn % 2, &fresh(rig, 4096), 0)));
        bench.expect("");
    });
}

#[test]
fn a_command_buffer_is_checked_within_and_as_a_whole() {
    with_bench(|bench| {
        for (queue, waits, words) in
            [(0, false, ""), (2, true, ""), (2, false, "recorded earlier in the command buffer")]
        {
            let buffer =
                call!(clCreateCommandBufferKHR_t(1, &bench.queues[queue].raw, null(), null_mut()));
            let mut points = Vec::new();
            for kernel in ["x[i] = 1", "own[i] = x[i]"].map(|it| bench.kernel(it)) {
                let (mut point, count, list) = (0, points.len() as cl_uint, or_null(&points));
                check(call!(clCommandNDRangeKernelKHR_t(
                    buffer,
                    null_mut(),
                    null(),
                    kernel.raw,
                    1,
                    null(),
                    &ITEMS,
                    null(),
                    count,
                    list,
                    &mut point,
                    null_mut()
                )));
                points.extend(waits.then_some(point));
            }
            check(call!(clFinalizeCommandBufferKHR_t(buffer)));
            let enqueue = || {
                check(call!(clEnqueueCommandBufferKHR_t(
                    0,
                    null_mut(),
                    buffer,
                    0,
                    null(),
                    null_mut()
                )))
            };
            enqueue();
            bench.expect(words);
            enqueue();
            wait(&bench.transfer(1, true, &Cell::new(0), &[])).unwrap();
            bench.expect("with the read by clEnqueueReadBuffer, which was enqueued later");
            check(call!(clReleaseCommandBufferKHR_t(buffer)));
        }
    });
}

#[test]
fn the_host_must_leave_the_memory_of_a_pending_transfer_alone() {
    with_bench(|bench| {
        let (rig, host) = (&bench.checked.rig, Cell::new(1));
        // Commands may hand the same bytes on, and the host has them back after a wait.
        for reads in [false, true, true, false, true] {
            bench.transfer(0, reads, &host, &[]);
            bench.launch(0, &bench.kernel("x[i]++"), &[]);
        }
        wait(&marker(&bench.queues[0], &[])).unwrap();
        assert_eq!(host.replace(7), 4);
        bench.transfer(0, false, &host, &[]);
        bench.expect("");

        bench.transfer(0, false, &host, &[]);
        host.set(8);
        bench.expect("clEnqueueWriteBuffer: the host has changed the 4 bytes that this non-blocking command reads");

        let gate = rig.user_event();
        bench.transfer(0, true, &host, &[&gate]);
        host.set(9);
        complete(&gate);
        bench.expect("clEnqueueReadBuffer: the host has changed the 4 bytes that this non-blocking command writes");

        bench.transfer(0, true, &host, &[]);
        let copy = cl_create!(clCreateBuffer(
            rig.context.raw,
            CL_MEM_COPY_HOST_PTR,
            4,
            host.as_ptr().cast()
        ));
        drop(Owned::memory(copy.unwrap()));
        bench.expect("the host has made a memory object from the 4 bytes");
    });
}

#[test]
fn a_long_run_without_a_wait_keeps_its_memory_bounded() {
    if !is_child() {
        return drop(rerun(&[("FERROCL_CHECK", "order")]));
    }
    let checked = Checked::new();
    let queues = [0, 0, OUT_OF_ORDER].map(|modes| checked.rig.new_queue(modes));
    let bench = Bench { buffer: fresh(&checked.rig, 1 << 20), checked, queues };
    let pages = || {
        let text = std::fs::read_to_string("/proc/self/statm").unwrap();
        text.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    };
    let fill = |range: std::ops::Range<usize>| {
        range.for_each(|at| drop(bench.fill(0, &bench.buffer, 4 * at)))
    };
    fill(0..5000);
    let before = pages();
    fill(5000..25_000);
    assert!(pages() < before + 512, "from {before} to {}", pages());
    (30_000..31_000).for_each(|at| drop(bench.fill(2, &bench.buffer, 4 * at)));
    bench.fill(1, &bench.buffer, 4 * 30_990);
    bench.expect(
        "clEnqueueFillBuffer: nothing orders the write at offset 123960 of its memory object",
    );
}
