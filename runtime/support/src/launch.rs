//! The state of one launch that host functions change.

use std::ffi::{CStr, c_char};

use ferrocl_ir::abi::Launch;
use ferrocl_system::sync::Mutex;

use crate::printf::{self, Argument, Kind};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// What [`Launch::host`](ferrocl_ir::abi::Launch::host) points to. Making one allocates nothing.
#[derive(Debug)]
pub struct LaunchState {
    output: Mutex<Vec<u8>>,
    /// `CL_DEVICE_PRINTF_BUFFER_SIZE`.
    capacity: usize,
}

impl LaunchState {
    pub fn new(printf_bytes: usize) -> Self {
        Self { output: Mutex::default(), capacity: printf_bytes }
    }

    /// Writes what the kernel printed to the application's standard output. The runtime calls it
    /// after the last tile, before the launch's event completes.
    pub fn flush(&self) {
        let output = std::mem::take(&mut *self.output.lock());
        if !output.is_empty() {
            // SAFETY: the bytes are a live slice, and the C library owns and locks the stream.
            unsafe {
                libc::fwrite(output.as_ptr().cast(), 1, output.len(), stdout);
                libc::fflush(stdout);
            }
        }
    }
}

/// Appends one call's text to the launch's output. Gives 0, or -1 and prints nothing if the format
/// does not fit its arguments or the buffer is full.
///
/// # Safety
/// The launch's `host` is a [`LaunchState`], the format and each argument of a `%s` is a C string
/// or null, and `records` holds `count` arguments: each is a word with the number of lanes, their
/// size and their kind in its low bytes, and then the lanes, padded to whole words.
pub(crate) unsafe extern "C" fn printf(
    launch: &Launch,
    format: *const c_char,
    mut records: *const u8,
    count: u32,
) -> i32 {
    let string = |address: u64| {
        // SAFETY: the caller promises a C string, which outlives the launch.
        (address != 0).then(|| unsafe { CStr::from_ptr(address as *const c_char) }.to_bytes())
    };
    let arguments = (0..count).map(|_| {
        // SAFETY: the caller promises one more record, whose header gives its size.
        unsafe {
            let [lanes, lane_bytes, kind] = records.cast::<[u8; 3]>().read().map(usize::from);
            let bytes = std::slice::from_raw_parts(records.add(8), lanes * lane_bytes);
            records = records.add(8 + bytes.len().next_multiple_of(8));
            Argument { kind: [Kind::Integer, Kind::Float, Kind::Pointer][kind], lane_bytes, bytes }
        }
    });
    // SAFETY: the caller promises the type, and the state outlives the launch.
    let state = unsafe { &*launch.host.cast::<LaunchState>() };
    let text = string(format as u64)
        .and_then(|format| printf::format(format, arguments, string, state.capacity));
    let mut output = state.output.lock();
    match text {
        Some(text) if output.len() + text.len() <= state.capacity => {
            output.extend(text);
            0
        }
        _ => -1,
    }
}
