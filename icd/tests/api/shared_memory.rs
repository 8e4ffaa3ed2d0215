//! Memory that is passed by address.

use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use crate::harness::*;

#[test]
fn a_kernel_follows_pointers_between_shared_and_plain_memory() {
    let (rig, plain) = (Rig::new(), [10, 20, 30]);
    let shared =
        cl!(clSVMAlloc(rig.context.raw, CL_MEM_SVM_FINE_GRAIN_BUFFER, 16, 4096)).cast::<usize>();
    assert!(!shared.is_null() && shared.addr().is_multiple_of(4096));
    let fill = |size| {
        cl!(clEnqueueSVMMemFill(
            rig.queue.raw,
            shared.cast(),
            [plain.as_ptr()].as_ptr().cast(),
            8,
            size,
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!([fill(24), fill(16)], [CL_INVALID_VALUE, CL_SUCCESS]);
    let kernel =
        rig.kernel("kernel void follow(global ulong *p) { p[1] = ((global int *)p[0])[2]; }");
    check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, shared.cast())));
    rig.run(&kernel, &[1], &[], &[]);
    // SAFETY: the second word of the allocation.
    assert_eq!(unsafe { *shared.add(1) }, 30);
    check(cl!(clEnqueueSVMFree(
        rig.queue.raw,
        1,
        [shared].as_mut_ptr().cast(),
        None,
        null_mut(),
        0,
        null(),
        null_mut()
    )));
    rig.finish();
}

#[test]
fn a_running_kernel_and_the_host_talk_through_atomics() {
    let rig = Rig::new();
    let kernel = rig.kernel(
        "kernel void answer(volatile global int *x) { while (atomic_cmpxchg(x, 1, 2) != 1); }",
    );
    let word = AtomicI32::new(0);
    check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, word.as_ptr().cast())));
    // Launches that return at once must not make the device take the next one for brief.
    for _ in 0..50 {
        word.store(1, SeqCst);
        rig.run(&kernel, &[1], &[], &[]);
    }
    rig.launch(&kernel, &[], &[1], &[]).unwrap();
    word.store(1, SeqCst);
    eventually(|| word.load(SeqCst) == 2);
    rig.finish();
}

#[test]
fn unified_allocations_are_found_from_within_until_they_are_freed() {
    let rig = Rig::new();
    let allocate = extension::<clDeviceMemAllocINTEL_t>("clDeviceMemAllocINTEL").unwrap();
    let ask = extension::<clGetMemAllocInfoINTEL_t>("clGetMemAllocInfoINTEL").unwrap();
    let copy = extension::<clEnqueueMemcpyINTEL_t>("clEnqueueMemcpyINTEL").unwrap();
    let free = extension::<clMemBlockingFreeINTEL_t>("clMemBlockingFreeINTEL").unwrap();
    let (context, sent, mut received) = (rig.context.raw, vec![7u8; 1 << 20], vec![0u8; 1 << 20]);
    // SAFETY: the sizes are those of the vectors and of the allocation.
    unsafe {
        let address = allocate(context, rig.device.raw, null(), sent.len(), 0, null_mut());
        let base = || {
            query::<usize>(|room, value, size| {
                ask(context, address.byte_add(99), CL_MEM_ALLOC_BASE_PTR_INTEL, room, value, size)
            })
        };
        assert_eq!(base(), Ok(vec![address.addr()]));
        for (to, from) in
            [(address, sent.as_ptr().cast()), (received.as_mut_ptr().cast(), address.cast_const())]
        {
            check(copy(rig.queue.raw, CL_FALSE, to, from, sent.len(), 0, null(), null_mut()));
        }
        assert_eq!(free(context, address.byte_add(1)), CL_INVALID_VALUE);
        check(free(context, address));
        assert_eq!(base(), Ok(vec![0]));
    }
    assert!(received == sent);
}

#[test]
fn a_buffer_tells_its_address_only_if_it_was_made_to() {
    let rig = Rig::new();
    let properties = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0];
    let buffer = Owned::memory(
        cl_create!(clCreateBufferWithProperties(
            rig.context.raw,
            properties.as_ptr(),
            0,
            8,
            null_mut()
        ))
        .unwrap(),
    );
    let seen = rig.zeros::<u64>(1);
    let kernel =
        rig.kernel("kernel void see(global int *x, global ulong *seen) { *seen = (ulong)x; }");
    rig.run(&kernel, &[1], &[], &[&buffer, &seen]);
    let address =
        |buffer: &Owned| cl_array!(u64, clGetMemObjectInfo(buffer.raw, CL_MEM_DEVICE_ADDRESS_EXT));
    assert_eq!(address(&buffer), Ok(rig.read(&seen)));
    assert_eq!(address(&seen.memory), Err(CL_INVALID_OPERATION));
    let set =
        extension::<clSetKernelArgDevicePointerEXT_t>("clSetKernelArgDevicePointerEXT").unwrap();
    let scalar = rig.kernel("kernel void scalar(ulong x) {}");
    // SAFETY: the kernels are not launched again.
    let codes = [&kernel, &scalar].map(|kernel| unsafe { set(kernel.raw, 0, 4096) });
    assert_eq!(codes, [CL_SUCCESS, CL_INVALID_ARG_INDEX]);
}
