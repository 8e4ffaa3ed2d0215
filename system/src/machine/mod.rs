//! What this process may use of the machine: cores, memory and the clock.

mod affinity;
mod cgroup;
mod cores;
mod topology;

pub use cores::Cores;
use ferrocl_cpu::Cpu;
use rustix::time::{ClockId, clock_gettime};
pub use topology::{Domain, Topology};

use crate::fork::Lazy;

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

/// The size of a line of the nearest data cache, or the usual one if the system does not say.
pub fn cache_line_bytes() -> u32 {
    // SAFETY: it takes no pointer.
    let bytes = unsafe { libc::sysconf(libc::_SC_LEVEL1_DCACHE_LINESIZE) };
    u32::try_from(bytes).ok().filter(|&bytes| bytes > 0).unwrap_or(64)
}

pub static MACHINE: Lazy<Machine> = Lazy::new(|| {
    let identity = ferrocl_cpu::identity();
    let system = rustix::system::sysinfo();
    let installed = system.totalram * u64::from(system.mem_unit);
    let limit = cgroup::Groups::of_this_process().memory_bytes();
    Machine {
        processor: identity.name.unwrap_or_else(|| "CPU".to_owned()),
        clock_megahertz: identity.megahertz.unwrap_or(1000),
        memory_bytes: limit.map_or(installed, |limit| limit.min(installed)),
        cache_bytes: identity.cache_bytes.unwrap_or(1 << 20),
        vector_bytes: Cpu::detect(None).map_or(16, |cpu| cpu.target().vector_bits / 8),
    }
});

impl Machine {
    /// The size of the largest single allocation.
    pub fn largest_allocation(&self) -> usize {
        (self.memory_bytes / 2) as usize & !(rustix::param::page_size() - 1)
    }
}

/// Nanoseconds on the clock that host and device share.
pub fn now() -> u64 {
    let time = clock_gettime(ClockId::Monotonic);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
