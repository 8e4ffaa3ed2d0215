//! What OpenCL C means where the standard leaves a choice, or where compilers commonly go beyond it.

mod components;
mod denormals;
mod dialect;
mod extensions;
mod overflow;
mod tables;

use crate::harness::*;

/// Runs a test in each tier with these checks on. No check may have anything to report.
fn in_each_tier(checks: &[&str], body: fn(&Rig)) {
    if is_child() {
        return body(&Rig::new());
    }
    for (tier, check) in
        ["cranelift", "llvm"].iter().flat_map(|it| checks.iter().map(move |c| (it, c)))
    {
        let mut settings = vec![("FERROCL_TIER", *tier), ("FERROCL_CACHE_DIR", "off")];
        settings.extend((*check != UNCHECKED).then_some(("FERROCL_CHECK", *check)));
        let errors = in_own_process(&settings, || {}).unwrap().stderr;
        assert_eq!(String::from_utf8_lossy(&errors), "", "{settings:?}");
    }
}

const UNCHECKED: &str = "";

/// Runs the kernel `test` with a work-item for each number, and gives the numbers afterwards.
#[track_caller]
fn mapped<T: Copy>(rig: &Rig, program: &Program, numbers: &[T]) -> Vec<T> {
    let data = rig.buffer(numbers);
    rig.run(&program.kernel("test"), &[numbers.len()], &[], &[&data]);
    rig.read(&data)
}
