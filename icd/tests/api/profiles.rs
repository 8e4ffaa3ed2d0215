//! Device profiles: what the device says, and that it holds programs to that.

use crate::harness::*;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/profiles/workstation.clinfo");

/// Runs `body` on one of the file's devices: `small` has OpenCL 1.2, and `large` 3.0.
fn on(device: &str, body: impl FnOnce(Rig)) {
    in_own_process(&[("FERROCL_PROFILE", &format!("{FILE}#{device}"))], || body(Rig::new()));
}

fn devices(types: cl_device_type) -> cl_int {
    cl!(clGetDeviceIDs(platform(), types, 0, null_mut(), &mut 0))
}

fn buffer(rig: &Rig, size: usize) -> Result<Owned, cl_int> {
    cl_create!(clCreateBuffer(rig.context.raw, 0, size, null_mut())).map(Owned::memory)
}

/// The code of a launch of the only kernel of `source`.
fn launch(rig: &Rig, source: &str, arguments: &[&dyn Argument]) -> Result<(), cl_int> {
    let kernel = rig.kernel(source);
    set_arguments(&kernel, arguments);
    rig.launch(&kernel, &[], &[1], &[]).and_then(|event| wait(&event))
}

#[test]
fn queries_show_the_profile_and_none_of_a_later_version() {
    on("small", |rig| {
        let device = rig.device.raw;
        assert_eq!([CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU].map(devices), [0, CL_DEVICE_NOT_FOUND]);
        let name = cl_text!(clGetDeviceInfo(device, CL_DEVICE_NAME));
        assert!(name.starts_with("Ferrocl ") && name.ends_with("(as Example Small)"), "{name}");
        assert!(
            cl_text!(clGetDeviceInfo(device, CL_DEVICE_VERSION)).starts_with("OpenCL 1.2 Ferrocl")
        );
        assert!(
            cl_text!(clGetPlatformInfo(platform(), CL_PLATFORM_VERSION)).starts_with("OpenCL 1.2 ")
        );
        assert_eq!(
            cl_text!(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS)),
            "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics cl_khr_icd"
        );
        let sizes = cl_array!(usize, clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES));
        assert_eq!(sizes.unwrap(), [128, 128, 4]);
        assert_eq!(cl_info!(u64, clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE)), 16384);
        assert_eq!(cl_info!(u64, clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG)), 0);
        for later in [CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_NUMERIC_VERSION, CL_DEVICE_UUID] {
            assert_eq!(cl_array!(u8, clGetDeviceInfo(device, later)), Err(CL_INVALID_VALUE));
        }
    });
}

#[test]
fn functions_that_the_device_lacks_fail() {
    on("small", |rig| {
        let (context, device) = (rig.context.raw, rig.device.raw);
        let plane = image_description(CL_MEM_OBJECT_IMAGE2D, [1; 3]);
        let codes = [
            cl_create!(clCreateCommandQueueWithProperties(context, device, null())).unwrap_err(),
            cl_create!(clCreatePipe(context, 0, 4, 4, null())).unwrap_err(),
            rig.try_image(0, (CL_RGBA, CL_FLOAT), &plane, null_mut()).unwrap_err(),
        ];
        assert_eq!(codes, [CL_INVALID_OPERATION; 3]);
        assert!(cl!(clSVMAlloc(context, 0, 8, 0)).is_null());
        let unordered = cl_create!(clCreateCommandQueue(
            context,
            device,
            CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        ));
        assert_eq!(unordered, Err(CL_INVALID_QUEUE_PROPERTIES));
        for name in [c"clCreateCommandBufferKHR", c"clHostMemAllocINTEL"] {
            assert!(
                cl!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr())).is_null()
            );
        }
    });
}

