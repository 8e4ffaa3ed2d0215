//! The application's standard output, as its C library sees it.

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Writes text after all that the application has printed, and hands it to the operating system,
/// so that it survives a crash. The stream's lock keeps it in one piece. Tells whether it went out.
pub fn write_through(text: &[u8]) -> bool {
    // SAFETY: the bytes are a live slice, and the C library owns and locks the stream.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len()
            && libc::fflush(stdout) == 0
    }
}
