//! The objects that one worker knows: those of the plan, and those that it has found by address.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_instrument::protocol::{HOLDS_POINTERS, Resolved, UNBOUNDED};
use ferrocl_ir::Space;
use ferrocl_system::process::is_mapped;
use rustc_hash::FxHashSet;

use crate::allocations;
use crate::findings::{Aim, Subject};
use crate::monitor::Monitor;
use crate::order::Memory;
use crate::shadow::{Shadow, Span, Storage};

const PAGE_BYTES: usize = 4096;

pub struct Object {
    subject: Subject,
    /// Boxed, since a kernel is given its address.
    resolved: Box<Resolved>,
    pub shadow: Shadow,
}

pub struct Objects<'a> {
    monitor: &'a Monitor<'a>,
    all: Vec<Object>,
    local: Storage,
    /// The numbers of all local memory, of memory that is not mapped, of unknown memory, and of
    /// memory that only the host can use.
    arena: usize,
    unmapped: usize,
    unknown: usize,
    host: usize,
    /// The numbers of the allocations, by their start.
    allocations: BTreeMap<usize, usize>,
    /// The numbers of the objects that stand for two neighbours.
    pairs: BTreeMap<(usize, usize), usize>,
    /// The ends of ranges that hold no allocation, by their start, and the version of the list of
    /// allocations that they are from. They spare the worker that list's lock.
    gaps: (usize, BTreeMap<usize, usize>),
    /// The pages that were found to hold memory of the application's own.
    own_pages: FxHashSet<usize>,
}

/// The number of a tag's object.
#[inline]
pub fn number(tag: u64) -> usize {
    (tag >> 32 & !HOLDS_POINTERS) as usize
}

impl<'a> Objects<'a> {
    /// Gives `None` for lack of memory.
    pub fn new(monitor: &'a Monitor<'a>) -> Option<Self> {
        let (setup, plan) = (&monitor.setup, monitor.setup.plan);
        let locals = plan.objects.iter().filter(|object| object.space == Space::Local);
        let usage = locals.fold(plan.foreign, |all, object| all.join(object.usage));
        let local = Storage::new(0..setup.local_bytes, Memory::Local, usage, plan.options)?;
        let first = plan.objects.len();
        let [arena, unmapped, unknown, host] = [first, first + 1, first + 2, first + 3];
        let (all, allocations, pairs, gaps, own_pages) = Default::default();
        let mut objects = Self {
            monitor,
            all,
            local,
            arena,
            unmapped,
            unknown,
            host,
            allocations,
            pairs,
            gaps,
            own_pages,
        };
        for (at, (extent, &shadow)) in
            setup.extents.iter().zip(&monitor.regions.shadows).enumerate()
        {
            let shadow =
                if plan.objects[at].space == Space::Local { objects.local.shadow } else { shadow };
            objects.add(Subject::Planned(at), extent.start.unwrap_or(0), extent.size, shadow);
        }
        objects.add(Subject::LocalMemory, 0, setup.local_bytes as u64, objects.local.shadow);
        objects.add(Subject::Nothing, 0, 0, Shadow::NONE);
        objects.add(Subject::Nothing, 0, UNBOUNDED, Shadow::NONE);
        objects.add(Subject::HostMemory, 0, 0, Shadow::NONE);
        Some(objects)
    }

    fn add(&mut self, subject: Subject, start: usize, size: u64, shadow: Shadow) -> usize {
        let resolved =
            Box::new(Resolved { start: start as u64, size, object: self.all.len() as u64 });
        self.all.push(Object { subject, resolved, shadow });
        self.all.len() - 1
    }

    /// Takes the arena that the next call of the kernel has.
    pub fn move_local_memory(&mut self, arena: *mut u8) {
        let setup = &self.monitor.setup;
        let flags =
            setup.plan.options.uninitialized.then(|| arena.wrapping_add(setup.flags_offset()));
        for object in self.all.iter_mut().filter(|object| object.shadow.memory == Memory::Local) {
            object.shadow =
                Shadow { start: arena.addr(), flags: flags.unwrap_or_default(), ..object.shadow };
        }
        self.all[self.arena].resolved.start = arena.addr() as u64;
    }

    pub fn forget_local_writes(&self) {
        // SAFETY: the kernel is running, so its arena is alive.
        unsafe { self.all[self.arena].shadow.forget_writes() };
    }

