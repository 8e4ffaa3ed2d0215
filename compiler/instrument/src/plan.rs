//! What the numbers in an instrumented kernel stand for.

use ferrocl_ir::{Location, Name, Space};
use serde::{Deserialize, Serialize};

use crate::{Counters, Options, Proof};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub options: Options,
    pub sites: Vec<Site>,
    /// The kernel's arguments come first, each at its position.
    pub objects: Vec<Object>,
    /// What is done through pointers whose object is only found while the kernel runs.
    pub foreign: Usage,
    /// Whether such a pointer may lead to private memory, which its address does not show.
    pub leaks_private_memory: bool,
    /// The private variables that may be used before they are set. Bit `n` of a set of them stands
    /// for those whose position is `n` modulo 64. A name is empty if it is not known.
    pub unset: Vec<String>,
    pub proof: Proof,
    /// The program's functions, in the order of their counters.
    pub coverage: Vec<Counters>,
}

/// A source location that calls the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub location: Location,
    pub action: Action,
    /// The size of an access, unless the call gives it.
    pub bytes: u32,
    /// For an access that lock-step orders.
    pub step: Option<Step>,
}

/// The position of an access in two topological orders of the kernel, which take the sides of each
/// branch opposite ways round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step(pub(crate) [u32; 2]);

impl Step {
    /// Whether it comes before another, and not merely on the other side of a branch.
    pub fn leads_to(self, later: Self) -> bool {
        self.0[0] < later.0[0] && self.0[1] < later.0[1]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    Read,
    Write,
    /// The two sides of an async copy.
    AsyncRead,
    AsyncWrite,
    /// An atomic load, or a plain one that is meant to meet atomics.
    AtomicRead,
    /// An atomic store, or an exchange whose result is not used.
    AtomicWrite,
    AtomicUpdate,
    ImageWrite,
    Barrier,
    SubGroupBarrier,
    Start,
    Loop,
    Fault(Fault),
    Unset(Fate),
}

/// What becomes of a value that is unset, because it stems from memory or a variable that nothing wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fate {
    /// It decides one of these, which is a mistake.
    Branch,
    Address,
    Result,
    /// It has been stored, perhaps in local memory.
    Stored,
    /// It is copied as it is within global memory. The host is told before the store and after it.
    AboutToBeCopied,
    Copied,
}

impl Fate {
    pub(crate) const ALL: [Self; 6] = [
        Self::Branch,
        Self::Address,
        Self::Result,
        Self::Stored,
        Self::AboutToBeCopied,
        Self::Copied,
    ];
}

/// A mistake in a value, which the kernel finds by itself. Each says what its two operands are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fault {
    /// The divisor: 0, or -1 if the quotient overflows.
    Division,
    /// The bits of a float of the site's size, and the width of the integer.
    FloatToSigned,
    FloatToUnsigned,
    /// The factor of `mul24` or `mad24`.
    WideFactor,
    /// The coordinates, as for [`Hook::Stray`](crate::protocol::Hook::Stray).
    ImageRead,
    /// The channel type of an image that the function is not for.
    ImageType,
    /// The sampler, and whether the coordinates are integers.
    Sampler,
}

impl Fault {
    pub(crate) const ALL: [Self; 7] = [
        Self::Division,
        Self::FloatToSigned,
        Self::FloatToUnsigned,
        Self::WideFactor,
        Self::ImageRead,
        Self::ImageType,
        Self::Sampler,
    ];
}

impl Action {
    #[inline]
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::AsyncRead | Self::AtomicRead | Self::AtomicUpdate)
    }

    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AsyncWrite | Self::AtomicWrite | Self::AtomicUpdate)
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite | Self::AtomicUpdate)
    }

    #[inline]
    pub fn is_async(self) -> bool {
        matches!(self, Self::AsyncRead | Self::AsyncWrite)
    }
}

/// Something that a pointer can be derived from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    pub kind: ObjectKind,
    /// As the source has it; empty if that is not known.
    pub name: String,
    pub space: Space,
    /// The size, unless the launch decides it.
    pub size: Option<u64>,
    pub usage: Usage,
    pub is_restrict: bool,
}

impl Object {
    /// Whether it is a buffer, shared memory or a variable that other launches can write.
    pub fn is_global(&self) -> bool {
        self.space == Space::Global
            || (self.space == Space::Constant && self.kind == ObjectKind::Argument)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ObjectKind {
    Argument,
    /// A variable of the module, by its symbol.
    Variable(Name),
    Slot,
    Null,
    /// Memory of the device's own, which is not checked.
    Trusted,
}

/// All that a kernel may do to an object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub reads: bool,
    pub writes: bool,
    pub atomic_reads: bool,
    pub atomic_writes: bool,
    /// The sizes and alignments of the accesses, joined by "or".
    pub sizes: u32,
}

impl Usage {
    pub(crate) fn of(action: Action, sizes: u32) -> Self {
        let (is_atomic, writes) = (action.is_atomic(), action.writes());
        Self {
            reads: !is_atomic && !writes,
            writes: !is_atomic && writes,
            atomic_reads: is_atomic && !writes,
            atomic_writes: is_atomic && writes,
            sizes,
        }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            atomic_reads: self.atomic_reads | other.atomic_reads,
            atomic_writes: self.atomic_writes | other.atomic_writes,
            sizes: self.sizes | other.sizes,
        }
    }

    /// Whether a value could come from the object.
    pub fn may_read(self) -> bool {
        self.reads || self.atomic_reads
    }

    /// Whether two of the accesses could race.
    pub fn may_race(self) -> bool {
        self.writes || (self.atomic_writes && self.reads)
    }

    /// The logarithm of the largest unit that no access splits.
    pub fn granule_shift(self) -> u32 {
        self.sizes.trailing_zeros().min(6)
    }
}
