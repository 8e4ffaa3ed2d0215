//! Gives the NaN that arithmetic makes one sign in every tier and on every CPU.
//!
//! In our IR, float arithmetic gives the positive quiet NaN. CPUs do otherwise, and LLVM moves
//! negations and swaps operands without regard to a NaN's sign. So a computed value is tested, and
//! replaced if it is a NaN, just before its sign is *observed*: by a store, a cast to bits, a call or
//! `copysign`. The test stays out of chains of arithmetic, such as a sum in a loop.
//!
//! A value that is only moved keeps its bits, since programs keep integers in floats. Where either
//! sort can arrive, a flag for each lane is moved along with the value and tells which it is.

use cranelift_entity::{EntitySet, SecondaryMap};
use ferrocl_ir::{
    BinaryOp, Builder, Cfg, Conversion, Flags, Function, Inst, Op, Predicate, Scalar, Terminator,
    UnaryOp, Value, eval,
};

/// Whether an operation computes a float, and so makes a NaN of its own from a NaN.
pub fn is_float_arithmetic(op: &Op) -> bool {
    use BinaryOp::{FAdd, FDiv, FMul, FSub};
    use UnaryOp::{Ceil, Floor, Rint, Sqrt, Trunc};
    matches!(
        op,
        Op::Binary(FAdd | FSub | FMul | FDiv, _)
            | Op::Unary(Sqrt | Floor | Ceil | Trunc | Rint)
            | Op::Fma
            | Op::MulAdd
    )
}

/// The operands whose lanes reach the result with their signs as they are.
fn moved(inst: &Inst) -> &[Value] {
    match inst.op {
        Op::Select => &inst.args[1..],
        Op::Splat | Op::Build | Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) => &inst.args,
        Op::Convert(Conversion::FloatResize, _) => &inst.args,
        _ => &[],
    }
}

/// The values of a function whose sign can be told if they are NaNs.
pub struct ObservedNans {
    values: EntitySet<Value>,
    /// The operands whose highest bit has a use.
    signed: EntitySet<Value>,
}

impl ObservedNans {
    pub fn of(function: &Function) -> Self {
        let mut this = Self { values: EntitySet::new(), signed: EntitySet::new() };
        let mut sources = SecondaryMap::<Value, Vec<Value>>::new();
        let mut pending = Vec::new();
        let is_float = |value: &Value| function.ty(*value).scalar.is_float();
        for data in function.blocks.values() {
            let keeping = data.insts.iter().filter(|inst| !drops_sign(function, inst));
            for value in
                keeping.flat_map(|it| it.args.iter().copied()).chain(data.terminator.uses())
            {
                this.signed.insert(value);
            }
            for edge in data.terminator.edges() {
                let pairs = function.blocks[edge.target].params.iter().zip(&edge.args);
                pairs.filter(|it| is_float(it.0)).for_each(|(&to, &from)| sources[to].push(from));
            }
            pending.extend(data.terminator.operands());
        }
        for inst in function.insts() {
            let flipped = if inst.op == Op::Unary(UnaryOp::FNeg) { &inst.args[..] } else { &[] };
            for &source in moved(inst).iter().chain(flipped).filter(|it| is_float(it)) {
                sources[inst.result()].push(source);
            }
            pending.extend(&inst.args[this.first_observed(function, inst)..]);
        }
        while let Some(value) = pending.pop() {
            if is_float(&value) && this.values.insert(value) {
                pending.extend(&sources[value]);
            }
        }
        this
    }

    pub fn contains(&self, value: Value) -> bool {
        self.values.contains(value)
    }

    /// The position from which on an instruction observes its operands.
    fn first_observed(&self, function: &Function, inst: &Inst) -> usize {
        let is_blind = match inst.op {
            Op::Binary(BinaryOp::CopySign, _) => return 1,
            Op::Unary(UnaryOp::FNeg) => !self.contains(inst.result()),
            Op::Convert(Conversion::Bitcast, flags) if !flags.any_nan => {
                function.ty(inst.args[0]).lanes == function.ty(inst.result()).lanes
                    && !self.signed.contains(inst.result())
            }
            ref op => op.is_pure(),
        };
        if is_blind { inst.args.len() } else { 0 }
    }
}

/// Whether an instruction shifts or masks the highest bit of its operand away, as range reductions do.
fn drops_sign(function: &Function, inst: &Inst) -> bool {
    let Op::Binary(op, _) = inst.op else { return false };
    let bits = u64::from(function.ty(inst.result()).scalar.bits());
    function.bits(inst.args[1]).is_some_and(|constant| match op {
        BinaryOp::Shl => constant % bits != 0,
        BinaryOp::And => constant >> (bits - 1) == 0,
        _ => false,
    })
}

/// Where the NaNs in a value may come from, as a set. It is empty if there can be none.
type Origins = u8;
const COMPUTED: Origins = 1;
const GIVEN: Origins = 2;
const EITHER: Origins = COMPUTED | GIVEN;

