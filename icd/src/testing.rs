//! The one exported function that is not OpenCL's. The pytest plug-in of the same build calls it.

use std::time::Duration;

use ferrocl_runtime::unfinished;
use ferrocl_system::report;

/// Ends a test: waits for the commands that it has left behind, and has the mistakes that were
/// reported so far reported again when the next test makes them.
#[unsafe(no_mangle)]
pub extern "C" fn ferrocl_end_test(patience_in_milliseconds: u32) {
    unfinished::wait(Duration::from_millis(patience_in_milliseconds.into()));
    report::begin_round();
}
