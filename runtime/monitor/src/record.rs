//! How an access is remembered in one word, which is called a record.
//!
//! From the top, a record has a group number, the group's clock, the local id and the site. The
//! clock starts at 1, so no record is 0. A group's first number is its linear id. When its clock
//! no longer fits, it takes a spare number, under which the clock starts again.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ferrocl_instrument::protocol::LOCAL_ID_BITS;
use ferrocl_ir::abi::MAX_GROUP_SIZE;
use ferrocl_system::append_map::AppendMap;

/// The local id under which a group's async copies are recorded.
pub const COPIER: u64 = MAX_GROUP_SIZE;

/// The fewest bits that the clock gets.
const LEAST_CLOCK_BITS: u32 = 4;

/// Where the fields of a record start.
#[derive(Clone, Copy)]
pub struct Format {
    pub local_shift: u32,
    pub clock_shift: u32,
    pub group_shift: u32,
}

impl Format {
    #[inline]
    pub fn site(self, record: u64) -> usize {
        (record & ((1 << self.local_shift) - 1)) as usize
    }

    #[inline]
    pub fn local(self, record: u64) -> u64 {
        record >> self.local_shift & (2 * COPIER - 1)
    }

    /// The greatest value of the clock.
    #[inline]
    pub fn last_tick(self) -> u64 {
        (1 << (self.group_shift - self.clock_shift)) - 1
    }
}

/// A group, and a time on its clock.
#[derive(Clone, Copy)]
pub struct Moment {
    pub group: u64,
    pub time: u64,
}

/// What the group numbers of one launch stand for.
pub struct Numbering {
    pub format: Format,
    groups: u64,
    /// For each spare number that is taken, the moment that its clock counts from.
    taken: AppendMap<u64, Moment>,
    next_spare: AtomicU64,
    is_exhausted: AtomicBool,
}

impl Numbering {
    pub fn new(sites: usize, groups: u64) -> Self {
        let bits = |count: u64| u64::BITS - count.leading_zeros();
        let local_shift = bits(sites as u64);
        let clock_shift = local_shift + LOCAL_ID_BITS + 1;
        // One more bit than the groups need gives at least as many spare numbers.
        let group_shift = 63u32.saturating_sub(bits(groups)).max(clock_shift + LEAST_CLOCK_BITS);
        Self {
            format: Format { local_shift, clock_shift, group_shift },
            groups,
            taken: AppendMap::default(),
            next_spare: groups.into(),
            is_exhausted: false.into(),
        }
    }

    /// A number, if it fits into a record.
    pub fn fitting(&self, number: u64) -> Option<u64> {
        let fits = number >> (u64::BITS - self.format.group_shift) == 0;
        if !fits && !self.is_exhausted() {
            self.is_exhausted.store(true, Relaxed);
        }
        fits.then_some(number)
    }

    /// A spare number whose clock counts from this moment, if one is left.
    #[cold]
    pub fn take_spare(&self, start: Moment) -> Option<u64> {
        let number = self.fitting(self.next_spare.fetch_add(1, Relaxed))?;
        self.taken.get_or_insert_with(&number, || start);
        Some(number)
    }

    /// Whether some group went without a number, so that its accesses were not compared.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted.load(Relaxed)
    }

    /// When a record was made.
    #[inline]
    pub fn moment(&self, record: u64) -> Moment {
        let format = self.format;
        let (number, time) =
            (record >> format.group_shift, record >> format.clock_shift & format.last_tick());
        match (number >= self.groups).then(|| self.taken.get(&number)).flatten() {
            Some(start) => Moment { group: start.group, time: start.time + time },
            None => Moment { group: number, time },
        }
    }
}
