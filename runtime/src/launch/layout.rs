//! The block of bytes that compiled code reads its arguments from, and what each argument is bound to.

use std::sync::Arc;

use ferrocl_instrument::protocol::{self, Hidden};
use ferrocl_ir::abi::{self, ArgumentLayout};
use ferrocl_ir::{ArgumentKind, Function};
use ferrocl_vectoriser::members::{self, Member};

/// The memory that a kernel can reach through a pointer argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// These addresses of a memory object, and no others.
    Object(std::ops::Range<usize>),
    /// The same, for an object that kernels must not write.
    ReadOnly(std::ops::Range<usize>),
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

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(128))]
struct Line([u8; LINE_BYTES]);

const _: () = assert!(align_of::<Line>() == LINE_BYTES);

/// An argument block. Launches share it with their kernel object until that changes it.
#[derive(Clone)]
pub(crate) struct Block(Arc<[Line]>);

impl Block {
    pub fn zeroed(layout: &Layout) -> Self {
        let lines = (layout.size as usize).div_ceil(LINE_BYTES);
        Self(std::iter::repeat_n(Line([0; LINE_BYTES]), lines).collect())
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        let place = offset as usize..offset as usize + bytes.len();
        if self.bytes()[place.clone()] != *bytes {
            bytemuck::cast_slice_mut(Arc::make_mut(&mut self.0))[place].copy_from_slice(bytes);
        }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Field {
    pub position: usize,
    pub offset: u64,
    size: usize,
}

/// What lies where in a kernel's block. The formats of images follow the arguments.
pub(crate) struct Layout {
    pub offsets: Vec<u64>,
    size: u64,
    /// The members of structs that the code takes as further arguments, each with its own field.
    pub members: Vec<(Member, Field)>,
    /// The arguments and members that are scalar integers.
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
        let members = instrumentation.map_or_else(|| members::find(kernel, function), |_| vec![]);
        let extended = match instrumentation {
            Some(options) => Some(protocol::signature(kernel, options)),
            None => (!members.is_empty()).then(|| members::signature(kernel, &members)),
        };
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
        let members =
            members.into_iter().zip(kernel.arguments.len()..).map(|(member, position)| {
                (
                    member,
                    Field { position, offset: offsets[position], size: member.ty.bytes() as usize },
                )
            });
        let members: Vec<_> = members.collect();
        integers.extend(members.iter().filter(|it| it.0.ty.scalar.is_integer()).map(|it| it.1));
        let hidden =
            (kernel.arguments.len() + members.len()..offsets.len()).zip(Hidden::of(kernel));
        for (position, _) in hidden.filter(|(_, hidden)| hidden.is_mode()) {
            modes.push(Field { position, offset: offsets[position], size: 8 });
        }
        Self { offsets, size, members, integers, modes }
    }

    /// The first bytes of an argument, which may be a hidden one.
    pub fn field(&self, position: usize, size: usize) -> Field {
        Field { position, offset: self.offsets[position], size }
    }
}
