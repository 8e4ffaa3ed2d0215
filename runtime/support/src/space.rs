//! Tells which address space a generic pointer is in, from where it points.

use std::cell::Cell;
use std::ops::Range;

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Local,
    Private,
}

#[derive(Clone, Copy)]
struct Memory {
    local: [usize; 2],
    private: [[usize; 2]; 2],
    /// An address in the stack, above the kernel's frames.
    stack: usize,
}

thread_local! {
    static MEMORY: Cell<Option<Memory>> = const { Cell::new(None) };
}

/// Runs kernel code that has this local arena, and this private memory beside its stack.
#[inline(never)]
pub fn with_private_memory<R>(
    local: Range<usize>,
    private: [Range<usize>; 2],
    kernel: impl FnOnce() -> R,
) -> R {
    let bounds = |range: Range<usize>| [range.start, range.end];
    let marker = 0u8;
    let stack = std::hint::black_box(&raw const marker) as usize;
    MEMORY.set(Some(Memory { local: bounds(local), private: private.map(bounds), stack }));
    let result = kernel();
    MEMORY.set(None);
    result
}

pub extern "C" fn space(address: usize) -> Space {
    let Some(Memory { local, private, stack }) = MEMORY.get() else { return Space::Global };
    let holds = |[start, end]: [usize; 2]| (start..end).contains(&address);
    let frames = [std::hint::black_box(&raw const stack) as usize, stack];
    if holds(local) {
        Space::Local
    } else if holds(frames) || private.into_iter().any(holds) {
        Space::Private
    } else {
        Space::Global
    }
}
