//! The intrinsic functions of LLVM that clang and the scalar passes produce.

use ferrocl_idioms::{float_extreme, reverse_bits, swap_bytes};
use ferrocl_ir::BinaryOp::{self, *};
use ferrocl_ir::{Access, Conversion, Flags, Op, Predicate, Scalar, Type, UnaryOp, Value};
use ferrocl_llvm::Val;
use smallvec::smallvec;

use super::body::Body;
use super::types::{Parts, Plain, low_bits};
use super::{Error, Result};

/// Those that only tell the optimiser or a debugger something. A trap is followed by `unreachable`.
const HINTS: &[&str] = &[
    "assume",
    "dbg",
    "debugtrap",
    "donothing",
    "fake",
    "invariant",
    "lifetime",
    "sideeffect",
    "stackrestore",
    "stacksave",
    "trap",
    "ubsantrap",
    "var",
];

/// Those that are a math function of OpenCL C by the same name.
const LIBRARY: &[&str] = &[
    "acos", "asin", "atan", "atan2", "cos", "cosh", "exp", "exp10", "exp2", "ldexp", "log",
    "log10", "log2", "pow", "round", "sin", "sinh", "tan", "tanh",
];

fn unary_op(name: &str) -> Option<UnaryOp> {
    Some(match name {
        "fabs" => UnaryOp::FAbs,
        "sqrt" => UnaryOp::Sqrt,
        "floor" => UnaryOp::Floor,
        "ceil" => UnaryOp::Ceil,
        "trunc" => UnaryOp::Trunc,
        "rint" | "nearbyint" | "roundeven" => UnaryOp::Rint,
        _ => return None,
    })
}

fn binary_op(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "smin" => SMin,
        "smax" => SMax,
        "umin" => UMin,
        "umax" => UMax,
        "copysign" => CopySign,
        _ => return None,
    })
}

