//! What this process may use of the machine: cores, memory and the clock.

mod affinity;
mod cgroup;
mod cores;
mod topology;

use std::fs::File;
use std::io::Read;

pub use cores::Cores;
use ferrocl_cpu::Cpu;
use rustix::time::{ClockId, clock_gettime};
pub use topology::{Domain, Topology};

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
    let system = rustix::system::sysinfo();
    let installed = system.totalram * u64::from(system.mem_unit);
    let limit = cgroup::Groups::of_this_process().memory_bytes();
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

/// Nanoseconds on the clock that host and device share.
pub fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
