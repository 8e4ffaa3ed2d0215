//! Buffers, sub-buffers and the commands on them.

use std::sync::Mutex;

use crate::harness::*;

fn random_bytes(random: &mut fastrand::Rng, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    random.fill(&mut bytes);
    bytes
}

fn sub_buffer(
    parent: &Owned,
    flags: cl_mem_flags,
    origin: usize,
    size: usize,
) -> Result<Owned, cl_int> {
    let region = [origin, size];
    cl_create!(clCreateSubBuffer(
        parent.raw,
        flags,
        CL_BUFFER_CREATE_TYPE_REGION,
        region.as_ptr().cast()
    ))
    .map(Owned::memory)
}

fn copy(
    rig: &Rig,
    (source, from): (&Owned, usize),
    (target, to): (&Owned, usize),
    size: usize,
) -> cl_int {
    cl!(clEnqueueCopyBuffer(
        rig.queue.raw,
        source.raw,
        target.raw,
        from,
        to,
        size,
        0,
        null(),
        null_mut()
    ))
}

fn fill(rig: &Rig, buffer: &Owned, pattern: &[u8], offset: usize, size: usize) -> cl_int {
    cl!(clEnqueueFillBuffer(
        rig.queue.raw,
        buffer.raw,
        pattern.as_ptr().cast(),
        pattern.len(),
        offset,
        size,
        0,
        null(),
        null_mut()
    ))
}

#[test]
fn fills_and_copies_of_every_size_agree_with_the_host() {
    const SIZE: usize = 3 << 20;
    let (rig, mut random) = (Rig::new(), fastrand::Rng::with_seed(1));
    let (original, mut expected) = (random_bytes(&mut random, SIZE), vec![0; SIZE]);
    let (source, target) = (rig.buffer(&original), rig.zeros::<u8>(SIZE));
    for step in 0..88 {
        let pattern = random_bytes(&mut random, 1 << (step % 8));
        let size = random.usize(1..=1 << (21 - step / 4)).next_multiple_of(pattern.len());
        let [from, to] =
            [0; 2].map(|_| random.usize(..SIZE - size) / pattern.len() * pattern.len());
        check(fill(&rig, &target.memory, &pattern, from, size));
        expected[from..][..size].copy_from_slice(&pattern.repeat(size / pattern.len()));
        check(copy(&rig, (&source.memory, from), (&target.memory, to), size));
        expected[to..][..size].copy_from_slice(&original[from..][..size]);
    }
    assert!(rig.read(&target) == expected);
}

#[test]
fn rectangles_within_a_buffer_copy_unless_they_share_a_byte() {
    let (rig, mut random, mut outcomes) = (Rig::new(), fastrand::Rng::with_seed(2), [0; 2]);
    let (row, slice) = (8, 48);
    for _ in 0..500 {
        let mut expected = random_bytes(&mut random, 512);
        let buffer = rig.buffer(&expected);
        let region = [random.usize(1..=8), random.usize(1..=6), random.usize(1..4)];
        let [from, to] = [0; 2].map(|_| [random.usize(..8), random.usize(..6), random.usize(..3)]);
        let bytes = |[x, y, z]: [usize; 3]| -> Vec<usize> {
            let position = |n| {
                x + n % region[0]
                    + (y + n / region[0] % region[1]) * row
                    + (z + n / region[0] / region[1]) * slice
            };
            (0..region.iter().product()).map(position).collect()
        };
        let (sources, targets, raw) = (bytes(from), bytes(to), buffer.memory.raw);
        let code = cl!(clEnqueueCopyBufferRect(
            rig.queue.raw,
            raw,
            raw,
            from.as_ptr(),
            to.as_ptr(),
            region.as_ptr(),
            row,
            slice,
            row,
            slice,
            0,
            null(),
            null_mut()
        ));
        let overlap = sources.iter().any(|byte| targets.contains(byte));
        assert_eq!(code, if overlap { CL_MEM_COPY_OVERLAP } else { CL_SUCCESS });
        for (&source, &target) in sources.iter().zip(&targets).filter(|_| !overlap) {
            expected[target] = expected[source];
        }
        assert_eq!(rig.read(&buffer), expected);
        outcomes[usize::from(overlap)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 100));
}

#[test]
fn sizes_that_overflow_are_refused() {
    let rig = Rig::new();
    let (buffer, huge) = (rig.zeros::<u8>(256), usize::MAX);
    assert_eq!(
        cl_create!(clCreateBuffer(rig.context.raw, 0, huge, null_mut())),
        Err(CL_INVALID_BUFFER_SIZE)
    );
    assert_eq!(sub_buffer(&buffer.memory, 0, 128, huge - 64).unwrap_err(), CL_INVALID_VALUE);
    assert_eq!(fill(&rig, &buffer.memory, &[1], huge, 2), CL_INVALID_VALUE);
    assert_eq!(copy(&rig, (&buffer.memory, huge), (&buffer.memory, 8), 2), CL_INVALID_VALUE);
    let mut host = [0u8; 16];
    for (origin, region, pitch) in [
        ([0, 1 << 60, 0], [1; 3], 16),
        ([0; 3], [1 << 32, 1 << 32, 1], 0),
        ([0; 3], [1, 3, 1], 1 << 63),
    ] {
        let (queue, zero, host) = (rig.queue.raw, [0; 3], host.as_mut_ptr().cast());
        let code = cl!(clEnqueueReadBufferRect(
            queue,
            buffer.memory.raw,
            CL_TRUE,
            origin.as_ptr(),
            zero.as_ptr(),
            region.as_ptr(),
            pitch,
            0,
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        ));
        assert_eq!(code, CL_INVALID_VALUE);
    }
}

