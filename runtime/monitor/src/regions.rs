//! The shadows of the global memory that one launch can reach.

use std::ops::Range;

use ferrocl_instrument::{Plan, Usage};
use ferrocl_system::append_map::AppendMap;

use crate::order::Memory;
use crate::setup::Extent;
use crate::shadow::{Shadow, Storage};

pub struct Regions<'a> {
    plan: &'a Plan,
    /// One for each object of the plan. Objects that overlap have the same.
    pub shadows: Vec<Shadow>,
    _storage: Vec<Storage>,
    /// The allocations that pointers from memory have led to, by their start.
    found: AppendMap<usize, Option<Storage>>,
}

impl<'a> Regions<'a> {
    /// Gives `None` for lack of memory.
    pub fn new(plan: &'a Plan, extents: &[Extent]) -> Option<Self> {
        let is_global = |&at: &usize| plan.objects[at].is_global() && extents[at].start.is_some();
        let mut objects: Vec<usize> = (0..extents.len()).filter(is_global).collect();
        objects.retain(|_| plan.options.watches());
        objects.sort_by_key(|&at| extents[at].start);

        // A pointer from memory may lead from the end of one object back into it, or on into the next.
        let reach = usize::from(plan.foreign != Usage::default());
        let mut merged: Vec<(Range<usize>, Usage, Vec<usize>)> = Vec::new();
        for object in objects {
            let start = extents[object].start?;
            let (end, usage) = (start + extents[object].size as usize, plan.objects[object].usage);
            match merged.last_mut() {
                Some((addresses, all, members)) if start < addresses.end + reach => {
                    // Cells must not straddle the start of a member.
                    let skew = Usage { sizes: (start - addresses.start) as u32, ..usage };
                    (addresses.end, *all) = (addresses.end.max(end), all.join(usage).join(skew));
                    members.push(object);
                }
                _ => merged.push((start..end, usage.join(plan.foreign), vec![object])),
            }
        }
        let (mut shadows, mut storage) = (vec![Shadow::NONE; extents.len()], Vec::new());
        for (addresses, usage, members) in merged {
            let made = Storage::new(addresses, Memory::Global, usage, plan.options)?;
            members.into_iter().for_each(|object| shadows[object] = made.shadow);
            storage.push(made);
        }
        Some(Self { plan, shadows, _storage: storage, found: AppendMap::default() })
    }

    /// The shadow of an allocation that is no object of the plan, unless there is no memory for it.
    pub fn of_allocation(&self, addresses: Range<usize>) -> Option<Shadow> {
        let Plan { foreign, options, .. } = *self.plan;
        let make = || Storage::new(addresses.clone(), Memory::Global, foreign, options);
        Some(self.found.get_or_insert_with(&addresses.start, make).as_ref()?.shadow)
    }
}
