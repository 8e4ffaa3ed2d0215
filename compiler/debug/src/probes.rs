//! Adds the calls by which a work-item tells where it is, and where its variables are.
//!
//! They are ordinary calls of the host, so every later pass keeps them in their order. Each function
//! of the program gets a last parameter for the work-item's record. It is a number, and no pointer
//! for a check to follow. OpenCL has no recursion, so each function's frame has a fixed offset there.

use ferrocl_cpu::stubs::Record;
use ferrocl_ir::debug::DebugInfo;
use ferrocl_ir::{
    Block, Builder, Conversion, Function, Inst, Location, Module, Name, Op, Query, Scalar,
    Terminator, Type, Value,
};
use ferrocl_passes::CallGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::homes::{Homes, Scalars, names_variable};
use crate::plan::{Frame, Place, Plan, Probe};

/// A file and a line.
type Line = (u16, u32);

/// Adds probes to a module that has one kernel, only the functions that it reaches, and no
/// built-ins yet.
pub fn add_probes(module: &mut Module, debug: &DebugInfo, scalars: Scalars) -> Plan {
    let kernel = module.kernels[0].name.clone();
    let mut plan = Plan { stubs: vec![Location::default()], frames: Vec::new(), record_bytes: 0 };
    let mut frame_ends = FxHashMap::<Name, u64>::default();
    for name in CallGraph::of_kernel(module).names {
        let callees = ferrocl_passes::references(module, &name);
        let start = callees.filter_map(|callee| frame_ends.get(callee).copied()).max();
        let start = start.unwrap_or(size_of::<Record>() as u64);
        let source = debug.functions.get(&name);
        let variables = source.map_or(&[][..], |source| &source.variables);
        let function = module.functions.get_mut(&name).expect("the graph has it");
        let homes = Homes::new(function, variables, &module.variables, scalars, start);

        let first = plan.stubs.len();
        let shows_result = matches!(function.results[..], [ty] if !ty.is_vector());
        let mut prober = Prober {
            record: function.add_value(Type::I64),
            homes: &homes,
            callees: &frame_ends,
            stubs: &mut plan.stubs,
            first,
            shows_result,
            fixed: FxHashSet::default(),
        };
        prober.function(function, name == kernel);
        frame_ends.insert(name.clone(), homes.end);
        let (stubs, Homes { end, places, .. }) = (first..plan.stubs.len(), homes);
        if !stubs.is_empty() {
            plan.frames.push(Frame { function: name, stubs, end, shows_result, places });
        }
    }
    plan.record_bytes = frame_ends[&kernel].next_multiple_of(16);
    plan
}

/// The state of one function's rewriting.
struct Prober<'a> {
    record: Value,
    homes: &'a Homes,
    /// The functions of the program that it may call.
    callees: &'a FxHashMap<Name, u64>,
    stubs: &'a mut Vec<Location>,
    /// The index of the function's first stub.
    first: usize,
    shows_result: bool,
    /// The values that follow from addresses and constants alone. The front ends compute those at
    /// the start of the function, with the location of some later use.
    fixed: FxHashSet<Value>,
}

