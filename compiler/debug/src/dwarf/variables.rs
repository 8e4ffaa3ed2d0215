//! The entries for variables, the blocks that declare them, and a work-item's ids.

use std::mem::offset_of;

use ferrocl_cpu::stubs::{RECORD_REGISTER, Record};
use ferrocl_ir::Location;
use ferrocl_ir::debug::{Form, Home, SourceVariable};
use gimli::write::{Address, AttributeValue, Expression, Range, RangeList, UnitEntryId};
use gimli::{Register, constants as dw};

use super::tree::Tree;
use crate::plan::{Frame, Place, Plan, bytes_of};

/// For each kind of id in a record: the name of an array of all three, and the names that Intel's
/// runtime or PoCL has for each.
const IDS: [(&str, [&str; 3]); 3] = [
    ("__global_id", ["__ocl_dbg_gid0", "__ocl_dbg_gid1", "__ocl_dbg_gid2"]),
    ("__local_id", ["_local_id_x", "_local_id_y", "_local_id_z"]),
    ("__group_id", ["_group_id_x", "_group_id_y", "_group_id_z"]),
];

/// Gives the address of a variable of the program.
pub type Addresses<'a> = &'a dyn Fn(&str) -> Option<usize>;

pub fn in_record(expression: &mut Expression, offset: u64) {
    expression.op_breg(Register(RECORD_REGISTER), offset as i64);
}

/// A copy is given as a value, so that a debugger refuses to change it.
fn copy(expression: &mut Expression, offset: u64, bytes: u64) {
    for done in (0..bytes).step_by(8) {
        in_record(expression, offset + done);
        expression.op_deref();
        expression.op(dw::DW_OP_stack_value);
        if bytes > 8 {
            expression.op_piece((bytes - done).min(8));
        }
    }
}

/// The ids belong to the unit, so that they are in scope everywhere and in no list of locals.
pub fn add_ids(tree: &mut Tree) {
    let root = tree.unit.root();
    let word = tree.add(root, dw::DW_TAG_base_type, "unsigned long");
    tree.describe(word, 8, &Form::Unsigned);
    let triple = tree.add(root, dw::DW_TAG_array_type, "");
    tree.set(triple, dw::DW_AT_type, AttributeValue::UnitRef(word));
    tree.describe(triple, 24, &Form::Array(vec![3]));
    for (kind, (array, names)) in (0..).zip(IDS) {
        let singles = (0..).zip(names).map(|(dimension, name)| (name, word, dimension));
        for (name, ty, dimension) in singles.chain([(array, triple, 0)]) {
            let (entry, mut location) =
                (tree.add(root, dw::DW_TAG_variable, name), Expression::new());
            in_record(&mut location, offset_of!(Record, ids) as u64 + 8 * (3 * kind + dimension));
            tree.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(ty));
            tree.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
        }
    }
}

/// A variable with neither a place nor an address gets no location, and reads as optimised out.
pub fn add(
    tree: &mut Tree,
    parent: UnitEntryId,
    variable: &SourceVariable,
    place: Option<Place>,
    addresses: Addresses,
) {
    let tag = if variable.is_argument { dw::DW_TAG_formal_parameter } else { dw::DW_TAG_variable };
    let (entry, mut location) = (tree.add(parent, tag, &variable.name), Expression::new());
    tree.set_type(entry, variable.ty);
    match (place, &variable.home) {
        (Some(Place::Address { offset }), _) => {
            in_record(&mut location, offset);
            location.op_deref();
        }
        (Some(Place::Copy { offset, bytes }), _) => copy(&mut location, offset, bytes),
        (None, Home::Variable(name)) if let Some(address) = addresses(name) => {
            location.op_addr(Address::Constant(address as u64));
        }
        (None, _) => return,
    }
    tree.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
}

fn position(location: Location) -> (u16, u32, u16) {
    (location.file, location.line, location.column)
}

fn holds([first, last]: [Location; 2], location: Location) -> bool {
    (position(first)..=position(last)).contains(&position(location))
}

/// Adds a function's variables, each within the blocks around its declaration.
pub fn add_all(
    tree: &mut Tree,
    function: UnitEntryId,
    variables: &[SourceVariable],
    (plan, frame): (&Plan, &Frame),
    addresses: Addresses,
) {
    let mut variables: Vec<_> = variables.iter().zip(&frame.places).collect();
    // A block comes before those within it.
    variables.sort_by_key(|(variable, _)| {
        variable.scope.map(|[first, last]| (position(first), std::cmp::Reverse(position(last))))
    });
    let mut open = Vec::<([Location; 2], UnitEntryId)>::new();
    for (variable, &place) in variables {
        if let Some(scope) = variable.scope {
            while open.pop_if(|(outer, _)| !scope.iter().all(|&it| holds(*outer, it))).is_some() {}
            if open.last().is_none_or(|(outer, _)| *outer != scope) {
                let parent = open.last().map_or(function, |outer| outer.1);
                let Some(block) = add_block(tree, parent, scope, plan, frame) else { continue };
                open.push((scope, block));
            }
        }
        add(tree, open.last().map_or(function, |block| block.1), variable, place, addresses);
    }
}

/// Adds a block of the source, unless no stub is within it.
fn add_block(
    tree: &mut Tree,
    parent: UnitEntryId,
    scope: [Location; 2],
    plan: &Plan,
    frame: &Frame,
) -> Option<UnitEntryId> {
    let stubs = Vec::from_iter(frame.stubs.clone().filter(|&it| holds(scope, plan.stubs[it])));
    // Offsets count from the start of the unit, which leaves out the first stub.
    let ranges = stubs.chunk_by(|a, b| a + 1 == *b).map(|run| {
        let bytes = bytes_of(&(run[0] - 1..run[run.len() - 1]));
        Range::OffsetPair { begin: bytes.start as u64, end: bytes.end as u64 }
    });
    (!stubs.is_empty()).then(|| {
        let list = tree.unit.ranges.add(RangeList(ranges.collect()));
        let block = tree.add(parent, dw::DW_TAG_lexical_block, "");
        tree.set(block, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
        block
    })
}
