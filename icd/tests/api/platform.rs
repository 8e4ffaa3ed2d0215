//! The library as a whole: its symbols, its manifest, its queries and what it loads.

use std::process::Command;

use crate::harness::*;

#[test]
fn the_manifest_agrees_with_the_platform() {
    let manifest: serde_json::Value =
        serde_json::from_str(include_str!("../../../khronos-icd.json")).unwrap();
    let field = |name| manifest["icd"][name].as_str().unwrap();
    let version = cl_text!(clGetPlatformInfo(platform(), CL_PLATFORM_VERSION));
    assert!(version.starts_with(&format!("OpenCL {} Ferrocl ", field("api_version"))), "{version}");
    assert_eq!(
        cl_text!(clGetPlatformInfo(platform(), CL_PLATFORM_ICD_SUFFIX_KHR)),
        field("suffix")
    );
    assert!(library_path().ends_with(field("library_path")));
}

#[test]
fn a_build_and_a_launch_load_no_llvm_and_no_cxx() {
    for tier in ["cranelift", "llvm"] {
        in_own_process(&[("FERROCL_TIER", tier), ("FERROCL_CACHE_DIR", "off")], || {
            let rig = Rig::new();
            let kernel = rig
                .kernel("kernel void scale(global int *x, int by) { x[get_global_id(0)] *= by; }");
            let numbers = rig.buffer(&[1, 2, 3]);
            rig.run(&kernel, &[3], &[], &[&numbers, &10i32]);
            assert_eq!(rig.read(&numbers), [10, 20, 30]);
            let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
            assert!(maps.contains("libferrocl.so"));
            for library in ["libLLVM", "libclang", "libstdc++", "libc++"] {
                assert!(!maps.contains(library), "{library} is loaded");
            }
        });
    }
}

#[test]
fn queries_start_no_thread_and_no_helper() {
    in_own_process(&[], || {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let before = threads();
        let mut device = null_mut();
        check(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut())));
        let answered =
            (0x1000..0x1080).filter(|&name| cl_array!(u8, clGetDeviceInfo(device, name)).is_ok());
        assert!(answered.count() > 100);
        assert_eq!(threads(), before);
        // SAFETY: it only asks whether there is a child.
        assert_eq!(unsafe { libc::waitpid(-1, null_mut(), libc::WNOHANG | libc::__WALL) }, -1);
    });
}

#[test]
fn the_library_needs_no_loader_and_exports_all_that_one_does() {
    in_own_process(&[], || {
        // SAFETY: its initialisers ask nothing of us.
        let library = unsafe { libloading::Library::new(library_path()) }.unwrap();
        // SAFETY: that is the function's type.
        let get_devices = unsafe {
            *library.get::<cl_function_types::clGetDeviceIDs_t>("clGetDeviceIDs").unwrap()
        }
        .unwrap();
        let mut count = 0;
        // SAFETY: a null platform means ours.
        check(unsafe { get_devices(null_mut(), CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count) });
        assert_eq!(count, 1);
        let maps = || std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps().contains("libOpenCL"));

        platform();
        let maps = maps();
        let loader = maps.split_whitespace().find(|word| word.contains("/libOpenCL.so")).unwrap();
        let exports = |path: &std::path::Path| -> Vec<String> {
            let listing =
                Command::new("nm").args(["-Dj", "--defined-only"]).arg(path).output().unwrap();
            let names = String::from_utf8(listing.stdout).unwrap();
            names
                .lines()
                .filter(|name| name.starts_with("cl"))
                .map(|name| name.split('@').next().unwrap().into())
                .collect()
        };
        let (wanted, ours) = (exports(loader.as_ref()), exports(&library_path()));
        assert!(wanted.len() > 100);
        let missing: Vec<_> = wanted.iter().filter(|name| !ours.contains(name)).collect();
        assert!(missing.is_empty(), "{missing:?}");
    });
}

#[test]
fn texts_fit_the_fixed_buffers_of_clients() {
    let device = Rig::new().device;
    for (name, room) in [
        (CL_DEVICE_VENDOR, 32),
        (CL_DEVICE_VERSION, 64),
        (CL_DRIVER_VERSION, 64),
        (CL_DEVICE_EXTENSIONS, 2048),
    ] {
        assert!(cl_text!(clGetDeviceInfo(device.raw, name)).len() < room, "{name:#x}");
    }
}

