//! The arguments of a kernel object, laid out as compiled code reads them.

use std::sync::Arc;

use ferrocl_device::image::Descriptor;
use ferrocl_ir::{Type, abi};
use ferrocl_system::symbols::readable;

use super::error::{LaunchError, Refusal};
use super::facts::Facts;
use super::geometry::{Geometry, Range};
use super::kernel::Kernel;
use super::layout::{Binding, Block, Reach};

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
        let block = Block::zeroed(&kernel.layout);
        let mut bindings = vec![Binding::Unset; kernel.signature().arguments.len()];
        bindings.extend(kernel.layout.members.iter().map(|_| Binding::Value));
        Self { kernel, block, bindings, last_shape: None, last_facts: None }
    }

    /// The same arguments for another kernel that has the same layout.
    pub(crate) fn for_kernel(&self, kernel: &Arc<Kernel>) -> Self {
        Self { kernel: Arc::clone(kernel), last_shape: None, last_facts: None, ..self.clone() }
    }

    /// Sets a scalar, a vector, a struct, or the eight bytes of a sampler. `reach` is asked about
    /// each pointer that the kernel reads from a struct.
    pub fn set_value(&mut self, position: usize, bytes: &[u8], reach: impl Fn(usize) -> Reach) {
        self.block.write(self.kernel.layout.offsets[position], bytes);
        self.bindings[position] = Binding::Value;
        for index in 0..self.kernel.layout.members.len() {
            let (member, field) = self.kernel.layout.members[index];
            if member.position != position {
                continue;
            }
            let own = &bytes[member.offset as usize..][..member.ty.bytes() as usize];
            self.block.write(field.offset, own);
            if member.ty == Type::PTR {
                let address = self.block.word(field) as usize;
                self.set_pointer(field.position, address, reach(address));
            }
        }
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
                end += bytes.next_multiple_of(abi::ALIGN) + abi::LOCAL_GAP;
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
                let geometry = Geometry::new(&self.kernel.compiled, range, threads)?;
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
        let (kernel, summary) = (&self.kernel, self.kernel.summary()?);
        let facts = *self.last_facts.get_or_insert_with(|| {
            let variables = kernel.variables.span();
            Facts::of(kernel.signature(), summary, &self.bindings, variables, range, geometry)
        });
        Ok(facts.with_bounds(summary.traits.stride_bounds, &kernel.layout, &self.block, range))
    }

    /// An argument as reports name it.
    pub fn describe(&self, position: usize) -> String {
        let kernel = self.kernel.signature();
        let name = &kernel.arguments[position].name;
        format!("argument {position} ('{name}') of kernel '{}'", readable(&kernel.name))
    }

    /// The local size that a launch of this range would have.
    pub fn local_size(&mut self, range: &Range, threads: usize) -> Result<[u64; 3], LaunchError> {
        Ok(self.geometry(range, threads)?.local)
    }
}
