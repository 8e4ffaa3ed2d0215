//! The cores and the memory that a process is given: masks, cgroups, ranks and sub-devices.

use super::*;

fn compute_units(rig: &Rig) -> cl_uint {
    cl_info!(cl_uint, clGetDeviceInfo(rig.device.raw, CL_DEVICE_MAX_COMPUTE_UNITS))
}

#[test]
fn compute_units_and_threads_follow_the_affinity_mask() {
    in_own_process(&[("FERROCL_THREADS", "")], || {
        // SAFETY: all zeros is the empty set, and a core that we run on fits in it.
        unsafe {
            let mut set = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
        }
        let rig = Rig::new();
        assert_eq!(compute_units(&rig), 1);
        start_threads(&rig);
        let core = own_field("Cpus_allowed");
        assert!(our_threads().iter().all(|status| field(status, "Cpus_allowed") == core));
    });
}

#[test]
fn compute_units_and_memory_follow_a_cgroup_of_either_version() {
    if is_child() {
        let rig = Rig::new();
        let [all, one] = [CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE]
            .map(|name| cl_info!(usize, clGetDeviceInfo(rig.device.raw, name)));
        let excess = cl_create!(clCreateBuffer(rig.context.raw, 0, one + 1, null_mut()));
        assert!(one <= all && excess == Err(CL_INVALID_BUFFER_SIZE));
        return eprint!("{} {}", compute_units(&rig), all >> 20);
    }
    let folder = tempfile::tempdir().unwrap();
    let library = mock_library(folder.path());
    let seen_with = |groups: &str, files: &[(&str, &str)]| {
        let root = tempfile::tempdir_in(&folder).unwrap();
        let files = files.iter().map(|&(name, text)| (format!("sys/fs/cgroup/{name}"), text));
        for (name, text) in files.chain([("proc/self/cgroup".into(), groups)]) {
            fs::create_dir_all(root.path().join(&name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), text).unwrap();
        }
        let mock = [("LD_PRELOAD", library.as_path()), ("MOCK_ROOT", root.path())];
        passes(child().envs(mock).env("FERROCL_THREADS", "").env("FERROCL_LOG", ""))
    };
    let version_2 = |quota| {
        let limits = [("job/cpu.max", quota), ("job/memory.max", "536870912\n")];
        let rest = [("cgroup.controllers", ""), ("job/step/cgroup.controllers", "")];
        seen_with("0::/job/step\n", &[limits, rest].concat())
    };
    assert_eq!(version_2("100000 100000\n"), "1 512");
    assert_eq!(version_2("20000 100000\n"), "1 512");
    let mask = own_field("Cpus_allowed");
    let cores: u32 = mask.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum();
    assert_eq!(version_2("max 100000\n"), format!("{cores} 512"));
    let version_1 = [
        ("cpu/job/cpu.cfs_quota_us", "50000\n"),
        ("cpu/job/cpu.cfs_period_us", "50000\n"),
        ("memory/job/memory.limit_in_bytes", "1073741824\n"),
    ];
    assert_eq!(seen_with("2:memory:/job\n1:cpu,cpuacct:/job\n", &version_1), "1 1024");
}

#[test]
fn ranks_under_mpirun_keep_to_their_cores_and_share_a_cache() {
    if is_child() {
        let (rig, core) = (Rig::new(), own_field("Cpus_allowed_list"));
        start_threads(&rig);
        work(&rig, 1);
        assert!(our_threads().iter().all(|status| field(status, "Cpus_allowed_list") == core));
        let line = format!("{} unit on {core}\n", compute_units(&rig));
        return eprint!("{line}");
    }
    let cache = tempfile::tempdir().unwrap();
    let settings = [
        ("FERROCL_CACHE_DIR", cache.path().to_str().unwrap()),
        ("FERROCL_TIER", "llvm"),
        ("FERROCL_THREADS", ""),
    ];
    let ranks = std::thread::available_parallelism().unwrap().get().min(2);
    let options = format!(
        "--allow-run-as-root --mca plm isolated --mca oob_tcp_if_include lo \
         --use-hwthread-cpus --bind-to hwthread -np {ranks}"
    );
    let (rank, mut mpirun) = (child(), Command::new("mpirun"));
    mpirun.args(options.split(' ')).arg(rank.get_program()).args(rank.get_args());
    mpirun.envs(rank.get_envs().filter_map(|(name, value)| Some((name, value?)))).envs(settings);
    let log = passes(&mut mpirun);
    let cores = log.lines().filter_map(|line| line.strip_prefix("1 unit on ")?.parse().ok());
    assert_eq!(cores.collect::<std::collections::BTreeSet<u32>>().len(), ranks, "{log}");
    // One source, one kernel and one variant, which are all that a later process needs.
    assert_eq!(entries(cache.path()).len(), 3);
    passes(without_helper().1.envs(settings));
}

#[test]
fn sub_devices_run_on_cores_of_their_own() {
    in_own_process(&[("FERROCL_THREADS", "2")], || {
        let (root, mut parts) = (Rig::new().device, [null_mut(); 2]);
        for (each, code) in
            [(2, CL_DEVICE_PARTITION_FAILED), (3, CL_INVALID_DEVICE_PARTITION_COUNT)]
        {
            let equally = [CL_DEVICE_PARTITION_EQUALLY, each, 0];
            assert_eq!(
                cl!(clCreateSubDevices(root.raw, equally.as_ptr(), 0, null_mut(), &mut 0)),
                code
            );
        }
        let equally = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
        check(cl!(clCreateSubDevices(
            root.raw,
            equally.as_ptr(),
            2,
            parts.as_mut_ptr(),
            null_mut()
        )));
        let cores = || {
            let words = own_field("Cpus_allowed");
            words.split(',').map(|word| u32::from_str_radix(word, 16).unwrap()).collect::<Vec<_>>()
        };
        let [first, second] = parts.map(|part| {
            let (rig, (tell, told)) = (Rig::on(Owned::device(part)), mpsc::channel());
            work(&rig, 1);
            wait(&native(&rig.queue, &[], move || tell.send(cores()).unwrap())).unwrap();
            told.recv().unwrap()
        });
        let shared: u32 = first.iter().zip(&second).map(|(a, b)| (a & b).count_ones()).sum();
        let single_core = cores().iter().map(|word| word.count_ones()).sum::<u32>() == 1;
        assert_eq!(shared, u32::from(single_core));
        eventually(|| our_threads().iter().all(|status| field(status, "Name") != "ferrocl-worker"));
    });
}
