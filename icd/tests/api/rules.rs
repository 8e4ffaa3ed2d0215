//! Single rules of the specifications that ordinary programs seldom meet.

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::harness::*;

fn compiled(rig: &Rig, source: &str, options: &str) -> Owned {
    let (source, options) = (CString::new(source).unwrap(), CString::new(options).unwrap());
    let made =
        cl_create!(clCreateProgramWithSource(rig.context.raw, 1, &mut source.as_ptr(), null()));
    let program = Owned::program(made.unwrap());
    let (raw, options) = (program.raw, options.as_ptr());
    check(cl!(clCompileProgram(raw, 0, null(), options, 0, null(), null_mut(), None, null_mut())));
    program
}

fn linked(rig: &Rig, inputs: &[&Owned], options: &std::ffi::CStr) -> Owned {
    let inputs: Vec<_> = inputs.iter().map(|input| input.raw).collect();
    let (context, count) = (rig.context.raw, inputs.len() as cl_uint);
    let made = cl_create!(clLinkProgram(
        context,
        0,
        null(),
        options.as_ptr(),
        count,
        inputs.as_ptr(),
        None,
        null_mut()
    ));
    Owned::program(made.unwrap())
}

/// A new program from the binary of `program`.
fn reloaded(rig: &Rig, program: &Owned) -> Owned {
    let size = cl_info!(usize, clGetProgramInfo(program.raw, CL_PROGRAM_BINARY_SIZES));
    let mut binary = vec![0u8; size];
    let mut start = binary.as_mut_ptr();
    check(cl!(clGetProgramInfo(
        program.raw,
        CL_PROGRAM_BINARIES,
        8,
        (&raw mut start).cast(),
        null_mut()
    )));
    let (context, device) = (rig.context.raw, rig.device.raw);
    let made = cl_create!(clCreateProgramWithBinary(
        context,
        1,
        &device,
        &size,
        &mut start.cast_const(),
        null_mut()
    ));
    Owned::program(made.unwrap())
}

#[test]
fn the_entry_point_of_version_3_1_is_in_the_dispatch_table() {
    let rig = Rig::new();
    let (kernel, mut local) = (rig.kernel("kernel void nothing() {}"), [0; 2]);
    let (queue, kernel) = (rig.queue.raw, kernel.raw);
    // SAFETY: a handle starts with the address of its table, and the arguments are valid.
    check(unsafe {
        let suggest =
            (*queue.cast::<&cl_icd_dispatch>()).clGetKernelSuggestedLocalWorkSize.unwrap();
        suggest(queue, kernel, 1, null(), &1024, &mut local[0])
    });
    check(cl!(clGetKernelSuggestedLocalWorkSize(queue, kernel, 1, null(), &1024, &mut local[1])));
    assert!(local[0] == local[1] && 1024usize.is_multiple_of(local[0]), "{local:?}");
}

#[test]
fn every_entry_point_gives_its_own_name_to_its_frame() {
    let mut count = 0;
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/api")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for function in text.split("extern \"C\" fn cl").skip(1) {
            let (name, rest) = function.split_once('(').unwrap();
            let body = rest.split("\n}\n").next().unwrap();
            if let Some((_, given)) = body.split_once("\"cl").filter(|it| !it.1.starts_with('_')) {
                assert_eq!(given.split('"').next(), Some(name));
                count += 1;
            }
        }
    }
    assert!(count > 100, "{count}");
}

#[test]
fn each_device_has_its_own_program_scope_variables() {
    in_own_process(&[("FERROCL_THREADS", "2")], || {
        let root = Rig::new();
        let (mut parts, equally) = ([null_mut(); 2], [CL_DEVICE_PARTITION_EQUALLY, 1, 0]);
        check(cl!(clCreateSubDevices(
            root.device.raw,
            equally.as_ptr(),
            2,
            parts.as_mut_ptr(),
            null_mut()
        )));
        let context =
            cl_create!(clCreateContext(null(), 2, parts.as_ptr(), None, null_mut())).unwrap();
        check(cl!(clRetainContext(context)));
        let rigs = parts.map(|device| Rig {
            queue: Owned::queue(cl_create!(clCreateCommandQueue(context, device, 0)).unwrap()),
            context: Owned::context(context),
            device: Owned::device(device),
        });
        let source =
            "global int calls = 10; kernel void count(global int *out) { *out = ++calls; }";
        let (kernel, out) = (rigs[0].kernel_with(source, "-cl-std=CL3.0"), rigs[0].zeros::<i32>(1));
        let counts = [0, 1, 0, 0, 1].map(|at| {
            rigs[at].run(&kernel, &[1], &[], &[&out]);
            rigs[at].read(&out)[0]
        });
        assert_eq!(counts, [11, 11, 12, 13, 12]);
    });
}

