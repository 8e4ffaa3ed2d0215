//! The fixed table of host functions that kernels call, and the data that they share with the
//! runtime. `host.cl` in the built-in library declares the functions other than the math.

mod launch;
mod math;
mod pipe;
pub mod printf;
mod space;
mod turns;

use std::time::Instant;

use ferrocl_system::fork::Lazy;
pub use launch::{LaunchState, with_private_memory};
pub use pipe::Pipe;
pub use space::ThreadMemory;
pub use turns::choose_turns;

/// The address of a host function, by its whole name.
pub fn lookup(name: &str) -> Option<usize> {
    let address = match name.strip_prefix(ferrocl_ir::abi::HOST_PREFIX)? {
        "assert_fail" => launch::assert_fail as *const u8,
        "clock" => clock as *const u8,
        "pipe_capacity" => Pipe::capacity as *const u8,
        "pipe_commit" => Pipe::commit as *const u8,
        "pipe_length" => Pipe::length as *const u8,
        "pipe_move" => Pipe::move_packet as *const u8,
        "pipe_reserve" => Pipe::reserve as *const u8,
        "printf" => launch::printf as *const u8,
        "space" => space::function(),
        "turns" => turns::turns as *const u8,
        name => math::lookup(name)?,
    };
    Some(address as usize)
}

/// Nanoseconds since a kernel of this process first asked.
extern "C" fn clock() -> u64 {
    static START: Lazy<Instant> = Lazy::new(Instant::now);
    START.elapsed().as_nanos() as u64
}
