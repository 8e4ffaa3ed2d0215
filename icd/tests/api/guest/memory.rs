//! Memory that stays flat, and memory that runs out.

use super::*;

#[test]
fn memory_stays_flat_over_many_cycles_of_objects() {
    in_own_process(&[], || {
        let lasting = Rig::new();
        let resident_after = |cycles| {
            for _ in 0..cycles {
                let rig = Rig::new();
                let (buffer, queue) = (
                    rig.buffer(&[1u8; 100]),
                    lasting.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE),
                );
                on_status(&marker(&queue, &[]), CL_COMPLETE, drop);
                rig.read(&buffer);
            }
            kibibytes(&status_of_process("self"), "RssAnon")
        };
        let (early, late) = (resident_after(1000), resident_after(100_000));
        assert!(late < early + 1024, "from {early} to {late} KiB");
    });
}

/// `PROGRAMS=10000` makes it a long run.
#[test]
fn memory_code_and_descriptors_stay_flat_over_many_programs() {
    in_own_process(&[NO_CACHE[0], ("FERROCL_TIER", "cranelift")], || {
        let rig = Rig::new();
        let used_after = |values: std::ops::Range<i32>| {
            for value in values {
                let source = format!("kernel void fill(global int *out) {{ *out = {value}; }}");
                assert_eq!(crate::program::filled(&rig, &rig.build(source, "")), value);
            }
            let statuses = [status_of_process("self"), status_of_process(helper_id())];
            let [ours, helpers] = statuses.each_ref().map(|status| kibibytes(status, "RssAnon"));
            let descriptors = fs::read_dir("/proc/self/fd").unwrap().count() as u64;
            [ours, helpers, kibibytes(&statuses[0], "VmLib"), descriptors]
        };
        let programs = std::env::var("PROGRAMS").map_or(1000, |count| count.parse().unwrap());
        let (early, late) = (used_after(-200..0), used_after(0..programs));
        // The helper's heap settles into the 8 MiB that it keeps in reserve.
        let slack = [256, 8192, 16, 0];
        assert!((0..4).all(|at| late[at] <= early[at] + slack[at]), "from {early:?} to {late:?}");
    });
}

#[test]
fn an_allocation_that_the_system_refuses_is_an_error_code() {
    in_own_process(&[], || {
        let rig = Rig::new();
        leave_address_space(32 << 20);
        assert_eq!(
            cl_create!(clCreateBuffer(rig.context.raw, 0, 128 << 20, null_mut())),
            Err(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        );
        assert!(cl!(clSVMAlloc(rig.context.raw, 0, 128 << 20, 0)).is_null());
        // There is no room for a thread's stack either, and commands still run.
        assert_eq!(rig.read(&rig.buffer(&vec![3u8; 1 << 20]))[1 << 19], 3);
        wait(&native(&rig.queue, &[], || ())).unwrap();
    });
}

#[test]
fn freed_memory_is_used_again_only_in_its_own_context() {
    const SIDE: usize = 1024;
    const BYTES: usize = 4 * SIDE * SIDE;
    in_own_process(&[], || {
        let (first, second) = (Rig::new(), Rig::new());
        let buffer = |rig: &Rig| {
            let mut buffer = rig.zeros::<u8>(1);
            let made = cl_create!(clCreateBuffer(rig.context.raw, 0, BYTES, null_mut()));
            (buffer.memory, buffer.length) = (Owned::memory(made.unwrap()), BYTES);
            rig.read(&buffer)
        };
        let image = |rig: &Rig| {
            let description = image_description(CL_MEM_OBJECT_IMAGE2D, [SIDE, SIDE, 1]);
            let image = rig.try_image(0, (CL_RGBA, CL_UNSIGNED_INT8), &description, null_mut());
            rig.read_image::<u8>(&image.unwrap(), [SIDE, SIDE, 1])
        };
        let shared = |rig: &Rig| {
            let address = cl!(clSVMAlloc(rig.context.raw, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0));
            // SAFETY: the allocation has this size.
            let bytes = unsafe { std::slice::from_raw_parts(address.cast::<u8>(), BYTES) }.to_vec();
            cl!(clSVMFree(rig.context.raw, address));
            bytes
        };
        for contents in [buffer, image, shared] {
            drop(first.buffer(&vec![0x5e_u8; BYTES]));
            assert!(!contents(&second).contains(&0x5e));
            assert!(contents(&first).contains(&0x5e), "the memory was not kept");
        }
    });
}
