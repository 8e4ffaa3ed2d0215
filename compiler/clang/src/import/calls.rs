//! Calls: of functions, of our own intrinsics, and of what clang invents for OpenCL C.

use ferrocl_ir::{Conversion, Flags, Op, Predicate, Scalar, Type, Value};
use ferrocl_llvm::{Shape, Val};
use llvm_sys::LLVMValueKind::*;
use smallvec::smallvec;

use super::body::Body;
use super::types::{Parts, Plain, part_types};
use super::{Error, Result};
use crate::intrinsics;

impl Body<'_> {
    pub fn call(&mut self, call: Val) -> Result<Parts> {
        let mut callee = call.callee();
        while matches!(callee.kind(), LLVMGlobalAliasValueKind | LLVMConstantExprValueKind) {
            callee = callee.operand(0);
        }
        match callee.kind() {
            LLVMFunctionValueKind => {}
            LLVMInlineAsmValueKind => return self.empty_assembly(call),
            _ => return Err(Error::unsupported("a call through a pointer")),
        }
        let name = callee.name();
        if let Some(name) = name.strip_prefix("llvm.") {
            return self.llvm_intrinsic(name, call);
        }
        let results = part_types(self.unit, call.ty())?;
        if callee.is_declaration()
            && name.starts_with(intrinsics::PREFIX)
            && let Some(parts) = self.own_intrinsic(&name, call, &results)?
        {
            return Ok(parts);
        }
        let mut arguments = Vec::new();
        for argument in call.arguments() {
            let mut parts = self.parts(argument)?;
            // A format's `ll` means 64 bits, as in C, though `long long` has 128.
            if name == "printf" && matches!(argument.ty().shape(), Shape::Integer(_)) {
                parts.truncate(1);
            }
            arguments.extend(parts);
        }
        match (&*name, &arguments[..]) {
            _ if !callee.is_declaration() => check_signature(call, callee)?,
            ("printf", &[format, ref rest @ ..]) if results[..] == [Type::I32] => {
                let rest: Vec<_> = rest.iter().map(|&value| self.as_number(value)).collect();
                return Ok(smallvec![ferrocl_idioms::printf(&mut self.builder, format, &rest)]);
            }
            (name, &[bits])
                if name == "__translate_sampler_initializer"
                    || name.starts_with(intrinsics::HANDLE) =>
            {
                let builder = &mut self.builder;
                if let Some(bits) = builder.function.bits(bits) {
                    return Ok(smallvec![builder.constant(Type::PTR, bits)]);
                }
                let bits = builder.resize(Conversion::ZeroExtend, bits, Scalar::I64);
                return Ok(smallvec![builder.convert(Conversion::Bitcast, bits, Type::PTR)]);
            }
            _ => {}
        }
        Ok(self.builder.call(name.into(), &arguments, &results))
    }

    fn own_intrinsic(&mut self, name: &str, call: Val, results: &[Type]) -> Result<Option<Parts>> {
        let mut binary = intrinsics::BINARY.iter().filter(|(prefix, _)| name.starts_with(prefix));
        Ok(Some(if let Some(query) = intrinsics::query(name) {
            self.builder.inst(Op::Query(query), &[], results)
        } else if let Some(&(_, op)) = binary.next() {
            self.binary(op, Flags::NONE, call)?
        } else if name == intrinsics::BARRIER {
            self.builder.inst(Op::Barrier, &[], results)
        } else if name == intrinsics::BALLOT {
            let [mut condition] = self.singles(call)?;
            if self.builder.ty(condition) != Type::BOOL {
                condition = self.builder.compare_constant(Predicate::Ne, condition, 0);
            }
            self.builder.inst(Op::SubGroupBallot, &[condition], results)
        } else if name.starts_with(intrinsics::SHUFFLE) {
            let operands = self.singles::<2>(call)?;
            self.builder.inst(Op::SubGroupShuffle, &operands, results)
        } else if name.starts_with(intrinsics::MUL_ADD) {
            let operands = self.singles::<3>(call)?;
            self.builder.inst(Op::MulAdd, &operands, results)
        } else if name.starts_with(intrinsics::TO_INT_IN_RANGE) {
            self.float_to_integer(call, true, Flags::NO_SIGNED_WRAP)?
        } else if name.starts_with(intrinsics::LOOSE_BITS) {
            let operands = self.singles::<1>(call)?;
            self.builder.inst(Op::Convert(Conversion::Bitcast, Flags::ANY_NAN), &operands, results)
        } else {
            return Ok(None);
        }))
    }

    /// Applies a math function of OpenCL C to each lane of an instruction's first operands.
    pub fn call_by_lane(&mut self, function: &str, source: Val, count: usize) -> Result<Value> {
        let operands = source.operands().take(count).map(|operand| self.single(operand));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let codes = operands.iter().map(|&operand| match self.builder.ty(operand).scalar {
            Scalar::F16 => "Dh",
            Scalar::F32 => "f",
            Scalar::F64 => "d",
            _ => "i",
        });
        let name = format!("_Z{}{function}{}", function.len(), codes.collect::<String>());
        let (ty, builder) = (Plain::of(source.ty())?.ty, &mut self.builder);
        let lanes = (0..ty.lanes).map(|lane| {
            let scalars: Vec<_> =
                operands.iter().map(|&whole| builder.extract(whole, lane)).collect();
            builder.call(name.as_str().into(), &scalars, &[ty.element()])[0]
        });
        let lanes: Vec<_> = lanes.collect();
        Ok(builder.build(&lanes))
    }
}

/// A call through an old-style declaration, or of a variadic function, can miss its definition.
fn check_signature(call: Val, callee: Val) -> Result<()> {
    if call.ty() == callee.result_type()
        && call.arguments().map(Val::ty).eq(callee.parameters().map(Val::ty))
    {
        return Ok(());
    }
    Err(Error::new(format!("the call does not match the definition of '{}'", callee.name())))
}
