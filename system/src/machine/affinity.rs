//! The calling thread's affinity mask, for any number of CPUs.
//!
//! The C library's `cpu_set_t` and `rustix`'s `CpuSet` both end at 1024 CPUs, and a kernel that is
//! built for more refuses a mask of that size.

use std::io;

type Word = libc::c_ulong;

const WORD_BITS: usize = Word::BITS as usize;

/// The CPUs that the thread may run on, in ascending order. Empty if the system does not tell.
pub fn get() -> Vec<usize> {
    read_with(|mask| {
        // SAFETY: the call writes no more bytes than it is given.
        match unsafe { libc::sched_getaffinity(0, size_of_val(mask), mask.as_mut_ptr().cast()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    })
}

fn read_with(ask: impl Fn(&mut [Word]) -> io::Result<()>) -> Vec<usize> {
    for cpus in (10..=20).map(|bits| 1 << bits) {
        let mut mask = vec![0; cpus / WORD_BITS];
        match ask(&mut mask) {
            Ok(()) => {
                let is_set = |&cpu: &usize| mask[cpu / WORD_BITS] >> (cpu % WORD_BITS) & 1 != 0;
                return (0..cpus).filter(is_set).collect();
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
            Err(_) => break,
        }
    }
    Vec::new()
}

fn mask_of(cpus: &[usize]) -> Vec<Word> {
    let mut mask = vec![0; cpus.iter().max().map_or(0, |last| last / WORD_BITS + 1)];
    cpus.iter().for_each(|cpu| mask[cpu / WORD_BITS] |= 1 << (cpu % WORD_BITS));
    mask
}

/// Keeps the thread on these CPUs. If the system refuses, the thread runs where it did.
pub fn set(cpus: &[usize]) {
    let mask = mask_of(cpus);
    // SAFETY: the call reads no more bytes than it is given.
    unsafe { libc::sched_setaffinity(0, size_of_val(&mask[..]), mask.as_ptr().cast()) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_grows_until_the_kernel_takes_it() {
        let cpus = [3, 1023, 1024, 8191];
        let kernel = |room: &mut [Word]| {
            let mask = mask_of(&cpus);
            let room =
                room.get_mut(..mask.len()).ok_or(io::Error::from(rustix::io::Errno::INVAL))?;
            room.copy_from_slice(&mask);
            Ok(())
        };
        assert_eq!(read_with(kernel), cpus);
    }
}
