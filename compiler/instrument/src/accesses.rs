//! Puts every access under its bounds check.
//!
//! An access that fails is reported and not performed: a write does nothing, and a read gives
//! zeros. The work-item goes on, so that one launch can show several faults.

use std::mem::offset_of;

use ferrocl_device::image::Descriptor;
use ferrocl_ir::{
    Access, BinaryOp, Builder, Conversion, Function, Inst, Op, Predicate, Scalar, Type, Value,
};
use ferrocl_vectoriser::Definitions;
use rustc_hash::FxHashMap;

use crate::alignment::Alignments;
use crate::emit::{Mark, callee, either, rewrite, word};
use crate::emitter::Emitter;
use crate::objects::{Objects, Origins};
use crate::pixels::PixelAccess;
use crate::protocol::Hook;
use crate::provenance::Provenance;
use crate::repeats::{Repeat, Repeats};
use crate::touches::{Extent, Target, touches};
use crate::watch::Watcher;
use crate::{Action, ObjectKind, phases, steps};

/// With `may_part`, it is not certain that all work-items of a group meet at the same barriers.
pub fn check(
    function: &mut Function,
    objects: &mut Objects,
    emitter: &mut Emitter,
    may_part: bool,
) {
    let mut steps = steps::number(function, emitter).into_iter();
    let definitions = Definitions::new(function);
    let touched = function.insts().flat_map(|inst| touches(function, inst));
    let addresses: Vec<Value> = touched.map(|touch| touch.address).collect();
    let origins = addresses.iter().map(|&it| (it, objects.origins(function, &definitions, it)));
    let origins: FxHashMap<Value, Origins> = origins.collect();
    let alignments = Alignments::new(function, &definitions, &addresses);
    // An access stays in its own object only if bounds are checked.
    let has_phases = emitter.options.race && emitter.options.bounds && !may_part;
    let ordered = has_phases.then(|| phases::ordered_reads(function, objects, &origins));
    let watcher = Watcher::new(function, ordered.unwrap_or_default());
    let mut provenance = Provenance::new(function, objects, &addresses);
    let mut repeats = Repeats::new(function, objects, &origins);
    let mut repeated = std::mem::take(&mut repeats.of_insts).into_iter();
    let (mut results, mut previous) = (FxHashMap::default(), None);

    rewrite(function, |builder, inst| {
        emitter.step = steps.next().flatten();
        let (repeat, beside) = (repeated.next().flatten(), previous.take());
        if Mark::Beside.is(&inst) {
            return previous = Some(inst);
        }
        if Mark::Shadow.is(&inst) {
            return;
        }
        let mut bounds =
            |pointer| provenance.of(builder.function, objects, &emitter.hidden, pointer);
        let image = callee(&inst).filter(|name| name.starts_with("write_image"));
        let image = image.filter(|_| emitter.options.bounds).map(|_| bounds(inst.args[0]).object);
        if let Some(pixel) = PixelAccess::of(&inst).filter(|_| emitter.options.order) {
            let image = provenance.of(builder.function, objects, &emitter.hidden, inst.args[0]);
            pixel.tell(builder, emitter, &inst, image.object);
        }
        let touched = touches(builder.function, &inst);
        let targets = touched.into_iter().map(|touch| Target {
            touch,
            bounds: provenance.of(builder.function, objects, &emitter.hidden, touch.address),
            origins: &origins[&touch.address],
        });
        let targets: Vec<Target> = targets.collect();
        let mut checker = Checker { objects, emitter, watcher: &watcher, alignments: &alignments };
        let values = match (&targets[..], image) {
            (_, Some(object)) => checker.image_write(builder, &inst, object),
            (&[target], _) => checker.single(builder, &inst, target, repeat),
            (&[to, from], _) => checker.copy(builder, &inst, [to, from], beside.as_ref()),
            _ => {
                builder.push(inst.clone());
                Vec::new()
            }
        };
        results.extend(with_shadow(&watcher, &inst).zip(values));
        provenance.follow(builder, objects, &emitter.hidden, &inst);
    });
    emitter.step = None;
    repeats.finish(function);
    provenance.finish(function, objects, &emitter.hidden);
    function.replace_uses(|value| *results.get(&value).unwrap_or(&value));
}

struct Checker<'a> {
    objects: &'a mut Objects,
    emitter: &'a mut Emitter,
    watcher: &'a Watcher,
    alignments: &'a Alignments,
}

/// The results of an instruction, and then the shadow of what it loads if that is asked for.
fn with_shadow<'a>(watcher: &'a Watcher, inst: &'a Inst) -> impl Iterator<Item = Value> + 'a {
    inst.results.iter().chain(inst.results.first().and_then(|it| watcher.shadows.get(it))).copied()
}

/// Appends an instruction with results of its own.
fn perform(builder: &mut Builder, inst: &Inst) -> Vec<Value> {
    let types: Vec<Type> = inst.results.iter().map(|&result| builder.ty(result)).collect();
    builder.inst(inst.op.clone(), &inst.args, &types).to_vec()
}

