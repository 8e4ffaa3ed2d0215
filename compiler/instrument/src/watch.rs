//! Tells the host of the accesses that may race or read what nothing wrote.

use std::ops::Range;

use ferrocl_ir::{
    Access, AtomicOp, BinaryOp, Builder, Conversion, Function, Inst, Op, Predicate, Scalar, Space,
    Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::emit::{Mark, call, either, when, word, words};
use crate::emitter::Emitter;
use crate::lanes::{LaneSet, Lanes, bit};
use crate::objects::Objects;
use crate::ordering::orders_memory;
use crate::protocol::{Hidden, Hook, READ_BYTES, WORDS_BYTES};
use crate::repeats::{Repeat, flag, set_flag};
use crate::touches::{Extent, Target};
use crate::unset::{from_byte_mask, shadow_type};
use crate::{Action, Object, ObjectKind, Usage};

/// What [`Hook::Fill`] is given for contents that are not known.
const UNKNOWN_BYTE: u64 = 256;

pub struct Watcher {
    lanes: Lanes,
    /// The addresses of the atomics that are often given a plain read's result as a first guess.
    guessed: FxHashSet<Value>,
    /// Whether one work-item can learn through an atomic that another has passed a fence.
    synchronises: bool,
    /// The results of the reads of local memory that cannot race.
    ordered: FxHashSet<Value>,
    /// The result of the [`Mark::Shadow`] of each loaded value that has one.
    pub shadows: FxHashMap<Value, Value>,
}

/// Whether work-items can change an object under each other, or find it unwritten.
fn is_shared(object: &Object) -> bool {
    object.kind == ObjectKind::Argument && object.size.is_none()
        || matches!(object.space, Space::Global | Space::Local)
}

/// The runs of neighbouring lanes in a set, none longer than `longest`.
fn runs(lanes: LaneSet, count: u16, longest: u16) -> Vec<Range<u16>> {
    let mut runs: Vec<Range<u16>> = Vec::new();
    for lane in (0..count).filter(|&lane| lanes & bit(lane) != 0) {
        match runs.last_mut() {
            Some(run) if run.end == lane && run.len() < longest.into() => run.end += 1,
            _ => runs.push(lane..lane + 1),
        }
    }
    runs
}

/// The shadow of a loaded value, from the host's mask for each run of lanes. Other lanes are not used.
fn shadow_of(builder: &mut Builder, value: Value, masks: &[(Range<u16>, Value)]) -> Value {
    let ty = builder.ty(value);
    let (element, size) = (shadow_type(ty.element()), ty.scalar.bytes());
    let mut lanes = vec![builder.constant(element, 0); ty.lanes.into()];
    for (run, mask) in masks {
        for (first, lane) in (0..).step_by(size as usize).zip(run.clone()) {
            let own = builder.binary_constant(BinaryOp::LShr, *mask, first);
            lanes[usize::from(lane)] = from_byte_mask(builder, own, size, element);
        }
    }
    builder.build(&lanes)
}

impl Watcher {
    pub fn new(function: &Function, ordered: FxHashSet<Value>) -> Self {
        use AtomicOp::{CompareExchange, SMax, SMin, UMax, UMin};
        let guesses = |inst: &&Inst| {
            matches!(inst.op, Op::Atomic(CompareExchange | SMin | SMax | UMin | UMax, _))
        };
        let guessed = function.insts().filter(guesses).map(|inst| inst.args[0]).collect();
        let lanes = Lanes::new(function);
        let observes = |inst: &Inst| {
            matches!(inst.op, Op::Atomic(..) | Op::Load(Access { volatile: true, .. }))
                && inst.results.iter().any(|&result| lanes.used(result) != 0)
        };
        let synchronises = function.insts().any(observes) && function.insts().any(orders_memory);
        let marks = function.insts().filter(|inst| Mark::Shadow.is(inst));
        let shadows = marks.map(|mark| (mark.args[0], mark.result())).collect();
        Self { lanes, guessed, synchronises, ordered, shadows }
    }

    /// Whether the host wants to hear of a target in this launch, unless it never does.
    fn is_wanted(
        builder: &mut Builder,
        objects: &Objects,
        emitter: &Emitter,
        target: Target,
    ) -> Option<Value> {
        (emitter.options.watches() && objects.may_be(target.origins, is_shared))
            .then(|| emitter.is_watched(builder, target.bounds.object))
    }

    /// Whether a load of local memory uses a byte that is not written, by the host's own flags.
    fn reads_unwritten(&self, builder: &mut Builder, emitter: &Emitter, load: &Inst) -> Value {
        let (ty, used) = (builder.ty(load.result()), self.lanes.used(load.result()));
        let flags = Type::new(Scalar::integer(8 * ty.scalar.bytes()).expect("it is a size"), 1);
        let start = builder.offset(load.args[0], emitter.hidden.get(Hidden::Flags), 1);
        let mut any = builder.constant(Type::BOOL, 0);
        for lane in (0..ty.lanes).filter(|&lane| used & bit(lane) != 0) {
            let address = builder.offset_bytes(start, i64::from(lane) * i64::from(flags.bytes()));
            let found = builder.load(flags, address);
            let lacks = builder.compare_constant(Predicate::Ne, found, u64::from_le_bytes([1; 8]));
            any = builder.binary(BinaryOp::Or, any, lacks);
        }
        any
    }

    /// Whether an instruction is a volatile read of global memory, which waits for an atomic.
    fn polls(objects: &Objects, inst: &Inst, target: Target) -> bool {
        matches!(inst.op, Op::Load(access) if access.volatile)
            && objects.may_be(target.origins, |object| object.space == Space::Global)
    }

    fn action(&self, objects: &Objects, inst: &Inst, target: Target) -> Action {
        match inst.op {
            Op::Load(_) if self.guessed.contains(&inst.args[0]) => Action::AtomicRead,
            Op::Load(_) if Self::polls(objects, inst, target) => Action::AtomicRead,
            Op::Atomic(AtomicOp::Exchange, _) if self.lanes.used(inst.result()) == 0 => {
                Action::AtomicWrite
            }
            _ => target.touch.action,
        }
    }

    /// Tells the host of an access. Gives the shadow of what it loads, if that is asked for.
    pub fn before(
        &self,
        builder: &mut Builder,
        objects: &mut Objects,
        emitter: &mut Emitter,
        inst: &Inst,
        target: Target,
        repeat: Option<Repeat>,
    ) -> Option<Value> {
        let changes_atomic = target.touch.action.is_atomic() && target.touch.action.writes();
        if emitter.options.race && self.synchronises && changes_atomic {
            call(builder, Hook::Release, &[emitter.item]);
        }
        let is_wanted = match inst.results.first().filter(|result| self.ordered.contains(result)) {
            Some(_) => {
                emitter.options.uninitialized.then(|| self.reads_unwritten(builder, emitter, inst))
            }
            None => Self::is_wanted(builder, objects, emitter, target),
        };
        let shadow_ty = inst.results.first().filter(|it| self.shadows.contains_key(it));
        let shadow_ty = shadow_ty.map(|&result| shadow_type(builder.ty(result)));
        let all_set = shadow_ty.map(|ty| builder.constant(ty, 0));
        let Some(mut is_wanted) = is_wanted else { return all_set };
        let is_store = inst.results.is_empty();
        if let Some(Repeat { is_read, is_written }) = repeat {
            let is_known = flag(builder, if is_store { is_written } else { is_read });
            let is_new = builder.not(is_known);
            is_wanted = builder.binary(BinaryOp::And, is_wanted, is_new);
        }
        let shadow = either(builder, is_wanted, |builder, is_wanted| {
            if !is_wanted {
                return Vec::from_iter(all_set);
            }
            let masks = self.tell(builder, objects, emitter, inst, target);
            match (repeat, &masks[..]) {
                (Some(Repeat { is_read, is_written }), _) if is_store => {
                    let was_read = flag(builder, is_read);
                    set_flag(builder, is_written, was_read);
                }
                (Some(Repeat { is_read, .. }), &[(_, mask)]) => {
                    let was_written = builder.compare_constant(Predicate::Eq, mask, 0);
                    set_flag(builder, is_read, was_written);
                }
                _ => {}
            }
            Vec::from_iter(shadow_ty.map(|_| shadow_of(builder, inst.result(), &masks)))
        });
        shadow.first().copied()
    }

    /// Calls the host for an access. Gives the runs of lanes that it reads, with what the host answers.
    fn tell(
        &self,
        builder: &mut Builder,
        objects: &mut Objects,
        emitter: &mut Emitter,
        inst: &Inst,
        target: Target,
    ) -> Vec<(Range<u16>, Value)> {
        let (Target { touch, bounds, origins }, action) =
            (target, self.action(objects, inst, target));
        let mut tell = |builder: &mut Builder, hook: Hook, part: Range<u32>, rest: &[Value]| {
            objects.note(origins, Usage::of(action, touch.align | part.start | part.end));
            let tag = emitter.tag(builder, action, part.len() as u32, bounds.object);
            let address = builder.offset_bytes(touch.address, part.start.into());
            let offset = builder.binary_constant(BinaryOp::Add, bounds.offset, part.start.into());
            let results: &[Type] = if hook == Hook::Access { &[Type::I64] } else { &[] };
            builder.call(
                hook.symbol(),
                &[&[emitter.item, tag, address, offset], rest].concat(),
                results,
            )
        };
        match (&inst.op, touch.bytes) {
            (Op::Load(_) | Op::Store(_), _) => {
                let (value, ty) = (inst.accessed(), builder.ty(inst.accessed()));
                let size = ty.scalar.bytes();
                let bytes =
                    |run: &Range<u16>| u32::from(run.start) * size..u32::from(run.end) * size;
                if !action.writes() {
                    let runs = runs(self.lanes.used(value), ty.lanes, (READ_BYTES / size) as u16);
                    let read = |run| (tell(builder, Hook::Access, bytes(&run), &[])[0], run);
                    return runs.into_iter().map(read).map(|(mask, run)| (run, mask)).collect();
                }
                for run in runs(self.lanes.written(inst), ty.lanes, (WORDS_BYTES / size) as u16) {
                    let words = words(builder, value, run.clone());
                    tell(builder, Hook::Write, bytes(&run), &words);
                }
            }
            (Op::Atomic(..), Extent::Fixed(bytes)) => {
                return vec![(0..1, tell(builder, Hook::Access, 0..bytes, &[])[0])];
            }
            (op, extent) if action.writes() => {
                let byte = match op {
                    Op::Fill(_) => {
                        builder.resize(Conversion::ZeroExtend, inst.args[1], Scalar::I64)
                    }
                    _ => word(builder, UNKNOWN_BYTE),
                };
                let bytes = extent.value(builder);
                tell(builder, Hook::Fill, 0..0, &[bytes, byte]);
            }
            _ => {}
        }
        Vec::new()
    }

    pub fn after(
        &self,
        builder: &mut Builder,
        objects: &Objects,
        emitter: &Emitter,
        inst: &Inst,
        target: Target,
    ) {
        let observes = matches!(inst.op, Op::Atomic(..)) || Self::polls(objects, inst, target);
        let is_used = inst.results.iter().any(|&result| self.lanes.used(result) != 0);
        if emitter.options.race && observes && is_used {
            call(builder, Hook::Acquire, &[emitter.item]);
        }
    }

    /// `beside` is the copy's [`Mark::Beside`], if it has one.
    pub fn before_copy(
        &self,
        builder: &mut Builder,
        objects: &mut Objects,
        emitter: &mut Emitter,
        [to, from]: [Target; 2],
        beside: Option<&Inst>,
    ) {
        let wanted = [to, from].map(|target| Self::is_wanted(builder, objects, emitter, target));
        let any = wanted.into_iter().flatten().reduce(|a, b| builder.binary(BinaryOp::Or, a, b));
        let Some(is_wanted) = any else { return };
        when(builder, is_wanted, |builder| {
            let bytes = to.touch.bytes.value(builder);
            let size = builder.function.bits(bytes).unwrap_or(0) as u32;
            let [to, from] = [to, from].map(|Target { touch, bounds, origins }| {
                objects.note(origins, Usage::of(touch.action, touch.align | size));
                [emitter.tag(builder, touch.action, 0, bounds.object), touch.address, bounds.offset]
            });
            let null = builder.constant(Type::PTR, 0);
            let beside = match beside.map(|mark| &mark.args[..]) {
                Some(&[shadow, variables, reads, is_global]) => {
                    let may_be_unset = emitter.may_read_unwritten(builder);
                    let if_global = builder.select(may_be_unset, shadow, null);
                    [builder.select(is_global, if_global, shadow), variables, reads]
                }
                _ => [null, word(builder, 0), word(builder, 0)],
            };
            call(
                builder,
                Hook::Copy,
                &[&[emitter.item], &to[..], &[bytes], &from, &beside].concat(),
            );
        });
    }
}
