//! Computes the inputs of regions, each as early as it is known: for the launch, the tile, the
//! region or the packet.

use std::mem::offset_of;

use ferrocl_ir::abi::{ALIGN, ArgumentLayout, Frame, Launch};
use ferrocl_ir::{
    ArgumentKind, BinaryOp, Builder, Flags, Function, Kernel, Module, Query, Space, Type, Value,
};
use rustc_hash::FxHashMap;

use super::{Callee, EntryPlan, PADDING_ITEMS, RegionCode, Tile, triple};
use crate::assumptions::Specialisation;
use crate::item::Input;
use crate::private::align_up;

pub struct Inputs<'a> {
    module: &'a Module,
    plan: &'a EntryPlan,
    values: FxHashMap<Input, Value>,
    offsets: [Value; 3],
    pub tile_size: [Value; 3],
    pub shared: Value,
    /// The tile's length along each axis of the loops, innermost first.
    pub extents: [Value; 3],
}

impl RegionCode {
    pub(super) fn callees(&self) -> impl Iterator<Item = &Callee> {
        self.fast.iter().chain(&self.general).chain(self.reach.iter().flatten())
    }

    /// The inputs of all versions, with their types.
    fn inputs<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = (Input, Type)> {
        self.callees().flat_map(|callee| {
            let function = &module.functions[&callee.name];
            let types = function.params().iter().map(|&param| function.ty(param));
            callee.inputs.iter().map(|&(input, _)| input).zip(types)
        })
    }
}

fn add(builder: &mut Builder, a: Value, b: Value) -> Value {
    builder.binary_with(BinaryOp::Add, Flags::NO_WRAP, a, b)
}

fn multiply(builder: &mut Builder, a: Value, b: Value) -> Value {
    builder.binary_with(BinaryOp::Mul, Flags::NO_WRAP, a, b)
}

fn volume(builder: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
    let area = multiply(builder, x, y);
    multiply(builder, area, z)
}

impl<'a> Inputs<'a> {
    /// Loads what holds for the whole launch.
    pub fn load(
        builder: &mut Builder,
        module: &'a Module,
        kernel: &Kernel,
        plan: &'a EntryPlan,
        [launch, local, private]: [Value; 3],
    ) -> Self {
        let tile_size = match plan.geometry.size {
            Some(size) => size.map(|size| builder.constant(Type::I64, size.into())),
            None => triple(builder, launch, offset_of!(Launch, tile_size)),
        };
        let copies = match plan.packet_copies {
            Some(copies) => builder.constant(Type::I64, copies),
            None => {
                let items = volume(builder, tile_size);
                let padded = builder.binary_constant(
                    BinaryOp::Add,
                    items,
                    Frame::ITEM_GRANULE - 1 + PADDING_ITEMS,
                );
                builder.binary_constant(BinaryOp::And, padded, !(Frame::ITEM_GRANULE - 1))
            }
        };
        let shared = builder.function.add_slot(plan.shared_bytes.max(8), 8);
        let shared = builder.slot_address(shared);
        let field = |builder: &mut Builder, ty, offset: usize, dimension: u8| {
            let address = builder.offset_bytes(launch, offset as i64 + 8 * i64::from(dimension));
            builder.load(ty, address)
        };
        let arguments = field(builder, Type::PTR, offset_of!(Launch, arguments), 0);
        let layout = ArgumentLayout::of(kernel);

        let mut values = FxHashMap::default();
        for (input, ty) in plan.regions.iter().flat_map(|region| region.code.inputs(module)) {
            if values.contains_key(&input) {
                continue;
            }
            let value = match input {
                Input::Argument { position, part, .. } => {
                    let offset = layout.offsets[position] + u64::from(part) * u64::from(ty.bytes());
                    let address = builder.offset_bytes(arguments, offset as i64);
                    match kernel.arguments[position].kind {
                        ArgumentKind::Aggregate { .. } => address,
                        ArgumentKind::Pointer(Space::Local) => {
                            let offset = builder.load(Type::I64, address);
                            builder.offset(local, offset, 1)
                        }
                        _ => builder.load(ty, address),
                    }
                }
                Input::Tally(position) => {
                    let address = builder.offset_bytes(arguments, layout.offsets[position] as i64);
                    builder.load(ty, address)
                }
                Input::Local { offset, align } => {
                    let start = builder.offset_bytes(local, offset as i64);
                    align_up(
                        builder,
                        start,
                        if u64::from(align) > ALIGN { align.into() } else { 0 },
                    )
                }
                Input::Query(Query::Launch) => launch,
                Input::Query(Query::WorkDim) => field(builder, ty, offset_of!(Launch, work_dim), 0),
                Input::Query(Query::GlobalSize(d)) => {
                    field(builder, ty, offset_of!(Launch, global_size), d)
                }
                Input::Query(Query::GlobalOffset(d)) => {
                    field(builder, ty, offset_of!(Launch, global_offset), d)
                }
                Input::Query(Query::EnqueuedLocalSize(d)) => {
                    field(builder, ty, offset_of!(Launch, local_size), d)
                }
                Input::Query(Query::NumGroups(d)) => {
                    field(builder, ty, offset_of!(Launch, num_groups), d)
                }
                Input::Private => private,
                Input::Kept => builder.offset(private, copies, plan.private_bytes as i64),
                Input::Copies => copies,
                Input::Shared => shared,
                _ => continue,
            };
            values.insert(input, value);
        }
        let offsets = triple(builder, launch, offset_of!(Launch, global_offset));
        Self { module, plan, values, offsets, tile_size, shared, extents: tile_size }
    }