    /// Some bytes, if they lie in local memory.
    pub fn local_span(&self, address: usize, bytes: usize) -> Option<Span<'_>> {
        // SAFETY: we hold the storage.
        unsafe { self.all[self.arena].shadow.span(address, bytes) }
    }

    /// Some bytes, if they lie in global memory that has flags.
    pub fn global_span(&self, address: usize, bytes: usize) -> Option<Span<'_>> {
        let shadows = self.all.iter().map(|object| &object.shadow);
        let mut shadows = shadows.filter(|it| it.memory == Memory::Global && !it.flags.is_null());
        // SAFETY: the monitor holds the storage.
        shadows.find_map(|shadow| unsafe { shadow.span(address, bytes) })
    }

    /// The object of a tag. Its shadow is valid for as long as `self` lives.
    #[inline]
    pub fn get(&self, tag: u64) -> &Object {
        self.all.get(number(tag)).unwrap_or(&self.all[self.unknown])
    }

    /// The start of a tag's object, if that is an allocation that was found by its address.
    pub fn allocation(&self, tag: u64) -> Option<usize> {
        let Object { subject, resolved, .. } = self.get(tag);
        matches!(subject, Subject::Allocation).then_some(resolved.start as usize)
    }

    pub fn aim(&self, tag: u64, offset: u64, bytes: u64) -> Aim {
        let Object { subject, resolved, .. } = self.get(tag);
        Aim { subject: *subject, size: resolved.size, offset: offset as i64, bytes }
    }

    /// The object that an address lies in, or the one that it ends, or both together.
    pub fn resolve(&mut self, address: usize) -> &Resolved {
        let number = self.find(address);
        &self.all[number].resolved
    }

    fn find(&mut self, address: usize) -> usize {
        let (setup, page) = (&self.monitor.setup, address & !(PAGE_BYTES - 1));
        let room = |number: usize| {
            let Resolved { start, size, .. } = *self.all[number].resolved;
            size.checked_sub((address as u64).checked_sub(start)?)
        };
        let placed = (0..self.arena).filter(|&at| setup.extents[at].start.is_some());
        let known = self.allocations.range(..=address).next_back().map(|(_, &number)| number);
        let candidates = placed.chain(known).chain((setup.local_bytes > 0).then_some(self.arena));
        let candidates = candidates.filter(|&number| room(number).is_some());
        let start = |&number: &usize| self.all[number].resolved.start;
        let ended = candidates.clone().filter(|&number| room(number) == Some(0)).min_by_key(start);
        let found = candidates
            .max_by_key(|&number| (room(number) > Some(0), self.all[number].resolved.size));
        match (ended, found) {
            (Some(first), Some(second)) if start(&first) < start(&second) => {
                return self.joined(first, second);
            }
            (_, Some(number)) => return number,
            _ => {}
        }
        if let Some(addresses) = self.allocation_around(address) {
            let shadow = self.monitor.regions.of_allocation(addresses.clone());
            if shadow.is_none() {
                self.monitor.lacks_memory.store(true, Relaxed);
            }
            let (start, size) = (addresses.start, addresses.len() as u64);
            let number = self.add(Subject::Allocation, start, size, shadow.unwrap_or(Shadow::NONE));
            self.allocations.insert(start, number);
            return number;
        }
        if self.own_pages.contains(&page) || (page != 0 && is_mapped(page..page + 1)) {
            self.own_pages.insert(page);
            let holds = |all: &Vec<Range<usize>>| all.iter().any(|it| it.contains(&address));
            let is_reachable = setup.other_memory.as_ref().is_none_or(holds);
            return if is_reachable { self.unknown } else { self.host };
        }
        self.unmapped
    }

    /// Two neighbours as one object, for a pointer that may be the end of the first or lead into the
    /// second. Neighbours have the same shadow.
    fn joined(&mut self, first: usize, second: usize) -> usize {
        if let Some(&number) = self.pairs.get(&(first, second)) {
            return number;
        }
        let (start, last) = (self.all[first].resolved.start, &self.all[second]);
        let (size, shadow) = (last.resolved.start + last.resolved.size - start, last.shadow);
        let number = self.add(Subject::Allocation, start as usize, size, shadow);
        self.pairs.insert((first, second), number);
        number
    }

    fn allocation_around(&mut self, address: usize) -> Option<Range<usize>> {
        let (version, (known, gaps)) = (allocations::version(), &mut self.gaps);
        if std::mem::replace(known, version) != version {
            gaps.clear();
        }
        if gaps.range(..=address).next_back().is_some_and(|(_, &end)| address < end) {
            return None;
        }
        allocations::around(address).or_else(|| {
            let gap = allocations::gap_around(address);
            gaps.insert(gap.start, gap.end);
            None
        })
    }
}
