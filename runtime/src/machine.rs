//! What this process may use of the machine: cores, memory and the clock.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use ferrocl_system::cpu::Cpu;

use crate::process::Lazy;

/// Facts that do not change while the process runs.
pub struct Machine {
    pub processor: String,
    pub clock_megahertz: u32,
    /// The installed memory, or the cgroup's limit if that is lower.
    pub memory_bytes: u64,
    pub cache_bytes: u64,
    /// The width of a vector register.
    pub vector_bytes: u32,
}

pub const CACHE_LINE_BYTES: u32 = 64;

pub static MACHINE: Lazy<Machine> = Lazy::new(|| {
    // The first processor's block is enough, and the kernel is slow to write them all.
    let mut text = String::new();
    _ = File::open("/proc/cpuinfo").and_then(|file| file.take(1024).read_to_string(&mut text));
    let field = |name| {
        let mut fields = text.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
    };
    let number =
        |name| field(name)?.split([' ', '.']).next()?.parse().ok().filter(|&n: &u32| n > 0);
    let installed = configured(libc::_SC_PHYS_PAGES) * configured(libc::_SC_PAGESIZE);
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = memory_limit(&groups, Path::new("/sys/fs/cgroup"));
    Machine {
        processor: field("model name").unwrap_or("CPU").to_owned(),
        clock_megahertz: number("cpu MHz").unwrap_or(1000),
        memory_bytes: limit.map_or(installed, |limit| limit.min(installed)),
        cache_bytes: u64::from(number("cache size").unwrap_or(1024)) << 10,
        vector_bytes: Cpu::detect(None).map_or(16, |cpu| cpu.target().vector_bits / 8),
    }
});

impl Machine {
    /// The size of the largest single allocation.
    pub fn largest_allocation(&self) -> usize {
        (self.memory_bytes / 2) as usize & !0xfff
    }
}

fn configured(name: libc::c_int) -> u64 {
    // SAFETY: any name may be asked for.
    unsafe { libc::sysconf(name) }.max(0) as u64
}

/// The lowest memory limit on the way from the process's cgroup up to the root, in either version.
fn memory_limit(groups: &str, mount: &Path) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read =
            |group| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit).min()
}

/// A set of cores, and how many threads to run on it.
#[derive(Clone, Debug)]
pub struct Cores {
    pub numbers: Vec<usize>,
    pub threads: usize,
}

impl Cores {
    /// The affinity mask, with as many threads as it, the cgroup's quota and the settings allow.
    pub fn allowed() -> Self {
        // SAFETY: all zeros is the empty set, and the calls stay within its size.
        let numbers: Vec<_> = unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            (0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
        };
        let threads = ferrocl_system::settings::get()
            .threads
            .map(usize::from)
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self { numbers, threads }
    }

    /// The share of the threads `first..first + threads`.
    pub fn part(&self, first: usize, threads: usize) -> Self {
        let start = first * self.numbers.len() / self.threads;
        let end = (first + threads) * self.numbers.len() / self.threads;
        let numbers = self.numbers.iter().skip(start).take((end - start).max(1));
        Self { numbers: numbers.copied().collect(), threads }
    }

    /// Keeps the calling thread on these cores, as far as the system lets it.
    pub fn confine_this_thread(&self) {
        // SAFETY: all zeros is the empty set, and the numbers came from a set of this size.
        unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            self.numbers.iter().for_each(|&core| libc::CPU_SET(core, &mut set));
            libc::sched_setaffinity(0, size_of_val(&set), &set);
        }
    }
}

/// Nanoseconds on the clock that host and device share.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: writes `time` only.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_the_cgroup_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/memory.max", "4096\n"),
            ("job/step/memory.max", "max\n"),
            ("job/step/task/memory.max", "8192\n"),
            ("memory/memory.limit_in_bytes", "1024\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        assert_eq!(memory_limit("0::/job/step/task\n", mount.path()), Some(4096));
        assert_eq!(memory_limit("3:cpu:/job\n4:memory:/unmounted\n", mount.path()), Some(1024));
        assert_eq!(memory_limit("0::/other\n", mount.path()), None);
    }

    #[test]
    fn parts_share_out_the_cores() {
        let cores = Cores { numbers: vec![2, 3, 6, 7], threads: 2 };
        assert_eq!(cores.part(0, 1).numbers, [2, 3]);
        assert_eq!(cores.part(1, 1).numbers, [6, 7]);
        let crowded = Cores { numbers: vec![0, 1], threads: 4 };
        assert_eq!(crowded.part(3, 1).numbers, [1]);
    }
}
