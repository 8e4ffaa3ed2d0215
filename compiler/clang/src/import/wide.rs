//! The longer operations on integers of several words. `long long` is one: it has 128 bits.
//!
//! Division and the conversions are calls of the library's `wide.cl`.

use ferrocl_idioms::{reverse_bits, swap_bytes};
use ferrocl_ir::BinaryOp::{self, *};
use ferrocl_ir::{Conversion, Predicate, Scalar, Type, UnaryOp, Value};
use ferrocl_llvm::Val;
use smallvec::smallvec;

use super::body::Body;
use super::types::{Parts, Plain};
use super::{Error, Result};

/// The width of the integers that the library's functions take.
const LIBRARY_BITS: u32 = 128;

impl Body<'_> {
    fn for_library(&mut self, parts: &[Value], bits: u32, signed: bool) -> Result<Parts> {
        if bits > LIBRARY_BITS {
            return Err(Error::unsupported(format_args!("this use of {bits}-bit integers")));
        }
        Ok(self.resize(parts, bits, LIBRARY_BITS, signed))
    }

    fn call_library(&mut self, name: &str, arguments: &[Value], results: &[Type]) -> Parts {
        self.builder.call(format!("__ferrocl_wide_{name}").into(), arguments, results)
    }

    pub fn wide_division(
        &mut self,
        op: BinaryOp,
        a: &[Value],
        b: &[Value],
        bits: u32,
    ) -> Result<Parts> {
        let name = match op {
            SDiv => "sdiv",
            SRem => "srem",
            UDiv => "udiv",
            URem => "urem",
            _ => return Err(Error::unsupported(format_args!("this use of {bits}-bit integers"))),
        };
        let signed = matches!(op, SDiv | SRem);
        let operands = [self.for_library(a, bits, signed)?, self.for_library(b, bits, signed)?];
        Ok(self.call_library(name, &operands.concat(), &[Type::I64; 2]))
    }

    pub fn wide_to_float(&mut self, source: Val, signed: bool) -> Result<Value> {
        let (from, to) = (Plain::of(source.operand(0).ty())?, Plain::of(source.ty())?.ty);
        let parts = self.parts(source.operand(0))?;
        let parts = self.for_library(&parts, from.bits, signed)?;
        // An integer that a float cannot hold exactly is far too large for a half.
        let via = if to == Type::F64 { to } else { Type::F32 };
        let name = format!("{}_to_f{}", signedness(signed), via.scalar.bits());
        let number = self.call_library(&name, &parts, &[via])[0];
        Ok(self.builder.convert(Conversion::FloatResize, number, to))
    }

    pub fn float_to_wide(&mut self, source: Val, signed: bool) -> Result<Parts> {
        let [number] = self.singles(source)?;
        let number = self.builder.convert(Conversion::FloatResize, number, Type::F64);
        let name = format!("to_{}", signedness(signed));
        let words = self.call_library(&name, &[number], &[Type::I64; 2]);
        Ok(self.resize(&words, LIBRARY_BITS, Plain::of(source.ty())?.bits, signed))
    }

    /// For a switch on a wide integer, the number of the successor that it chooses.
    pub fn wide_case(&mut self, switch: Val, successors: u32) -> Result<Value> {
        let bits = Plain::of(switch.operand(0).ty())?.bits;
        let (value, mut chosen) =
            (self.parts(switch.operand(0))?, self.builder.constant(Type::I32, 0));
        for successor in 1..successors {
            let case = self.parts(switch.case(successor))?;
            let is_equal = self.integer_compare(Predicate::Eq, &value, &case, bits);
            let number = self.builder.constant(Type::I32, successor.into());
            chosen = self.builder.select(is_equal, number, chosen);
        }
        Ok(chosen)
    }

    /// The result of `Add`, `Sub` or `Mul`, and whether it overflowed.
    pub fn wide_overflowing(&mut self, op: BinaryOp, signed: bool, call: Val) -> Result<Parts> {
        let bits = Plain::of(call.operand(0).ty())?.bits;
        let (a, b) = (self.parts(call.operand(0))?, self.parts(call.operand(1))?);
        let [a, b] = [a, b].map(|operand| self.resize(&operand, bits, 2 * bits, signed));
        let exact = self.integer_binary(op, &a, &b, 2 * bits)?;
        let mut result = self.wrap_words(&exact, bits);
        let kept = self.resize(&result, bits, 2 * bits, signed);
        result.push(self.integer_compare(Predicate::Ne, &kept, &exact, 2 * bits));
        Ok(result)
    }

    /// One of LLVM's intrinsics that take one integer.
    pub fn wide_function(&mut self, name: &str, call: Val) -> Result<Parts> {
        let (bits, mut words) = (Plain::of(call.ty())?.bits, self.parts(call.operand(0))?);
        let zero = self.builder.constant(Type::I64, 0);
        let mut result: Parts = smallvec![zero; words.len()];
        match name {
            "abs" => {
                let negated = self.integer_binary(Sub, &result, &words, bits)?;
                return self.integer_binary(SMax, &words, &negated, bits);
            }
            _ if !bits.is_multiple_of(Scalar::I64.bits()) => {
                return Err(Error::unsupported(format_args!("'{name}' of {bits}-bit integers")));
            }
            "bswap" | "bitreverse" => {
                let reverse = if name == "bswap" { swap_bytes } else { reverse_bits };
                result = words.iter().rev().map(|&word| reverse(&mut self.builder, word)).collect();
            }
            "ctpop" => {
                for word in words {
                    let count = self.unary(UnaryOp::Popcount, word);
                    result[0] = self.builder.binary(Add, result[0], count);
                }
            }
            _ => {
                let op = if name == "ctlz" { UnaryOp::Clz } else { UnaryOp::Ctz };
                // The word at which counting starts comes last, and overrules those before it.
                if op == UnaryOp::Ctz {
                    words.reverse();
                }
                for word in words {
                    let count = self.unary(op, word);
                    let is_empty = self.builder.compare_constant(Predicate::Eq, word, 0);
                    let beyond = self.builder.select(is_empty, result[0], zero);
                    result[0] = self.builder.binary(Add, count, beyond);
                }
            }
        }
        Ok(result)
    }
}

fn signedness(signed: bool) -> &'static str {
    if signed { "signed" } else { "unsigned" }
}
