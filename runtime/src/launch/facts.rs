//! What a launch shows, and whether code that assumes some facts may run it.

use std::ops;

use ferrocl_compiler::Summary;
use ferrocl_ir::{ArgumentKind, Kernel, Space};
use ferrocl_vectoriser::{Packing, Specialisation, Traits};
use serde::{Deserialize, Serialize};

use super::geometry::{Geometry, Range};
use super::layout::{Binding, Block, Field, Layout, Reach};
use super::tables::{self, Tally};

/// A [`Specialisation`] without its constants, in a form that needs no allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    local_size: Option<[u32; 3]>,
    many_groups: bool,
    zero_offset: bool,
    small_range: bool,
    small_objects: bool,
    /// A bit for each of the first 64 arguments.
    disjoint: u64,
    small_tallies: u64,
    large_outputs: u64,
    covered: [u64; 3],
    thin: [bool; 3],
}

/// A range is thin in a dimension if it is shorter than this there, and yet is large.
const THIN: u64 = 8;

/// An argument that code assumes to have one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constant {
    field: Field,
    bits: u64,
}

/// What one variant of a kernel assumes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumptions {
    pub facts: Facts,
    pub constants: Vec<Constant>,
    pub packing: Packing,
}

fn object(binding: &Binding) -> Option<&ops::Range<usize>> {
    match binding {
        Binding::Memory(
            Reach::Object(addresses) | Reach::ReadOnly(addresses) | Reach::Shared(Some(addresses)),
        ) => Some(addresses),
        _ => None,
    }
}

/// The buffer arguments whose addresses no other argument covers, nor any program-scope variable.
fn disjoint_buffers(kernel: &Kernel, bindings: &[Binding], variables: ops::Range<usize>) -> u64 {
    let objects = || bindings.iter().enumerate().filter_map(|(at, it)| Some((at, object(it)?)));
    let declared = &kernel.arguments;
    let mut disjoint = 0;
    for (position, own) in objects().take_while(|&(position, _)| position < 64) {
        let others = objects().filter(|&(other, _)| other != position).map(|(_, theirs)| theirs);
        let overlaps =
            others.chain([&variables]).any(|it| own.start < it.end && it.start < own.end);
        // After the declared arguments come the pointers in structs.
        let is_buffer = declared.get(position).is_none_or(|argument| {
            matches!(argument.kind, ArgumentKind::Pointer(Space::Global | Space::Constant))
        });
        disjoint |= u64::from(is_buffer && !overlaps) << position;
    }
    disjoint
}

/// An output of this size is taken to leave the caches before it is read, if the launch has a
/// work-item for every 16 bytes of that.
const LARGE_OUTPUT_BYTES: u64 = 64 << 20;

/// Those of some arguments that are memory objects of a suitable size. There are none if the host can
/// watch the launch, since what goes to them may arrive late.
fn unwatched(arguments: u64, bindings: &[Binding], suits: impl Fn(u64) -> bool) -> u64 {
    if arguments == 0 || bindings.iter().any(|it| matches!(it, Binding::Memory(Reach::Shared(_)))) {
        return 0;
    }
    let suits = |&position: &u32| match &bindings[position as usize] {
        Binding::Memory(Reach::Object(addresses)) => suits(addresses.len() as u64),
        _ => false,
    };
    positions(arguments).filter(suits).fold(0, |bits, position| bits | 1 << position)
}

fn positions(bits: u64) -> impl Iterator<Item = u32> {
    (0..u64::BITS - bits.leading_zeros()).filter(move |position| bits >> position & 1 != 0)
}

impl Facts {
    pub fn of(
        kernel: &Kernel,
        summary: &Summary,
        bindings: &[Binding],
        variables: ops::Range<usize>,
        range: &Range,
        geometry: &Geometry,
    ) -> Self {
        let is_closed =
            !summary.makes_pointers && !bindings.contains(&Binding::Memory(Reach::Shared(None)));
        let is_small = |size: u64| size <= Specialisation::SMALL;
        let mut objects = bindings.iter().filter_map(object);
        let disjoint = if is_closed { disjoint_buffers(kernel, bindings, variables) } else { 0 };
        Self {
            local_size: (summary.traits.observes_groups && geometry.is_uniform)
                .then(|| geometry.local.map(|size| size as u32)),
            many_groups: geometry.may_merge,
            zero_offset: range.offset == [0; 3],
            small_range: (0..3)
                .all(|d| range.offset[d] + range.global[d] <= Specialisation::SMALL_RANGE),
            small_objects: is_closed && objects.all(|object| is_small(object.len() as u64)),
            disjoint,
            small_tallies: unwatched(summary.traits.tallies & disjoint, bindings, |bytes| {
                (1..=tables::most_bytes(&summary.traits, geometry)).contains(&bytes)
            }),
            large_outputs: unwatched(summary.traits.outputs & disjoint, bindings, |bytes| {
                bytes.min(geometry.items.saturating_mul(16)) >= LARGE_OUTPUT_BYTES
            }),
            covered: [0; 3],
            thin: [0, 1, 2].map(|dimension| {
                let is_used = dimension < range.dimensions as usize;
                let is_tiled = !summary.traits.observes_groups && geometry.items >= THIN.pow(3);
                is_used && is_tiled && range.global[dimension] < THIN
            }),
        }
    }

