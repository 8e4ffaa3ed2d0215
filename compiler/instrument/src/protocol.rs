//! What an instrumented kernel and the host agree on: further arguments, and host functions.
//!
//! Host functions take 64-bit operands. A *tag* is the number of a site, with that of an object in
//! its upper half. An *item* is a work-item's local linear id, with the linear id of its group
//! from bit [`LOCAL_ID_BITS`] on. `x`, `y` and `z` are its global id.

use ferrocl_ir::abi::{ACCESS_PREFIX, HOST_PREFIX, MAX_GROUP_SIZE, RARE_PREFIX};
use ferrocl_ir::{Argument, ArgumentKind, Kernel, Location, Name, Space};

pub const LOCAL_ID_BITS: u32 = MAX_GROUP_SIZE.ilog2();

/// The size of an object whose end is not known.
pub const UNBOUNDED: u64 = 1 << 62;

/// Set in the number of a private variable that keeps the bounds of the pointers in it.
pub const HOLDS_POINTERS: u64 = 1 << 31;

/// The flags of barriers and fences. The first two are OpenCL's.
pub const LOCAL_FENCE: u64 = 1;
pub const GLOBAL_FENCE: u64 = 2;
pub const ENDS_ASYNC_COPIES: u64 = 1 << 32;
/// In place of all others: no barrier, but later async copies wait for earlier ones.
pub const ORDERS_ASYNC_COPIES: u64 = 1 << 33;

/// Set in the form of a [`Hook::Pixel`] whose coordinates are the bits of floats.
pub const FLOAT_COORDINATES: u64 = 4;

/// The most bytes that a host function takes as two words.
pub const WORDS_BYTES: u32 = 16;

/// The most bytes of one read whose state the host can tell.
pub const READ_BYTES: u32 = u64::BITS;

/// The bit that stands for the read at a location, in a set of reads. The highest bit is left free.
pub fn origin_bit(Location { line, column, .. }: Location) -> u64 {
    1 << ((u64::from(line) * 8 + u64::from(column)) % 63)
}

/// The arguments that follow the kernel's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// Bit `n` is set if accesses to argument `n` are to be told. The last bit is always set.
    Watched,
    /// Bit `n` is set if the bounds checks whose number is `n` modulo 64 cannot fail.
    Proven,
    /// 1 if a pointer argument may be off the alignment of buffers, and otherwise 0.
    Skewed,
    /// 1 if the kernel may read global memory that nothing has written, and otherwise 0.
    Unwritten,
    /// The address of a 32-bit word that is set when the launch must end.
    Stop,
    /// Local memory with a 64-bit word for each coverage counter.
    Counters,
    /// The distance from a byte of local memory to its flag, which is 1 once the byte is written.
    Flags,
    /// Where the pointer argument at this position points in its object.
    Offset(usize),
    /// The size of that object.
    Size(usize),
}

impl Hidden {
    /// Those of a kernel, in order.
    pub fn of(kernel: &Kernel) -> impl Iterator<Item = Self> {
        let arguments = kernel.arguments.iter().enumerate();
        let pointers = arguments.filter(|(_, it)| matches!(it.kind, ArgumentKind::Pointer(_)));
        let bounds = pointers.flat_map(|(at, _)| [Self::Offset(at), Self::Size(at)]);
        [
            Self::Watched,
            Self::Proven,
            Self::Skewed,
            Self::Unwritten,
            Self::Stop,
            Self::Counters,
            Self::Flags,
        ]
        .into_iter()
        .chain(bounds)
    }

    /// Whether it seldom changes, and code gains much by assuming it.
    pub fn is_mode(self) -> bool {
        matches!(self, Self::Watched | Self::Proven | Self::Skewed | Self::Unwritten)
    }

    pub(crate) fn kind(self, counts: bool) -> ArgumentKind {
        match self {
            Self::Stop => ArgumentKind::Pointer(Space::Global),
            Self::Counters if counts => ArgumentKind::Pointer(Space::Local),
            _ => ArgumentKind::Value { size: 8 },
        }
    }
}

