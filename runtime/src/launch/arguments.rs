//! The arguments of a kernel object, laid out as compiled code reads them.

use std::sync::Arc;

use ferrocl_device::image::Descriptor;
use ferrocl_instrument::protocol::{self, Hidden};
use ferrocl_ir::abi::{self, ArgumentLayout};
use ferrocl_ir::{ArgumentKind, Function};

use crate::launch::facts::Facts;
use crate::launch::geometry::Geometry;
use crate::launch::{Kernel, LaunchError, Range, Refusal};

/// The memory that a kernel can reach through a pointer argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// These addresses of a memory object, and no others.
    Object(std::ops::Range<usize>),
    /// Memory that the host may use while the kernel runs, with its addresses if they are known.
    Shared(Option<std::ops::Range<usize>>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Unset,
    Value,
    Local(u64),
    Memory(Reach),
}

const LINE_BYTES: usize = abi::ALIGN as usize;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; LINE_BYTES]);

const _: () = assert!(align_of::<Line>() == LINE_BYTES);

/// An argument block. Launches share it with their kernel object until that changes it.
#[derive(Clone)]
pub(crate) struct Block(Arc<[Line]>);

impl Block {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: lines are plain bytes with no padding.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() * LINE_BYTES) }
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) {
        if self.bytes()[offset as usize..][..bytes.len()] == *bytes {
            return;
        }
        let lines = Arc::make_mut(&mut self.0);
        let size = size_of_val(lines);
        // SAFETY: lines are plain bytes with no padding, and we hold the only reference.
        let block = unsafe { std::slice::from_raw_parts_mut(lines.as_mut_ptr().cast(), size) };
        block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn set_word(&mut self, field: Field, word: u64) {
        self.write(field.offset, &word.to_le_bytes()[..field.size]);
    }

    /// The zero-extended bits of a field.
    pub fn word(&self, field: Field) -> u64 {
        let bytes = &self.bytes()[field.offset as usize..][..field.size];
        bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// Up to eight bytes of a block that code can be specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub position: usize,
    offset: u64,
    size: usize,
}

/// What lies where in a kernel's block. The formats of images follow the arguments.
pub(crate) struct Layout {
    offsets: Vec<u64>,
    size: u64,
    /// The arguments that are scalar integers.
    pub integers: Vec<Field>,
    /// The samplers, the formats of the images, and which checks a launch needs.
    pub modes: Vec<Field>,
}

impl Layout {
    pub fn new(
        kernel: &ferrocl_ir::Kernel,
        function: &Function,
        instrumentation: Option<ferrocl_instrument::Options>,
    ) -> Self {
        let extended = instrumentation.map(|options| protocol::signature(kernel, options));
        let ArgumentLayout { offsets, mut size } =
            ArgumentLayout::of(extended.as_ref().unwrap_or(kernel));
        let (mut integers, mut modes) = (Vec::new(), Vec::new());
        for (position, argument) in kernel.arguments.iter().enumerate() {
            let (offset, ty) = (offsets[position], function.ty(function.params()[position]));
            match argument.kind {
                ArgumentKind::Value { .. } if ty.scalar.is_integer() && !ty.is_vector() => {
                    integers.push(Field { position, offset, size: ty.bytes() as usize });
                }
                ArgumentKind::Sampler => modes.push(Field { position, offset, size: 8 }),
                ArgumentKind::Image => {
                    modes.push(Field { position, offset: size, size: 8 });
                    size += 8;
                }
                _ => {}
            }
        }
        let hidden = (kernel.arguments.len()..offsets.len()).zip(Hidden::of(kernel));
        for (position, _) in hidden.filter(|(_, hidden)| hidden.is_mode()) {
            modes.push(Field { position, offset: offsets[position], size: 8 });
        }
        Self { offsets, size, integers, modes }
    }

    /// The first bytes of an argument, which may be a hidden one.
    pub fn field(&self, position: usize, size: usize) -> Field {
        Field { position, offset: self.offsets[position], size }
    }
}

/// The setters take a position that exists and a value of the argument's kind and size.
#[derive(Clone)]
pub struct Arguments {
    pub(crate) kernel: Arc<Kernel>,
    pub(crate) block: Block,
    pub(crate) bindings: Vec<Binding>,
    /// The last range and thread count, since most launches repeat them.
    last_shape: Option<(Range, usize, Geometry)>,
    /// The facts of the last launch, until the range or a binding changes.
    last_facts: Option<Facts>,
}

impl Arguments {
    pub fn new(kernel: Arc<Kernel>) -> Self {
        let lines = (kernel.layout.size as usize).div_ceil(LINE_BYTES);
        let block = Block(std::iter::repeat_n(Line([0; LINE_BYTES]), lines).collect());
        let bindings = vec![Binding::Unset; kernel.signature().arguments.len()];
        Self { kernel, block, bindings, last_shape: None, last_facts: None }
    }

    /// Sets a scalar, a vector, a struct, or the eight bytes of a sampler.
    pub fn set_value(&mut self, position: usize, bytes: &[u8]) {
        self.block.write(self.kernel.layout.offsets[position], bytes);
        self.bindings[position] = Binding::Value;
    }

    pub fn set_local(&mut self, position: usize, bytes: u64) {
        self.bindings[position] = Binding::Local(bytes);
    }

    /// Sets a pointer to global or constant memory, or to a pipe.
    pub fn set_pointer(&mut self, position: usize, address: usize, reach: Reach) {
        self.block.write(self.kernel.layout.offsets[position], &address.to_ne_bytes());
        let binding = Binding::Memory(reach);
        if self.bindings[position] != binding {
            (self.bindings[position], self.last_facts) = (binding, None);
        }
    }

    /// Sets an image, whose descriptor stays where it is for as long as launches use it.
    pub fn set_image(&mut self, position: usize, image: &Descriptor, reach: Reach) {
        self.set_pointer(position, std::ptr::from_ref(image).expose_provenance(), reach);
        for field in self.kernel.layout.modes.iter().filter(|field| field.position == position) {
            self.block.write(field.offset, &image.layout.to_ne_bytes());
        }
    }

    /// The local memory that the kernel's variables and arguments ask for, without padding.
    pub fn local_bytes(&self) -> Result<u64, LaunchError> {
        let own = self.kernel.summary()?.declared_local_bytes;
        Ok(self.bindings.iter().fold(own, |total, binding| match binding {
            Binding::Local(bytes) => total.saturating_add(*bytes),
            _ => total,
        }))
    }

    /// Gives each local argument its place, and returns the size of the local arena.
    pub(crate) fn place_locals(&mut self) -> Result<u64, LaunchError> {
        let mut end = self.kernel.traits()?.local_bytes;
        for (binding, &offset) in self.bindings.iter().zip(&self.kernel.layout.offsets) {
            if let Binding::Local(bytes) = binding {
                self.block.write(offset, &end.to_ne_bytes());
                end += bytes.next_multiple_of(abi::ALIGN);
            }
        }
        Ok(end)
    }

    pub(crate) fn geometry(
        &mut self,
        range: &Range,
        threads: usize,
    ) -> Result<Geometry, LaunchError> {
        if let Some(position) = self.bindings.iter().position(|it| *it == Binding::Unset) {
            let reason = format_args!("{} is not set", self.describe(position));
            return Err(Refusal::UnsetArgument.because(reason));
        }
        match &self.last_shape {
            Some(last) if (&last.0, last.1) == (range, threads) => Ok(last.2),
            _ => {
                let geometry = Geometry::new(&self.kernel, range, threads)?;
                (self.last_shape, self.last_facts) = (Some((*range, threads, geometry)), None);
                Ok(geometry)
            }
        }
    }

    /// The facts of a launch with the range and geometry that [`Self::geometry`] last saw.
    pub(crate) fn facts(
        &mut self,
        range: &Range,
        geometry: &Geometry,
    ) -> Result<Facts, LaunchError> {
        if let Some(facts) = self.last_facts {
            return Ok(facts);
        }
        let facts = Facts::of(self, self.kernel.summary()?, range, geometry);
        Ok(*self.last_facts.insert(facts))
    }

    /// Whether the host may use an argument's memory while the kernel runs.
    pub(crate) fn share_memory(&self) -> bool {
        self.bindings.iter().any(|binding| matches!(binding, Binding::Memory(Reach::Shared(_))))
    }

    /// The local size that a launch of this range would have.
    pub fn local_size(&mut self, range: &Range, threads: usize) -> Result<[u64; 3], LaunchError> {
        Ok(self.geometry(range, threads)?.local)
    }
}
