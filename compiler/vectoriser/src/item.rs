//! The work of one work-item as a function of explicit inputs, with no queries left in it.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::abi::GROUP_SCRATCH_BYTES;
use ferrocl_ir::{
    ArgumentKind, BinaryOp, Block, Builder, Flags, Function, Inst, Module, Name, Op, Query, Space,
    Type, Value,
};
use ferrocl_passes::Replacements;
use rustc_hash::FxHashMap;

use crate::assumptions::Specialisation;
use crate::definitions::{Definitions, rewrite_insts};
use crate::traits::local_footprint;

/// What the entry function passes for a parameter of an item function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A kernel argument, or one component of it. It may point to local memory, or to memory that
    /// nothing writes during a launch.
    Argument { position: usize, part: u16, local: bool, constant: bool },
    /// The answer to a query that is the same for the whole tile.
    Query(Query),
    /// The global id of the tile's first work-item.
    Origin(u8),
    /// The work-item's coordinate in the tile.
    Position(u8),
    /// The work-item's number in the tile, in the order of the loops.
    Item,
    /// A local variable at this offset in the arena, or at the next address so aligned.
    Local { offset: u64, align: u32 },
    /// The memory for private variables.
    Private,
    /// Which of the copies of a private variable is this work-item's.
    Copy,
    /// How many copies of a private variable there is room for.
    Copies,
    /// The memory for values that each work-item keeps across a barrier.
    Kept,
    /// The memory for values that the group keeps across a barrier.
    Shared,
    /// What was at this offset of [`Input::Shared`] when the region began.
    SharedValue(u64),
    /// How often the work-items that yielded in this region have been resumed before.
    Round,
}

impl Input {
    pub fn is_local_memory(self) -> bool {
        matches!(self, Self::Argument { local: true, .. } | Self::Local { .. })
    }
}

/// A function that returns nothing, and the input behind each of its parameters.
#[derive(Clone)]
pub struct ItemFunction {
    pub function: Function,
    pub inputs: Vec<Input>,
    /// How often a block runs for each pass that its loop has in the source, if not once.
    pub frequencies: FxHashMap<Block, f64>,
}

impl ItemFunction {
    /// Takes the kernel's function and the local variables out of the module.
    ///
    /// With `flat`, work-items are numbered by [`Input::Item`] alone, as sub-groups need.
    pub fn take_kernel(module: &mut Module, facts: &Specialisation, flat: bool) -> Self {
        let kernel = &module.kernels[0];
        let function = module.functions.remove(&kernel.name).expect("a kernel has a function");
        let arguments = kernel.arguments.iter().enumerate().map(|(position, argument)| {
            let local = argument.kind == ArgumentKind::Pointer(Space::Local);
            let constant = matches!(
                argument.kind,
                ArgumentKind::Pointer(Space::Constant)
                    | ArgumentKind::Aggregate { .. }
                    | ArgumentKind::Image
            );
            Input::Argument { position, part: 0, local, constant }
        });
        let mut item =
            Self { function, inputs: arguments.collect(), frequencies: FxHashMap::default() };

        let uses_scratch = item.function.insts().any(|i| i.op == Op::Query(Query::GroupScratch));
        let mut offset = if uses_scratch { GROUP_SCRATCH_BYTES } else { 0 };
        let mut locals = FxHashMap::<Name, Input>::default();
        module.variables.retain(|name, variable| {
            if variable.space == Space::Local {
                locals.insert(name.clone(), Input::Local { offset, align: variable.align });
                offset = offset.saturating_add(local_footprint(variable));
            }
            variable.space != Space::Local
        });

        let mut answers = Replacements::default();
        let Self { function, inputs, .. } = &mut item;
        rewrite_insts(function, |builder, inst| {
            let mut ids = Ids { builder, inputs, facts, flat };
            let answer = match &inst.op {
                Op::Query(query) => ids.answer(*query),
                Op::Address(name) if locals.contains_key(name) => ids.input(locals[name]),
                _ => return builder.push(inst),
            };
            answers.insert(inst.result(), answer);
        });
        answers.apply(function);
        item
    }

