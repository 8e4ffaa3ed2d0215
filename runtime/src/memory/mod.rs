//! Memory objects.
//!
//! Host and device normally share one memory: a map returns an object's own address, and an object
//! made on the application's memory uses that in place. Under the profile of a discrete GPU an
//! object has [`Separate`] storage instead.

mod image;
mod mapping;
mod separate;
mod shared_maps;
mod transfer;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferrocl_device::image::Descriptor;
use ferrocl_support::Pipe;
pub use image::{Image, Shape};
use mapping::Mappings;
pub use mapping::{MapCommand, NewMap, UnmapCommand};
pub use separate::Separate;
pub use shared_maps::{map_shared, unmap_shared};
pub use transfer::{Fill, PATTERN_BYTES, Place, Transfer};

pub use crate::block::Block;
use crate::heap::{Allocation, assume_written};
use crate::{Command, Context, Destructors, Header, Result, ensure, error, order};

/// Where an object's bytes are.
pub enum Storage {
    Owned(Allocation),
    /// In the application's memory.
    Host(HostMemory),
    /// In the memory of a device that has its own.
    Separate(Box<Separate>),
    /// In another object, from this offset.
    Part {
        parent: Arc<Memory>,
        offset: usize,
    },
}

impl Storage {
    /// Where its bytes start, and how many there are.
    fn extent(&self) -> (HostPointer, usize) {
        match self {
            Self::Owned(allocation) => (HostPointer(allocation.address()), allocation.size()),
            Self::Separate(it) => (HostPointer(it.device.address()), it.device.size()),
            Self::Host(memory) => (memory.address, memory.size),
            Self::Part { parent, offset } => (
                HostPointer(parent.address().wrapping_add(*offset)),
                parent.addressable_bytes().saturating_sub(*offset),
            ),
        }
    }
}

/// An address that any thread may use.
#[derive(Clone, Copy)]
struct HostPointer(*mut u8);

// SAFETY: the application lends the memory to whichever thread runs its commands.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

/// Memory that the application lends to an object.
pub struct HostMemory {
    address: HostPointer,
    size: usize,
}

impl HostMemory {
    /// # Safety
    /// The bytes must stay valid for as long as the object lives.
    pub unsafe fn new(address: *mut u8, size: usize) -> Self {
        Self { address: HostPointer(address), size }
    }
}

enum Kind {
    Buffer,
    Image(Image, Descriptor),
    Pipe { pipe: Pipe, packet_size: u32 },
}

/// What the application asked for, kept for its queries and checks.
#[derive(Default)]
pub struct Attributes {
    pub flags: u64,
    pub properties: Vec<u64>,
}

pub struct Memory {
    pub header: Header,
    pub attributes: Attributes,
    kind: Kind,
    address: HostPointer,
    size: usize,
    mappings: Mappings,
    /// Declared here, so that they run before those of a parent and of the context.
    pub destructors: Destructors,
    storage: Storage,
    pub context: Arc<Context>,
}

impl Memory {
    /// A buffer on `storage`, unless that has less than `size` bytes.
    pub fn new(
        context: Arc<Context>,
        attributes: Attributes,
        storage: Storage,
        size: usize,
    ) -> Result<Self> {
        let (address, room) = storage.extent();
        ensure!(size <= room, InvalidBufferSize, "{size} bytes do not fit in storage of {room}");
        context.largest_buffer.fetch_max(size, Ordering::Relaxed);
        let (header, mappings, destructors) = Default::default();
        let kind = Kind::Buffer;
        Ok(Self {
            header,
            context,
            attributes,
            kind,
            address,
            size,
            mappings,
            destructors,
            storage,
        })
    }

    /// An image on `storage`, unless that is too small for its pixels.
    pub fn with_image(
        context: Arc<Context>,
        attributes: Attributes,
        storage: Storage,
        image: Image,
    ) -> Result<Self> {
        let buffer = Self::new(context, attributes, storage, image.size())?;
        assume_written(buffer.address(), buffer.size);
        Ok(Self { kind: Kind::Image(image, image.descriptor(buffer.address())), ..buffer })
    }

