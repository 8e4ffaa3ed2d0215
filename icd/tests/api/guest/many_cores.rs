//! Devices with more threads, nodes and caches than this machine has.

use super::*;

fn workers() -> usize {
    our_threads().iter().filter(|status| field(status, "Name") == "ferrocl-worker").count()
}

#[test]
fn sixty_four_threads_leave_most_of_a_limited_address_space_to_the_application() {
    in_own_process(&[("FERROCL_THREADS", "64"), ("FERROCL_TIER", "cranelift")], || {
        set_limit(libc::RLIMIT_AS, 1_500_000 << 10);
        let rig = Rig::new();
        let mut salt = 0;
        eventually(|| {
            salt += 1;
            work(&rig, salt % 2);
            workers() >= 63
        });
        let large = cl_create!(clCreateBuffer(rig.context.raw, 0, 640 << 20, null_mut()));
        drop(Owned::memory(large.unwrap()));
    });
}

fn workers_start_within(limit: libc::__rlimit_resource_t, usage: &str) {
    in_own_process(&[("FERROCL_THREADS", "64"), ("FERROCL_TIER", "cranelift")], || {
        let rig = Rig::new();
        let kernel = rig.kernel("kernel void k(global uint *x) { x[get_global_id(0)]++; }");
        // Threads that were starting would change the usage between its reading and the limit.
        assert_eq!(our_threads().len(), 0);
        set_limit(limit, (kibibytes(&status_of_process("self"), usage) << 10) + (48 << 20));
        let (counts, mut launches) = (rig.zeros::<u32>(1 << 18), 0);
        eventually(|| {
            rig.run(&kernel, &[counts.length], &[], &[&counts]);
            launches += 1;
            launches >= 20 && workers() >= 4
        });
        let further = cl_create!(clCreateBuffer(rig.context.raw, 0, 6 << 20, null_mut()));
        drop(Owned::memory(further.unwrap()));
        assert!(rig.read(&counts).iter().all(|&count| count == launches));
    });
}

#[test]
fn the_workers_that_fit_the_address_space_do_all_the_work_and_leave_some_room() {
    workers_start_within(libc::RLIMIT_AS, "VmSize");
}

#[test]
fn the_workers_that_fit_the_data_limit_do_all_the_work_and_leave_some_room() {
    workers_start_within(libc::RLIMIT_DATA, "VmData");
}

fn split(device: &Owned, domain: cl_device_affinity_domain) -> Result<Vec<Owned>, cl_int> {
    let (properties, mut parts, mut count) =
        ([CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain as _, 0], [null_mut(); 8], 0);
    result(cl!(clCreateSubDevices(
        device.raw,
        properties.as_ptr(),
        8,
        parts.as_mut_ptr(),
        &mut count
    )))?;
    Ok(parts[..count as usize].iter().map(|&part| Owned::device(part)).collect())
}

/// The made-up machine has 2048 CPUs, of which the process may use the last 8: two nodes, each with
/// two L3 caches of two CPUs.
#[test]
fn a_device_splits_by_node_and_by_cache_on_a_machine_with_over_1024_cpus() {
    const NODE: cl_device_affinity_domain = CL_DEVICE_AFFINITY_DOMAIN_NUMA;
    const CACHE: cl_device_affinity_domain = CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE;
    const NEXT: cl_device_affinity_domain = CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;
    if is_child() {
        let facts = |device: &Owned| {
            let units = cl_info!(cl_uint, clGetDeviceInfo(device.raw, CL_DEVICE_MAX_COMPUTE_UNITS));
            (units, cl_info!(u64, clGetDeviceInfo(device.raw, CL_DEVICE_PARTITION_AFFINITY_DOMAIN)))
        };
        let root = Rig::new().device;
        assert_eq!(facts(&root), (8, NODE | CACHE | NEXT));
        assert_eq!(split(&root, CACHE).unwrap().len(), 4);
        assert_eq!(split(&root, CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE).err(), Some(CL_INVALID_VALUE));
        let nodes = split(&root, NEXT).unwrap();
        assert_eq!(Vec::from_iter(nodes.iter().map(facts)), [(4, CACHE | NEXT); 2]);
        let cache = split(&nodes[1], NEXT).unwrap().remove(1);
        assert_eq!(facts(&cache), (2, 0));
        let kind = cl_array!(isize, clGetDeviceInfo(cache.raw, CL_DEVICE_PARTITION_TYPE));
        assert_eq!(kind, Ok(vec![CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CACHE as _, 0]));
        return work(&Rig::on(cache), 1);
    }
    let folder = tempfile::tempdir().unwrap();
    let write = |file: String, text: &str| {
        let path = folder.path().join("sys/devices/system").join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    write("node/node0/cpulist".into(), "0-2043\n");
    write("node/node1/cpulist".into(), "2044-2047\n");
    for cpu in 2040..2048 {
        let sharing = format!("{}-{}\n", cpu & !1, cpu | 1);
        for (file, text) in [("level", "3\n"), ("type", "Unified\n"), ("shared_cpu_list", &sharing)]
        {
            write(format!("cpu/cpu{cpu}/cache/index3/{file}"), text);
        }
    }
    let library = mock_library(folder.path());
    let mock = [("LD_PRELOAD", library.as_path()), ("MOCK_ROOT", folder.path())];
    passes(child().envs(mock).env("MOCK_CPUS", "2048").env("FERROCL_THREADS", ""));
}
