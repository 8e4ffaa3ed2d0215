//! A device with its own memory, and the `mapping` check.

use crate::harness::*;

const GPU: (&str, &str) = ("FERROCL_PROFILE", "gpu");
const CHECK: (&str, &str) = ("FERROCL_CHECK", "mapping");
const GARBAGE: i32 = 0x7f7f_7f7f;

/// Two integers that a kernel can add one to.
struct Pair {
    rig: Rig,
    kernel: Owned,
}

type Ints = *mut [i32; 2];

fn get(address: Ints) -> [i32; 2] {
    // SAFETY: the tests keep the memory alive, even where they have no right to its contents.
    unsafe { address.read_volatile() }
}

fn set(address: Ints, values: [i32; 2]) {
    // SAFETY: as above.
    unsafe { address.write_volatile(values) }
}

impl Pair {
    fn new() -> Self {
        let rig = Rig::new();
        Self {
            kernel: rig.kernel("kernel void bump(global int *x) { x[get_global_id(0)]++; }"),
            rig,
        }
    }

    fn buffer(&self, flags: cl_mem_flags, host: Ints) -> Buffer<i32> {
        let mut buffer = self.rig.zeros::<i32>(2);
        let made = cl_create!(clCreateBuffer(self.rig.context.raw, flags, 8, host.cast()));
        buffer.memory = Owned::memory(made.unwrap());
        buffer
    }

    fn bump(&self, buffer: &Buffer<i32>) {
        self.rig.run(&self.kernel, &[2], &[], &[buffer]);
    }

    fn map(&self, buffer: &Buffer<i32>, flags: cl_map_flags) -> Ints {
        let (queue, memory) = (self.rig.queue.raw, buffer.memory.raw);
        cl_create!(clEnqueueMapBuffer(queue, memory, CL_TRUE, flags, 0, 8, 0, null(), null_mut()))
            .unwrap()
            .cast()
    }

    fn unmap(&self, buffer: &Buffer<i32>, address: Ints) {
        let (queue, memory) = (self.rig.queue.raw, buffer.memory.raw);
        check(cl!(clEnqueueUnmapMemObject(queue, memory, address.cast(), 0, null(), null_mut())));
        self.rig.finish();
    }

    fn write(&self, buffer: &Buffer<i32>, host: Ints) {
        let (queue, memory) = (self.rig.queue.raw, buffer.memory.raw);
        check(cl!(clEnqueueWriteBuffer(
            queue,
            memory,
            CL_TRUE,
            0,
            8,
            host.cast(),
            0,
            null(),
            null_mut()
        )));
    }

    fn shared(&self, flags: cl_svm_mem_flags) -> Ints {
        cl!(clSVMAlloc(self.rig.context.raw, flags, 8, 0)).cast()
    }

    fn bump_shared(&self, address: Ints) {
        check(cl!(clSetKernelArgSVMPointer(self.kernel.raw, 0, address.cast())));
        self.rig.run(&self.kernel, &[2], &[], &[]);
    }

    fn with_shared_map<T>(
        &self,
        address: Ints,
        flags: cl_map_flags,
        body: impl FnOnce() -> T,
    ) -> T {
        let queue = self.rig.queue.raw;
        check(cl!(clEnqueueSVMMap(
            queue,
            CL_TRUE,
            flags,
            address.cast(),
            8,
            0,
            null(),
            null_mut()
        )));
        let result = body();
        check(cl!(clEnqueueSVMUnmap(queue, address.cast(), 0, null(), null_mut())));
        self.rig.finish();
        result
    }
}

fn lent(values: [i32; 2]) -> Ints {
    Box::into_raw(Box::new(values))
}

/// Runs `body` in its own process, and checks that its reports end in these words, in order.
fn expect_reports(variables: &[(&str, &str)], endings: &[&str], body: impl FnOnce(Pair)) {
    if let Some(output) = in_own_process(variables, || body(Pair::new())) {
        let errors = String::from_utf8(output.stderr).unwrap();
        let fits = |(line, ending): (&str, &&str)| {
            line.starts_with("ferrocl: mapping: ") && line.ends_with(ending)
        };
        assert!(
            errors.lines().count() == endings.len() && errors.lines().zip(endings).all(fits),
            "{errors}"
        );
    }
}

