//! What the helper process does to itself. None of this is for an application's process.

/// Closes every file but the standard streams, and unblocks every signal.
///
/// # Safety
/// Nothing in this process owns a descriptor above 2.
pub unsafe fn drop_inheritance() {
    let entries = std::fs::read_dir("/proc/self/fd").into_iter().flatten();
    let inherited: Vec<i32> =
        entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: the caller's promise. Zeros are the empty set of signals.
    unsafe {
        for descriptor in inherited.into_iter().filter(|&descriptor| descriptor > 2) {
            libc::close(descriptor);
        }
        let none: libc::sigset_t = std::mem::zeroed();
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, std::ptr::null_mut());
    }
}

/// Has `malloc` keep freed memory. Each request builds and frees megabytes, which would otherwise
/// be faulted in again, page by page, for the next.
///
/// # Safety
/// No other thread is running.
pub unsafe fn keep_freed_memory() {
    for (setting, bytes) in [
        (libc::M_TRIM_THRESHOLD, 32 << 20),
        (libc::M_TOP_PAD, 8 << 20),
        (libc::M_MMAP_THRESHOLD, 4 << 20),
    ] {
        // SAFETY: the caller's promise.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

/// Ends the process without running LLVM's destructors under the threads that still use it.
pub fn exit() -> ! {
    // SAFETY: it takes no pointer and does not return.
    unsafe { libc::_exit(0) }
}
