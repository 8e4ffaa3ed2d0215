//! Marks the places that an unset value must not reach unnoticed, and turns the marks into calls of
//! the host once most of their conditions have turned out to be false.

use std::ops::Range;

use ferrocl_ir::{BinaryOp, Builder, Function, Scalar, Type, Value};

use super::flow::Origins;
use super::rules::{has_unset, to_bits};
use crate::emit::{Mark, call, rewrite, when, word, words};
use crate::emitter::Emitter;
use crate::protocol::{Hook, WORDS_BYTES};
use crate::{Action, Fate};

/// A value with its shadow.
#[derive(Clone, Copy)]
pub struct Suspect {
    pub ty: Type,
    pub shadow: Value,
    pub origins: Origins,
}

impl Suspect {
    /// Has the host told if one of some lanes is unset. A store gives its address.
    pub fn mark(
        self,
        builder: &mut Builder,
        lanes: Range<u16>,
        fate: Fate,
        address: Option<Value>,
    ) {
        let is_unset = has_unset(builder, self.shadow, lanes);
        let number = Fate::ALL.iter().position(|&it| it == fate).expect("the list is whole");
        let [number, bits] =
            [number as u64, self.ty.scalar.bits().into()].map(|it| word(builder, it));
        let mut args = vec![is_unset, number, bits];
        args.extend(self.origins.words(builder));
        args.extend(address.into_iter().flat_map(|address| [address, self.shadow]));
        builder.effect(Mark::Use.op(), &args);
    }
}

pub fn lower(function: &mut Function, emitter: &mut Emitter) {
    rewrite(function, |builder, inst| {
        if !Mark::Use.is(&inst) {
            return builder.push(inst);
        }
        let constant = |at: usize| builder.function.bits(inst.args[at]).expect("it is a constant");
        let (action, bits) = (Action::Unset(Fate::ALL[constant(1) as usize]), constant(2) as u32);
        let (mut is_unset, origins) = (inst.args[0], Origins::from_words([3, 4].map(constant)));
        if origins.are_global_reads() && !builder.function.is_constant(is_unset) {
            let may_be_unset = emitter.may_read_unwritten(builder);
            is_unset = builder.binary(BinaryOp::And, is_unset, may_be_unset);
        }
        when(builder, is_unset, |builder| {
            builder.function.blocks[builder.block].is_rare = true;
            let mut tell = |builder: &mut Builder, bytes, address, [low, high]: [Value; 2]| {
                let site = word(builder, emitter.site(inst.location, action, bytes));
                let args = [emitter.item, site, inst.args[3], inst.args[4], address, low, high];
                call(builder, Hook::Unset, &args);
            };
            let &[address, shadow] = &inst.args[5..] else {
                let (nowhere, none) = (builder.constant(Type::PTR, 0), word(builder, 0));
                return tell(builder, 0, nowhere, [none; 2]);
            };
            let ty = builder.ty(shadow).with_scalar(Scalar::integer(bits).expect("it is a size"));
            let (shadow, size) = (to_bits(builder, shadow, ty), ty.scalar.bytes());
            let longest = (WORDS_BYTES / size) as u16;
            for first in (0..ty.lanes).step_by(longest.into()) {
                let lanes = first..ty.lanes.min(first + longest);
                let address = builder.offset_bytes(address, i64::from(first) * i64::from(size));
                let words = words(builder, shadow, lanes.clone());
                tell(builder, lanes.len() as u32 * size, address, words);
            }
        });
    });
}
