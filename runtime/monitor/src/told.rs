//! What a kernel tells the host of one access, or of those of a row of work-items.

/// An access, as a host function is told of it.
#[derive(Clone, Copy)]
pub struct Told {
    pub tag: u64,
    pub address: *mut u8,
    pub offset: u64,
    pub bytes: usize,
}

/// What a write puts into memory.
#[derive(Clone, Copy)]
pub enum Contents {
    /// The access is no plain write, or its bytes are not known.
    Unknown,
    Bytes(*const u8),
    Repeated(u8),
}

#[inline]
pub fn site_of(tag: u64) -> usize {
    tag as u32 as usize
}

impl Contents {
    /// # Safety
    /// The address and the contents are valid for so many bytes.
    pub unsafe fn are_at(self, address: *const u8, bytes: usize) -> bool {
        // SAFETY: the caller's promise.
        (0..bytes).all(|at| unsafe {
            match self {
                Self::Unknown => false,
                Self::Bytes(start) => start.add(at).read() == address.add(at).read_volatile(),
                Self::Repeated(byte) => byte == address.add(at).read_volatile(),
            }
        })
    }

    /// Does the write ahead of the kernel, which may hold it back until it has told of those of
    /// other work-items.
    ///
    /// # Safety
    /// As for [`Self::are_at`].
    #[inline]
    pub unsafe fn write(self, address: *mut u8, bytes: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                // A copy that overlaps must not be done twice.
                Self::Bytes(start) if start.addr().abs_diff(address.addr()) >= bytes => {
                    address.copy_from_nonoverlapping(start, bytes);
                }
                Self::Repeated(byte) => address.write_bytes(byte, bytes),
                Self::Bytes(_) | Self::Unknown => {}
            }
        }
    }
}

/// The operands of a host function for some lanes: first all items, then all tags, and so on.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub operands: &'a [u64],
    pub lanes: usize,
    /// A bit for each lane that takes part.
    pub mask: u64,
    /// As [`ROW_FUNCTION`](ferrocl_ir::abi::ROW_FUNCTION) is told.
    pub stride: i64,
}

impl Row<'_> {
    pub const MOST_LANES: usize = 64;

    pub const ITEM: usize = 0;
    pub const TAG: usize = 1;
    pub const ADDRESS: usize = 2;
    pub const OFFSET: usize = 3;
    /// The first of the two words of a write.
    pub const VALUE: usize = 4;

    #[inline(always)]
    pub fn get(&self, operand: usize, lane: usize) -> u64 {
        self.operands[operand * self.lanes + lane]
    }

    #[inline(always)]
    pub fn words(&self, lane: usize) -> [u64; 2] {
        [self.get(Self::VALUE, lane), self.get(Self::VALUE + 1, lane)]
    }

    #[inline(always)]
    pub fn active(&self) -> impl Iterator<Item = usize> + use<> {
        let rest = std::iter::successors(Some(self.mask), |rest| Some(rest & rest.wrapping_sub(1)));
        rest.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }
}