fn origins(
    function: &Function,
    cfg: &Cfg,
    observed: &ObservedNans,
) -> SecondaryMap<Value, Origins> {
    let mut origins = SecondaryMap::<Value, Origins>::new();
    for value in function.values().filter(|&value| observed.contains(value)) {
        let is_nan = |&bits: &u64| eval::is_nan(function.ty(value).scalar, bits);
        if function.lanes(value).is_some_and(|lanes| lanes.iter().any(is_nan)) {
            origins[value] = GIVEN;
        }
    }
    function.params().iter().for_each(|&param| origins[param] = GIVEN);
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for data in cfg.order().iter().map(|&block| &function.blocks[block]) {
            for inst in &data.insts {
                for &result in inst.results.iter().filter(|&&result| observed.contains(result)) {
                    origins[result] = match (&inst.op, moved(inst)) {
                        (op, _) if is_float_arithmetic(op) => COMPUTED,
                        (
                            Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat, _),
                            _,
                        ) => 0,
                        (_, []) => GIVEN,
                        (_, sources) => sources.iter().fold(0, |all, &it| all | origins[it]),
                    };
                }
            }
            for edge in data.terminator.edges() {
                for (&to, &from) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    if observed.contains(to) && origins[from] & !origins[to] != 0 {
                        origins[to] |= origins[from];
                        has_grown = true;
                    }
                }
            }
        }
    }
    origins
}

struct Rewriter {
    origins: SecondaryMap<Value, Origins>,
    /// For each observed value of either origin, the lanes that were computed.
    flags: SecondaryMap<Value, Option<Value>>,
    /// The computed values that are some lanes of a longer one. One test of that serves all its parts.
    parts: SecondaryMap<Value, Option<Inst>>,
}

impl Rewriter {
    fn flag(&self, builder: &mut Builder, value: Value) -> Value {
        let ty = builder.ty(value).with_scalar(Scalar::Bool);
        self.flags[value]
            .unwrap_or_else(|| builder.constant(ty, (self.origins[value] != GIVEN).into()))
    }

    fn canonical(&self, builder: &mut Builder, value: Value) -> Value {
        if self.origins[value] & COMPUTED == 0 {
            return value;
        }
        let ty = builder.ty(value);
        if let Some(part) = &self.parts[value] {
            let whole = self.replace_nans(builder, part.args[0]);
            return builder.value(part.op.clone(), &[whole; 2][..part.args.len()], ty);
        }
        self.replace_nans(builder, value)
    }

    fn replace_nans(&self, builder: &mut Builder, value: Value) -> Value {
        let ty = builder.ty(value);
        let mut is_replaced = builder.compare(Predicate::FUnordered, value, value);
        if let Some(flag) = self.flags[value] {
            is_replaced = builder.binary(BinaryOp::And, is_replaced, flag);
        }
        let nan = builder.constant(ty, eval::quiet_nan(ty.scalar));
        builder.select(is_replaced, nan, value)
    }

    /// Does to the flags of an instruction's operands what it does to their lanes.
    fn move_flags(&self, builder: &mut Builder, inst: &Inst, result: Value) {
        let mut args = inst.args.clone();
        for arg in &mut args[inst.args.len() - moved(inst).len()..] {
            *arg = self.flag(builder, *arg);
        }
        match inst.op {
            Op::Convert(..) => {
                builder.define(result, Op::Binary(BinaryOp::Or, Flags::NONE), &[args[0]; 2])
            }
            ref op => builder.define(result, op.clone(), &args),
        }
    }
}

/// Whether an instruction gives some of the lanes of one vector.
fn is_part(function: &Function, inst: &Inst) -> bool {
    match (&inst.op, &inst.args[..]) {
        (Op::Shuffle(lanes), &[whole, other]) => {
            whole == other && lanes.len() < function.ty(whole).lanes.into()
        }
        (op, _) => matches!(op, Op::Extract(_)),
    }
}

/// It must be the last pass before a back end, since others may move what it has placed.
pub fn canonicalise_nans(function: &mut Function) {
    if !function.insts().any(|inst| is_float_arithmetic(&inst.op)) {
        return;
    }
    let (cfg, observed) = (Cfg::new(function), ObservedNans::of(function));
    let origins = origins(function, &cfg, &observed);
    let mut flags = SecondaryMap::new();
    for (value, _) in origins.iter().filter(|(_, origins)| **origins == EITHER) {
        flags[value] = Some(function.add_value(function.ty(value).with_scalar(Scalar::Bool)));
    }
    let mut parts = SecondaryMap::new();
    for inst in function.insts().filter(|inst| is_part(function, inst)) {
        if origins[inst.result()] == COMPUTED {
            parts[inst.result()] = Some(inst.clone());
        }
    }
    let rewriter = Rewriter { origins, flags, parts };
    for &block in cfg.order() {
        let data = &mut function.blocks[block];
        let (insts, mut terminator) =
            (std::mem::take(&mut data.insts), std::mem::take(&mut data.terminator));
        let mut builder = Builder::new(function, block);
        for mut inst in insts {
            builder.location = inst.location;
            let first = observed.first_observed(builder.function, &inst);
            for arg in &mut inst.args[first..] {
                *arg = rewriter.canonical(&mut builder, *arg);
            }
            if let Some(flag) = inst.results.first().and_then(|&result| rewriter.flags[result]) {
                rewriter.move_flags(&mut builder, &inst, flag);
            }
            builder.push(inst);
        }
        if let Terminator::Return(values) = &mut terminator {
            values.iter_mut().for_each(|value| *value = rewriter.canonical(&mut builder, *value));
        }
        for edge in terminator.edges_mut() {
            for position in 0..edge.args.len() {
                if rewriter.flags[builder.function.blocks[edge.target].params[position]].is_some() {
                    edge.args.push(rewriter.flag(&mut builder, edge.args[position]));
                }
            }
        }
        function.blocks[block].terminator = terminator;
    }
    for &block in cfg.order() {
        let params = &mut function.blocks[block].params;
        let added: Vec<_> = params.iter().filter_map(|&param| rewriter.flags[param]).collect();
        params.extend(added);
    }
}
