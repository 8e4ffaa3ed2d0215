//! The faults that a launch has shown, each with the first work-item that showed it.

use ferrocl_instrument::Fault;
use rustc_hash::FxHashMap;

use crate::arguments::Breach;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    OutOfBounds,
    BarrierDivergence,
    DataRace,
    Uninitialized,
    Alignment,
    Undefined,
    Timeout,
}

impl Kind {
    /// What its reports start with.
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::BarrierDivergence => "barrier-divergence",
            Self::DataRace => "data-race",
            Self::Uninitialized => "uninitialized",
            Self::Alignment => "alignment",
            Self::Undefined => "undefined",
            Self::Timeout => "timeout",
        }
    }
}

/// A work-item at a site.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub site: usize,
    pub id: [u64; 3],
}

/// What an access was aimed at.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    /// An object of the plan.
    Planned(usize),
    Allocation,
    LocalMemory,
    /// The application's own memory, on a device that cannot reach it.
    HostMemory,
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct Aim {
    pub subject: Subject,
    pub size: u64,
    pub offset: i64,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Detail {
    Stray(Aim),
    Image {
        object: usize,
        coordinates: [i32; 3],
    },
    /// `other` is at another barrier, or with no site has returned.
    Parted {
        present: u64,
        items: u64,
        other: (Option<usize>, [u64; 3]),
    },
    PartedSubGroup,
    Race {
        aim: Aim,
        other: Party,
        is_same_group: bool,
        lacks_flag: bool,
    },
    Unwritten(Aim),
    /// With the set of private variables that the value may come from.
    Unset(u64),
    Misaligned {
        aim: Aim,
        alignment: u64,
    },
    Breach(Aim, Breach),
    /// With the operands that the fault has.
    Fault(Fault, [u64; 2]),
    Stopped,
}

#[derive(Clone, Copy, Debug)]
pub struct Finding {
    pub party: Party,
    pub detail: Detail,
    /// For an unset value, the site at which it decides something.
    pub user: Option<usize>,
}

impl Finding {
    /// The object of the plan that it is about, if there is one.
    pub fn object(&self) -> Option<usize> {
        let aim = match self.detail {
            Detail::Image { object, .. } => return Some(object),
            Detail::Stray(aim)
            | Detail::Race { aim, .. }
            | Detail::Unwritten(aim)
            | Detail::Misaligned { aim, .. }
            | Detail::Breach(aim, _) => aim,
            _ => return None,
        };
        if let Subject::Planned(object) = aim.subject { Some(object) } else { None }
    }

    pub fn kind(&self) -> Kind {
        match self.detail {
            Detail::Stray(_) | Detail::Image { .. } => Kind::OutOfBounds,
            Detail::Parted { .. } | Detail::PartedSubGroup => Kind::BarrierDivergence,
            Detail::Race { .. } => Kind::DataRace,
            Detail::Unwritten(_) | Detail::Unset(_) => Kind::Uninitialized,
            Detail::Fault(..) | Detail::Breach(..) => Kind::Undefined,
            Detail::Misaligned { .. } => Kind::Alignment,
            Detail::Stopped => Kind::Timeout,
        }
    }
}

/// A kind of fault, its site, and for a race the other site.
type Key = (Kind, usize, usize);

#[derive(Default)]
pub struct Findings(FxHashMap<Key, (u64, Finding)>);

impl Findings {
    /// Keeps a finding unless there is a like one whose rank is no higher.
    pub fn add(&mut self, key: Key, rank: u64, finding: impl FnOnce() -> Finding) {
        if self.0.get(&key).is_none_or(|known| rank < known.0) {
            self.0.insert(key, (rank, finding()));
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, (rank, finding))| self.add(key, rank, || finding));
    }

    /// The findings, the lowest rank first.
    pub fn into_vec(self) -> Vec<Finding> {
        let mut all = Vec::from_iter(self.0);
        all.sort_by_key(|&(key, (rank, _))| (rank, key));
        all.into_iter().map(|(_, (_, finding))| finding).collect()
    }
}
