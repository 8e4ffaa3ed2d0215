//! Which earlier accesses happen before a work-item's next one.
//!
//! A group has a clock that ticks at each barrier and fence, and an access is remembered as a
//! *record* of its site, its work-item and that clock. Within a group, barriers give the order.
//! Any two work-items are also ordered if the earlier one passed a fence and then changed an
//! atomic, and the later one afterwards used the result of an atomic. Which atomics those were is
//! not compared, which can hide a race but never makes one up. Under a GPU's profile, lock-step orders
//! the volatile and atomic accesses of a warp.

use ferrocl_instrument::Step;
use ferrocl_instrument::protocol::{
    ENDS_ASYNC_COPIES, GLOBAL_FENCE, LOCAL_FENCE, ORDERS_ASYNC_COPIES,
};

use crate::record::{COPIER, Format, Moment, Numbering};
use crate::releases::{Log, NOTHING_RELEASED, Release, Releases};

/// An index into the clocks that are kept for each kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    Local,
    Global,
}

/// For local and for global memory, the time before which all accesses are covered.
type Clocks = [u64; 2];

fn advance(clocks: &mut Clocks, flags: u64, now: u64) {
    for (clock, flag) in clocks.iter_mut().zip([LOCAL_FENCE, GLOBAL_FENCE]) {
        if flags & flag != 0 {
            *clock = now;
        }
    }
}

/// The records of one kind of memory that no barrier has put in the past, as a range of words.
#[derive(Clone, Copy)]
pub struct Recent {
    /// The group and the clock, as they stand in a record.
    stamp: u64,
    pub local_shift: u32,
    start: u64,
    length: u64,
    /// The bits of the group, and those with the bits of the local id.
    group_bits: u64,
    item_bits: u64,
}

impl Recent {
    /// The record of an access that a host function is told of.
    #[inline(always)]
    pub fn record(&self, item: u64, tag: u64) -> u64 {
        self.stamp | (item & (COPIER - 1)) << self.local_shift | u64::from(tag as u32)
    }

    /// Whether an earlier record is of another work-item, and not plainly before a new one.
    #[inline(always)]
    pub fn may_race(&self, earlier: u64, new: u64) -> bool {
        (earlier.wrapping_sub(self.start) < self.length)
            & ((earlier ^ new) & self.item_bits != 0)
            & (earlier != 0)
    }

    #[inline(always)]
    pub fn are_of_one_other_group(&self, [one, other]: [u64; 2]) -> bool {
        (one ^ self.stamp) & self.group_bits != 0 && (one ^ other) & self.group_bits == 0
    }
}

#[derive(Clone, Copy, Default)]
struct Item {
    fenced: Clocks,
    /// The latest time that it has released.
    released: u64,
    /// What [`Releases::acquire`] gave it last, or 0 if it has read no atomic.
    acquired: u64,
    /// In a sub-group's first work-item, that sub-group's last barriers.
    met: Clocks,
    /// Likewise, when the warp last started a pass of a loop, and whether it has taken a step since.
    repeated: u64,
    has_stepped: bool,
}

/// The order within the group that a thread is running.
pub struct Order<'a> {
    pub format: Format,
    numbering: &'a Numbering,
    releases: &'a Releases,
    log: Option<Log>,
    sub_group_mask: u64,
    is_alone: bool,
    group: u64,
    now: u64,
    /// The group's number in records, unless none was left, and the time that it counts from.
    number: Option<u64>,
    base: u64,
    /// The group and the clock, as they stand in a record.
    stamp: u64,
    passed: Clocks,
    /// The time of the latest plain access.
    accessed: u64,
    /// Whether there has been a sub-group barrier, and an async copy since the last wait.
    has_met: bool,
    is_copying: bool,
    /// The end of the last wait for async copies.
    waited: u64,
    /// The time of the last fence between async copies.
    copies_fenced: u64,
    /// The flags of the fences since the last barrier, which add to those of the next.
    fences: u64,
    /// The latest barrier that a release has covered.
    released: u64,
    /// What the group has acquired up to its last barrier, and up to now.
    acquired: [u64; 2],
    /// One for each work-item, and the last for [`COPIER`].
    items: Box<[Item]>,
    /// Whether any of those may have changed.
    has_items: bool,
}

impl<'a> Order<'a> {
    pub fn new(
        numbering: &'a Numbering,
        releases: &'a Releases,
        items: u64,
        sub_group_size: u32,
    ) -> Self {
        Self {
            format: numbering.format,
            numbering,
            releases,
            log: None,
            sub_group_mask: !u64::from(sub_group_size - 1),
            is_alone: items == 1,
            group: 0,
            now: 0,
            number: None,
            base: 0,
            stamp: 0,
            passed: [0; 2],
            accessed: 0,
            has_met: false,
            is_copying: false,
            waited: 0,
            copies_fenced: 0,
            fences: 0,
            released: 0,
            acquired: [0; 2],
            items: vec![Item::default(); items as usize + 1].into(),
            has_items: false,
        }
    }