fn correct_uses(pair: Pair) {
    let (rig, host) = (&pair.rig, lent([1, 2]));
    for (flags, host) in
        [(CL_MEM_USE_HOST_PTR, host), (CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, lent([1, 2]))]
    {
        let buffer = pair.buffer(flags, host);
        pair.bump(&buffer);
        let [reading, writing] = [CL_MAP_READ, CL_MAP_WRITE].map(|flags| pair.map(&buffer, flags));
        assert_eq!((get(reading), reading == host), ([2, 3], flags == CL_MEM_USE_HOST_PTR));
        pair.unmap(&buffer, reading);
        set(writing, [5, 6]);
        pair.unmap(&buffer, writing);
        pair.bump(&buffer);
        assert_eq!(rig.read(&buffer), [6, 7]);
        set(host, [8, 9]);
        pair.write(&buffer, host);
        pair.bump(&buffer);
        assert_eq!(rig.read(&buffer), [9, 10]);
    }

    // A map as pinned memory for transfers, and a kernel that only reads what is mapped for reading.
    let (pinned, other) = (pair.buffer(CL_MEM_ALLOC_HOST_PTR, null_mut()), rig.buffer(&[0, 0]));
    let staging = pair.map(&pinned, CL_MAP_WRITE_INVALIDATE_REGION);
    set(staging, [3, 4]);
    pair.write(&other, staging);
    let (reading, out) = (pair.map(&other, CL_MAP_READ), rig.zeros::<i32>(1));
    let sum = rig.kernel("kernel void sum(global int *x, global int *out) { *out = x[0] + x[1]; }");
    rig.run(&sum, &[1], &[], &[&other, &out]);
    pair.unmap(&other, reading);
    assert_eq!(rig.read(&out), [7]);

    // Shared memory: coarse, reached through a pointer, under a buffer, and fine.
    let (coarse, holder) = (pair.shared(0), pair.shared(0));
    pair.with_shared_map(coarse, CL_MAP_WRITE, || set(coarse, [1, 2]));
    pair.bump_shared(coarse);
    let (queue, pointer) = (rig.queue.raw, (&raw const coarse).cast());
    check(cl!(clEnqueueSVMMemcpy(
        queue,
        CL_TRUE,
        holder.cast(),
        pointer,
        8,
        0,
        null(),
        null_mut()
    )));
    let follow = rig.kernel("kernel void follow(global ulong *p) { ((global int *)*p)[1] += 10; }");
    check(cl!(clSetKernelArgSVMPointer(follow.raw, 0, holder.cast())));
    check(cl!(clSetKernelExecInfo(follow.raw, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, pointer)));
    rig.run(&follow, &[1], &[], &[]);
    assert_eq!(rig.read(&pair.buffer(CL_MEM_COPY_HOST_PTR, coarse)), [2, 13]);
    pair.bump(&pair.buffer(CL_MEM_USE_HOST_PTR, coarse));
    assert_eq!(pair.with_shared_map(coarse, CL_MAP_READ, || get(coarse)), [3, 14]);
    let fine = pair.shared(CL_MEM_SVM_FINE_GRAIN_BUFFER);
    set(fine, [1, 2]);
    pair.bump_shared(fine);
    assert_eq!(get(fine), [2, 3]);
}

#[test]
fn correct_programs_work_and_get_no_report_with_separate_memory() {
    expect_reports(&[GPU, ("FERROCL_CHECK", "1")], &[], correct_uses);
}

#[test]
fn correct_programs_work_and_get_no_report_with_unified_memory() {
    expect_reports(&[CHECK], &[], correct_uses);
}

#[test]
fn sub_buffers_and_images_are_mapped_at_their_place_in_the_hosts_memory() {
    expect_reports(&[GPU, CHECK], &[], |pair| {
        let (rig, queue) = (&pair.rig, pair.rig.queue.raw);
        let host = Box::into_raw(Box::new([[4i32; 2]; 64])).cast::<[i32; 2]>();
        let whole =
            cl_create!(clCreateBuffer(rig.context.raw, CL_MEM_USE_HOST_PTR, 512, host.cast()));
        let (whole, region) =
            (Owned::memory(whole.unwrap()), cl_buffer_region { origin: 256, size: 8 });
        let made = cl_create!(clCreateSubBuffer(
            whole.raw,
            0,
            CL_BUFFER_CREATE_TYPE_REGION,
            (&raw const region).cast()
        ));
        let mut part = rig.zeros::<i32>(2);
        part.memory = Owned::memory(made.unwrap());
        pair.bump(&part);
        let mapped = pair.map(&part, CL_MAP_READ);
        assert_eq!((mapped, get(mapped)), (host.wrapping_add(32), [5, 5]));
        assert_eq!(cl_info!(Ints, clGetMemObjectInfo(part.memory.raw, CL_MEM_HOST_PTR)), mapped);

        let mut pixels = [1, 2, -1, 3, 4, -1];
        let description = cl_image_desc {
            image_row_pitch: 12,
            ..image_description(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1])
        };
        let image = rig.try_image(
            CL_MEM_USE_HOST_PTR,
            (CL_R, CL_SIGNED_INT32),
            &description,
            pixels.as_mut_ptr().cast(),
        );
        let (image, origin, region, mut pitch) = (image.unwrap(), [0, 1, 0], [2, 1, 1], 0);
        let row = cl_create!(clEnqueueMapImage(
            queue,
            image.raw,
            CL_TRUE,
            CL_MAP_WRITE,
            origin.as_ptr(),
            region.as_ptr(),
            &mut pitch,
            null_mut(),
            0,
            null(),
            null_mut()
        ))
        .unwrap();
        assert_eq!((get(row.cast()), pitch), ([3, 4], 12));
        set(row.cast(), [7, 8]);
        check(cl!(clEnqueueUnmapMemObject(queue, image.raw, row, 0, null(), null_mut())));
        assert_eq!(rig.read_image::<i32>(&image, [2, 2, 1]), [1, 2, 7, 8]);
    });
}

