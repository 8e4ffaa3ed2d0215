//! Descriptors that the application may close behind our back, as daemons close all of theirs.
//!
//! The number may then name one of its own files, which must be neither written nor closed.

use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::AsRawFd;

pub(crate) struct Guarded<T: AsRawFd> {
    file: ManuallyDrop<T>,
    identity: (libc::dev_t, libc::ino_t),
}

fn identity(file: &impl AsRawFd) -> io::Result<(libc::dev_t, libc::ino_t)> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: any number may be asked about, and the status is read only if it was written.
    unsafe {
        if libc::fstat(file.as_raw_fd(), status.as_mut_ptr()) != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok((status.assume_init().st_dev, status.assume_init().st_ino))
    }
}

impl<T: AsRawFd> Guarded<T> {
    pub(crate) fn new(file: T) -> io::Result<Self> {
        Ok(Self { identity: identity(&file)?, file: ManuallyDrop::new(file) })
    }

    /// The file, if its descriptor is still ours.
    pub(crate) fn get(&self) -> Option<&T> {
        identity(&*self.file).is_ok_and(|now| now == self.identity).then_some(&self.file)
    }
}

impl<T: AsRawFd> Drop for Guarded<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: nothing uses the file after this.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}
