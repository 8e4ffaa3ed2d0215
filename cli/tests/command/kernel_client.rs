//! A program for other tests to run, which launches one kernel from files.

use ferrocl_client::Device;

use super::*;

/// The start of a script that defines `$HOST`.
pub const HOST: &str =
    "HOST=\"${CLIENT% *} kernel_client::launches_a_kernel\"; export HOST; ulimit -c 0;";

/// Builds the file `$PROGRAM` with `$OPTIONS`, launches `k(out, 3)` as two groups of eight, and
/// prints `out`. With `$THEN_ABORT` it crashes afterwards.
#[test]
fn launches_a_kernel() {
    let Ok(file) = std::env::var("PROGRAM") else {
        let place = Place::new();
        place.write("k.cl", "kernel void k(global int *out, int n) { out[1] = n; }");
        place.run(&format!("{HOST} PROGRAM=k.cl ferrocl run $HOST")).is(0, &["out = [0, 3, 0,"]);
        return;
    };
    let queue = Device::first().unwrap().queue().unwrap();
    let (bytes, options) = (fs::read(&file).unwrap(), std::env::var("OPTIONS").unwrap_or_default());
    let program = match file.rsplit('.').next() {
        Some("spv") => queue.spirv_program(&bytes, &options),
        Some("bin") => queue.binary_program(&bytes, &options),
        _ => queue.program(str::from_utf8(&bytes).unwrap(), &options),
    };
    let (kernel, out) = (program.unwrap().kernel("k").unwrap(), queue.memory(64, None).unwrap());
    queue.write(&out, &[0; 64]).unwrap();
    kernel.set_memory(0, &out).unwrap();
    kernel.set_scalar(1, &3i32.to_ne_bytes()).unwrap();
    kernel.enqueue(&[16], &[8]).unwrap();
    let bytes = queue.read(&out).unwrap();
    println!(
        "out = {:?}",
        Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| i32::from_ne_bytes(it)))
    );
    if std::env::var_os("THEN_ABORT").is_some() {
        std::process::abort();
    }
}
