//! Carries through the round trip the instructions that LLVM lacks, or would hand back in pieces.
//!
//! Each becomes a call of an undefined function that is known by its number, and whose attributes
//! tell LLVM how it may be moved. After the import the calls become the instructions again.

use ferrocl_ir::{BinaryOp, CompileError, Conversion, Function, Inst, Module, Name, Op, Order};
use ferrocl_llvm::{Attribute, Ty, Val};
use rustc_hash::FxHashMap;

use super::function::Body;
use super::{PREFIX, Purpose, divide};

const OPAQUE_PREFIX: &str = "opaque.";

#[derive(Default)]
pub(super) struct Opaque {
    /// By number, each operation and how many operands are its own.
    ops: Vec<(Op, usize)>,
    functions: FxHashMap<(Op, Ty), Val>,
}

impl Body<'_, '_> {
    pub(super) fn is_opaque(&self, inst: &Inst) -> bool {
        self.exporter.purpose == Purpose::RoundTrip
            && match inst.op {
                Op::Query(_) | Op::Barrier | Op::SubGroupBallot | Op::SubGroupShuffle => true,
                Op::MulAdd | Op::Reduce(_) | Op::MaskBits | Op::Prefetch | Op::Fence => true,
                Op::MaskedLoad(_) | Op::MaskedStore(_) | Op::Gather(_) | Op::Scatter(_) => true,
                Op::Binary(BinaryOp::SMulHigh | BinaryOp::UMulHigh, _) => true,
                Op::Binary(op, _) if op.dot_signs().is_some() => true,
                // LLVM would move accesses past it, which other work-items of the group could see.
                Op::Atomic(_, order) => order != Order::Sequential,
                Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned, _) => true,
                Op::Convert(Conversion::Bitcast, flags) => flags.any_nan,
                _ => divide::needs_guard(self.function, inst),
            }
    }

    pub(super) fn opaque(&mut self, inst: &Inst, mut args: Vec<Val>) -> Val {
        let orders_memory =
            matches!(inst.op, Op::Barrier | Op::SubGroupBallot | Op::Fence | Op::Atomic(..));
        if orders_memory {
            // Other work-items write through these too, which `noalias` alone would rule out.
            args.extend(
                self.function.restrict.iter().map(|&position| self.handle.parameter(position)),
            );
        }
        let (llvm, result) = (self.llvm, self.return_type(inst));
        let ty = result.function(&args.iter().map(|arg| arg.ty()).collect::<Vec<_>>());
        let Opaque { ops, functions } = &mut self.exporter.opaque;
        let callee = *functions.entry((inst.op.clone(), ty)).or_insert_with(|| {
            let function = llvm.add_function(&format!("{OPAQUE_PREFIX}{}", ops.len()), ty);
            ops.push((inst.op.clone(), inst.args.len()));
            function.set_attributes(&[Attribute::NoUnwind, Attribute::WillReturn]);
            function.set_attributes(attributes(&inst.op));
            function
        });
        llvm.call(callee, &args, result)
    }
}

fn attributes(op: &Op) -> &'static [Attribute<'static>] {
    use Attribute::{Convergent, HiddenMemory, NoMemory, NoSync, Speculatable};
    match op {
        _ if op.is_pure() => &[NoMemory, Speculatable, NoSync],
        Op::Prefetch => &[HiddenMemory],
        // Its result depends on who else is active, so two alike are not one.
        Op::SubGroupShuffle => &[HiddenMemory, Convergent],
        Op::Barrier | Op::SubGroupBallot => &[Convergent],
        _ => &[],
    }
}

impl Opaque {
    /// Gives the imported functions their instructions, names and attributes back.
    pub(super) fn restore(
        &self,
        imported: Module,
        original: &Module,
    ) -> Result<Vec<(Name, Function)>, CompileError> {
        let own_name = |name: &Name| match name.strip_prefix(PREFIX) {
            Some(own) => Ok(Name::from(own)),
            None => Err(CompileError::unsupported(format!("the name `{name}` is new"))),
        };
        let mut functions = Vec::new();
        for (name, mut function) in imported.functions {
            for inst in function.blocks.values_mut().flat_map(|block| &mut block.insts) {
                let (Op::Call(name) | Op::Address(name)) = &mut inst.op else { continue };
                let number = name.strip_prefix(OPAQUE_PREFIX).and_then(|n| n.parse::<usize>().ok());
                match number.and_then(|number| self.ops.get(number)) {
                    Some((op, operands)) => {
                        inst.op = op.clone();
                        inst.args.truncate(*operands);
                    }
                    None => *name = own_name(name)?,
                }
            }
            let name = own_name(&name)?;
            let before = &original.functions[&name];
            function.linkage = before.linkage;
            function.restrict.clone_from(&before.restrict);
            functions.push((name, function));
        }
        Ok(functions)
    }
}