    pub fn local_size(self) -> Option<[u32; 3]> {
        self.local_size
    }

    /// The buffers that get tables, in the launch that has these facts.
    pub fn tallies(self, traits: &Traits, bindings: &[Binding]) -> Box<[Tally]> {
        let tally = |position: u32| {
            let addresses = object(&bindings[position as usize])?.clone();
            let is_wide = traits.wide_tallies >> position & 1 != 0;
            Some(Tally { position: position as usize, addresses, is_wide })
        };
        positions(self.small_tallies).filter_map(tally).collect()
    }

    pub fn with_any_number_of_groups(self) -> Self {
        Self { many_groups: false, ..self }
    }

    /// How many tiles code may run at once.
    pub fn merged_tiles(self) -> u64 {
        if self.many_groups { ferrocl_ir::abi::MERGED_GROUPS.into() } else { 1 }
    }

    /// Adds which of the arguments that bound grid-stride loops are at most the global size.
    #[inline]
    pub fn with_bounds(
        mut self,
        bounds: [u64; 3],
        layout: &Layout,
        block: &Block,
        range: &Range,
    ) -> Self {
        for dimension in (0..3).filter(|&dimension| bounds[dimension] != 0) {
            for &field in layout.integers.iter().filter(|field| field.position < 64) {
                let is_covered = (1..=range.global[dimension]).contains(&block.word(field));
                self.covered[dimension] |=
                    bounds[dimension] & u64::from(is_covered) << field.position;
            }
        }
        self
    }

    /// What holds wherever either does.
    fn common(self, other: Self) -> Self {
        Self {
            local_size: self.local_size.filter(|_| self.local_size == other.local_size),
            many_groups: self.many_groups && other.many_groups,
            zero_offset: self.zero_offset && other.zero_offset,
            small_range: self.small_range && other.small_range,
            small_objects: self.small_objects && other.small_objects,
            disjoint: self.disjoint & other.disjoint,
            small_tallies: self.small_tallies & other.small_tallies,
            large_outputs: self.large_outputs & other.large_outputs,
            covered: [0, 1, 2].map(|dimension| self.covered[dimension] & other.covered[dimension]),
            thin: [0, 1, 2].map(|dimension| self.thin[dimension] && other.thin[dimension]),
        }
    }
}

/// The facts and arguments of one launch.
#[derive(Clone, Copy)]
pub struct Observed<'a> {
    pub layout: &'a Layout,
    pub facts: Facts,
    pub block: &'a Block,
}

impl Observed<'_> {
    pub fn constant(self, field: Field) -> Constant {
        Constant { field, bits: self.block.word(field) }
    }

    /// The facts, samplers and image formats: what is worth assuming after a single launch.
    pub fn assumptions(self) -> Assumptions {
        let constants = self.layout.modes.iter().map(|&field| self.constant(field));
        let packing = ferrocl_system::settings::get().packing.unwrap_or_default();
        Assumptions { facts: self.facts, constants: constants.collect(), packing }
    }

    pub fn satisfies(self, assumed: &Assumptions) -> bool {
        assumed.facts.common(self.facts) == assumed.facts
            && assumed.constants.iter().all(|it| self.constant(it.field) == *it)
    }
}

impl Assumptions {
    /// Drops what the other does not assume as well.
    pub fn keep_common(&mut self, other: &Self) {
        self.facts = self.facts.common(other.facts);
        self.constants.retain(|constant| other.constants.contains(constant));
    }

    /// Orders variants that suit one launch: the more it assumes, the faster it is likely to be.
    pub fn strength(&self) -> u32 {
        let Facts {
            local_size,
            many_groups,
            zero_offset,
            small_range,
            small_objects,
            disjoint,
            small_tallies,
            large_outputs,
            covered,
            thin,
        } = self.facts;
        let flags = [
            local_size.is_some(),
            many_groups,
            zero_offset,
            small_range,
            small_objects,
            thin.contains(&true),
        ];
        16 * flags.map(u32::from).iter().sum::<u32>()
            + 4 * disjoint.count_ones()
            + 16 * (small_tallies | large_outputs).count_ones()
            + 16 * covered.map(u64::count_ones).iter().sum::<u32>()
            + self.constants.len() as u32
    }

    pub fn specialisation(&self) -> Specialisation {
        let Facts {
            local_size,
            many_groups,
            zero_offset,
            small_range,
            small_objects,
            disjoint,
            small_tallies,
            large_outputs,
            covered,
            thin,
        } = self.facts;
        Specialisation {
            local_size,
            many_groups,
            zero_offset,
            small_range,
            small_objects,
            disjoint: positions(disjoint).collect(),
            small_tallies: positions(small_tallies).collect(),
            large_outputs: positions(large_outputs).collect(),
            constants: self
                .constants
                .iter()
                .map(|it| (it.field.position as u32, it.bits))
                .collect(),
            covered,
            thin,
            packing: self.packing,
            ..Specialisation::default()
        }
    }
}
