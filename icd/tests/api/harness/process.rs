//! Tests that need a process of their own, and waiting without a clock.

use std::process::{Command, Output};
use std::time::{Duration, Instant};

const CHILD: &str = "API_TEST_CHILD";

/// Whether this process was started by [`child`].
pub fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}

/// The command that runs the calling test again, alone.
pub fn child() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    command.env(CHILD, "1");
    command
}

/// Runs `body` in a new process with these environment variables. Call it once in a test.
///
/// The parent gets the child's output, having checked that it passed. The child gets `None`.
pub fn in_own_process(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<Output> {
    if is_child() {
        body();
        return None;
    }
    let output = child().envs(variables.iter().copied()).output().unwrap();
    let [out, error] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(
        output.status.success() && out.contains("running 1 test"),
        "{}\n{out}\n{error}",
        output.status
    );
    Some(output)
}

/// Polls until `condition` holds. The limit only turns a hang into a failure.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}
