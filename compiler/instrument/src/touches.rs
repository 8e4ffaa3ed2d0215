//! The ranges of memory that an instruction reads and writes.

use ferrocl_ir::abi::HOST_PREFIX;
use ferrocl_ir::{Builder, Conversion, Function, Inst, Op, Scalar, Value};

use crate::Action;
use crate::emit::{Mark, word};
use crate::objects::Origins;
use crate::provenance::Bounds;

/// One range of memory that an instruction touches.
#[derive(Clone, Copy)]
pub struct Touch {
    pub address: Value,
    pub action: Action,
    pub bytes: Extent,
    pub align: u32,
}

#[derive(Clone, Copy)]
pub enum Extent {
    Fixed(u32),
    Given(Value),
}

impl Extent {
    pub fn value(self, builder: &mut Builder) -> Value {
        match self {
            Self::Fixed(bytes) => word(builder, bytes.into()),
            Self::Given(bytes) => builder.resize(Conversion::ZeroExtend, bytes, Scalar::I64),
        }
    }
}

/// What an instruction touches; for a copy, the destination and then the source.
pub fn touches(function: &Function, inst: &Inst) -> Vec<Touch> {
    let touch =
        |at: usize, action, bytes, align| Touch { address: inst.args[at], action, bytes, align };
    let size_of = |value| Extent::Fixed(function.ty(value).bytes());
    let given = |at: usize| Extent::Given(inst.args[at]);
    let copy = |write, read, align| {
        vec![touch(0, write, given(2), align), touch(1, read, given(2), align)]
    };
    match &inst.op {
        Op::Load(access) => vec![touch(0, Action::Read, size_of(inst.result()), access.align)],
        Op::Store(access) => vec![touch(0, Action::Write, size_of(inst.args[1]), access.align)],
        Op::Fill(access) => vec![touch(0, Action::Write, given(2), access.align)],
        Op::Copy(access) => copy(Action::Write, Action::Read, access.align),
        Op::Atomic(..) => {
            let (value, action) = match (inst.args.get(1), inst.results.first()) {
                (Some(&value), Some(_)) => (value, Action::AtomicUpdate),
                (Some(&value), None) => (value, Action::AtomicWrite),
                (None, _) => (inst.result(), Action::AtomicRead),
            };
            vec![touch(0, action, size_of(value), function.ty(value).bytes())]
        }
        _ if Mark::AsyncCopy.is(inst) => copy(Action::AsyncWrite, Action::AsyncRead, 1),
        Op::Call(name) => match name.strip_prefix(HOST_PREFIX) {
            // The end of the pipe that is read, which is 0, writes the packet.
            Some("pipe_move") => {
                let takes = function.bits(inst.args[1]) == Some(0);
                vec![touch(4, if takes { Action::Write } else { Action::Read }, given(5), 1)]
            }
            Some("enqueue_event_profile") => vec![touch(2, Action::Write, Extent::Fixed(16), 8)],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// A touch with all that is known of its pointer.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub touch: Touch,
    pub bounds: Bounds,
    pub origins: &'a Origins,
}