#[test]
fn memory_is_limited_counted_and_aligned() {
    on("small", |rig| {
        assert_eq!(buffer(&rig, (1 << 20) + 1).unwrap_err(), CL_INVALID_BUFFER_SIZE);
        let mut held: Vec<_> = (0..4).map(|_| buffer(&rig, 1 << 20).unwrap()).collect();
        assert_eq!(buffer(&Rig::new(), 1).unwrap_err(), CL_MEM_OBJECT_ALLOCATION_FAILURE);
        held.pop();
        let part = |origin| {
            let region = cl_buffer_region { origin, size: 4 };
            let region = std::ptr::from_ref(&region).cast();
            cl_create!(clCreateSubBuffer(held[0].raw, 0, CL_BUFFER_CREATE_TYPE_REGION, region))
        };
        assert_eq!(part(256), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
        drop(Owned::memory(part(512).unwrap()));
        let kernel = rig.kernel("kernel void k(global ulong *x) { x[0] = (ulong)x % 512; }");
        for small in &[(); 4].map(|()| rig.buffer(&[1u64])) {
            rig.run(&kernel, &[1], &[], &[small]);
            assert_eq!(rig.read(small), [0]);
        }
    });
}

#[test]
fn launches_keep_to_the_limits_and_may_reach_them() {
    on("small", |rig| {
        let (kernel, out) = (
            rig.kernel("kernel void k(global int *x) { *x = get_local_size(2); }"),
            rig.zeros::<i32>(1),
        );
        rig.run(&kernel, &[1, 1, 4096], &[], &[&out]);
        assert_eq!(rig.read(&out), [4]);
        let code =
            |global: &[usize], local: &[usize]| rig.launch(&kernel, &[], global, local).err();
        assert_eq!(code(&[128], &[128]), None);
        assert_eq!(code(&[16, 16], &[16, 16]), Some(CL_INVALID_WORK_GROUP_SIZE));
        assert_eq!(code(&[1, 1, 8], &[1, 1, 8]), Some(CL_INVALID_WORK_ITEM_SIZE));
        assert_eq!(code(&[0], &[]), Some(CL_INVALID_GLOBAL_WORK_SIZE));

        let locals = "kernel void k(local int *x) { volatile local int a, b; a = b = *x; }";
        assert_eq!(launch(&rig, locals, &[&Local(16384 - 8)]), Ok(()));
        assert_eq!(launch(&rig, locals, &[&Local(16384 - 7)]), Err(CL_OUT_OF_RESOURCES));
        let constant = |size| {
            launch(&rig, "kernel void k(constant int *a) {}", &[&buffer(&rig, size).unwrap()])
        };
        assert_eq!([65536, 65537].map(constant), [Ok(()), Err(CL_OUT_OF_RESOURCES)]);
        let three = "kernel void k(constant int *a, constant int *b, constant int *c) {}";
        assert_eq!(launch(&rig, three, &[&out, &out, &out]), Err(CL_OUT_OF_RESOURCES));
    });
}

#[test]
fn the_compiler_refuses_what_the_device_lacks() {
    on("small", |rig| {
        rig.build(
            r#"#if defined(cl_khr_fp64) || defined(__IMAGE_SUPPORT__) || __OPENCL_VERSION__ != 120
               #error
               #endif
               kernel void k(global float *x) { *x *= 0.1; printf("%f", *x); }"#,
            "",
        );
        for (source, options, words) in [
            ("kernel void k(global double *x) {}", "", "cl_khr_fp64"),
            ("kernel void k(global half *x) { *x += 1; }", "", "half"),
            ("kernel void k(global long *x) { atom_add(x, 1L); }", "", "atom_add"),
            ("kernel void k(image2d_t picture) {}", "", "'picture' of kernel 'k' needs"),
            ("kernel void k(long16 a, long16 b, char c) {}", "", "MAX_PARAMETER_SIZE (256)"),
            (
                "constant int t[16385] = {1}; kernel void k(global int *x) { *x = t[*x]; }",
                "",
                "65536",
            ),
            (" ", "-cl-std=CL2.0", "only CL1.0, CL1.1, CL1.2"),
            (" ", "-cl-fp32-correctly-rounded-divide-sqrt", "divide-sqrt"),
        ] {
            let log = rig.try_build(source, options).err().expect(source);
            assert!(log.starts_with("error -11") && log.contains(words), "{source}: {log}");
        }
    });
}

#[test]
fn optional_features_of_version_3_are_held_to() {
    on("large", |rig| {
        let (context, out) = (rig.context.raw, rig.zeros::<i32>(64));
        let generic = "kernel void k(global int *x) { int *p = x; }";
        assert!(rig.try_build(generic, "-cl-std=CL3.0").is_err());
        let kernel = rig.kernel_with("kernel void k(global double *x) {}", "-cl-std=CL3.0");
        set_arguments(&kernel, &[&out]);
        assert_eq!(rig.launch(&kernel, &[], &[5], &[4]).unwrap_err(), CL_INVALID_WORK_GROUP_SIZE);

        assert!(cl!(clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 8, 0)).is_null());
        let (shared, plain) = (cl!(clSVMAlloc(context, 0, 8, 0)).cast_const(), [0f64]);
        let codes = [shared, plain.as_ptr().cast()].map(|address| {
            check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, address)));
            rig.launch(&kernel, &[], &[1], &[]).and_then(|event| wait(&event))
        });
        assert_eq!(codes, [Ok(()), Err(CL_INVALID_OPERATION)]);

        let image = |extent, buffer| {
            let description =
                cl_image_desc { buffer, ..image_description(CL_MEM_OBJECT_IMAGE2D, extent) };
            rig.try_image(0, (CL_R, CL_FLOAT), &description, null_mut())
        };
        let wide = image([32768, 1, 1], null_mut()).unwrap();
        assert_eq!(image([1, 65, 1], null_mut()).unwrap_err(), CL_INVALID_IMAGE_SIZE);
        assert!(image([16, 2, 1], out.memory.raw).is_ok());
        assert_eq!(
            image([8, 2, 1], out.memory.raw).unwrap_err(),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
        );
        let two = "kernel void k(write_only image2d_t a, write_only image2d_t b) {}";
        assert_eq!(launch(&rig, two, &[&wide, &wide]), Err(CL_OUT_OF_RESOURCES));
        assert_eq!(buffer(&rig, 1 << 46).unwrap_err(), CL_INVALID_BUFFER_SIZE);
    });
}

