//! What the runtime says of a launch: its range, its objects and the word that stops it.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_instrument::Plan;
use ferrocl_instrument::protocol::LOCAL_ID_BITS;
use ferrocl_ir::abi;

/// Where an object of the plan is in this launch.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The address, if the object is in global or constant memory and its size is known.
    pub start: Option<usize>,
    pub size: u64,
    /// Where in the object an argument points.
    pub offset: u64,
    pub is_read_only: bool,
}

/// The word that a kernel polls.
#[derive(Default)]
#[repr(transparent)]
pub struct Stop(AtomicU32);

impl Stop {
    const LATE: u32 = 1;
    const FAULTY: u32 = 2;

    /// Has the launch end because its time is up.
    pub fn time_out(&self) {
        self.0.fetch_max(Self::LATE, Relaxed);
    }

    pub(crate) fn give_up(&self) {
        self.0.store(Self::FAULTY, Relaxed);
    }

    pub(crate) fn has_given_up(&self) -> bool {
        self.0.load(Relaxed) == Self::FAULTY
    }
}

pub struct Setup<'a> {
    pub plan: &'a Plan,
    /// One for each object of the plan.
    pub extents: Vec<Extent>,
    /// All that the kernel can reach outside its objects and the device's allocations. `None`
    /// stands for any memory of the process.
    pub other_memory: Option<Vec<Range<usize>>>,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    pub sub_group_size: u32,
    /// The size of the kernel's local memory. In the arena the counters follow it, and then its flags.
    pub local_bytes: usize,
    pub stop: &'a Stop,
}

impl Setup<'_> {
    pub fn counters(&self) -> usize {
        self.plan.coverage.iter().map(|function| function.count).sum()
    }

    /// Where the flags of local memory start in the arena. The kernel reads them too.
    pub fn flags_offset(&self) -> usize {
        let end = self.local_bytes + 8 * self.counters() + abi::LOCAL_GAP as usize;
        end.next_multiple_of(abi::ALIGN as usize)
    }

    pub fn arena_bytes(&self) -> usize {
        self.flags_offset() + if self.plan.options.uninitialized { self.local_bytes } else { 0 }
    }

    pub(crate) fn groups(&self) -> [u64; 3] {
        [0, 1, 2].map(|at| self.global_size[at].div_ceil(self.local_size[at]))
    }

    /// The global id of a group's first work-item, and the group's size.
    pub(crate) fn group(&self, group: u64) -> ([u64; 3], [u64; 3]) {
        let index = unflatten(group, self.groups());
        let start = [0, 1, 2].map(|at| index[at] * self.local_size[at]);
        let size = [0, 1, 2].map(|at| self.local_size[at].min(self.global_size[at] - start[at]));
        ([0, 1, 2].map(|at| self.global_offset[at] + start[at]), size)
    }

    /// The global id of a work-item, as a host function is told of it.
    pub(crate) fn global_id(&self, item: u64) -> [u64; 3] {
        let (first, size) = self.group(item >> LOCAL_ID_BITS);
        let local = unflatten(item & ((1 << LOCAL_ID_BITS) - 1), size);
        [0, 1, 2].map(|at| first[at] + local[at])
    }

    /// The position of a global id in the range, with dimension 0 running fastest.
    pub(crate) fn rank(&self, id: [u64; 3]) -> u64 {
        let index = |at: usize| id[at].wrapping_sub(self.global_offset[at]);
        (0..3).rev().fold(0, |rank: u64, at| {
            rank.wrapping_mul(self.global_size[at]).wrapping_add(index(at))
        })
    }
}

fn unflatten(number: u64, [x, y, z]: [u64; 3]) -> [u64; 3] {
    [number % x, number / x % y, number / x / y % z]
}