#[test]
fn an_image_argument_takes_only_images_of_its_type() {
    let rig = Rig::new();
    let kernel = rig.kernel_with(
        "typedef image3d_t volume;
        kernel void k(image1d_t a, image1d_array_t b, image2d_t c, image2d_array_t d, volume e,
                      image2d_depth_t f, image1d_buffer_t g) {}",
        "-cl-std=CL2.0",
    );
    for (image_type, order, taken_by) in [
        (CL_MEM_OBJECT_IMAGE1D, CL_R, &[0][..]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_R, &[1]),
        (CL_MEM_OBJECT_IMAGE2D, CL_R, &[2]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_R, &[3]),
        (CL_MEM_OBJECT_IMAGE3D, CL_R, &[4]),
        (CL_MEM_OBJECT_IMAGE2D, CL_DEPTH, &[2, 5]),
    ] {
        let image = rig.image(image_type, (order, CL_FLOAT), [2; 3], &[0f32; 8]);
        let (size, value) = image.bytes();
        for index in 0..7 {
            let expected =
                if taken_by.contains(&index) { CL_SUCCESS } else { CL_INVALID_MEM_OBJECT };
            assert_eq!(
                cl!(clSetKernelArg(kernel.raw, index, size, value)),
                expected,
                "{image_type:#x} {index}"
            );
        }
    }
    assert_eq!(cl_text!(clGetKernelArgInfo(kernel.raw, 4, CL_KERNEL_ARG_TYPE_NAME)), "volume");
}

#[test]
fn a_copy_of_no_bytes_needs_only_valid_ends() {
    let rig = Rig::new();
    let (source, target, queue) = (rig.buffer(&[1]), rig.buffer(&[2]), rig.queue.raw);
    let (from, to) = (source.memory.raw, target.memory.raw);
    let copy =
        |offset| cl!(clEnqueueCopyBuffer(queue, from, to, 0, offset, 0, 0, null(), null_mut()));
    assert_eq!([0, 4, 5].map(copy), [CL_SUCCESS, CL_SUCCESS, CL_INVALID_VALUE]);
    assert_eq!(rig.read(&target), [2]);
    let mut bytes = [0u8; 2];
    let (first, second) = (bytes.as_mut_ptr().cast(), bytes.as_ptr().wrapping_add(1).cast());
    let copy = |to| cl!(clEnqueueSVMMemcpy(queue, CL_TRUE, to, second, 0, 0, null(), null_mut()));
    assert_eq!([first, null_mut()].map(copy), [CL_SUCCESS, CL_INVALID_VALUE]);
}

#[test]
fn uneven_groups_need_every_input_of_a_program_to_allow_them() {
    let rig = Rig::new();
    let takes_uneven = |program: Owned| {
        let (kernel, out) = (Program(program).kernel("k"), rig.zeros::<i32>(1));
        set_arguments(&kernel, &[&out]);
        rig.launch(&kernel, &[], &[5], &[4]).map(drop)
    };
    let caller = "int size(void); kernel void k(global int *out) { atomic_add(out, size()); }";
    let caller = compiled(&rig, caller, "-cl-std=CL3.0");
    let refused = Err(CL_INVALID_WORK_GROUP_SIZE);
    for (options, expected) in [
        ("-cl-std=CL3.0 -cl-uniform-work-group-size", refused),
        ("", refused),
        ("-cl-std=CL2.0", Ok(())),
    ] {
        let object = compiled(&rig, "int size(void) { return get_local_size(0); }", options);
        let library = reloaded(&rig, &linked(&rig, &[&object], c"-create-library"));
        for input in [&object, &library] {
            assert_eq!(takes_uneven(linked(&rig, &[&caller, input], c"")), expected, "{options}");
        }
    }
    let whole = rig.build("kernel void k(global int *out) {}", "-cl-std=CL3.0");
    for (options, expected) in [(c"-cl-uniform-work-group-size", refused), (c"", Ok(()))] {
        let program = reloaded(&rig, &whole.0);
        check(cl!(clBuildProgram(program.raw, 0, null(), options.as_ptr(), None, null_mut())));
        assert_eq!(takes_uneven(program), expected);
    }
}

#[test]
fn extensions_answer_the_queries_of_their_versions() {
    let rig = Rig::new();
    let (kernel, device) = (rig.kernel("kernel void nothing() {}"), rig.device.raw);
    assert_eq!(
        cl_info!(
            cl_ulong,
            clGetKernelWorkGroupInfo(kernel.raw, device, CL_KERNEL_SPILL_MEM_SIZE_INTEL)
        ),
        0
    );
    let listed =
        cl_array!(cl_name_version, clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION));
    let is_dot = |it: &cl_name_version| it.name.starts_with(b"cl_khr_integer_dot_product\0");
    assert_eq!(listed.unwrap().into_iter().find(is_dot).unwrap().version, 2 << 22);
}

#[test]
fn shared_memory_is_freed_only_by_its_own_allocator() {
    let rig = Rig::new();
    let context = rig.context.raw;
    let allocate = extension::<clHostMemAllocINTEL_t>("clHostMemAllocINTEL").unwrap();
    let virtual_memory = cl!(clSVMAlloc(context, 0, 64, 0));
    for name in ["clMemFreeINTEL", "clMemBlockingFreeINTEL"] {
        let free = extension::<clMemFreeINTEL_t>(name).unwrap();
        // SAFETY: the context is valid, and neither function reads through the address.
        unsafe {
            let unified = allocate(context, null(), 64, 0, null_mut());
            cl!(clSVMFree(context, unified));
            assert_eq!(
                [virtual_memory, unified].map(|it| free(context, it)),
                [CL_INVALID_VALUE, 0]
            );
        }
    }
}
