//! Tells debuggers about loaded code, through the interface for just-in-time compilers that gdb
//! and lldb share.
//!
//! The process keeps a list of small ELF files, each with the names and the unwind tables of some
//! code. A debugger reads the list when it attaches, and again at a breakpoint on an empty function.
//! It finds both by their exported names. The library is linked with `-Bsymbolic`, so it keeps its
//! own list where another compiler in the process exports the same names.

use std::ptr::null_mut;

use ferrocl_system::fork::PerProcess;
use ferrocl_system::sync::{Mutex, MutexGuard};

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

const ADDED: u32 = 1;
const REMOVED: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn notify() {
    // SAFETY: it is empty. It keeps the call, and the writes before it, from being optimised away.
    unsafe { std::arch::asm!("", options(nostack, preserves_flags)) }
}

/// Guards the list, and holds the id of the process that has started it.
static OWNER: PerProcess<Mutex<Option<u32>>> = PerProcess::new();

/// A child of `fork` starts a new list, since a thread that it lacks may have been changing the old.
fn lock() -> MutexGuard<'static, Option<u32>> {
    let mut owner = OWNER.get_or_init(Mutex::default).lock();
    if owner.is_none() {
        *owner = Some(std::process::id());
        // SAFETY: the lock is held.
        unsafe { DESCRIPTOR.first = null_mut() };
    }
    owner
}

/// An entry of the list, which is removed on drop.
#[derive(Debug)]
pub(crate) struct Registration {
    entry: *mut Entry,
    owner: Option<u32>,
    _file: Vec<u8>,
}

// SAFETY: the entry is read and written only under the lock.
unsafe impl Send for Registration {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for Registration {}

impl Registration {
    /// Adds an ELF file to the list.
    pub fn new(file: Vec<u8>) -> Self {
        let owner = lock();
        // SAFETY: the lock is held, and an entry lives for as long as it is in the list.
        unsafe {
            let (next, size) = (DESCRIPTOR.first, file.len() as u64);
            let entry = Entry { next, previous: null_mut(), file: file.as_ptr(), size };
            let entry = Box::into_raw(Box::new(entry));
            if !next.is_null() {
                (*next).previous = entry;
            }
            DESCRIPTOR = Descriptor { version: 1, action: ADDED, changed: entry, first: entry };
            notify();
            Self { entry, owner: *owner, _file: file }
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let owner = lock();
        // SAFETY: as in `new`. The entry is from a box, and in no list by the time it is freed.
        unsafe {
            if *owner == self.owner {
                let Entry { next, previous, .. } = *self.entry;
                if !next.is_null() {
                    (*next).previous = previous;
                }
                if previous.is_null() {
                    DESCRIPTOR.first = next
                } else {
                    (*previous).next = next
                }
                (DESCRIPTOR.action, DESCRIPTOR.changed) = (REMOVED, self.entry);
                notify();
            }
            drop(Box::from_raw(self.entry));
        }
    }
}
