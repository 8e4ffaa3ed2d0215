//! Counts the work-items at a barrier that not all of them are sure to reach.

use ferrocl_ir::abi::MAX_GROUP_SIZE;

/// A work-item's local id, and the site of its barrier.
type Arrival = (u64, usize);

/// The work-items that have stopped since the group last went on.
#[derive(Default)]
pub struct Arrivals {
    first: Option<Arrival>,
    /// One that is at another barrier than the first.
    astray: Option<Arrival>,
    /// How many are at the barrier of the first.
    present: u64,
    /// A bit for each that is at any.
    stopped: [u64; MAX_GROUP_SIZE as usize / 64],
    pub flags: u64,
}

/// How the work-items of a group have parted.
pub struct Parting {
    pub first: Arrival,
    pub present: u64,
    /// The local id of one that is not there, and the other barrier if it is at one.
    pub absent: (u64, Option<usize>),
}

impl Arrivals {
    pub fn has(&self, local: u64) -> bool {
        self.stopped.get(local as usize / 64).is_some_and(|word| word >> (local % 64) & 1 != 0)
    }

    pub fn add(&mut self, local: u64, site: usize, flags: u64) {
        self.flags |= flags;
        self.stopped[local as usize / 64] |= 1 << (local % 64);
        if self.first.get_or_insert((local, site)).1 == site {
            self.present += 1;
        } else {
            self.astray.get_or_insert((local, site));
        }
    }

    /// What is wrong, if the group has this many work-items.
    pub fn parting(&self, items: u64) -> Option<Parting> {
        let present = self.present;
        let first = self.first.filter(|_| present < items)?;
        let is_absent = |&local: &u64| !self.has(local);
        let astray = self.astray.map(|(local, site)| (local, Some(site)));
        let absent = astray.or_else(|| Some(((0..items).find(is_absent)?, None)))?;
        Some(Parting { first, present, absent })
    }
}