impl Checker<'_> {
    /// Writes `write(true)` for a touch within bounds, and a report with `write(false)` for another.
    fn guard(
        &mut self,
        builder: &mut Builder,
        Target { touch, bounds, origins }: Target,
        mut write: impl FnMut(&mut Self, &mut Builder, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let is_foreign = self.objects.may_be(origins, |object| object.kind != ObjectKind::Trusted);
        if !self.emitter.options.bounds || !is_foreign {
            return write(self, builder, true);
        }
        let bytes = touch.bytes.value(builder);
        let mut is_inside = bounds.hold(builder, bytes);
        if let Extent::Given(_) = touch.bytes {
            let is_empty = builder.compare_constant(Predicate::Eq, bytes, 0);
            is_inside = builder.binary(BinaryOp::Or, is_inside, is_empty);
        }
        let goes_ahead = builder.value(Mark::Check.op(), &[is_inside], Type::BOOL);
        either(builder, goes_ahead, |builder, goes_ahead| {
            if !goes_ahead {
                let tag = self.emitter.tag(builder, touch.action, 0, bounds.object);
                self.emitter.report(builder, Hook::Stray, &[tag, bounds.offset, bytes]);
            }
            write(self, builder, goes_ahead)
        })
    }

    fn single(
        &mut self,
        builder: &mut Builder,
        inst: &Inst,
        target: Target,
        repeat: Option<Repeat>,
    ) -> Vec<Value> {
        self.guard(builder, target, |this, builder, goes_ahead| {
            if !goes_ahead {
                return with_shadow(this.watcher, inst)
                    .map(|it| builder.constant(builder.ty(it), 0))
                    .collect();
            }
            let inst = &mut inst.clone();
            this.alignments.check(builder, this.objects, this.emitter, inst, target);
            let shadow =
                this.watcher.before(builder, this.objects, this.emitter, inst, target, repeat);
            let mut results = perform(builder, inst);
            results.extend(shadow);
            this.watcher.after(builder, this.objects, this.emitter, inst, target);
            results
        })
    }

    fn copy(
        &mut self,
        builder: &mut Builder,
        inst: &Inst,
        [to, from]: [Target; 2],
        beside: Option<&Inst>,
    ) -> Vec<Value> {
        let can_read = self.guard(builder, from, |_, builder, goes_ahead| {
            vec![builder.constant(Type::BOOL, goes_ahead.into())]
        });
        self.guard(builder, to, |this, builder, can_write| {
            if !can_write {
                return Vec::new();
            }
            either(builder, can_read[0], |builder, can_read| {
                if can_read {
                    let inst = &mut inst.clone();
                    for target in [to, from] {
                        this.alignments.check(builder, this.objects, this.emitter, inst, target);
                    }
                    this.watcher.before_copy(
                        builder,
                        this.objects,
                        this.emitter,
                        [to, from],
                        beside,
                    );
                    return perform(builder, inst);
                }
                let args = [inst.args[0], builder.constant(Type::I8, 0), inst.args[2]];
                let op = Op::Fill(Access::aligned(to.touch.align));
                let fill = Inst { op, args: args[..].into(), ..inst.clone() };
                this.watcher.before(builder, this.objects, this.emitter, &fill, to, None);
                perform(builder, &fill)
            })
        })
    }

    fn image_write(&mut self, builder: &mut Builder, inst: &Inst, object: Value) -> Vec<Value> {
        let (image, position) = (inst.args[0], inst.args[1]);
        let is_1d_array = matches!(&inst.op, Op::Call(key) if key.contains(".image1d_array."));
        let sizes = [
            offset_of!(Descriptor, width),
            if is_1d_array {
                offset_of!(Descriptor, depth)
            } else {
                offset_of!(Descriptor, height)
            },
            offset_of!(Descriptor, depth),
        ];
        let mut is_inside = builder.constant(Type::BOOL, 1);
        let mut coordinates = [word(builder, 0); 3];
        for (lane, size) in (0..builder.ty(position).lanes).zip(sizes) {
            let (coordinate, size) =
                (builder.extract(position, lane), builder.offset_bytes(image, size as i64));
            let size = builder.load(Type::I32, size);
            let fits = builder.compare(Predicate::ULt, coordinate, size);
            is_inside = builder.binary(BinaryOp::And, is_inside, fits);
            coordinates[usize::from(lane)] =
                builder.resize(Conversion::ZeroExtend, coordinate, Scalar::I64);
        }
        either(builder, is_inside, |builder, is_inside| {
            if is_inside {
                return perform(builder, inst);
            }
            let [x, y, z] = coordinates;
            let y = builder.binary_constant(BinaryOp::Shl, y, 32);
            let both = builder.binary(BinaryOp::Or, x, y);
            let dimensions = builder.ty(position).lanes.min(3).into();
            let tag = self.emitter.tag(builder, Action::ImageWrite, dimensions, object);
            self.emitter.report(builder, Hook::Stray, &[tag, both, z]);
            Vec::new()
        })
    }
}
