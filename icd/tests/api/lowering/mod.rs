//! Barriers and vectorisation: kernels that are hard on them, against results from the host.

mod barriers;
mod calls;
mod divergence;
mod inner_loops;
mod memory;
mod waiting;

use crate::harness::*;

/// Runs a test in the Cranelift tier, and in the LLVM tier for each level of the instruction set.
fn in_every_tier(body: fn(&Rig)) {
    if is_child() {
        return body(&Rig::new());
    }
    let levels = ferrocl_system::cpu::LEVELS.iter().map(|level| ("llvm", level.name()));
    for (tier, level) in [("cranelift", "")].into_iter().chain(levels) {
        let variables =
            [("FERROCL_TIER", tier), ("FERROCL_ISA", level), ("FERROCL_CACHE_DIR", "off")];
        in_own_process(&variables, || {});
    }
}

/// Seeded numbers under a limit.
fn numbers(count: usize, limit: u32) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u32(..limit)).collect()
}

/// Runs a kernel's body with `in`, `n` and `i`, its global id. Gives `out`, which starts as zeros.
#[track_caller]
fn run(
    rig: &Rig,
    body: &str,
    range: [&[usize]; 2],
    input: &[u32],
    n: u32,
    outputs: usize,
) -> Vec<u32> {
    let kernel = rig.kernel(format!(
        "kernel void test(global const uint *in, global uint *out, uint n) {{
            uint i = get_global_id(0);
            {body}
        }}"
    ));
    let output = rig.zeros(outputs);
    rig.run(&kernel, range[0], range[1], &[&rig.buffer(input), &output, &n]);
    rig.read(&output)
}

fn table(count: u32, element: impl FnMut(u32) -> u32) -> Vec<u32> {
    (0..count).map(element).collect()
}
