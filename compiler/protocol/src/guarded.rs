//! Descriptors that the application may close behind our back, as daemons close all of theirs.
//!
//! The number may then name one of its own files, which must be neither written nor closed.

use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::AsFd;

pub(crate) struct Guarded<T: AsFd> {
    file: ManuallyDrop<T>,
    identity: (u64, u64),
}

fn identity(file: &impl AsFd) -> io::Result<(u64, u64)> {
    let status = rustix::fs::fstat(file)?;
    Ok((status.st_dev, status.st_ino))
}

impl<T: AsFd> Guarded<T> {
    pub(crate) fn new(file: T) -> io::Result<Self> {
        Ok(Self { identity: identity(&file)?, file: ManuallyDrop::new(file) })
    }

    /// The file, if its descriptor is still ours.
    pub(crate) fn get(&self) -> Option<&T> {
        identity(&*self.file).is_ok_and(|now| now == self.identity).then_some(&self.file)
    }
}

impl<T: AsFd> Drop for Guarded<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: nothing uses the file after this.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}
