//! What a launch's arguments forbid: writes to read-only buffers, and aliasing of `restrict` or
//! `constant` pointers.

use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_instrument::{Object, ObjectKind, Plan, Usage};
use ferrocl_ir::Space;

use crate::setup::Extent;
use crate::zeroed::Zeroed;

/// The bits for the first argument of an overlap. Those for the second are two places higher.
const ACCESSED: u8 = 1;
const WRITTEN: u8 = 2;

/// The memory that two arguments share, of which at least one is `restrict` or `constant`.
struct Overlap {
    arguments: [usize; 2],
    addresses: Range<usize>,
    /// For each byte, what has been done to it through each argument.
    uses: Zeroed,
}

#[derive(Clone, Copy, Debug)]
pub enum Breach {
    ReadOnly,
    /// The same byte is used through this other argument, and written through one of the two.
    Aliased(usize),
}

/// The rules that this launch could break. Nearly every launch has none.
#[derive(Default)]
pub struct ArgumentRules {
    read_only: Vec<usize>,
    overlaps: Vec<Overlap>,
}

fn writes(usage: Usage) -> bool {
    usage.writes || usage.atomic_writes
}

/// Whether a compiler may assume that no other argument writes what this one leads to.
fn is_exclusive(argument: &Object) -> bool {
    argument.is_restrict || argument.space == Space::Constant
}

impl Overlap {
    /// Notes an access through one of the arguments, and tells whether it conflicts with the other's.
    fn conflicts(&self, side: usize, accessed: &Range<usize>, writes: bool) -> bool {
        let own = (if writes { ACCESSED | WRITTEN } else { ACCESSED }) << (2 * side);
        let hostile = (if writes { ACCESSED } else { WRITTEN }) << (2 * (1 - side));
        let Range { start, end } = self.addresses;
        (accessed.start.max(start)..accessed.end.min(end)).any(|address| {
            // SAFETY: there is a byte for each of the overlap's addresses.
            let uses = unsafe { &*self.uses.start::<AtomicU8>().add(address - start) };
            let known = uses.load(Relaxed);
            (if known & own == own { known } else { uses.fetch_or(own, Relaxed) }) & hostile != 0
        })
    }
}

impl ArgumentRules {
    /// Gives `None` for lack of memory.
    pub fn new(plan: &Plan, extents: &[Extent]) -> Option<Self> {
        let mut rules = Self::default();
        let is_checked =
            |&at: &usize| plan.options.undefined && plan.objects[at].kind == ObjectKind::Argument;
        let addresses = |at: usize| {
            extents[at].start.map(|start| (at, start..start + extents[at].size as usize))
        };
        let arguments = Vec::from_iter((0..extents.len()).filter(is_checked).filter_map(addresses));
        for (index, (at, ours)) in arguments.iter().enumerate() {
            if extents[*at].is_read_only && writes(plan.objects[*at].usage.join(plan.foreign)) {
                rules.read_only.push(*at);
            }
            // A pointer that is looked up by its address may be of either argument.
            for (other, theirs) in
                arguments[..index].iter().filter(|_| plan.foreign == Usage::default())
            {
                let [one, two] = [*at, *other].map(|at| &plan.objects[at]);
                let addresses = ours.start.max(theirs.start)..ours.end.min(theirs.end);
                if (is_exclusive(one) || is_exclusive(two))
                    && writes(one.usage.join(two.usage))
                    && !addresses.is_empty()
                {
                    let uses = Zeroed::new(addresses.len())?;
                    rules.overlaps.push(Overlap { arguments: [*other, *at], addresses, uses });
                }
            }
        }
        Some(rules)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.read_only.is_empty() && self.overlaps.is_empty()
    }

    pub fn concern(&self, object: usize) -> bool {
        self.read_only.contains(&object)
            || self.overlaps.iter().any(|it| it.arguments.contains(&object))
    }

    /// The rule that an access to these addresses of an object breaks.
    pub fn check(&self, object: usize, accessed: Range<usize>, writes: bool) -> Option<Breach> {
        if writes && self.read_only.contains(&object) {
            return Some(Breach::ReadOnly);
        }
        self.overlaps.iter().find_map(|overlap| {
            let side = overlap.arguments.iter().position(|&argument| argument == object)?;
            overlap
                .conflicts(side, &accessed, writes)
                .then(|| Breach::Aliased(overlap.arguments[1 - side]))
        })
    }
}