    pub fn start(&mut self, group: u64) {
        (self.group, self.now, self.passed, self.acquired) = (group, 0, [0; 2], [0; 2]);
        (self.number, self.base) = (self.numbering.fitting(group), 0);
        (self.waited, self.copies_fenced, self.fences, self.released) = (0, 0, 0, 0);
        (self.accessed, self.has_met, self.is_copying) = (0, false, false);
        if std::mem::take(&mut self.has_items) {
            self.items.fill(Item::default());
        }
        self.tick();
    }

    fn tick(&mut self) {
        if self.now - self.base == self.format.last_tick() && self.number.is_some() {
            self.number = self.numbering.take_spare(Moment { group: self.group, time: self.now });
            self.base = self.now;
        }
        self.now += 1;
        self.stamp = (self.now - self.base) << self.format.clock_shift
            | self.number.unwrap_or(0) << self.format.group_shift;
    }

    /// Whether the rest of the group cannot be followed. The launch reports that.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.number.is_none()
    }

    #[inline]
    fn index(&self, local: u64) -> usize {
        (local as usize).min(self.items.len() - 1)
    }

    #[inline]
    fn item(&mut self, local: u64) -> &mut Item {
        self.has_items = true;
        &mut self.items[self.index(local)]
    }

    #[inline(always)]
    pub fn record(&mut self, site: usize, local: u64, is_atomic: bool) -> u64 {
        if !is_atomic {
            self.accessed = self.now;
        }
        self.is_copying |= local == COPIER;
        self.stamp | local << self.format.local_shift | site as u64
    }

    /// What plain accesses are compared with, unless more than the group's barriers orders them or
    /// its records have several numbers.
    #[inline(always)]
    pub fn recent(&mut self, memory: Memory) -> Option<Recent> {
        if self.has_met || self.is_copying || self.number != Some(self.group) {
            return None;
        }
        self.accessed = self.now;
        let Format { local_shift, clock_shift, group_shift } = self.format;
        let (group_bits, past) =
            (u64::MAX << group_shift, self.passed[memory as usize].max(1) << clock_shift);
        // In local memory, the records of other groups are only left over.
        let all: u64 = if memory == Memory::Local { 1 << group_shift } else { 0 };
        Some(Recent {
            stamp: self.stamp,
            local_shift,
            start: self.stamp & group_bits | past,
            length: all.wrapping_sub(past),
            group_bits,
            item_bits: group_bits | (2 * COPIER - 1) << local_shift,
        })
    }

    pub fn barrier(&mut self, flags: u64) {
        self.tick();
        if flags == ORDERS_ASYNC_COPIES {
            self.copies_fenced = self.now;
            return;
        }
        advance(&mut self.passed, flags | std::mem::take(&mut self.fences), self.now);
        if flags & ENDS_ASYNC_COPIES != 0 {
            (self.waited, self.is_copying) = (self.now, false);
        }
        self.acquired[0] = self.acquired[1];
    }

    pub fn sub_group_barrier(&mut self, local: u64, flags: u64) {
        self.tick();
        self.has_met = true;
        let (first, now, flags) = (local & self.sub_group_mask, self.now, flags | self.fences);
        advance(&mut self.item(first).met, flags, now);
        // What one work-item has acquired, the others of its sub-group have too.
        let acquired = self.item(local).acquired.max(self.item(first).acquired);
        self.item(first).acquired = acquired;
    }

    /// Notes that a work-item makes an access that lock-step orders.
    pub fn step(&mut self, local: u64) {
        self.item(local & self.sub_group_mask).has_stepped = true;
    }

    /// Notes that a work-item's warp starts a pass of a loop, which follows all its steps so far.
    pub fn repeat(&mut self, local: u64) {
        let first = local & self.sub_group_mask;
        if std::mem::take(&mut self.item(first).has_stepped) {
            self.tick();
            self.item(first).repeated = self.now;
        }
    }

    pub fn fence(&mut self, local: u64, flags: u64) {
        self.fences |= flags;
        let item = *self.item(local);
        if item.fenced.iter().any(|&fenced| fenced <= self.accessed) {
            self.tick();
            let now = self.now;
            advance(&mut self.item(local).fenced, flags, now);
        }
    }

    /// Notes that a work-item is about to change an atomic.
    pub fn release(&mut self, local: u64) {
        let (item, group) = (*self.item(local), self.passed[Memory::Global as usize]);
        let latest = item.fenced[0].max(item.fenced[1]);
        if latest <= item.released && group <= self.released {
            return;
        }
        (self.item(local).released, self.released) = (latest, group);
        let moment = Moment { group: self.group, time: self.now };
        let release = Release { moment, local, own: item.fenced, group };
        self.releases.add(self.log.get_or_insert_default(), release);
    }

    /// Notes that a work-item has read an atomic.
    pub fn acquire(&mut self, local: u64) {
        let seen = self.releases.acquire();
        (self.item(local).acquired, self.acquired[1]) = (seen, seen);
    }

    /// What a work-item has acquired, itself or through the others.
    pub fn acquired(&self, local: u64) -> u64 {
        let [own, first] =
            [local, local & self.sub_group_mask].map(|it| &self.items[self.index(it)]);
        own.acquired.max(self.acquired[0]).max(if first.met == [0; 2] { 0 } else { first.acquired })
    }

    /// The linear id of the group that made a record.
    #[inline]
    pub fn group_of(&self, record: u64) -> u64 {
        self.numbering.moment(record).group
    }

    #[inline]
    pub fn is_of_group(&self, record: u64) -> bool {
        self.group_of(record) == self.group
    }

    /// Whether a record is none at all, or comes before the work-item's next access by program
    /// order or a barrier.
    #[inline(always)]
    pub fn is_plainly_before(&self, record: u64, local: u64, memory: Memory) -> bool {
        if record == 0 {
            return true;
        }
        let Moment { group, time: clock } = self.numbering.moment(record);
        if group != self.group {
            // In local memory it is what an earlier group left.
            return memory == Memory::Local;
        }
        let other = self.format.local(record);
        if other == COPIER {
            return clock < self.waited || (local == COPIER && clock < self.copies_fenced);
        }
        let first = local & self.sub_group_mask;
        other == local
            || clock < self.passed[memory as usize]
            || self.is_alone
            || (other & self.sub_group_mask == first
                && clock < self.items[self.index(first)].met[memory as usize])
    }

    /// Whether a record is of the work-item's own sub-group.
    pub fn is_of_sub_group(&self, record: u64, local: u64) -> bool {
        self.is_of_group(record) && (self.format.local(record) ^ local) & self.sub_group_mask == 0
    }

    /// Whether lock-step puts a record before the work-item's next access, given the steps of both.
    #[cold]
    pub fn is_in_step(&self, record: u64, local: u64, [earlier, later]: [Step; 2]) -> bool {
        let repeated = self.items[self.index(local & self.sub_group_mask)].repeated;
        self.is_of_sub_group(record, local)
            && (earlier.leads_to(later) || self.numbering.moment(record).time < repeated)
    }

    /// Whether a record comes before the work-item's next access by way of atomics.
    #[cold]
    pub fn is_released(&self, record: u64, local: u64, memory: Memory) -> bool {
        let acquired = self.acquired(local);
        if acquired <= NOTHING_RELEASED {
            return false;
        }
        let (other, moment) = (self.format.local(record), self.numbering.moment(record));
        self.releases.after(moment, acquired).any(|release| {
            (release.local == other && moment.time < release.own[memory as usize])
                || (memory == Memory::Global && moment.time < release.group)
        })
    }

    /// Whether a barrier lies between a record and now that only lacks the flag for its memory.
    pub fn lacks_flag(&self, record: u64) -> bool {
        self.is_of_group(record)
            && self.format.local(record) != COPIER
            && self.passed.iter().any(|&passed| self.numbering.moment(record).time < passed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// So many sites and groups that the clock has four bits.
    fn crowded() -> Numbering {
        Numbering::new(1 << 20, 1 << 26)
    }

    #[test]
    fn barriers_order_accesses_however_often_the_clock_overflows() {
        let (numbering, releases) = (crowded(), Releases::default());
        assert_eq!(numbering.format.last_tick(), 15);
        let mut order = Order::new(&numbering, &releases, 4, 1);
        order.start(7);
        let unfenced = order.record(1, 0, false);
        for _ in 0..100 {
            let record = order.record(2, 0, false);
            assert!(!order.is_exhausted() && order.group_of(record) == 7);
            assert!(order.is_plainly_before(record, 0, Memory::Local));
            assert!(!order.is_plainly_before(record, 1, Memory::Local));
            order.barrier(LOCAL_FENCE);
            assert!(order.is_plainly_before(record, 1, Memory::Local));
            assert!(!order.is_plainly_before(unfenced, 1, Memory::Global));
        }
        assert!(!numbering.is_exhausted());
    }

    #[test]
    fn a_release_after_an_overflow_covers_only_what_came_before_it() {
        let (numbering, releases) = (crowded(), Releases::default());
        let [mut ours, mut theirs] = [(); 2].map(|()| Order::new(&numbering, &releases, 4, 1));
        ours.start(0);
        theirs.start(1);
        let early = theirs.record(1, 0, false);
        (0..40).for_each(|_| theirs.barrier(LOCAL_FENCE));
        let before = theirs.record(1, 0, false);
        theirs.fence(0, GLOBAL_FENCE);
        theirs.release(0);
        let records = [early, before, theirs.record(1, 0, false)];
        assert_eq!(records.map(|it| ours.is_released(it, 2, Memory::Global)), [false; 3]);
        ours.acquire(2);
        assert_eq!(records.map(|it| ours.is_released(it, 2, Memory::Global)), [true, true, false]);
    }

    #[test]
    fn a_group_without_a_number_is_not_passed_over_in_silence() {
        let (numbering, releases) = (Numbering::new(1 << 20, 1 << 40), Releases::default());
        let mut order = Order::new(&numbering, &releases, 4, 1);
        order.start(1 << 39);
        assert!(order.is_exhausted() && numbering.is_exhausted());
    }
}
