//! Joins a work-item's accesses to neighbouring scalars into one vector access.
//!
//! Where each work-item has a record of its own, such as a struct, a pixel or a piece of a matrix
//! row, every field would be a gather or a scatter. Whole records are moved with a few wide
//! accesses and a transposition instead. The function must be for small objects.

use std::collections::BTreeMap;
use std::ops::Range;

use ferrocl_ir::{Access, Block, Builder, Conversion, Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Analysis;
use super::linear::Linear;
use super::shape::Certainty;
use crate::definitions::Definitions;

/// The most components and bytes in a joined access.
const COMPONENTS: i64 = 16;
const BYTES: i64 = 32;

/// The most groups of accesses that are followed at a time.
const OPEN_GROUPS: usize = 32;

/// Loads, or stores, of one size whose addresses differ by constants, and that nothing in between
/// keeps from being done at once.
struct Group {
    address: Linear,
    is_store: bool,
    size: i64,
    /// The longest record that does not overlap the next lane's.
    room: i64,
    /// Positions in the block, by byte offset.
    members: BTreeMap<i64, usize>,
    /// The bytes that were stored since a group of loads began. A load of those cannot join it.
    overwritten: Vec<Range<i64>>,
}

/// Members of a group that become one access: their components and positions.
type Joined = Vec<(u16, usize)>;

pub fn coalesce(function: &mut Function, analysis: &Analysis) {
    let definitions = Definitions::new(function);
    let finder = Finder { function, definitions, analysis };
    let runs: Vec<(Block, Vec<Joined>)> =
        function.blocks.keys().map(|block| (block, finder.runs(block))).collect();

    for (block, runs) in runs.into_iter().filter(|(_, runs)| !runs.is_empty()) {
        rewrite(function, block, &runs);
    }
}

struct Finder<'a> {
    function: &'a Function,
    definitions: Definitions<'a>,
    analysis: &'a Analysis,
}

impl Finder<'_> {
    fn runs(&self, block: Block) -> Vec<Joined> {
        let (mut open, mut runs) = (Vec::<Group>::new(), Vec::new());
        for (position, inst) in self.function.blocks[block].insts.iter().enumerate() {
            let (access, is_store) = match inst.op {
                Op::Load(access) if !access.volatile => (access, false),
                Op::Store(access) if !access.volatile => (access, true),
                _ if inst.op.has_effect() => {
                    open.drain(..).for_each(|group| group.cut(&mut runs));
                    continue;
                }
                _ => continue,
            };
            let ty = self.function.ty(inst.accessed());
            let address = Linear::of(self.function, &self.definitions, inst.args[0]);
            let (start, size) = (i64::from(address.constant), i64::from(ty.bytes()));
            let is_relative = |group: &Group| group.address.is_relative(&address);

            // Loads move up to the first of their group, and stores down to the last.
            let conflicts = |group: &mut Group| match is_relative(group) {
                true if !is_store && !group.is_store => {
                    group.overwritten.iter().any(|it| it.start < start + size && start < it.end)
                }
                _ if !is_store && !group.is_store => false,
                true if group.is_store => {
                    group.members.range(start - group.size + 1..start + size).next().is_some()
                }
                true => {
                    group.overwritten.push(start..start + size);
                    false
                }
                false => {
                    self.definitions.may_overlap(self.function, group.address.root, address.root)
                }
            };
            open.extract_if(.., conflicts).for_each(|group| group.cut(&mut runs));

            let shape = self.analysis.shape(inst.args[0]);
            let room = if shape.certainty == Certainty::Varying {
                BYTES
            } else {
                shape.stride.saturating_abs()
            };
            let is_plain = !ty.is_vector() && ty != Type::PTR && i64::from(access.align) >= size;
            if !is_plain || room < 2 * size {
                continue;
            }
            match open
                .iter_mut()
                .find(|g| is_relative(g) && (g.is_store, g.size) == (is_store, size))
            {
                Some(group) => drop(group.members.entry(start).or_insert(position)),
                None => {
                    if open.len() == OPEN_GROUPS {
                        open.remove(0).cut(&mut runs);
                    }
                    let members = BTreeMap::from([(start, position)]);
                    open.push(Group {
                        address,
                        is_store,
                        size,
                        room,
                        members,
                        overwritten: Vec::new(),
                    });
                }
            }
        }
        open.into_iter().for_each(|group| group.cut(&mut runs));
        runs
    }
}

impl Group {
    /// Cuts the members into runs. A load may skip a component; a store may not.
    fn cut(self, runs: &mut Vec<Joined>) {
        let longest = self.room.min(BYTES).min(COMPONENTS * self.size);
        let widest_step = if self.is_store { self.size } else { 2 * self.size };
        let mut members = self.members.into_iter().peekable();
        while let Some((first, position)) = members.next() {
            let (mut run, mut last) = (vec![(0, position)], first);
            while let Some((offset, position)) = members.next_if(|&(offset, _)| {
                let distance = offset - first;
                distance % self.size == 0
                    && offset - last <= widest_step
                    && distance + self.size <= longest
            }) {
                run.push((((offset - first) / self.size) as u16, position));
                last = offset;
            }
            if run.len() > 1 {
                runs.push(run);
            }
        }
    }
}

fn rewrite(function: &mut Function, block: Block, runs: &[Joined]) {
    let insts = std::mem::take(&mut function.blocks[block].insts);
    let run_of: FxHashMap<usize, &Joined> =
        runs.iter().flat_map(|run| run.iter().map(move |&(_, position)| (position, run))).collect();
    let mut builder = Builder::new(function, block);
    for (position, inst) in insts.iter().enumerate() {
        let Some(run) = run_of.get(&position) else {
            builder.push(inst.clone());
            continue;
        };
        let is_store = matches!(inst.op, Op::Store(_));
        let by_position = |&&(_, position): &&(u16, usize)| position;
        let anchor = if is_store {
            run.iter().max_by_key(by_position)
        } else {
            run.iter().min_by_key(by_position)
        };
        let Some(&(component, _)) = anchor.filter(|anchor| anchor.1 == position) else { continue };

        builder.location = inst.location;
        let element = builder.ty(inst.accessed());
        let access = Access::aligned(element.bytes());
        let start =
            builder.offset_bytes(inst.args[0], -i64::from(component) * i64::from(element.bytes()));
        if is_store {
            let values = run.iter().map(|&(_, at)| {
                builder.convert(Conversion::Bitcast, insts[at].accessed(), element)
            });
            let values: Vec<Value> = values.collect();
            let record = builder.build(&values);
            builder.effect(Op::Store(access), &[start, record]);
            continue;
        }
        let record =
            builder.value(Op::Load(access), &[start], element.with_lanes(run[run.len() - 1].0 + 1));
        for &(component, at) in run.iter() {
            let result = insts[at].result();
            if builder.ty(result) == element {
                builder.define(result, Op::Extract(component), &[record]);
            } else {
                let bits = builder.extract(record, component);
                builder.define(
                    result,
                    Op::Convert(Conversion::Bitcast, ferrocl_ir::Flags::NONE),
                    &[bits],
                );
            }
        }
    }
}
