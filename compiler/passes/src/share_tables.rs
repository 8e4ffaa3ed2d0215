//! Turns private arrays that only ever hold constants into constants of the module.
//!
//! A table that is declared inside a function is private memory, so each work-item would fill its
//! own copy before it reads one entry. If a run of constant writes is all that changes a slot,
//! every read sees either the result of the whole run or unwritten memory. The order of the reads
//! and the run therefore does not matter.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Block, Cfg, Function, Inst, Linkage, Module, Name, Op, Slot, SlotData, Space, Type, Value,
    Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::promote;

/// Smaller slots are cheap to fill, and larger ones are over the limit for private memory anyway.
const SIZES: Range<u64> = 17..(64 << 20) + 1;

/// A constant distance in bytes from the start of a slot or a variable.
#[derive(Clone)]
enum Address {
    InSlot(Slot, i64),
    InVariable(Name, i64),
}

/// The bytes that an instruction writes.
enum Contents {
    Lanes(Value),
    Repeated(u8),
    Copied(Name, usize),
}

struct Write {
    /// The instruction's position in its block.
    position: usize,
    bytes: Range<usize>,
    contents: Contents,
}

/// The first run of constant writes to a slot, with no other access to memory among them.
struct Table {
    slot: Slot,
    block: Block,
    writes: Vec<Write>,
}

pub fn share_tables(module: &mut Module) {
    if module.functions.values().all(|function| tables(module, function).is_empty()) {
        return;
    }
    // Unoptimised code keeps its pointers in slots, where their uses cannot be followed.
    module.functions.values_mut().for_each(promote);
    let found = module.functions.iter().map(|(name, it)| (name.clone(), tables(module, it)));
    let found: FxHashMap<Name, Vec<Table>> = found.collect();
    let changeable = changeable_slots(module, &found);
    for (name, mut tables) in found {
        tables.retain(|table| !changeable.contains(&(name.clone(), table.slot)));
        let variables = tables.iter().map(|it| Some((it.slot, variable_for(module, &name, it)?)));
        let variables: FxHashMap<Slot, Name> = variables.flatten().collect();
        tables.retain(|table| variables.contains_key(&table.slot));
        let function = module.functions.get_mut(&name).expect("the name came from the module");
        let writes = positions(&tables);
        for (block, data) in &mut function.blocks {
            let mut position = 0..;
            data.insts.retain(|_| position.next().is_some_and(|at| !writes.contains(&(block, at))));
            for inst in &mut data.insts {
                if let Op::SlotAddress(slot) = inst.op
                    && let Some(variable) = variables.get(&slot)
                {
                    inst.op = Op::Address(variable.clone());
                }
            }
        }
        tables.iter().for_each(|it| function.slots[it.slot] = SlotData { size: 0, align: 1 });
    }
}

fn positions(tables: &[Table]) -> FxHashSet<(Block, usize)> {
    let each = tables.iter().map(|it| it.writes.iter().map(|write| (it.block, write.position)));
    each.flatten().collect()
}

fn tables(module: &Module, function: &Function) -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();
    if !function.slots.values().any(|slot| SIZES.contains(&slot.size)) {
        return tables;
    }
    let mut addresses = SecondaryMap::<Value, Option<Address>>::new();
    let mut seen = FxHashSet::default();
    for &block in Cfg::new(function).order() {
        let mut open = None;
        for (position, inst) in function.blocks[block].insts.iter().enumerate() {
            if inst.op.is_pure() {
                addresses[inst.result()] = address(function, &addresses, inst);
                continue;
            }
            match constant_write(module, function, &addresses, inst, position) {
                Some((slot, write)) if open == Some(slot) => {
                    tables.last_mut().expect("a run is open").writes.push(write)
                }
                Some((slot, write)) if seen.insert(slot) => {
                    tables.push(Table { slot, block, writes: vec![write] });
                    open = Some(slot);
                }
                _ => open = None,
            }
        }
    }
    tables
}

fn address(
    function: &Function,
    addresses: &SecondaryMap<Value, Option<Address>>,
    inst: &Inst,
) -> Option<Address> {
    match &inst.op {
        &Op::SlotAddress(slot) => Some(Address::InSlot(slot, 0)),
        Op::Address(name) => Some(Address::InVariable(name.clone(), 0)),
        &Op::Offset { scale } if function.ty(inst.result()) == Type::PTR => {
            let mut address = addresses[inst.args[0]].clone()?;
            let (Address::InSlot(_, offset) | Address::InVariable(_, offset)) = &mut address;
            *offset = offset.checked_add(function.signed(inst.args[1])?.checked_mul(scale)?)?;
            Some(address)
        }
        _ => None,
    }
}