impl Prober<'_> {
    fn function(&mut self, function: &mut Function, is_kernel: bool) {
        let cfg = ferrocl_passes::remove_unreachable_blocks(function);
        let blocks = cfg.order().iter().map(|&block| &function.blocks[block]);
        let mut locations =
            blocks.flat_map(|data| data.insts.iter().map(|it| it.location).chain([data.location]));
        let first_location = locations.find(|location| location.line != 0);

        let mut last_lines = FxHashMap::<Block, Option<Line>>::default();
        for &block in cfg.order() {
            // A block goes on with a line only if every way into it is on that line.
            let mut before = cfg.predecessors(block).iter().map(|it| *last_lines.get(it)?);
            let mut line = before.next().flatten().filter(|&it| before.all(|own| own == Some(it)));
            let insts = std::mem::take(&mut function.blocks[block].insts);
            let builder = &mut Builder::new(function, block);
            if block == builder.function.entry() {
                self.start(builder, is_kernel);
            }
            for inst in insts {
                if !self.is_preparation(builder.function, &inst) {
                    self.reach(builder, inst.location, &mut line);
                }
                self.inst(builder, inst);
            }
            self.reach(builder, builder.function.blocks[block].location, &mut line);
            if let Some(location) = first_location.filter(|_| !self.has_entered()) {
                self.reach(builder, location, &mut line);
            }
            self.end(builder);
            last_lines.insert(block, line);
        }
    }

    fn has_entered(&self) -> bool {
        self.stubs.len() > self.first
    }

    /// Calls a probe with the record and some operands.
    fn probe(&self, builder: &mut Builder, probe: Probe, operands: &[Value]) {
        builder.call(probe.symbol(), &[&[self.record], operands].concat(), &[]);
    }

    /// Defines the record, and notes the addresses that are known from the start.
    fn start(&self, builder: &mut Builder, is_kernel: bool) {
        if is_kernel {
            let ids = [Query::GlobalId, Query::LocalId, Query::GroupId].map(|it| [0, 1, 2].map(it));
            let queries = [Query::LocalLinearId].into_iter().chain(ids.into_iter().flatten());
            let ids =
                Vec::from_iter(queries.map(|it| builder.value(Op::Query(it), &[], Type::I64)));
            builder.define(self.record, Op::Call(Probe::Begin.symbol()), &ids);
        } else {
            builder.function.blocks[builder.block].params.push(self.record);
        }
        for &(parameter, offset) in &self.homes.parameters {
            if builder.ty(parameter) == Type::PTR {
                self.keep(builder, offset, parameter);
            }
        }
        for (name, offset) in &self.homes.locals {
            let address = builder.value(Op::Address(name.clone()), &[], Type::PTR);
            self.keep(builder, *offset, address);
        }
    }

    /// Whether an instruction belongs to no statement, whatever its location says. A function is
    /// entered only once its arguments are in their slots.
    fn is_preparation(&mut self, function: &Function, inst: &Inst) -> bool {
        let is_fixed = |value: &Value| function.is_constant(*value) || self.fixed.contains(value);
        match inst.op {
            Op::Query(_) => false,
            Op::Store(_) | Op::Copy(_) if !self.has_entered() => {
                is_fixed(&inst.args[0]) && function.params().contains(&inst.args[1])
            }
            _ if inst.op.is_pure() && inst.args.iter().all(is_fixed) => {
                self.fixed.insert(inst.result())
            }
            _ => names_variable(inst),
        }
    }

    /// Adds a stub and its probe, if a location is on another line than the current one.
    fn reach(&mut self, builder: &mut Builder, location: Location, line: &mut Option<Line>) {
        let own = (location.file, location.line);
        if location.line == 0 || line.replace(own) == Some(own) {
            return;
        }
        let stub = builder.constant(Type::I64, self.stubs.len() as u64);
        if self.has_entered() {
            self.probe(builder, Probe::Line, &[stub]);
        } else {
            let frame_end = builder.constant(Type::I64, self.homes.end);
            self.probe(builder, Probe::Enter, &[stub, frame_end]);
        }
        self.stubs.push(location);
    }

    fn inst(&self, builder: &mut Builder, mut inst: Inst) {
        let place = |value: &Value| self.homes.slots.get(value);
        let kept = match &inst.op {
            Op::SlotAddress(_) if let Some(&Place::Address { offset }) = place(&inst.result()) => {
                Some((offset, inst.result()))
            }
            Op::Store(_) if let Some(&Place::Copy { offset, .. }) = place(&inst.args[0]) => {
                Some((offset, inst.args[1]))
            }
            Op::Call(callee) if self.callees.contains_key(callee) => {
                inst.args.push(self.record);
                None
            }
            _ => None,
        };
        builder.push(inst);
        if let Some((offset, value)) = kept {
            self.keep(builder, offset, value);
        }
    }

    /// Copies a value into the record.
    fn keep(&self, builder: &mut Builder, offset: u64, value: Value) {
        let ty = builder.ty(value);
        let bytes = u64::from(ty.scalar.bytes());
        for lane in 0..ty.lanes {
            let scalar = builder.extract(value, lane);
            let word = as_word(builder, scalar);
            let [offset, bytes] =
                [offset + u64::from(lane) * bytes, bytes].map(|it| builder.constant(Type::I64, it));
            self.probe(builder, Probe::Keep, &[offset, word, bytes]);
        }
    }

    fn end(&self, builder: &mut Builder) {
        let terminator = &builder.function.blocks[builder.block].terminator;
        if self.has_entered()
            && let Terminator::Return(values) = terminator
        {
            let result = match values.first().filter(|_| self.shows_result) {
                Some(&result) => as_word(builder, result),
                None => builder.constant(Type::I64, 0),
            };
            let frame_end = builder.constant(Type::I64, self.homes.end);
            self.probe(builder, Probe::Leave, &[frame_end, result]);
        }
    }
}

/// The bits of a scalar in a whole register. A pointer stays one, since checks take a pointer that
/// is cast to a number to have escaped.
fn as_word(builder: &mut Builder, mut value: Value) -> Value {
    let scalar = builder.ty(value).scalar;
    if scalar == Scalar::Ptr {
        return value;
    }
    if let Some(integer) = Scalar::integer(scalar.bits()) {
        value = builder.convert(Conversion::Bitcast, value, Type::new(integer, 1));
    }
    builder.convert(Conversion::ZeroExtend, value, Type::I64)
}