    pub(super) fn enter_tile(&mut self, builder: &mut Builder, tile: Tile) {
        for dimension in 0..3 {
            let d = usize::from(dimension);
            let origin = builder.binary(BinaryOp::Add, self.offsets[d], tile.start[d]);
            let origin = self.plan.bounded(builder, origin, Specialisation::SMALL_RANGE - 1);
            self.values.extend([
                (Input::Origin(dimension), origin),
                (Input::Query(Query::GroupId(dimension)), tile.index[d]),
                (Input::Query(Query::LocalSize(dimension)), tile.extent[d]),
            ]);
        }
        let geometry = &self.plan.geometry;
        self.extents = if geometry.flat {
            let one = builder.constant(Type::I64, 1);
            [volume(builder, tile.extent), one, one]
        } else {
            geometry.axes.map(|dimension| tile.extent[usize::from(dimension)])
        };
    }

    /// Reads what the group kept, before the region's first packet can change it.
    pub fn enter_region(&mut self, builder: &mut Builder, code: &RegionCode) {
        for (input, ty) in code.inputs(self.module) {
            if let Input::SharedValue(offset) = input {
                let address = builder.offset_bytes(self.shared, offset as i64);
                self.values.insert(input, builder.load(ty, address));
            }
        }
    }

    /// The inputs of a region as a callee has them, and the arguments that the caller passes for them.
    pub fn hand_over(
        &self,
        caller: &Function,
        callee: &mut Builder,
        code: &RegionCode,
    ) -> (Self, Vec<Value>) {
        let mut arguments = Vec::new();
        let mut pass = |callee: &mut Builder, value| match caller.lanes(value) {
            Some(lanes) => callee.function.constant_lanes(caller.ty(value), lanes),
            None => {
                arguments.push(value);
                callee.function.add_param(callee.block, caller.ty(value))
            }
        };
        let mut values = FxHashMap::default();
        for (input, _) in code.inputs(self.module) {
            let Some(&outer) = self.values.get(&input) else { continue };
            values.entry(input).or_insert_with(|| match (input, pass(callee, outer)) {
                (Input::Origin(_), origin) => {
                    self.plan.bounded(callee, origin, Specialisation::SMALL_RANGE - 1)
                }
                (_, value) => value,
            });
        }
        let extents = self.extents.map(|extent| pass(callee, extent));
        (Self { values, extents, ..*self }, arguments)
    }

    pub fn enter_round(&mut self, round: Value) {
        self.values.insert(Input::Round, round);
    }

    /// The arguments for the packet that starts at this position along the axes.
    pub fn arguments(
        &self,
        builder: &mut Builder,
        callee: &Callee,
        [lane, row, layer]: [Value; 3],
    ) -> Vec<Value> {
        let argument = |&(input, offset): &(Input, u16)| {
            let coordinates = |builder: &mut Builder| {
                let offset = builder.constant(Type::I64, offset.into());
                [lane, add(builder, row, offset), layer]
            };
            match (input, self.plan.packet_copies) {
                (Input::Position(dimension), _) => {
                    let axis = self.plan.geometry.axes.iter().position(|&axis| axis == dimension);
                    coordinates(builder)[axis.expect("every dimension is an axis")]
                }
                (Input::Copy, Some(_)) => {
                    builder.constant(Type::I64, u64::from(offset) * callee.lanes)
                }
                (Input::Item | Input::Copy, _) => {
                    let [lane, row, layer] = coordinates(builder);
                    let rows = multiply(builder, layer, self.extents[1]);
                    let rows = add(builder, rows, row);
                    let items = multiply(builder, rows, self.extents[0]);
                    add(builder, items, lane)
                }
                _ => self.values[&input],
            }
        };
        callee.inputs.iter().map(argument).collect()
    }
}
