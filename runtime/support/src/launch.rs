//! The state of one launch that host functions change.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use ferrocl_ir::abi::Launch;
use ferrocl_system::report::{self, Subject};
use ferrocl_system::{log, stdout, suppress};

use crate::printf::{self, Argument, Kind, Refusal};
use crate::space::{Spaces, ThreadMemory};

/// What [`Launch::host`](ferrocl_ir::abi::Launch::host) points to. Making one allocates nothing.
pub struct LaunchState {
    /// `CL_DEVICE_PRINTF_BUFFER_SIZE`, and how much of it has been used.
    capacity: usize,
    printed: AtomicUsize,
    has_overflowed: AtomicBool,
    spaces: Spaces,
    failed_assertion: OnceLock<String>,
}

impl LaunchState {
    pub fn new(printf_bytes: usize) -> Self {
        let (printed, has_overflowed, spaces, failed_assertion) = Default::default();
        Self { capacity: printf_bytes, printed, has_overflowed, spaces, failed_assertion }
    }

    /// Reports output that was lost. The runtime calls it after the last tile of a kernel, before
    /// the launch's event completes.
    pub fn finish(&self, kernel: &str) {
        if !self.has_overflowed.load(Relaxed) {
            return;
        }
        let kernel = &*ferrocl_system::symbols::readable(kernel);
        let (kind, capacity) = ("printf-overflow", self.capacity);
        let subject = Subject { kind: kind.into(), function: kernel.into(), ..Subject::default() };
        let text = format!(
            "{kind}: kernel '{kernel}': output is lost, because one launch can print at most \
             {capacity} bytes (CL_DEVICE_PRINTF_BUFFER_SIZE)"
        );
        suppress::judge(&subject).show(&text, || drop(report::deliver_about(Some(subject), &text)));
    }

    /// Describes the first `assert` of the launch that was false.
    pub fn failed_assertion(&self) -> Option<&str> {
        self.failed_assertion.get().map(String::as_str)
    }

    /// Prints one call's text at once, so that a crash of the kernel cannot lose it.
    fn print(&self, text: Result<Vec<u8>, Refusal>) -> Result<bool, Refusal> {
        let text = text?;
        let take = |used: usize| Some(used + text.len()).filter(|&used| used <= self.capacity);
        self.printed.fetch_update(Relaxed, Relaxed, take).map_err(|_| Refusal::TooLong)?;
        Ok(stdout::write_through(&text))
    }
}

/// Runs kernel code on this thread, so that `to_local` and its kin know the thread's memory.
///
/// # Safety
/// The launch's `host` is a [`LaunchState`].
pub unsafe fn with_private_memory<R>(
    launch: &Launch,
    memory: ThreadMemory,
    kernel: impl FnOnce() -> R,
) -> R {
    // SAFETY: the caller's promise.
    unsafe { &*launch.host.cast::<LaunchState>() }.spaces.enter(memory, kernel)
}

/// Notes a false `assert`, which fails the launch when it ends.
///
/// # Safety
/// The launch's `host` is a [`LaunchState`], and each text is a C string or null.
pub(crate) unsafe extern "C" fn assert_fail(
    launch: &Launch,
    condition: *const c_char,
    file: *const c_char,
    line: u32,
    function: *const c_char,
    [x, y, z]: &[u64; 3],
) {
    // SAFETY: the caller promises the type, and the state outlives the launch.
    unsafe { &*launch.host.cast::<LaunchState>() }.failed_assertion.get_or_init(|| {
        let [condition, file, function] = [condition, file, function].map(|text| {
            // SAFETY: the caller promises a C string.
            if text.is_null() { c"?" } else { unsafe { CStr::from_ptr(text) } }.to_string_lossy()
        });
        format!(
            "{file}:{line}, work-item ({x},{y},{z}): assertion `{condition}` failed in {function}"
        )
    });
}

/// Gives 0, or -1 and prints nothing if the format does not fit its arguments or the launch has
/// printed all that it may.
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
    let format = string(format as u64).ok_or(Refusal::Malformed);
    let text = format.and_then(|format| printf::format(format, arguments, string, state.capacity));
    match state.print(text) {
        Ok(true) => return 0,
        Ok(false) => log!("printf: standard output cannot be written"),
        Err(Refusal::Malformed) => log!("printf: the format does not fit its arguments"),
        Err(Refusal::TooLong) if state.has_overflowed.load(Relaxed) => {}
        Err(Refusal::TooLong) => state.has_overflowed.store(true, Relaxed),
    }
    -1
}