#[test]
fn a_query_with_too_little_room_fails_and_tells_the_size() {
    let (device, mut text, mut size) = (Rig::new().device, [0xffu8; 4], 0);
    let code =
        cl!(clGetDeviceInfo(device.raw, CL_DEVICE_PROFILE, 4, text.as_mut_ptr().cast(), &mut size));
    assert_eq!((code, size, text), (CL_INVALID_VALUE, "FULL_PROFILE\0".len(), [0xff; 4]));
    assert_eq!(cl_array!(u8, clGetDeviceInfo(device.raw, 0x4000)), Err(CL_INVALID_VALUE));
}

#[test]
fn a_handle_of_another_type_gets_the_code_of_the_expected_one() {
    let rig = Rig::new();
    let buffer = rig.zeros::<u8>(1);
    let wrong = buffer.memory.raw;
    assert_eq!(cl!(clRetainContext(wrong)), CL_INVALID_CONTEXT);
    assert_eq!(cl!(clRetainDevice(wrong)), CL_INVALID_DEVICE);
    assert_eq!(cl!(clFinish(wrong)), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(cl!(clRetainSampler(wrong)), CL_INVALID_SAMPLER);
    assert_eq!(cl!(clRetainProgram(wrong)), CL_INVALID_PROGRAM);
    assert_eq!(cl!(clRetainKernel(wrong)), CL_INVALID_KERNEL);
    assert_eq!(cl!(clWaitForEvents(1, &wrong)), CL_INVALID_EVENT);
    assert_eq!(cl!(clReleaseMemObject(rig.queue.raw)), CL_INVALID_MEM_OBJECT);
    assert_eq!(
        cl!(clEnqueueMarkerWithWaitList(rig.queue.raw, 1, &wrong, null_mut())),
        CL_INVALID_EVENT_WAIT_LIST
    );
}

#[test]
fn a_context_that_only_its_queue_holds_keeps_working() {
    let Rig { queue, context, .. } = Rig::new();
    let handle = context.raw;
    drop(context);
    assert_eq!(cl_info!(cl_context, clGetCommandQueueInfo(queue.raw, CL_QUEUE_CONTEXT)), handle);
    assert_eq!(cl!(clReleaseContext(handle)), CL_INVALID_CONTEXT);
    let buffer = Owned::memory(cl_create!(clCreateBuffer(handle, 0, 16, null_mut())).unwrap());
    assert_eq!(cl_info!(cl_context, clGetMemObjectInfo(buffer.raw, CL_MEM_CONTEXT)), handle);
}

#[test]
fn the_language_version_is_the_same_as_text_and_as_a_number() {
    let device = Rig::new().device;
    let number =
        cl_info!(cl_version, clGetDeviceInfo(device.raw, CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR));
    let expected = format!("OpenCL C {}.{} Ferrocl", number >> 22, number >> 12 & 0x3ff);
    assert_eq!(cl_text!(clGetDeviceInfo(device.raw, CL_DEVICE_OPENCL_C_VERSION)), expected);
}

#[test]
fn a_kernel_can_require_each_listed_sub_group_size() {
    let rig = Rig::new();
    for size in
        cl_array!(usize, clGetDeviceInfo(rig.device.raw, CL_DEVICE_SUB_GROUP_SIZES_INTEL)).unwrap()
    {
        let source = format!(
            "__attribute__((intel_reqd_sub_group_size({size}))) kernel void sum(global ulong *x) {{
                 x[get_global_id(0)] = sub_group_reduce_add(get_global_id(0)) + get_max_sub_group_size();
             }}"
        );
        let sums = rig.zeros::<usize>(64);
        rig.run(&rig.kernel_with(source, "-cl-std=CL3.0"), &[64], &[64], &[&sums]);
        let sum = |item: usize| (item / size * size..).take(size).sum::<usize>() + size;
        assert_eq!(rig.read(&sums), (0..64).map(sum).collect::<Vec<_>>());
    }
}

#[test]
fn the_library_stands_in_for_the_loader() {
    if is_child() {
        let rig = Rig::new();
        let numbers = rig.zeros::<i32>(2);
        rig.run(
            &rig.kernel("kernel void id(global int *x) { x[1] = get_global_size(0); }"),
            &[1],
            &[],
            &[&numbers],
        );
        assert_eq!(rig.read(&numbers), [0, 1]);
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains("libOpenCL"));
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(library_path(), folder.path().join("libOpenCL.so.1")).unwrap();
    in_own_process(
        &[("LD_LIBRARY_PATH", folder.path().to_str().unwrap()), ("FERROCL_CACHE_DIR", "off")],
        || (),
    );
}
