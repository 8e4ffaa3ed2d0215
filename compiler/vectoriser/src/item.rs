//! The work of one work-item as a function of explicit inputs, with no queries left in it.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::abi::{GROUP_SCRATCH_BYTES, LOCAL_GAP};
use ferrocl_ir::{
    ArgumentKind, BinaryOp, Block, Builder, Flags, Function, Inst, Module, Name, Op, Query, Space,
    Type, Value,
};
use ferrocl_passes::{CallGraph, Replacements};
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
    /// One of a kept function's own parameters, which its callers pass.
    Parameter,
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
    /// The thread's table that stands in for the [tally](crate::tallies) at this position.
    Tally(usize),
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
        matches!(self, Self::Argument { local: true, .. } | Self::Local { .. } | Self::Tally(_))
    }

    /// Whether it points into one of the thread's arenas, rather than into a buffer.
    pub fn is_in_arena(self) -> bool {
        matches!(self, Self::Private | Self::Kept) || self.is_local_memory()
    }
}

/// A function, and the input behind each of its parameters. Only a kept one has results.
#[derive(Clone)]
pub struct ItemFunction {
    pub function: Function,
    pub inputs: Vec<Input>,
    /// How often a block runs for each pass that its loop has in the source, if not once.
    pub frequencies: FxHashMap<Block, f64>,
    /// What is known about the kept functions that it calls. Any other call is opaque.
    pub callees: FxHashMap<Name, CallSummary>,
    /// Where among the kept values a region finds the flags of the work-items that have not returned.
    pub alive: Option<u64>,
}

/// A function that is not inlined. In a list, each comes after those that it calls.
#[derive(Clone)]
pub struct KeptFunction {
    pub name: Name,
    pub item: ItemFunction,
}

/// What a caller knows about a kept function, with all that it calls in turn.
#[derive(Clone, Default)]
pub struct CallSummary {
    /// Whether it uses sub-group functions, so that the lanes must call it together.
    pub needs_packet: bool,
    /// Whether equal arguments give the lanes of a packet equal results.
    pub is_steady: bool,
    /// If so, the positions of the arguments that each result depends on.
    pub sources: Option<Arc<[Vec<usize>]>>,
    pub scalar_cycles: f64,
    /// The cycles of its version for a packet. With none, it is called for each lane.
    pub packet_cycles: Option<f64>,
    /// Whether those cycles do not depend on the data.
    pub is_predictable: bool,
}

/// Makes every call pass the inputs that its callee has gained.
pub fn pass_inputs(kernel: &mut ItemFunction, callees: &mut [KeptFunction]) {
    let mut wanted = FxHashMap::<Name, Vec<Input>>::default();
    for KeptFunction { name, item } in callees {
        item.complete_calls(&wanted);
        // A local variable may also be reached through an argument.
        item.function.restrict.retain(|&at| !item.inputs[at as usize].is_local_memory());
        wanted.insert(name.clone(), item.inputs.clone());
    }
    kernel.complete_calls(&wanted);
}

impl ItemFunction {
    pub fn new(function: Function, inputs: Vec<Input>) -> Self {
        let (frequencies, callees, alive) = Default::default();
        Self { function, inputs, frequencies, callees, alive }
    }

    /// The kernel's function alone, for an analysis.
    pub fn take_kernel(module: &mut Module, facts: &Specialisation, flat: bool) -> Self {
        Self::take_all(module, facts, flat).0
    }

    /// Takes the kernel's function, those that it calls and the local variables out of the module.
    ///
    /// With `flat`, work-items are numbered by [`Input::Item`] alone, as sub-groups need.
    pub fn take_all(
        module: &mut Module,
        facts: &Specialisation,
        flat: bool,
    ) -> (Self, Vec<KeptFunction>) {
        let (kernel, mut names) = (&module.kernels[0], CallGraph::of_kernel(module).names);
        names.pop();
        let insts = || module.functions.values().flat_map(Function::insts);
        let uses_scratch = insts().any(|inst| inst.op == Op::Query(Query::GroupScratch));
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
        let mut item = Self::new(function, arguments.collect());

        let mut offset = if uses_scratch { GROUP_SCRATCH_BYTES + LOCAL_GAP } else { 0 };
        let mut locals = FxHashMap::<Name, Input>::default();
        module.variables.retain(|name, variable| {
            if variable.space == Space::Local {
                locals.insert(name.clone(), Input::Local { offset, align: variable.align });
                offset = offset.saturating_add(local_footprint(variable));
            }
            variable.space != Space::Local
        });

        let take = |name: Name| {
            let function = module.functions.remove(&name).expect("it is in the graph");
            let inputs = vec![Input::Parameter; function.params().len()];
            KeptFunction { name, item: Self::new(function, inputs) }
        };
        let mut callees: Vec<_> = names.into_iter().map(take).collect();
        for item in callees.iter_mut().map(|it| &mut it.item).chain([&mut item]) {
            item.answer_queries(&locals, facts, flat);
        }
        pass_inputs(&mut item, &mut callees);
        (item, callees)
    }

    fn answer_queries(
        &mut self,
        locals: &FxHashMap<Name, Input>,
        facts: &Specialisation,
        flat: bool,
    ) {
        let mut answers = Replacements::default();
        let Self { function, inputs, .. } = self;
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
    }

    fn complete_calls(&mut self, wanted: &FxHashMap<Name, Vec<Input>>) {
        if wanted.is_empty() {
            return;
        }
        let Self { function, inputs, .. } = self;
        rewrite_insts(function, |builder, mut inst| {
            if let Op::Call(name) = &inst.op
                && let Some(wanted) = wanted.get(name)
            {
                let missing = wanted[inst.args.len()..].iter();
                inst.args.extend(missing.map(|&input| parameter(builder.function, inputs, input)));
            }
            builder.push(inst);
        });
    }

    /// Whether a packet calls a version of some function, and so needs that version's width.
    pub fn calls_versions(&self) -> bool {
        self.callees.values().any(|callee| callee.packet_cycles.is_some())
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

    /// The local variable or argument that a pointer is known to point into.
    pub fn local_object(&self, definitions: &Definitions, pointer: Value) -> Option<Value> {
        let [root] = definitions.roots(pointer)[..] else { return None };
        self.input_of(root)?.is_local_memory().then_some(root)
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
            Query::LocalId(dimension) if self.known_size(dimension) == Some(1) => {
                self.builder.constant(Type::I64, 0)
            }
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