fn constant_write(
    module: &Module,
    function: &Function,
    addresses: &SecondaryMap<Value, Option<Address>>,
    inst: &Inst,
    position: usize,
) -> Option<(Slot, Write)> {
    let within = |offset: i64, length: u64, size: u64| {
        let start = u64::try_from(offset).ok()?;
        let end = start.checked_add(length).filter(|&end| end <= size)?;
        Some(start as usize..end as usize)
    };
    let Address::InSlot(slot, offset) = addresses[*inst.args.first()?].clone()? else {
        return None;
    };
    let (length, contents) = match (&inst.op, &inst.args[1..]) {
        (Op::Store(access), &[value]) if !access.volatile && function.is_constant(value) => {
            (function.ty(value).bytes().into(), Contents::Lanes(value))
        }
        (Op::Fill(access), &[byte, length]) if !access.volatile => {
            (function.bits(length)?, Contents::Repeated(function.bits(byte)? as u8))
        }
        (Op::Copy(access), &[source, length]) if !access.volatile => {
            let Address::InVariable(name, from) = addresses[source].clone()? else { return None };
            let variable = module.variables.get(&name).filter(|it| it.space == Space::Constant)?;
            let length = function.bits(length)?;
            (length, Contents::Copied(name, within(from, length, variable.size)?.start))
        }
        _ => return None,
    };
    let size = Some(function.slots[slot].size).filter(|size| SIZES.contains(size))?;
    Some((slot, Write { position, bytes: within(offset, length, size)?, contents }))
}

/// The slots that something besides their table's writes may change, in any function.
fn changeable_slots(
    module: &Module,
    tables: &FxHashMap<Name, Vec<Table>>,
) -> FxHashSet<(Name, Slot)> {
    // Each pointer leads to those that it may be derived from.
    let mut sources = FxHashMap::<(&Name, Value), Vec<(&Name, Value)>>::default();
    let (mut pending, mut slots) = (Vec::new(), Vec::new());
    for (name, function) in &module.functions {
        let writes = positions(&tables[name]);
        let mut flows = |from: Value, to: Option<_>| match to {
            _ if function.ty(from) != Type::PTR => {}
            Some(to) => sources.entry(to).or_default().push((name, from)),
            None => pending.push((name, from)),
        };
        for (block, data) in &function.blocks {
            for (position, inst) in data.insts.iter().enumerate() {
                match &inst.op {
                    _ if writes.contains(&(block, position)) => {}
                    Op::Load(access) if !access.volatile => {}
                    Op::Compare(_) | Op::Prefetch => {}
                    Op::Copy(access) if !access.volatile => flows(inst.args[0], None),
                    &Op::SlotAddress(slot) => slots.push((name, inst.result(), slot)),
                    Op::Offset { .. } | Op::Select if function.ty(inst.result()) == Type::PTR => {
                        inst.args.iter().for_each(|&arg| flows(arg, Some((name, inst.result()))))
                    }
                    Op::Call(callee) if let Some(body) = module.functions.get(callee) => {
                        let pairs = inst.args.iter().zip(body.params());
                        pairs.for_each(|(&arg, &param)| flows(arg, Some((callee, param))));
                    }
                    _ => inst.args.iter().for_each(|&arg| flows(arg, None)),
                }
            }
            data.terminator.operands().iter().for_each(|&value| flows(value, None));
            for edge in data.terminator.edges() {
                let pairs = edge.args.iter().zip(&function.blocks[edge.target].params);
                pairs.for_each(|(&arg, &param)| flows(arg, Some((name, param))));
            }
        }
    }
    let mut changeable = FxHashSet::default();
    while let Some(pointer) = pending.pop() {
        if changeable.insert(pointer) {
            pending.extend(sources.remove(&pointer).unwrap_or_default());
        }
    }
    slots.retain(|&(name, address, _)| changeable.contains(&(name, address)));
    slots.into_iter().map(|(name, _, slot)| (name.clone(), slot)).collect()
}

/// The constant that a table is a copy of, or else a new one with its bytes.
fn variable_for(module: &mut Module, owner: &Name, table: &Table) -> Option<Name> {
    let function = &module.functions[owner];
    let SlotData { size, align } = function.slots[table.slot];
    if let [Write { bytes, contents: Contents::Copied(name, 0), .. }] = &table.writes[..]
        && bytes.len() as u64 == size
        && module.variables[name].align >= align
    {
        return Some(name.clone());
    }
    let mut bytes = vec![0; size as usize];
    for write in &table.writes {
        let target = &mut bytes[write.bytes.clone()];
        match &write.contents {
            &Contents::Repeated(byte) => target.fill(byte),
            &Contents::Lanes(value) => {
                let width = function.ty(value).scalar.bytes() as usize;
                for (lane, part) in (0..).zip(target.chunks_mut(width)) {
                    part.copy_from_slice(&function.lane_bits(value, lane)?.to_le_bytes()[..width]);
                }
            }
            Contents::Copied(name, start) => {
                let source =
                    Some(&module.variables[name]).filter(|it| it.relocations.is_empty())?;
                let padded = source.bytes.iter().skip(*start).chain(std::iter::repeat(&0));
                target.iter_mut().zip(padded).for_each(|(to, from)| *to = *from);
            }
        }
    }
    let name = Name::from(format!("{owner}.{}", table.slot));
    let (linkage, space, relocations) = (Linkage::Internal, Space::Constant, Vec::new());
    let is_free = !module.variables.contains_key(&name) && !module.functions.contains_key(&name);
    is_free.then(|| {
        let variable = Variable { linkage, space, size, align, bytes, relocations };
        module.variables.insert(name.clone(), variable);
        name
    })
}
