//! Tells which address space a generic pointer is in, from where it points.
//!
//! A pointer can reach another thread through global memory. So each thread enters its local and
//! private memory in the launch's [`Spaces`] before it runs any work-item, and the entries stay
//! until the launch ends.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use ferrocl_system::append_map::AppendMap;

/// Room for the frames between [`Spaces::enter`] and the kernel, and for the kernel's fixed part.
const FRAME_BYTES: usize = 64 << 10;

/// Whether any kernel that this process has loaded calls [`space`]. Until then nothing is entered.
static IS_CALLED: AtomicBool = AtomicBool::new(false);

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Space {
    Global,
    Local,
    Private,
}

/// The memory that a thread runs a kernel with.
pub struct ThreadMemory {
    pub local: Range<usize>,
    /// The private arena, and the argument block, which holds the structs that are passed by value.
    pub private: [Range<usize>; 2],
    /// The most stack that the kernel's values take.
    pub stack_bytes: usize,
}

type Region = (Range<usize>, Space);

/// The local and private memory of all threads of one launch.
#[derive(Default)]
pub(crate) struct Spaces {
    regions: AppendMap<[Region; 4], ()>,
    /// Rises after each insertion.
    version: AtomicUsize,
}

/// What [`space`] knows during one call of a kernel.
struct View<'a> {
    own: [Region; 4],
    spaces: &'a Spaces,
    /// A version of the launch's regions, sorted and disjoint.
    sorted: RefCell<(usize, Vec<Region>)>,
}

thread_local!(static VIEW: Cell<*const View<'static>> = const { Cell::new(std::ptr::null()) });

/// Puts an earlier value of [`VIEW`] back on drop.
struct Restore(*const View<'static>);

impl Drop for Restore {
    fn drop(&mut self) {
        VIEW.set(self.0);
    }
}

impl Spaces {
    #[inline(never)]
    pub fn enter<R>(&self, memory: ThreadMemory, kernel: impl FnOnce() -> R) -> R {
        if !IS_CALLED.load(Relaxed) {
            return kernel();
        }
        let ThreadMemory { local, private: [arena, arguments], stack_bytes } = memory;
        let top = std::hint::black_box(&raw const stack_bytes).addr();
        let stack = top.saturating_sub(stack_bytes + FRAME_BYTES)..top;
        let private = |range| (range, Space::Private);
        let own = [(local, Space::Local), private(arena), private(arguments), private(stack)];
        if self.regions.get(&own).is_none() {
            self.regions.get_or_insert_with(&own, || ());
            self.version.fetch_add(1, Release);
        }
        let view = View { own, spaces: self, sorted: RefCell::default() };
        let _restore = Restore(VIEW.replace((&raw const view).cast()));
        below(kernel)
    }

    fn sorted(&self) -> Vec<Region> {
        let mut all = Vec::from_iter(self.regions.iter().flat_map(|(regions, ())| regions.clone()));
        all.retain(|(range, _)| !range.is_empty());
        all.sort_by_key(|(range, _)| range.start);
        all.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        all
    }
}

/// Calls `body` in a frame below the caller's.
#[inline(never)]
fn below<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// The address of the host function, for a kernel that is being loaded.
pub(crate) fn function() -> *const u8 {
    IS_CALLED.store(true, Relaxed);
    space as *const u8
}

extern "C" fn space(address: usize) -> Space {
    // SAFETY: the pointer is null, or leads to a frame of `Spaces::enter` above this one.
    let Some(view) = (unsafe { VIEW.get().as_ref() }) else { return Space::Global };
    let of = |(range, space): &Region| range.contains(&address).then_some(*space);
    view.own.iter().find_map(of).unwrap_or_else(|| {
        let (version, mut known) = (view.spaces.version.load(Acquire), view.sorted.borrow_mut());
        if known.0 != version {
            *known = (version, view.spaces.sorted());
        }
        let next = known.1.partition_point(|(range, _)| range.end <= address);
        known.1.get(next).and_then(of).unwrap_or(Space::Global)
    })
}