/// A kernel with its hidden arguments, each of which takes eight bytes.
pub fn signature(kernel: &Kernel, options: crate::Options) -> Kernel {
    let mut signature = kernel.clone();
    signature.arguments.extend(Hidden::of(kernel).map(|hidden| Argument {
        name: format!("{hidden:?}"),
        type_name: String::new(),
        aliased_type: None,
        kind: hidden.kind(options.coverage),
        access: Default::default(),
        qualifiers: Default::default(),
        max_byte_offset: None,
    }));
    signature
}

/// The object that [`Hook::Resolve`] finds.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Resolved {
    pub start: u64,
    pub size: u64,
    pub object: u64,
}

/// The host functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// `(tag, offset, bytes, x, y, z)`: an access is out of bounds. For an image, `offset` holds
    /// two 32-bit coordinates and `bytes` the third.
    Stray,
    /// `(tag, offset, alignment, x, y, z)`: an access is not aligned for its type.
    Misaligned,
    /// `(site, a, b, x, y, z)`: the site's [`Fault`](crate::Fault) has happened, with these operands.
    Fault,
    /// `(item, site, variables, reads, address, low, high)`: an unset value meets the site's
    /// [`Fate`](crate::Fate). It may come from a set of [variables](crate::Plan::unset) and a set of
    /// [reads](origin_bit). For a store, the two words have a bit for each bit that is unset.
    Unset,
    /// `(site, x, y, z)`: only a part of a sub-group is at its barrier.
    Parted,
    /// `(site, x, y, z)`: leaves the kernel, and never returns.
    Stop,
    /// `(address) -> *const Resolved`
    Resolve,
    /// `(item, tag, address, offset) -> mask`: a read or an atomic operation is about to happen. The
    /// mask has a bit for each byte that is unwritten.
    Access,
    /// `(item, tag, address, offset, low, high)`: up to 16 bytes are about to be written.
    Write,
    /// `(item, tag, address, offset, bytes, byte)`: a range is about to be filled with a byte, or
    /// with something unknown if that is above 255.
    Fill,
    /// `(item, tag, address, offset, bytes, source tag, source address, source offset, shadow,
    /// variables, reads)`: the shadow is null, or that of the end which is a private variable. That
    /// is the source if either set has a member.
    Copy,
    /// `(tag, descriptor, sampler, form, x and y, z or layer)`: a pixel is about to be read or
    /// written. The form is the number of dimensions, perhaps with [`FLOAT_COORDINATES`].
    Pixel,
    /// `(item)`: an atomic is about to be changed.
    Release,
    /// `(item)`: an atomic operation has given a result that is used.
    Acquire,
    /// `(item, flags)`
    Fence,
    /// `(item, flags)`: a sub-group barrier.
    Meet,
    /// `(item)`: a warp starts a pass of a loop that has accesses with a [`Step`](crate::Step).
    Repeat,
    /// `(item, flags)`, for a group's first work-item alone: all have passed a barrier.
    Pass,
    /// `(item, site, flags)`: a work-item is at a barrier which others may miss.
    Arrive,
    /// `(local linear id)`: a work-item has passed such a barrier. It may leave the kernel.
    Resume,
}

impl Hook {
    const ALL: [Self; 20] = {
        use Hook::*;
        [
            Stray, Misaligned, Fault, Unset, Parted, Stop, Resolve, Access, Write, Fill, Copy,
            Pixel, Release, Acquire, Fence, Meet, Repeat, Pass, Arrive, Resume,
        ]
    };

    pub(crate) fn symbol(self) -> Name {
        let prefix = match self {
            Self::Stray
            | Self::Misaligned
            | Self::Fault
            | Self::Unset
            | Self::Parted
            | Self::Stop => RARE_PREFIX,
            Self::Access | Self::Write => ACCESS_PREFIX,
            _ => HOST_PREFIX,
        };
        format!("{prefix}{self:?}").into()
    }

    pub fn find(symbol: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|hook| *hook.symbol() == *symbol)
    }
}