    pub fn params(&self) -> impl Iterator<Item = (Input, Value)> + '_ {
        self.inputs.iter().copied().zip(self.function.params().iter().copied())
    }

    /// The input that a value is, if it is a parameter.
    pub fn input_of(&self, value: Value) -> Option<Input> {
        self.params().find(|&(_, param)| param == value).map(|(input, _)| input)
    }

    /// Whether an instruction is a plain load from an argument's memory that nothing writes: constant
    /// memory, a struct that is passed by value, or an image's descriptor.
    pub fn reads_constant_memory(&self, definitions: &Definitions, inst: &Inst) -> bool {
        let is_constant = |&root: &Value| {
            matches!(self.input_of(root), Some(Input::Argument { constant: true, .. }))
        };
        matches!(inst.op, Op::Load(access) if !access.volatile)
            && definitions.roots(inst.args[0]).iter().all(is_constant)
    }

    /// The parameter for an input, added if it is new.
    pub fn input(&mut self, input: Input) -> Value {
        parameter(&mut self.function, &mut self.inputs, input)
    }

    /// Leaves vectors only between a load or store and its components.
    pub fn split_vectors(&mut self) {
        let parts = self.params().flat_map(|(input, param)| {
            (0..self.function.ty(param).lanes).map(move |part| match input {
                Input::Argument { position, local, constant, .. } if part > 0 => {
                    Input::Argument { position, part, local, constant }
                }
                _ => input,
            })
        });
        self.inputs = parts.collect();
        ferrocl_passes::simplify(&mut self.function);
        ferrocl_passes::scalarise(&mut self.function, true);
        ferrocl_passes::remove_dead_code(&mut self.function);
    }

    /// Drops the parameters that nothing uses.
    pub fn drop_unused_inputs(&mut self) {
        let mut used = SecondaryMap::<Value, bool>::new();
        for value in self.function.blocks.values().flat_map(|block| block.uses()) {
            used[value] = true;
        }
        let restrict = std::mem::take(&mut self.function.restrict);
        let kept: Vec<_> =
            (0..).zip(self.params()).filter(|&(_, (_, param))| used[param]).collect();
        let positions = (0..).zip(&kept).filter(|(_, (old, _))| restrict.contains(old));
        self.function.restrict = positions.map(|(new, _)| new).collect();
        let entry = self.function.entry();
        (self.inputs, self.function.blocks[entry].params) =
            kept.into_iter().map(|(_, p)| p).unzip();
    }
}

/// The parameter for an input, added if it is new. The memory that lowering itself adds is `restrict`.
pub fn parameter(function: &mut Function, inputs: &mut Vec<Input>, input: Input) -> Value {
    if let Some(position) = inputs.iter().position(|&other| other == input) {
        return function.params()[position];
    }
    let owned = matches!(input, Input::Local { .. } | Input::Private | Input::Kept | Input::Shared);
    if owned {
        function.restrict.push(inputs.len() as u32);
    }
    inputs.push(input);
    let is_pointer = owned || input == Input::Query(Query::Launch);
    function.add_param(function.entry(), if is_pointer { Type::PTR } else { Type::I64 })
}

/// Spells out queries in terms of inputs.
struct Ids<'a, 'f> {
    builder: &'a mut Builder<'f>,
    inputs: &'a mut Vec<Input>,
    facts: &'a Specialisation,
    flat: bool,
}

impl Ids<'_, '_> {
    fn input(&mut self, input: Input) -> Value {
        parameter(self.builder.function, self.inputs, input)
    }

    fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.builder.binary_with(op, Flags::NO_UNSIGNED_WRAP, a, b)
    }

    fn known_size(&self, dimension: u8) -> Option<u32> {
        self.facts.local_size.map(|size| size[usize::from(dimension)])
    }

    fn answer(&mut self, query: Query) -> Value {
        match query {
            Query::GlobalId(dimension) => {
                let origin = self.input(Input::Origin(dimension));
                let position = self.answer(Query::LocalId(dimension));
                self.arithmetic(BinaryOp::Add, origin, position)
            }
            Query::LocalId(dimension) if self.flat => self.unflatten(dimension),
            Query::LocalId(dimension) => self.input(Input::Position(dimension)),
            Query::LocalLinearId if self.flat => self.input(Input::Item),
            Query::LocalLinearId => {
                let mut linear = self.builder.constant(Type::I64, 0);
                for dimension in (0..3).rev() {
                    if self.known_size(dimension) != Some(1) {
                        let size = self.answer(Query::LocalSize(dimension));
                        let position = self.input(Input::Position(dimension));
                        linear = self.arithmetic(BinaryOp::Mul, linear, size);
                        linear = self.arithmetic(BinaryOp::Add, linear, position);
                    }
                }
                linear
            }
            Query::LocalSize(dimension) => match self.known_size(dimension) {
                Some(size) => self.builder.constant(Type::I64, size.into()),
                None => self.input(Input::Query(query)),
            },
            Query::GroupScratch => self.input(Input::Local { offset: 0, align: 8 }),
            _ => self.input(Input::Query(query)),
        }
    }

    /// A local id from the local linear id.
    fn unflatten(&mut self, dimension: u8) -> Value {
        let mut id = self.input(Input::Item);
        for lower in 0..dimension {
            let size = self.answer(Query::LocalSize(lower));
            id = self.arithmetic(BinaryOp::UDiv, id, size);
        }
        if (dimension + 1..3).all(|higher| self.known_size(higher) == Some(1)) {
            return id;
        }
        let size = self.answer(Query::LocalSize(dimension));
        self.arithmetic(BinaryOp::URem, id, size)
    }
}