impl Body<'_> {
    /// `name` lacks its `llvm.`.
    pub fn llvm_intrinsic(&mut self, name: &str, call: Val) -> Result<Parts> {
        let mut words = name.split('.');
        let [first, second, third] = [(); 3].map(|()| words.next().unwrap_or_default());
        let signed = first.starts_with('s');
        let value = match (first, second) {
            _ if HINTS.contains(&first) => return self.constant_zero(call),
            _ if LIBRARY.contains(&first) => {
                self.call_by_lane(first, call, call.arguments().count())?
            }
            _ if let Some(op) = unary_op(first) => {
                let [operand] = self.singles(call)?;
                self.unary(op, operand)
            }
            _ if let Some(op) = binary_op(first) => return self.binary(op, Flags::NONE, call),
            ("expect" | "annotation" | "canonicalize" | "arithmetic" | "launder" | "strip", _)
            | ("ptr", "annotation") => return self.parts(call.operand(0)),
            ("experimental", "noalias") | ("is", "constant") => return self.constant_zero(call),
            ("objectsize", _) => {
                let unknown = if call.operand(1).is_blank() { u64::MAX } else { 0 };
                self.builder.constant(Plain::of(call.ty())?.ty, unknown)
            }
            ("fma" | "fmuladd", _) => {
                let operands = self.singles::<3>(call)?;
                let op = if first == "fma" { Op::Fma } else { Op::MulAdd };
                self.builder.value(op, &operands, self.builder.ty(operands[0]))
            }
            ("minnum" | "maxnum" | "minimumnum" | "maximumnum" | "minimum" | "maximum", _) => {
                let [a, b] = self.singles(call)?;
                self.float_extreme(first, a, b)
            }
            ("is", "fpclass") => self.float_class(call)?,
            ("fptosi" | "fptoui", "sat") => {
                return self.float_to_integer(call, first == "fptosi", Flags::NONE);
            }
            ("memcpy" | "memmove" | "memset", _) => return self.bulk(first == "memset", call),
            ("prefetch", _) => {
                let address = self.singles::<1>(call)?;
                return Ok(self.builder.inst(Op::Prefetch, &address, &[]));
            }
            ("ptrmask", _) => {
                let [pointer, mask] = self.singles(call)?;
                let address = self.as_bits(pointer);
                let cleared = self.builder.not(mask);
                let excess = self.builder.binary(And, address, cleared);
                self.builder.offset(pointer, excess, -1)
            }
            ("vector", "reduce") => self.reduce(third, call)?,
            ("scmp" | "ucmp", _) => self.three_way(signed, call)?,
            ("sadd" | "uadd" | "ssub" | "usub" | "smul" | "umul", "sat" | "with") => {
                let op = match &first[1..] {
                    "add" => Add,
                    "sub" => Sub,
                    _ => Mul,
                };
                if second == "with" && Plain::of(call.operand(0).ty())?.is_wide() {
                    return self.wide_overflowing(op, signed, call);
                }
                return self.overflowing(op, signed, second == "sat", call);
            }
            ("fshl" | "fshr", _) => self.funnel_shift(first == "fshl", call)?,
            ("abs" | "ctlz" | "cttz" | "ctpop" | "bswap" | "bitreverse", _) => {
                if Plain::of(call.ty())?.is_wide() {
                    return self.wide_function(first, call);
                }
                self.integer_function(first, call)?
            }
            _ => return Err(Error::unsupported(format_args!("the intrinsic 'llvm.{name}'"))),
        };
        Ok(smallvec![value])
    }

    fn constant_zero(&mut self, call: Val) -> Result<Parts> {
        let types = super::types::part_types(self.unit, call.ty())?;
        Ok(types.iter().map(|&ty| self.builder.constant(ty, 0)).collect())
    }

    fn bulk(&mut self, fills: bool, call: Val) -> Result<Parts> {
        let [destination, source, size] = self.singles(call)?;
        let size = self.builder.resize(Conversion::ZeroExtend, size, Scalar::I64);
        let align = |index| call.argument_attribute(index, "align").unwrap_or(1) as u32;
        let volatile = !call.operand(3).is_blank();
        let op = match fills {
            true => Op::Fill(Access { align: align(0), volatile }),
            false => Op::Copy(Access { align: align(0).min(align(1)), volatile }),
        };
        Ok(self.builder.inst(op, &[destination, source, size], &[]))
    }

    /// The `num` forms pass over a NaN; the `imum` forms order the two zeros.
    fn float_extreme(&mut self, name: &str, a: Value, b: Value) -> Value {
        let largest = name.starts_with("max");
        let mut result = float_extreme(&mut self.builder, largest, a, b);
        if name.contains("imum") {
            let (a_bits, b_bits) = (self.as_bits(a), self.as_bits(b));
            let merged = self.builder.binary(if largest { And } else { Or }, a_bits, b_bits);
            let merged = self.builder.convert(Conversion::Bitcast, merged, self.builder.ty(a));
            let equal = self.builder.compare(Predicate::FEq, a, b);
            result = self.builder.select(equal, merged, result);
        }
        if !name.ends_with("num") {
            let unordered = self.builder.compare(Predicate::FUnordered, a, b);
            let nan = self.builder.binary(FAdd, a, b);
            result = self.builder.select(unordered, nan, result);
        }
        result
    }

    /// Each class of the mask is a range of bit patterns.
    fn float_class(&mut self, call: Val) -> Result<Value> {
        let [number] = self.singles(call)?;
        let mask = call.operand(1).bits().unwrap_or(0);
        let ty = self.builder.ty(number);
        let sign = 1u64 << (ty.scalar.bits() - 1);
        let normal = match ty.scalar {
            Scalar::F16 => 1 << 10,
            Scalar::F32 => 1 << 23,
            _ => 1 << 52,
        };
        let infinity = sign - normal;
        // The first magnitude of each class, and its bit in the mask with either sign.
        let classes = [
            (0, [6, 5]),
            (1, [7, 4]),
            (normal, [8, 3]),
            (infinity, [9, 2]),
            (infinity + 1, [0, 0]),
            (infinity + normal / 2, [1, 1]),
        ];
        let mut ranges: Vec<(u64, u64)> = Vec::new();
        let mut symmetric = true;
        for (side, base) in [0, sign].into_iter().enumerate() {
            for (index, (start, bits)) in classes.into_iter().enumerate() {
                let last = base + (classes.get(index + 1).map_or(sign, |next| next.0) - 1);
                symmetric &= mask >> bits[0] & 1 == mask >> bits[1] & 1;
                if mask >> bits[side] & 1 == 0 {
                    continue;
                }
                match ranges.last_mut() {
                    Some(range) if range.1 + 1 == base + start => range.1 = last,
                    _ => ranges.push((base + start, last)),
                }
            }
            if symmetric {
                break;
            }
        }
        let mut bits = self.as_bits(number);
        if symmetric {
            bits = self.builder.binary_constant(And, bits, sign - 1);
        }
        let tests = ranges.into_iter().map(|(first, last)| {
            let offset = self.builder.binary_constant(Sub, bits, first);
            self.builder.compare_constant(Predicate::ULe, offset, last - first)
        });
        let tests: Vec<_> = tests.collect();
        let any = tests.into_iter().reduce(|a, b| self.builder.binary(Or, a, b));
        Ok(any.unwrap_or_else(|| self.builder.constant(ty.with_scalar(Scalar::Bool), 0)))
    }

    fn reduce(&mut self, name: &str, call: Val) -> Result<Value> {
        let ordered = matches!(name, "fadd" | "fmul");
        let vector = call.operand(ordered.into());
        let (plain, vector) = (Plain::of(vector.ty())?, self.single(vector)?);
        let op = binary_op(name).or(match name {
            "add" => Some(Add),
            "mul" => Some(Mul),
            "and" => Some(And),
            "or" => Some(Or),
            "xor" => Some(Xor),
            "fadd" => Some(FAdd),
            "fmul" => Some(FMul),
            _ => None,
        });
        if let Some(op) = op.filter(|op| !matches!(op, Mul | FAdd | FMul))
            && plain.ty.is_vector()
            && (plain.is_native() || matches!(op, And | Or | Xor))
        {
            return Ok(self.builder.value(Op::Reduce(op), &[vector], plain.ty.element()));
        }
        let mut result =
            if ordered { self.single(call.operand(0))? } else { self.builder.extract(vector, 0) };
        for lane in u16::from(!ordered)..plain.ty.lanes {
            let lane = self.builder.extract(vector, lane);
            result = match op {
                Some(op) if ordered => self.builder.binary(op, result, lane),
                Some(op) => self.integer_binary(op, &[result], &[lane], plain.bits)?[0],
                None if name.contains("imum") => self.float_extreme(&name[1..], result, lane),
                None => float_extreme(&mut self.builder, name == "fmax", result, lane),
            };
        }
        Ok(result)
    }

    fn three_way(&mut self, signed: bool, call: Val) -> Result<Value> {
        let (a, b) = (self.parts(call.operand(0))?, self.parts(call.operand(1))?);
        let (from, to) = (Plain::of(call.operand(0).ty())?, Plain::of(call.ty())?);
        let predicate = if signed { Predicate::SLt } else { Predicate::ULt };
        let [greater, less] = [(&b, &a), (&a, &b)].map(|(low, high)| {
            let holds = self.integer_compare(predicate, low, high, from.bits);
            self.builder.resize(Conversion::ZeroExtend, holds, to.ty.scalar)
        });
        let difference = self.builder.binary(Sub, greater, less);
        match self.resize(&[difference], to.ty.scalar.bits(), to.bits, true)[..] {
            [result] => Ok(result),
            _ => Err(super::types::unsupported(call.ty())),
        }
    }

    /// Arithmetic that saturates, or else gives its result and whether that overflowed. Operands
    /// are moved to the top of their type, so that they overflow when it does.
    fn overflowing(
        &mut self,
        op: BinaryOp,
        signed: bool,
        saturates: bool,
        call: Val,
    ) -> Result<Parts> {
        let bits = Plain::of(call.operand(0).ty())?.bits;
        let [a, b] = self.singles(call)?;
        let (a, b) = (self.as_number(a), self.as_extended(b, bits, signed));
        let ty = self.builder.ty(a);
        let spare = ty.scalar.bits() - bits;
        let a = self.shift(Shl, a, spare);
        let b = if op == Mul { b } else { self.shift(Shl, b, spare) };
        let (result, overflows) = ferrocl_idioms::overflowing(&mut self.builder, op, signed, a, b);
        let result = if !saturates {
            result
        } else if signed {
            let sign = self.shift(AShr, a, ty.scalar.bits() - 1);
            let limit = self.builder.binary_constant(Xor, sign, ty.scalar.mask() >> 1);
            self.builder.select(overflows, limit, result)
        } else {
            let limit = self.builder.constant(ty, if op == Add { u64::MAX } else { 0 });
            self.builder.select(overflows, limit, result)
        };
        let result = self.shift(LShr, result, spare);
        let result = self.wrap(result, bits);
        Ok(if saturates { smallvec![result] } else { smallvec![result, overflows] })
    }

    fn funnel_shift(&mut self, left: bool, call: Val) -> Result<Value> {
        let plain = Plain::of(call.ty())?;
        let [high, low, amount] = self.singles(call)?.map(|operand| self.as_number(operand));
        let (bits, ty) = (u64::from(plain.bits), self.builder.ty(amount));
        let known = self.builder.function.bits(amount).map(|amount| amount % bits);
        let builder = &mut self.builder;
        if plain.is_native() && high == low {
            let amount = match known {
                _ if left => amount,
                Some(amount) => builder.constant(ty, bits - amount),
                None => ferrocl_idioms::negate(builder, amount),
            };
            return Ok(builder.binary(RotateLeft, high, amount));
        }
        let amount = match known {
            Some(amount) => builder.constant(ty, amount),
            None if bits.is_power_of_two() => builder.binary_constant(And, amount, bits - 1),
            None => builder.binary_constant(URem, amount, bits),
        };
        // The other operand moves by `bits - amount`, in two steps as that may be the whole width.
        let most = builder.constant(ty, bits - 1);
        let rest = builder.binary(Sub, most, amount);
        let ((main, forth), (other, back)) =
            if left { ((high, Shl), (low, LShr)) } else { ((low, LShr), (high, Shl)) };
        let main = builder.binary(forth, main, amount);
        let other = builder.binary_constant(back, other, 1);
        let other = builder.binary(back, other, rest);
        let result = builder.binary(Or, main, other);
        Ok(self.wrap(result, plain.bits))
    }

    fn integer_function(&mut self, name: &str, call: Val) -> Result<Value> {
        let bits = Plain::of(call.ty())?.bits;
        let [operand] = self.singles(call)?;
        let mut operand = self.as_extended(operand, bits, name == "abs");
        let ty: Type = self.builder.ty(operand);
        let spare = ty.scalar.bits() - bits;
        let result = match name {
            "abs" => {
                let negated = ferrocl_idioms::negate(&mut self.builder, operand);
                self.builder.binary(SMax, operand, negated)
            }
            "ctpop" => self.unary(UnaryOp::Popcount, operand),
            "cttz" => {
                if spare > 0 {
                    operand = self.builder.binary_constant(Or, operand, !low_bits(bits));
                }
                self.unary(UnaryOp::Ctz, operand)
            }
            "ctlz" => match self.unary(UnaryOp::Clz, operand) {
                count if spare == 0 => count,
                count => self.builder.binary_constant(Sub, count, spare.into()),
            },
            _ => {
                let reverse = if name == "bswap" { swap_bytes } else { reverse_bits };
                let reversed = reverse(&mut self.builder, operand);
                self.shift(LShr, reversed, spare)
            }
        };
        Ok(self.wrap(result, bits))
    }
}
