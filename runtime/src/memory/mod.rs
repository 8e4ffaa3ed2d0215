//! Memory objects.
//!
//! Host and device share one memory, so an object has one home: a map returns its address, and an
//! object made on the application's memory uses that in place.

mod allocation;

use std::sync::{Arc, Mutex};

pub use allocation::Allocation;

use crate::{Context, Destructors, Error, Header, Result, lock};

/// Where an object's bytes are.
pub enum Storage {
    Owned(Allocation),
    /// In the application's memory.
    Host(HostPointer),
    /// In another object, from this offset.
    Part {
        parent: Arc<Memory>,
        offset: usize,
    },
}

/// The address of memory that the application lends us.
#[derive(Clone, Copy)]
pub struct HostPointer(*mut u8);

// SAFETY: the application lends the memory to whichever thread runs its commands.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl HostPointer {
    /// # Safety
    /// The bytes that the receiver is told to use must stay valid for as long as it uses them.
    pub unsafe fn new<T>(address: *const T) -> Self {
        Self(address.cast_mut().cast())
    }

    pub fn address(self) -> *mut u8 {
        self.0
    }
}

pub enum Kind {
    Buffer,
}

/// What the application asked for, kept for its queries and checks.
#[derive(Default)]
pub struct Attributes {
    pub flags: u64,
    pub properties: Vec<u64>,
}

pub struct Memory {
    pub header: Header,
    pub context: Arc<Context>,
    pub attributes: Attributes,
    pub kind: Kind,
    address: HostPointer,
    size: usize,
    /// The addresses that maps have returned and no unmap has taken back.
    mappings: Mutex<Vec<usize>>,
    /// Declared before the storage, so that they run before those of a parent.
    pub destructors: Destructors,
    storage: Storage,
}

impl Memory {
    /// An object on `storage`, which holds at least `size` bytes.
    pub fn new(
        context: Arc<Context>,
        attributes: Attributes,
        storage: Storage,
        size: usize,
    ) -> Self {
        let address = HostPointer(match &storage {
            Storage::Owned(allocation) => allocation.address(),
            Storage::Host(pointer) => pointer.address(),
            Storage::Part { parent, offset } => parent.address().wrapping_add(*offset),
        });
        let (header, mappings, destructors) = Default::default();
        let kind = Kind::Buffer;
        Self { header, context, attributes, kind, address, size, mappings, destructors, storage }
    }

    /// The address of the first byte.
    pub fn address(&self) -> *mut u8 {
        self.address.0
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, Kind::Buffer)
    }

    pub fn is_image(&self) -> bool {
        !self.is_buffer()
    }

    /// What a kernel gets as its argument: a buffer's address, or that of an image's descriptor.
    pub fn argument(&self) -> *mut u8 {
        match &self.kind {
            Kind::Buffer => self.address(),
        }
    }

    /// Notes that the bytes from `offset` are mapped, and returns their address.
    pub fn map(&self, offset: usize) -> *mut u8 {
        let address = self.address().wrapping_add(offset);
        lock(&self.mappings).push(address.addr());
        address
    }

    pub fn unmap(&self, address: *mut u8) -> Result<()> {
        let mut mappings = lock(&self.mappings);
        let index = mappings.iter().rposition(|&mapped| mapped == address.addr());
        mappings.swap_remove(index.ok_or(Error::InvalidValue)?);
        Ok(())
    }

    pub fn map_count(&self) -> usize {
        lock(&self.mappings).len()
    }
}