#[test]
fn printf_fails_once_the_buffer_is_full() {
    on("small", |rig| {
        let out = rig.zeros::<i32>(2);
        let source =
            r#"kernel void k(global int *x) { x[0] = printf("%63d\n", 1); x[1] = printf("!"); }"#;
        assert_eq!((launch(&rig, source, &[&out]), rig.read(&out)), (Ok(()), vec![0, -1]));
    });
}

#[test]
fn the_built_in_gpu_runs_opencl_c_2() {
    in_own_process(&[("FERROCL_PROFILE", "gpu")], || {
        let rig = Rig::new();
        assert_eq!(devices(CL_DEVICE_TYPE_GPU), CL_SUCCESS);
        let source = "kernel void k(global int *x) { int *p = x; *p = sub_group_reduce_add(2); }";
        let out = rig.zeros::<i32>(1);
        rig.run(&rig.kernel_with(source, "-cl-std=CL2.0"), &[4], &[4], &[&out]);
        assert_eq!(rig.read(&out), [8]);
    });
}

#[test]
fn spirv_is_held_to_the_versions_and_capabilities_of_the_profile() {
    on("large", |rig| {
        // A header, and one `OpCapability`.
        for (version, capability, words) in
            [(0x10200, 6, "SPIR-V 1.2"), (0x10100, 9, "cl_khr_fp16")]
        {
            let module = [0x0723_0203u32, version, 0, 1, 0, 0x2_0011, capability];
            let program =
                cl_create!(clCreateProgramWithIL(rig.context.raw, module.as_ptr().cast(), 28));
            let program = Program(Owned::program(program.unwrap()));
            let code = cl!(clBuildProgram(program.0.raw, 0, null(), null(), None, null_mut()));
            assert!(code == CL_BUILD_PROGRAM_FAILURE && rig.build_log(&program).contains(words));
        }
    });
}

#[test]
fn an_unreadable_profile_leaves_no_device_and_names_file_and_line() {
    let output = in_own_process(&[("FERROCL_PROFILE", "Cargo.toml")], || {
        let mut platform = null_mut();
        // A loader may hide a platform that has no device.
        if cl!(clGetPlatformIDs(1, &mut platform, null_mut())) == CL_SUCCESS {
            assert_eq!(devices(CL_DEVICE_TYPE_ALL), CL_DEVICE_NOT_FOUND);
        }
    });
    if let Some(output) = output {
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(text.starts_with("ferrocl: FERROCL_PROFILE: Cargo.toml:1: no device"), "{text}");
    }
}
