//! The state of one launch that host functions change.

use std::sync::{Mutex, PoisonError};

/// How much one launch can print: `CL_DEVICE_PRINTF_BUFFER_SIZE`.
pub const PRINTF_BUFFER_BYTES: usize = 16 << 20;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// What [`Launch::host`](ferrocl_ir::abi::Launch::host) points to. Making one allocates nothing.
#[derive(Debug, Default)]
pub struct LaunchState {
    output: Mutex<Vec<u8>>,
}

impl LaunchState {
    /// Writes what the kernel printed to the application's standard output. The runtime calls it
    /// after the last tile, before the launch's event completes.
    pub fn flush(&self) {
        let output =
            std::mem::take(&mut *self.output.lock().unwrap_or_else(PoisonError::into_inner));
        if !output.is_empty() {
            // SAFETY: the bytes are a live slice, and the C library owns and locks the stream.
            unsafe {
                libc::fwrite(output.as_ptr().cast(), 1, output.len(), stdout);
                libc::fflush(stdout);
            }
        }
    }
}