#[test]
fn sub_buffers_share_bytes_and_cannot_widen_access() {
    let rig = Rig::new();
    let buffer = rig.zeros::<u8>(512);
    let [low, high] = [0, 128].map(|origin| sub_buffer(&buffer.memory, 0, origin, 256).unwrap());
    check(fill(&rig, &high, &[9], 1, 2));
    assert_eq!(rig.read(&buffer)[128..132], [0, 9, 9, 0]);
    assert_eq!(copy(&rig, (&low, 128), (&high, 4), 8), CL_MEM_COPY_OVERLAP);
    assert_eq!(sub_buffer(&buffer.memory, 0, 4, 4).unwrap_err(), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
    let closed =
        Owned::memory(cl_create!(clCreateBuffer(rig.context.raw, flags, 256, null_mut())).unwrap());
    assert_eq!(sub_buffer(&closed, CL_MEM_READ_WRITE, 0, 4).unwrap_err(), CL_INVALID_VALUE);
    let part = sub_buffer(&closed, 0, 0, 4).unwrap();
    assert_eq!(cl_info!(cl_mem_flags, clGetMemObjectInfo(part.raw, CL_MEM_FLAGS)), flags);
}

#[test]
fn a_buffer_on_unaligned_host_memory_is_used_and_mapped_in_place() {
    let (rig, mut host) = (Rig::new(), vec![1.0f32; 4097]);
    let (address, size) = (host[1..].as_mut_ptr().cast(), 4 * 4096);
    let buffer = Owned::memory(
        cl_create!(clCreateBuffer(rig.context.raw, CL_MEM_USE_HOST_PTR, size, address)).unwrap(),
    );
    rig.run(
        &rig.kernel("kernel void twice(global float4 *x) { x[get_global_id(0)] *= 2; }"),
        &[1024],
        &[],
        &[&buffer],
    );
    let mapped = cl_create!(clEnqueueMapBuffer(
        rig.queue.raw,
        buffer.raw,
        CL_TRUE,
        CL_MAP_READ,
        0,
        size,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(mapped, Ok(address));
    assert!(host[0] == 1.0 && host[1..].iter().all(|&x| x == 2.0));
    let unmap =
        || cl!(clEnqueueUnmapMemObject(rig.queue.raw, buffer.raw, address, 0, null(), null_mut()));
    assert_eq!([unmap(), unmap()], [CL_SUCCESS, CL_INVALID_VALUE]);
}

#[test]
fn destructors_wait_for_queued_work_and_run_newest_first() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: *mut c_void, number: *mut c_void) {
        CALLS.lock().unwrap().push(number.addr());
    }
    let rig = Rig::new();
    let (buffer, gate) = (rig.zeros::<u8>(64).memory, rig.user_event());
    let number = std::ptr::without_provenance_mut;
    check(cl!(clSetContextDestructorCallback(rig.context.raw, Some(note), number(3))));
    check(cl!(clSetMemObjectDestructorCallback(buffer.raw, Some(note), number(2))));
    check(cl!(clSetMemObjectDestructorCallback(buffer.raw, Some(note), number(1))));
    marker(&rig.queue, &[&gate]);
    check(fill(&rig, &buffer, &[1], 0, 64));
    drop((buffer, rig));
    assert!(CALLS.lock().unwrap().is_empty());
    complete(&gate);
    drop(gate);
    eventually(|| CALLS.lock().unwrap().len() == 3);
    assert_eq!(*CALLS.lock().unwrap(), [1, 2, 3]);

    // A buffer that is the last to hold its context ends before it.
    let rig = Rig::new();
    let buffer = rig.zeros::<u8>(64).memory;
    check(cl!(clSetContextDestructorCallback(rig.context.raw, Some(note), number(5))));
    check(cl!(clSetMemObjectDestructorCallback(buffer.raw, Some(note), number(4))));
    drop((rig, buffer));
    assert_eq!(CALLS.lock().unwrap()[3..], [4, 5]);
}

#[test]
fn offsets_beyond_four_gibibytes_reach_their_bytes() {
    // The application's own mapping, of which only the touched pages cost memory.
    const SIZE: usize = (4 << 30) + 4096;
    let rig = Rig::new();
    let (access, kind) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
    );
    // SAFETY: a new mapping.
    let host = unsafe { libc::mmap(null_mut(), SIZE, access, kind, -1, 0) };
    assert_ne!(host, libc::MAP_FAILED);
    let largest = cl_info!(usize, clGetDeviceInfo(rig.device.raw, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    let made = cl_create!(clCreateBuffer(rig.context.raw, CL_MEM_USE_HOST_PTR, SIZE, host));
    assert_eq!(made.err(), (largest < SIZE).then_some(CL_INVALID_BUFFER_SIZE));
    let Ok(buffer) = made.map(Owned::memory) else { return };
    check(fill(&rig, &buffer, &[7], SIZE - 2, 2));
    let kernel = rig.kernel("kernel void bump(global char *x) { x[get_global_id(0)]++; }");
    set_arguments(&kernel, &[&buffer]);
    rig.launch(&kernel, &[SIZE - 3], &[2], &[]).unwrap();
    let tail = rig.zeros::<u8>(4);
    check(copy(&rig, (&buffer, SIZE - 4), (&tail.memory, 0), 4));
    assert_eq!(rig.read(&tail), [0, 1, 8, 7]);
}