/// Each slip gives the wrong data that a device with its own memory may give.
fn slips(pair: Pair) {
    let (rig, host) = (&pair.rig, lent([1, 2]));
    let buffer = pair.buffer(CL_MEM_USE_HOST_PTR, host);
    set(host, [10, 20]);
    pair.bump(&buffer);
    assert_eq!((get(host), rig.read(&buffer)), ([10, 20], vec![2, 3]));

    let buffer = rig.buffer(&[1, 2]);
    let mapped = pair.map(&buffer, CL_MAP_WRITE);
    set(mapped, [10, 20]);
    pair.bump(&buffer);
    assert_eq!(rig.read(&buffer), [2, 3]);
    pair.unmap(&buffer, mapped);
    assert_eq!(get(mapped), [GARBAGE; 2]);

    let mapped = pair.map(&buffer, CL_MAP_READ);
    set(mapped, [0, 0]);
    pair.unmap(&buffer, mapped);
    assert_eq!(rig.read(&buffer), [10, 20]);
    assert_eq!(get(pair.map(&buffer, CL_MAP_WRITE_INVALIDATE_REGION)), [GARBAGE; 2]);

    let shared = pair.shared(0);
    pair.with_shared_map(shared, CL_MAP_WRITE, || set(shared, [1, 2]));
    assert_eq!(get(shared), [GARBAGE; 2]);
    set(shared, [10, 20]);
    assert_eq!(pair.with_shared_map(shared, CL_MAP_READ, || get(shared)), [1, 2]);
}

#[test]
fn memory_is_copied_only_when_the_specification_says() {
    expect_reports(&[GPU], &[], slips);
}

#[test]
fn the_hosts_slips_are_reported_with_separate_memory() {
    let endings = [
        "argument 0 ('x') of kernel 'bump' lacks what the host has written to its memory while that was not mapped",
        "argument 0 ('x') of kernel 'bump' is used while it is mapped for writing",
        "the source of a transfer is used while it is mapped for writing",
        "a map of 8 bytes that is only for reading",
        "clEnqueueSVMMap lacks what the host has written to coarse-grain shared memory while that was not mapped",
    ];
    expect_reports(&[GPU, CHECK], &endings, slips);
}

#[test]
fn commands_on_mapped_memory_are_reported_once_without_a_profile() {
    let endings = [
        "kernel 'bump' is written while it is mapped for reading",
        "the target of a transfer is written while it is mapped for reading",
        "kernel 'bump' is used while it is mapped for writing",
        "clEnqueueSVMUnmap: the host has written through a map of 8 bytes that is only for reading",
    ];
    expect_reports(&[CHECK], &endings, |pair| {
        let (buffer, shared) = (pair.rig.buffer(&[1, 2]), pair.shared(0));
        let mapped = pair.map(&buffer, CL_MAP_READ);
        (0..3).for_each(|_| pair.bump(&buffer));
        pair.write(&buffer, lent([0, 0]));
        pair.unmap(&buffer, mapped);
        pair.with_shared_map(shared, CL_MAP_WRITE, || pair.bump_shared(shared));
        pair.with_shared_map(shared, CL_MAP_READ, || set(shared, [-1, -1]));
    });
}

#[test]
fn new_memory_holds_a_pattern_whatever_its_size() {
    expect_reports(&[GPU], &[], |pair| {
        assert_eq!(get(pair.shared(CL_MEM_SVM_FINE_GRAIN_BUFFER)), [GARBAGE; 2]);
        for length in [2, 1 << 20, 1 << 20, 17 << 20] {
            let made = cl_create!(clCreateBuffer(pair.rig.context.raw, 0, 4 * length, null_mut()));
            let mut buffer = pair.rig.zeros::<i32>(1);
            (buffer.memory, buffer.length) = (Owned::memory(made.unwrap()), length);
            pair.bump(&buffer);
            let contents = pair.rig.read(&buffer);
            assert!(
                contents[..2] == [GARBAGE + 1; 2] && contents[2..] == vec![GARBAGE; length - 2]
            );
        }
    });
}