    /// An empty pipe with room for `capacity` packets.
    pub fn with_pipe(
        context: Arc<Context>,
        attributes: Attributes,
        packet_size: u32,
        capacity: u32,
    ) -> Result<Self> {
        let pipe = Pipe::new(packet_size, capacity).ok_or_else(|| {
            error!(MemObjectAllocationFailure, "the system has no room for {capacity} packets")
        })?;
        let size = packet_size as usize * capacity as usize;
        // The pipe keeps its own packets, and no command can reach them.
        let nowhere =
            Storage::Host(HostMemory { address: HostPointer(std::ptr::null_mut()), size: 0 });
        Ok(Self {
            kind: Kind::Pipe { pipe, packet_size },
            size,
            ..Self::new(context, attributes, nowhere, 0)?
        })
    }

    /// A pipe's packet size and capacity.
    pub fn packets(&self) -> Option<(u32, u32)> {
        let Kind::Pipe { pipe, packet_size } = &self.kind else { return None };
        Some((*packet_size, pipe.capacity()))
    }

    /// Copies the first contents into `block`, before any command can use the object.
    pub fn initialise(self: &Arc<Self>, block: Block, contents: Place) -> Result<()> {
        order::copy_from_host(&contents.addresses());
        let transfer = Transfer::new(contents, Place::within(self, block)?)?;
        transfer.run(self.context.devices[0].scheduler())?;
        if let Storage::Separate(separate) = &self.storage {
            separate.initialised(&self.context, block);
        }
        Ok(())
    }

    /// The object that owns the bytes, and where in that this one starts.
    fn root(&self) -> (&Self, usize) {
        self.parent().map_or((self, 0), |(parent, offset)| {
            let (root, start) = parent.root();
            (root, start + offset)
        })
    }

    /// Whether the application holds neither the object nor any that it was made from.
    fn is_released(&self) -> bool {
        self.header.references.load(Ordering::Relaxed) == 0
            && self.parent().is_none_or(|(parent, _)| parent.is_released())
    }

    /// Its storage and where in that it starts, if the host has a copy of its own.
    fn separate(&self) -> Option<(&Separate, usize)> {
        let (root, offset) = self.root();
        if let Storage::Separate(separate) = &root.storage {
            Some((separate, offset))
        } else {
            None
        }
    }

    /// Where the object starts in the application's memory, if it was made on that.
    pub fn lent_address(&self) -> Option<*mut u8> {
        let (root, offset) = self.root();
        let lent = match &root.storage {
            Storage::Host(lent) => lent,
            Storage::Separate(separate) => separate.lent.as_ref()?,
            Storage::Owned(_) | Storage::Part { .. } => return None,
        };
        Some(lent.address.0.wrapping_add(offset))
    }

    /// The addresses of its bytes on the device. A pipe has none.
    pub(crate) fn addresses(&self) -> Option<Block> {
        Block::linear(self.address().addr(), self.addressable_bytes()).ok()
    }

    /// The address of the first byte, as kernels and commands see it.
    pub fn address(&self) -> *mut u8 {
        self.address.0
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The number of bytes at [`Self::address`]. A pipe has none.
    fn addressable_bytes(&self) -> usize {
        if matches!(self.kind, Kind::Pipe { .. }) { 0 } else { self.size }
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, Kind::Buffer)
    }

    /// Whether it has `CL_MEM_READ_ONLY`.
    pub fn is_read_only(&self) -> bool {
        const READ_ONLY: u64 = 1 << 2;
        self.attributes.flags & READ_ONLY != 0
    }

    pub fn is_image(&self) -> bool {
        self.image().is_some()
    }

    pub fn image(&self) -> Option<&Image> {
        if let Kind::Image(image, _) = &self.kind { Some(image) } else { None }
    }

    /// The object that this one was made from, and where in that it starts.
    pub fn parent(&self) -> Option<(&Arc<Memory>, usize)> {
        if let Storage::Part { parent, offset } = &self.storage {
            Some((parent, *offset))
        } else {
            None
        }
    }

    /// What a kernel gets as its argument: the address of the bytes, the descriptor or the pipe.
    pub fn argument(&self) -> *mut u8 {
        match &self.kind {
            Kind::Buffer => self.address(),
            Kind::Pipe { pipe, .. } => std::ptr::from_ref(pipe).cast_mut().cast(),
            Kind::Image(_, descriptor) => std::ptr::from_ref(descriptor).cast_mut().cast(),
        }
    }
}
